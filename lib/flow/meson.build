# SPDX-License-Identifier: BSD-3-Clause

flow_deps = [formats, memory, dependency('nettle')]
flow = declare_dependency(
    link_with: static_library(
        'flow',
        'ageing.c',
        'changeover.c',
        'flow.c',
        'flow_reader.c',
        'flow_table.c',
        'grace.c',
        'labels.c',
        'ledger.c',
        'notes.c',
        'store_cuckoo.c',
        'store_rte_hash.c',
        'timer_heap.c',
        'top_flows.c',
        dependencies: flow_deps,
    ),
    dependencies: flow_deps,
)
