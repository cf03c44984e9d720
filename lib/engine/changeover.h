/* SPDX-License-Identifier: BSD-3-Clause */
/* Applying a policy in one step: cuckooflow_apply(). Control thread only. */
#ifndef ENGINE_CHANGEOVER_H
#define ENGINE_CHANGEOVER_H

#include "engine/internal.h"

/* Frees what one holds, at its end or when the engine is destroyed in its midst. */
void changeover_release(struct cuckooflow *engine);

/* A whole reload at once, before workers run. Fails with -ENOSPC or -ENOMEM. */
int changeover_at_start(struct cuckooflow *engine, struct cuckooflow_policy *policy);

#endif
