# SPDX-License-Identifier: BSD-3-Clause

text_deps = [
    cc.find_library('csv', has_headers: 'csv.h'),
    cc.find_library('unistring', has_headers: 'unistr.h'),
    dependency('libarchive', version: '>= 3.6', include_type: 'system'),
    dependency('zlib', include_type: 'system'),
]
engine_parts += static_library(
    'text',
    'input.c',
    'line_reader.c',
    'numbers.c',
    'report.c',
    'unicode.c',
    dependencies: text_deps,
    kwargs: internal,
)
text = declare_dependency(
    link_with: engine_parts[-1],
    include_directories: lib_includes,
    dependencies: text_deps,
)
