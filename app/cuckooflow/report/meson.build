# SPDX-License-Identifier: BSD-3-Clause

core_sources += files(
    'run_report.c',
    'talker_json.c',
    'timeline.c',
)
subdir('page')
