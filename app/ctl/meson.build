# SPDX-License-Identifier: BSD-3-Clause

cuckooflow_ctl = executable(
    'cuckooflow-ctl',
    'connection.c',
    'invocation.c',
    'main.c',
    'print.c',
    'streams.c',
    'trace.c',
    'views.c',
    '../cuckooflow/capture/pcapng_writer.c',
    include_directories: '../cuckooflow',
    dependencies: [headroom, jansson, packet, page, stats],
    install: true,
)
