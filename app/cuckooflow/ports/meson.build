# SPDX-License-Identifier: BSD-3-Clause

core_sources += files(
    'crew.c',
    'mbuf_parse.c',
    'mbuf_pool.c',
    'pcap_files.c',
    'port_choice.c',
    'port_setup.c',
    'ports.c',
    'streams.c',
    'transmit.c',
    'worker.c',
)
