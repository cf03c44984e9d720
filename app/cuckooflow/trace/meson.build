# SPDX-License-Identifier: BSD-3-Clause

core_sources += files(
    'dropped_writer.c',
    'packet_json.c',
    'reason.c',
    'tap.c',
    'tracer.c',
)
