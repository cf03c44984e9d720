/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The packet path, from frames to verdicts. Its stages are also those of the offline path and of
 * the benchmarks.
 *
 * Contract: a worker's own thread makes these calls. They never lock, wait or allocate.
 */
#ifndef ENGINE_CLASSIFY_H
#define ENGINE_CLASSIFY_H

#include "engine/internal.h"

#define BURST_BATCHES (CUCKOOFLOW_BURST_MAX / BATCH_MAX)

/* A batch on its way through. Masks and arrays go by place in it. */
struct classification {
	struct parsed_batch parsed;
	union store_lookup lookups[FAMILY_COUNT];
	void *flows[BATCH_MAX]; /* of the hits */
	uint32_t answers[BATCH_MAX]; /* the policy's, for the misses */

	struct cuckooflow_worker *worker;
	const struct cuckooflow_burst *burst;
	const struct generation *generation;
	uint8_t *verdicts;
	uint64_t hits;
	uint64_t dropped;
	uint64_t forwarded;
	uint64_t filtered; /* the packets for which the prefilter was asked */
};

/* A live worker's `classify`. */
unsigned classify_live(struct cuckooflow_worker *worker, const struct cuckooflow_burst *burst,
                       uint8_t verdicts[]);

/* For a table that keeps a prefilter, unless `mode` is OFF or AUTO. */
void classify_set_prefilter(struct cuckooflow_worker *worker, enum cuckooflow_prefilter mode);

/* The stages, in order. Every packet passes until a stage says otherwise. */

/* For a parsed batch, and its part of the verdicts. It starts the lookups. */
void classify_begin(struct classification *work, struct cuckooflow_worker *worker,
                    const struct generation *generation, const struct cuckooflow_burst *burst,
                    uint8_t verdicts[]);
/* Takes them a step further. That is optional, and worth doing classify_steps() times. */
void classify_advance(struct classification *work);
/* Finishes them, and sets `hits` and `flows`. */
void classify_look_up(struct classification *work);
/* Counts the hits, which came at `now`, and gives them their verdicts. */
void classify_hits(struct classification *work, uint64_t now);
/* The same for one packet, of a flow with this decision. */
void classify_hit(struct classification *work, unsigned place, struct flow *flow, uint32_t decision,
                  uint64_t time);
/* Sets `answers`. */
void classify_match(struct classification *work, uint64_t misses);
/* Gives misses the verdicts of their answers. */
void classify_misses(struct classification *work, uint64_t misses);
/* Decides what is not IP, and counts the verdicts. Returns as cuckooflow_classify() does. */
unsigned classify_end(struct classification *work);

static inline unsigned classify_steps(const struct cuckooflow_worker *worker)
{
	return 1 + (relaxed_load(&worker->gates[FAMILY_IPV4].open) ||
	            relaxed_load(&worker->gates[FAMILY_IPV6].open));
}

static inline uint64_t classify_ip_packets(const struct classification *work)
{
	return work->parsed.of_family[FAMILY_IPV4] | work->parsed.of_family[FAMILY_IPV6];
}

/* The batch's port, as a flow has it. */
static inline uint8_t classify_ingress(const struct classification *work)
{
	return work->burst->has_port ? work->burst->port + 1 : 0;
}

/* For a miss that has its answer. */
static inline void classify_write_miss(const struct classification *work, unsigned place,
                                       uint64_t time, struct miss *miss)
{
	const struct parsed_batch *parsed = &work->parsed;

	burst_copy_key(parsed, place, &miss->key);
	miss->time = time;
	miss->bytes = parsed->bytes[place];
	miss->answer = work->answers[place];
	miss->generation = work->generation->number;
	miss->tcp_flags = parsed->tcp_flags[place];
	miss->ingress = classify_ingress(work);
	miss->reversed = parsed->reversed >> place & 1;
	miss->portless = parsed->unmatched_fragments >> place & 1;
}

#endif
