/* SPDX-License-Identifier: BSD-3-Clause */
/* What the stages of the packet path hand on to each other. It belongs to one worker. */
#ifndef ENGINE_BATCH_H
#define ENGINE_BATCH_H

#include "engine/internal.h"

/* A batch on its way through. Masks and arrays go by place in it. */
struct classification {
	struct parsed_batch parsed;
	union store_lookup lookups[FAMILY_COUNT];
	void *flows[BATCH_MAX]; /* of the hits */
	uint32_t answers[BATCH_MAX]; /* the policy's, for the misses */
	uint32_t decisions[BATCH_MAX]; /* of the IP packets */

	struct cuckooflow_worker *worker;
	const struct cuckooflow_burst *burst;
	const struct generation *generation;
	uint8_t *verdicts;
	uint64_t hits;
	uint64_t dropped;
	uint64_t forwarded;
	uint64_t filtered; /* the packets for which the prefilter was asked */
	uint64_t superseding; /* misses whose flow has an entry, for an earlier connection */
	uint64_t banned; /* by address, even if a configured flow outranks that */
	uint64_t related; /* ICMP errors that have taken another flow's action */
	uint64_t slow_hits; /* hits that left the quick loop */
	uint64_t held;

	/* Packets that have yet to be charged to a limit, and the names of their sources' budgets.
	 */
	uint64_t limited;
	uint64_t sources[BATCH_MAX];

	/* Of the dropped packets, those that their decision would have sent. */
	uint64_t cut_off;
	uint64_t over_limit;
	uint64_t without_entry;
	unsigned first; /* its place in the burst */
};

/* For a batch and its part of the verdicts. */
static inline void classify_init(struct classification *work, struct cuckooflow_worker *worker,
                                 const struct generation *generation,
                                 const struct cuckooflow_burst *burst, unsigned first,
                                 uint8_t verdicts[])
{
	work->first = first;
	work->worker = worker;
	work->burst = burst;
	work->generation = generation;
	work->verdicts = memset(verdicts, CUCKOOFLOW_PASS, BATCH_MAX);
	work->hits = work->dropped = work->forwarded = work->filtered = work->superseding = 0;
	work->banned = work->related = work->slow_hits = work->held = work->limited = 0;
	work->cut_off = work->over_limit = work->without_entry = 0;
}

#define bit_count(mask) ((unsigned)__builtin_popcountll(mask))

static inline uint64_t classify_ip_packets(const struct classification *work)
{
	return work->parsed.of_family[FAMILY_IPV4] | work->parsed.of_family[FAMILY_IPV6];
}

/* The batch's port, as a flow has it. */
static inline uint8_t classify_ingress(const struct classification *work)
{
	return work->burst->has_port ? work->burst->port + 1 : 0;
}

/* The same as rules see it. */
static inline uint8_t classify_port(const struct classification *work)
{
	return (uint8_t)(work->burst->has_port ? work->burst->port
	                                       : RTE_MIN(work->burst->interface, PORT_NUMBER_MAX));
}

static inline enum ip_family classify_family(const struct classification *work, unsigned place)
{
	return work->parsed.of_family[FAMILY_IPV6] >> place & 1;
}

static inline void classify_drop(struct classification *work, uint64_t places)
{
	uint8_t *verdicts = work->verdicts;

	if (places == UINT64_MAX) { /* as in a flood */
		memset(verdicts, CUCKOOFLOW_DROP, BATCH_MAX);
	} else {
		CUCKOO_FOR_EACH_BIT(i, places)
			verdicts[i] = CUCKOOFLOW_DROP;
	}
	work->dropped |= places;
	work->forwarded &= ~places;
}

static inline struct flow_packet classify_packet_at(const struct classification *work,
                                                    unsigned place, uint64_t time)
{
	const struct parsed_batch *parsed = &work->parsed;

	return (struct flow_packet){time, parsed->bytes[place], parsed->tcp_flags[place],
	                            parsed->reversed >> place & 1,
	                            burst_stored_key(parsed, place)->proto == IPPROTO_TCP};
}

/* The slot for one of the misses that the worker's ring has made room for. */
static inline struct miss *classify_miss_slot(const struct rte_ring_zc_data *room, unsigned number)
{
	return number < room->n1 ? (struct miss *)room->ptr1 + number
	                         : (struct miss *)room->ptr2 + (number - room->n1);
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
	miss->port = classify_port(work);
	miss->flagless = parsed->flagless >> place & 1;
	miss->ingress = classify_ingress(work);
	miss->reversed = parsed->reversed >> place & 1;
	miss->portless = parsed->unmatched_fragments >> place & 1;
	miss->supersedes = work->superseding >> place & 1;
}

#endif
