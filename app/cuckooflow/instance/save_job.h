/* SPDX-License-Identifier: BSD-3-Clause */
/* Writing the --state file: on command or for the journal while traffic runs, and at exit. */
#ifndef APP_SAVE_JOB_H
#define APP_SAVE_JOB_H

#include "instance.h"

/* NULL when out of memory. */
struct job *save_job_create(void);

/* The journal's regular work, with the saves that it wants. */
void save_keep_journal(struct instance *instance);
/* When no job is left: returns once every change is durable, or has failed to be. */
void save_settle_changes(struct instance *instance);

/* These two report why they fail. */

/* Tries the place out, so that a mistake shows at the start and not months later. */
bool save_is_possible(const char *path);
/* Once the last records are out. */
bool save_at_exit(struct instance *instance);

#endif
