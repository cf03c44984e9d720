/* SPDX-License-Identifier: BSD-3-Clause */
/* Writing the --state file: on command while traffic runs, and at exit. */
#ifndef APP_SAVE_JOB_H
#define APP_SAVE_JOB_H

#include "instance.h"

/* NULL when out of memory. */
struct job *save_job_create(void);

/* These two report why they fail. */

/* Tries the place out, so that a mistake shows at the start and not months later. */
bool save_is_possible(const char *path);
/* Once the last records are out. */
bool save_at_exit(struct instance *instance);

#endif
