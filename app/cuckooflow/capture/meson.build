# SPDX-License-Identifier: BSD-3-Clause

core_sources += files(
    'clock_steps.c',
    'file_list.c',
    'merge.c',
    'parser.c',
    'pcapng_writer.c',
    'reader.c',
    'writer.c',
)
