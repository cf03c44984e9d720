# SPDX-License-Identifier: BSD-3-Clause

core_sources += files(
    'burst.c',
    'clock_steps.c',
    'file_list.c',
    'host_order.c',
    'interfaces.c',
    'merge.c',
    'parser.c',
    'pcap_parser.c',
    'pcapng_parser.c',
    'pcapng_writer.c',
    'playback.c',
    'reader.c',
    'timeline.c',
    'writer.c',
)
