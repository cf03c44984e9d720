/* SPDX-License-Identifier: BSD-3-Clause */
/* load, unload, replace and reload: files are read aside, and then take effect in one step. */
#ifndef APP_CHANGE_JOB_H
#define APP_CHANGE_JOB_H

#include "instance.h"

/*
 * For all but a reload. The job takes over `file`, a regular one, and shares `request`, whose
 * "path", "action" and "ttl" it reads. NULL when out of memory.
 */
struct job *change_job_create(enum cuckooflow_change_kind kind, int file, json_t *request);
/* A forced reload takes a file that was emptied, or shrank by more than --max-shrink. */
struct job *reload_job_create(bool forced);

#endif
