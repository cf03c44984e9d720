# SPDX-License-Identifier: BSD-3-Clause

core_sources += files(
    'change_job.c',
    'control_lock.c',
    'decider_json.c',
    'engine_options.c',
    'filter.c',
    'followers.c',
    'held_records.c',
    'instance.c',
    'jobs.c',
    'journal.c',
    'lifecycle.c',
    'reply.c',
    'restore.c',
    'save_job.c',
    'state_lock.c',
    'top_flows.c',
    'waiting_room.c',
)
