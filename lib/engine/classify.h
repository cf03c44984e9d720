/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The packet path, from frames to verdicts. Its stages are also those of the offline path and of
 * the benchmarks.
 *
 * Contract: a worker's own thread makes these calls. They never lock, wait or allocate.
 */
#ifndef ENGINE_CLASSIFY_H
#define ENGINE_CLASSIFY_H

#include "engine/account.h"

#define BURST_BATCHES (CUCKOOFLOW_BURST_MAX / BATCH_MAX)

/* A live worker's `classify`. */
unsigned classify_live(struct cuckooflow_worker *worker, const struct cuckooflow_burst *burst,
                       uint8_t verdicts[]);

/* The stages after classify_init() and tunnels_parse(), in order. Every packet passes until a stage
 * says otherwise. */

/* Once it is parsed: starts the lookups. */
void classify_begin(struct classification *work);
/* Takes them a step further. That is optional, and worth doing classify_steps() times. */
void classify_advance(struct classification *work);
/* Finishes them, and sets `hits` and `flows`. */
void classify_look_up(struct classification *work);
/* Counts the hits, which came at `now`, and gives them their verdicts. */
void classify_hits(struct classification *work, uint64_t now);
/* Then come those of match.h, decide.h and stateful.h for the misses, and account_batch(). */

static inline unsigned classify_steps(const struct cuckooflow_worker *worker)
{
	return 1 + prefilter_is_asked(&worker->prefilter);
}

#endif
