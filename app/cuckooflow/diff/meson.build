# SPDX-License-Identifier: BSD-3-Clause

core_sources += files(
    'changes.c',
    'changes_output.c',
    'changes_text.c',
    'flow_tally.c',
)
