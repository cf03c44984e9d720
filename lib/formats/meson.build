# SPDX-License-Identifier: BSD-3-Clause

formats_deps = [policy, jansson]
engine_parts += static_library(
    'formats',
    'blocklist_file.c',
    'feed.c',
    'feed_checks.c',
    'feed_fields.c',
    'feed_forms.c',
    'feed_json.c',
    'feed_lengths.c',
    'feed_lines.c',
    'feed_paths.c',
    'feed_publishers.c',
    'feed_table.c',
    'flow_list.c',
    'flow_merge.c',
    'flow_sort.c',
    'flows_file.c',
    'json_reader.c',
    'limit_text.c',
    'pattern_text.c',
    'row_splitter.c',
    'rules_file.c',
    'table_acl.c',
    'table_file.c',
    'table_header.c',
    'table_json.c',
    dependencies: formats_deps,
    kwargs: internal,
)
formats = declare_dependency(link_with: engine_parts[-1], dependencies: formats_deps)
