# SPDX-License-Identifier: BSD-3-Clause

cuckooflow_bench = executable(
    'cuckooflow-bench',
    'child.c',
    'filter.c',
    'forward.c',
    'harness.c',
    'library.c',
    'live.c',
    'lookup.c',
    'main.c',
    'queries.c',
    'replay.c',
    'rules.c',
    'traffic.c',
    'update.c',
    c_args: '-DALLOW_EXPERIMENTAL_API',
    dependencies: [cuckoo, cc.find_library('dl', required: false), engine, jansson, libm],
    install: true,
)
