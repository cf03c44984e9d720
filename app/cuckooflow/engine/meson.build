# SPDX-License-Identifier: BSD-3-Clause

core_sources += files(
    'change_job.c',
    'classifier.c',
    'engine.c',
    'first_load.c',
    'held_records.c',
    'jobs.c',
    'keeper.c',
    'mailbox.c',
    'miss_policy.c',
    'policy_files.c',
    'reply.c',
    'restore.c',
    'save_job.c',
)
