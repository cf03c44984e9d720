/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The heaviest addresses, prefixes and ports.
 *
 * Contract: each worker has two sets of sketches. It writes the one that `side` names, with plain
 * stores and only while it is online for RCU. The control thread owns the other. To collect, it
 * changes `side` and waits for a grace period, after which it owns what the workers wrote. An
 * offline engine has only one thread at a time, and never changes sides.
 */
#ifndef ENGINE_TALKERS_H
#define ENGINE_TALKERS_H

#include "engine/batch.h"

/* NULL when out of memory. Release it with talkers_free(), which allows NULL. */
struct talkers *talkers_create(const struct cuckooflow_config *config, uint64_t seed);
void talkers_free(struct talkers *talkers);

/* For a worker. */
void talkers_count(struct talkers *talkers, const struct classification *work);
/* For the control thread of a live engine: lets old traffic fade from the recent talkers. */
void talkers_age(struct cuckooflow *engine);

#endif
