# SPDX-License-Identifier: BSD-3-Clause

core_sources += files(
    'control_lock.c',
    'decider_json.c',
    'engine_options.c',
    'entries.c',
    'filter.c',
    'flood_json.c',
    'flow_rates.c',
    'instance.c',
    'journal.c',
    'lifecycle.c',
    'records.c',
    'restore.c',
    'top_flows.c',
    'waiting_room.c',
)
