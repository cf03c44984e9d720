# SPDX-License-Identifier: BSD-3-Clause

text_deps = [
    cc.find_library('csv', has_headers: 'csv.h'),
    cc.find_library('unistring', has_headers: 'unistr.h'),
]
text = declare_dependency(
    link_with: static_library(
        'text',
        'compression.c',
        'escape.c',
        'numbers.c',
        'report.c',
        'times.c',
        'unicode.c',
        dependencies: text_deps,
    ),
    include_directories: lib_includes,
    dependencies: text_deps,
)
