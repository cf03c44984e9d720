# SPDX-License-Identifier: BSD-3-Clause

formats_deps = [policy, jansson]
engine_parts += static_library(
    'formats',
    'blocklist_file.c',
    'feed.c',
    'feed_json.c',
    'feed_lines.c',
    'feed_table.c',
    'flows_file.c',
    'pattern_text.c',
    'rules_file.c',
    'source.c',
    'source_json.c',
    'table.c',
    'table_acl.c',
    'table_header.c',
    'table_json.c',
    dependencies: formats_deps,
    kwargs: internal,
)
formats = declare_dependency(link_with: engine_parts[-1], dependencies: formats_deps)
