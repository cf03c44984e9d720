# SPDX-License-Identifier: BSD-3-Clause

core_sources += files(
    'collector.c',
    'connection.c',
    'destination.c',
    'event_file.c',
    'event_log.c',
    'export_thread.c',
    'exporter.c',
    'ipfix_encoder.c',
    'outage.c',
    'record_queue.c',
    'record_text.c',
    'records_file.c',
)
