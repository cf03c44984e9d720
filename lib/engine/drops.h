/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The sample of dropped packets.
 *
 * Contract: each worker fills a ring of its own, which the control thread empties. Workers compete
 * for a decider's next sample with one compare-and-swap, and in between only read its mark.
 */
#ifndef ENGINE_DROPS_H
#define ENGINE_DROPS_H

#include "engine/batch.h"

/* For drops_count(). */
struct cuckooflow_drop *drops_claim(const struct classification *work, unsigned place,
                                    unsigned count);

/*
 * Counts the packet at `place`, and `count` - 1 later ones of its decider. If it is to be a sample,
 * this returns that: fill in its detail, and publish it.
 */
static inline struct cuckooflow_drop *drops_count(const struct classification *work, unsigned place,
                                                  unsigned count)
{
	const struct deciders *deciders = &work->generation->deciders;
	const uint32_t decider = decision_decider(work->decisions[place]);

	relaxed_add(&deciders_row(deciders, work->worker->number)[decider].dropped, count);
	return likely(work->now < relaxed_load(&deciders->drop_marks[decider].due))
	               ? NULL
	               : drops_claim(work, place, count);
}

void drops_publish(struct cuckooflow_worker *worker);

#endif
