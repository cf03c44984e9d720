# SPDX-License-Identifier: BSD-3-Clause

policy_deps = [memory, packet]
policy = declare_dependency(
    link_with: static_library(
        'policy',
        'action.c',
        'action_set.c',
        'blocklist.c',
        'blocklist_file.c',
        'feed_forms.c',
        'flow_list.c',
        'flow_merge.c',
        'flow_sort.c',
        'foreign_file.c',
        'line_reader.c',
        'prefix.c',
        'prefix_fib.c',
        'prefix_set.c',
        'problems.c',
        'row_splitter.c',
        'rules.c',
        'rules_acl.c',
        'rules_file.c',
        'rules_pattern.c',
        'rules_split.c',
        'table_file.c',
        'table_header.c',
        dependencies: policy_deps,
    ),
    dependencies: policy_deps,
)
