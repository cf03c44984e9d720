# SPDX-License-Identifier: BSD-3-Clause

cuckooflow_ctl = executable(
    'cuckooflow-ctl',
    'connection.c',
    'invocation.c',
    'main.c',
    'print.c',
    'screen.c',
    'views.c',
    'watch.c',
    dependencies: [headroom, jansson, packet, stats],
    install: true,
)
