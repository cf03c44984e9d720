# SPDX-License-Identifier: BSD-3-Clause

core_sources += files(
    'packet_json.c',
    'reason.c',
    'tracer.c',
)
