# SPDX-License-Identifier: BSD-3-Clause

core_sources += files(
    'collector.c',
    'event_log.c',
    'exporter.c',
    'ipfix_encoder.c',
    'line_file.c',
    'record.c',
)
