# SPDX-License-Identifier: BSD-3-Clause

policy_deps = [classifier]
engine_parts += static_library(
    'policy',
    'action.c',
    'ban_set.c',
    'blocklist.c',
    'budget.c',
    'policy.c',
    'rules.c',
    'source_table.c',
    dependencies: policy_deps,
    kwargs: internal,
)
policy = declare_dependency(link_with: engine_parts[-1], dependencies: policy_deps)
