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

/* A burst on its way through. Masks and arrays go by place in the burst. */
struct classification {
	struct parsed_burst parsed;
	void *flows[CUCKOOFLOW_BURST_MAX]; /* of the hits */
	uint32_t answers[CUCKOOFLOW_BURST_MAX]; /* the policy's, for the misses */

	struct cuckooflow_worker *worker;
	const struct cuckooflow_burst *burst;
	const struct generation *generation;
	uint8_t *verdicts;
	uint64_t hits;
	uint64_t dropped;
	uint64_t forwarded;
};

/* A live worker's `classify`. */
uint64_t classify_live(struct cuckooflow_worker *worker, const struct cuckooflow_burst *burst,
                       uint8_t verdicts[]);

/* For a table that keeps a prefilter, unless `mode` is OFF or AUTO. */
void classify_set_prefilter(struct cuckooflow_worker *worker, enum cuckooflow_prefilter mode);

/* The stages, in order. Every packet passes until a stage says otherwise. */

void classify_begin(struct classification *work, struct cuckooflow_worker *worker,
                    const struct cuckooflow_burst *burst, uint8_t verdicts[]);
/* Sets `hits` and `flows`. */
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
uint64_t classify_end(struct classification *work);

static inline uint64_t classify_ip_packets(const struct classification *work)
{
	return work->parsed.of_family[FAMILY_IPV4] | work->parsed.of_family[FAMILY_IPV6];
}

/* For a miss that has its answer. */
static inline struct miss classify_miss_of(const struct classification *work, unsigned place,
                                           uint64_t time)
{
	const struct parsed_burst *parsed = &work->parsed;

	return (struct miss){.key = burst_packet_key(parsed, place),
	                     .time = time,
	                     .bytes = parsed->bytes[place],
	                     .answer = work->answers[place],
	                     .generation = work->generation->number,
	                     .tcp_flags = parsed->tcp_flags[place],
	                     .portless = parsed->unmatched_fragments >> place & 1};
}

#endif
