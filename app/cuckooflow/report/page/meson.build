# SPDX-License-Identifier: BSD-3-Clause

page_deps = [jansson, libm, packet, stats]
page = declare_dependency(
    link_with: static_library(
        'page',
        'chart.c',
        'page.c',
        'template.c',
        'words.c',
        custom_target(
            input: ['embed.py', 'page.html', 'page.css'],
            output: 'page_template.c',
            command: [find_program('python3'), '@INPUT@', '@OUTPUT@'],
        ),
        dependencies: page_deps,
    ),
    dependencies: page_deps,
)
