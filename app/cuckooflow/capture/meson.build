# SPDX-License-Identifier: BSD-3-Clause

core_sources += files(
    'clock_steps.c',
    'merge.c',
    'parser.c',
    'pcapng_writer.c',
    'reader.c',
    'walk.c',
    'writer.c',
)
