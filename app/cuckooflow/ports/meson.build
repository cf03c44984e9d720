# SPDX-License-Identifier: BSD-3-Clause

core_sources += files(
    'mbuf_frames.c',
    'mbuf_pool.c',
    'pcap_files.c',
    'port_choice.c',
    'port_counters.c',
    'port_setup.c',
    'ports.c',
    'streams.c',
    'transmit.c',
    'worker.c',
    'workers.c',
)
