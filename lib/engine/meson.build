# SPDX-License-Identifier: BSD-3-Clause

engine_deps = [flow, formats]
engine = declare_dependency(
    link_with: static_library(
        'engine',
        'changeover.c',
        'classify.c',
        'config.c',
        'dpdk.c',
        'engine.c',
        'flows.c',
        'generation.c',
        'learn.c',
        'message.c',
        'offline.c',
        'policy_files.c',
        'records.c',
        'stats.c',
        dependencies: engine_deps,
    ),
    dependencies: engine_deps,
)
