# SPDX-License-Identifier: BSD-3-Clause

policy_deps = [memory, packet]
engine_parts += static_library(
    'policy',
    'action.c',
    'ban_set.c',
    'blocklist.c',
    'budget.c',
    'policy.c',
    'prefix.c',
    'prefix_fib.c',
    'prefix_set.c',
    'rules.c',
    'rules_acl.c',
    'rules_cover.c',
        'rules_split.c',
    dependencies: policy_deps,
    kwargs: internal,
)
policy = declare_dependency(link_with: engine_parts[-1], dependencies: policy_deps)
