# SPDX-License-Identifier: BSD-3-Clause

core_sources += files('chart.c', 'page.c', 'series.c', 'surge.c', 'tables.c', 'template.c', 'words.c')
core_sources += custom_target(
    input: ['embed.py', 'page.html', 'page.css'],
    output: 'page_template.c',
    command: [find_program('python3'), '@INPUT@', '@OUTPUT@'],
)
