# SPDX-License-Identifier: BSD-3-Clause

flow_deps = [policy, memory, nettle]
engine_parts += static_library(
    'flow',
    'address_marks.c',
    'age_list.c',
    'ageing.c',
    'counters.c',
    'deadlines.c',
    'decisions.c',
    'extensions.c',
    'flow.c',
    'flow_table.c',
    'grace.c',
    'outranking.c',
    'growing_table.c',
    'prefilter_choice.c',
    'spill.c',
    'store_cuckoo.c',
    'store_rte_hash.c',
    dependencies: flow_deps,
    kwargs: internal,
)
flow = declare_dependency(link_with: engine_parts[-1], dependencies: flow_deps)
