# SPDX-License-Identifier: BSD-3-Clause

core_sources += files(
    'kernel_port.c',
    'kernel_queue.c',
    'mbuf_pool.c',
    'offloads.c',
    'pcap_files.c',
    'port_choice.c',
    'port_events.c',
    'port_plan.c',
    'port_setup.c',
    'ports.c',
    'process.c',
    'rss.c',
    'streams.c',
    'transmit.c',
    'worker.c',
    'workers.c',
)
