# SPDX-License-Identifier: BSD-3-Clause

flow_deps = [policy, track, memory, nettle]
engine_parts += static_library(
    'flow',
    'ageing.c',
    'counters.c',
    'deadlines.c',
    'decisions.c',
    'eviction.c',
    'flow.c',
    'flow_table.c',
    'learned_flow.c',
    'outranking.c',
    'pool.c',
    'prefilter_choice.c',
    'shard.c',
    'shard_index.c',
    'shard_lookup.c',
    'shard_supply.c',
    'shards.c',
    'store.c',
    'store_rte_hash.c',
    dependencies: flow_deps,
    kwargs: internal,
)
flow = declare_dependency(link_with: engine_parts[-1], dependencies: flow_deps)
