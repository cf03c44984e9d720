/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Whether a worker asks the prefilter. What pays depends on the CPU's caches, on the table's size
 * and on the traffic, so the automatic mode times the worker's bursts both ways.
 *
 * Contract: a choice belongs to one worker. Other threads may only call prefilter_is_asked().
 */
#ifndef FLOW_PREFILTER_CHOICE_H
#define FLOW_PREFILTER_CHOICE_H

#include <cuckooflow.h>
#include <stdatomic.h>

#include <rte_cycles.h>

#define PREFILTER_WINDOW 16384U /* lookups between reviews */

struct prefilter_choice {
	atomic_bool is_asked; /* written by the worker, relaxed */
	bool is_timed;
	bool is_automatic;

	/* Of this window. The worker adds its lookups in the table, and their hits. */
	uint32_t lookups;
	uint32_t hits;
	uint64_t ticks;

	/* A spell of the winning way, and then a trial of the other. Lengths are in windows. */
	bool asking_won;
	bool is_trial;
	unsigned left;
	unsigned spell;
	unsigned hits_at_trial; /* in a thousand lookups */
	unsigned unlike; /* windows in a row whose hits were far from that */
	float costs[2]; /* the least ticks a lookup, in the spell and in the trial */
};

struct prefilter_choice prefilter_choice_for(enum cuckooflow_prefilter mode);
void prefilter_choice_review(struct prefilter_choice *choice);

/* The answer changes only in prefilter_burst_end(). */
static inline bool prefilter_is_asked(const struct prefilter_choice *choice)
{
	return atomic_load_explicit(&choice->is_asked, memory_order_relaxed);
}

/* These two go round all the work on a burst, since the lookups' loads overlap the rest of it. */
static inline void prefilter_burst_begin(struct prefilter_choice *choice)
{
	if (choice->is_timed)
		choice->ticks -= rte_rdtsc();
}

static inline void prefilter_burst_end(struct prefilter_choice *choice)
{
	if (choice->is_timed)
		choice->ticks += rte_rdtsc();
	if (choice->is_automatic && choice->lookups >= PREFILTER_WINDOW)
		prefilter_choice_review(choice);
}

#endif
