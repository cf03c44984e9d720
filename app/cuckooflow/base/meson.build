# SPDX-License-Identifier: BSD-3-Clause

core_sources += files(
    'config_file.c',
    'console.c',
    'eal.c',
    'endpoint.c',
    'option_parser.c',
    'option_table.c',
    'output_file.c',
    'stop_signal.c',
)
