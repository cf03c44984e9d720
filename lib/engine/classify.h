/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The first stages of the packet path, which the benchmarks also run by themselves.
 *
 * Contract: a worker's own thread makes these calls. On a live engine they never lock or allocate.
 */
#ifndef ENGINE_CLASSIFY_H
#define ENGINE_CLASSIFY_H

#include "engine/stages.h"

#define BURST_BATCHES (CUCKOOFLOW_BURST_MAX / BATCH_MAX)

/* For a batch and its part of the verdicts. Every packet passes until a stage says otherwise. */
static inline void classify_init(struct classification *work, struct cuckooflow_worker *worker,
                                 const struct generation *generation,
                                 const struct cuckooflow_burst *burst, unsigned first,
                                 uint8_t verdicts[])
{
	work->worker = worker;
	work->burst = burst;
	work->generation = generation;
	work->shard = NULL;
	work->waiting = work->followed = 0;
	work->verdicts = memset(verdicts, CUCKOOFLOW_PASS, BATCH_MAX);
	work->now = worker->parser.clock;
	work->first = first;
	work->asked = work->configured = work->matched = work->banned = work->foreign =
		work->limited = 0;
	work->hits = work->dropped = work->forwarded = work->handed_over = 0;
	work->cut_off = work->over_limit = work->without_entry = work->invalid = 0;
	work->unanswered = work->proving = work->related = work->mitigated = work->challenged = 0;
}

/* Once it is parsed: starts the lookups. */
void classify_begin(struct classification *work);
/* Takes them a step further. Past the first that is optional, and pays to classify_steps(). */
void classify_advance(struct classification *work, unsigned step);
/* Finishes those in the configured table, and sets `configured` and `flows`. */
void classify_look_up(struct classification *work);
/* Counts and decides the configured hits that change only counts. Returns those. */
uint64_t classify_quickly(struct classification *work);
/* Does all that is left after the steps. Returns as cuckooflow_classify() does. */
unsigned classify_complete(struct classification *work);

static inline unsigned classify_steps(const struct cuckooflow_worker *worker)
{
	const struct cuckooflow *engine = worker->engine;

	return (engine->shards.count > 0) + (relaxed_load(&engine->table.entries) > 0
	                                             ? 1 + prefilter_is_asked(&worker->prefilter)
	                                             : 0);
}

#endif
