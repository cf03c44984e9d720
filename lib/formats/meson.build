# SPDX-License-Identifier: BSD-3-Clause

formats_deps = [policy, nettle]
engine_parts += static_library(
    'formats',
    'blocklist_file.c',
    'feed_forms.c',
    'flow_list.c',
    'flow_merge.c',
    'flow_sort.c',
    'flows_file.c',
    'foreign_file.c',
    'line_reader.c',
    'pattern_text.c',
    'prefix_text.c',
    'problems.c',
    'row_splitter.c',
    'rules_file.c',
    'state_format.c',
    'state_reader.c',
    'state_writer.c',
    'table_file.c',
    'table_header.c',
    dependencies: formats_deps,
    kwargs: internal,
)
formats = declare_dependency(link_with: engine_parts[-1], dependencies: formats_deps)
