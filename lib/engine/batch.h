/* SPDX-License-Identifier: BSD-3-Clause */
/* What the stages of the packet path hand on to each other. It belongs to one worker. */
#ifndef ENGINE_BATCH_H
#define ENGINE_BATCH_H

#include "engine/internal.h"

/* A batch on its way through. Masks and arrays go by place in it. */
struct classification {
	struct parsed_batch parsed;
	struct shard_lookup learned;
	struct cuckoo_lookup lookups[FAMILY_COUNT];
	void *flows[BATCH_MAX]; /* the configured ones */
	uint32_t deciders[BATCH_MAX]; /* the policy's */
	uint32_t decisions[BATCH_MAX];
	uint64_t sources[BATCH_MAX]; /* of the `limited`, the names of their sources' budgets */

	/* From here on it starts as classify_init() sets it. */
	struct cuckooflow_worker *worker;
	const struct cuckooflow_burst *burst;
	const struct generation *generation;
	struct shard *shard; /* NULL where no flow is learned */
	uint8_t *verdicts;
	uint64_t now; /* offline, the clock at the packet in hand */
	uint32_t epoch;
	unsigned first; /* its place in the burst */

	uint64_t asked; /* of the configured table */
	uint64_t configured; /* and found there */
	uint64_t matched; /* by the bans and the policy */
	uint64_t banned;
	uint64_t foreign; /* another worker owns their flow, and yet they are here */
	uint64_t limited; /* they have yet to be charged to a budget */

	uint64_t hits;
	uint64_t unanswered; /* of those, the openers' in flows that are no conversations yet */
	uint64_t proving; /* they complete a handshake */
	uint64_t related; /* ICMP errors that quote a flow, and answers to challenges */
	uint64_t dropped;
	uint64_t forwarded;
	uint64_t handed_over;
	uint64_t waiting;
	uint64_t followed; /* by datagrams_follow() */

	/* Of the dropped packets, those that their decision would have sent. */
	uint64_t cut_off;
	uint64_t over_limit;
	uint64_t without_entry;
	uint64_t invalid; /* and these had none. A ban comes first */
	uint64_t mitigated;
	uint64_t challenged; /* of those */
};

#define bit_count(mask) ((unsigned)__builtin_popcountll(mask))
#define bit_at(place) ((uint64_t)1 << (place))

static inline uint64_t classify_ip_packets(const struct classification *work)
{
	return work->parsed.of_family[FAMILY_IPV4] | work->parsed.of_family[FAMILY_IPV6];
}

static inline uint64_t classify_bytes(const struct classification *work, uint64_t places)
{
	uint64_t bytes = 0;

	if (places == classify_ip_packets(work))
		return work->parsed.total_bytes;
	CUCKOO_FOR_EACH_BIT(i, places)
		bytes += work->parsed.bytes[i];
	return bytes;
}

/* The batch's port, as a flow has it. */
static inline uint8_t classify_ingress(const struct classification *work)
{
	return work->burst->has_port ? work->burst->port + 1 : 0;
}

static inline enum ip_family classify_family(const struct classification *work, unsigned place)
{
	return work->parsed.of_family[FAMILY_IPV6] >> place & 1;
}

static inline struct shard_key classify_shard_key(const struct classification *work, unsigned place)
{
	return (struct shard_key){burst_stored_key(&work->parsed, place),
	                          classify_family(work, place),
	                          work->shard->config.stateful ? work->parsed.scopes[place] : 0,
	                          work->learned.hashes[place]};
}

/* As the shard is now, which the batch's lookup may not show. */
static inline struct learned_ref classify_find_learned(const struct classification *work,
                                                       unsigned place)
{
	const struct shard_key key = classify_shard_key(work, place);

	return shard_find_anywhere(work->shard, &key);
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

/* The batch's port, as rules see it. */
static inline uint8_t classify_port(const struct classification *work)
{
	return work->burst->has_port ? work->burst->port
	                             : RTE_MIN(work->burst->interface, PORT_NUMBER_MAX);
}

static inline struct flow_packet classify_packet(const struct classification *work, unsigned place)
{
	const struct parsed_batch *parsed = &work->parsed;

	return (struct flow_packet){
		work->worker->is_offline ? work->burst->times[work->first + place] : work->now,
		parsed->bytes[place], parsed->tcp_flags[place], parsed->reversed >> place & 1,
		burst_stored_key(parsed, place)->proto == IPPROTO_TCP};
}

/* What rules can ask of a packet, beside its key. */
static inline struct packet_facts classify_facts(const struct classification *work, unsigned place)
{
	const struct parsed_batch *parsed = &work->parsed;

	return (struct packet_facts){
		parsed->bytes[place],           classify_port(work),
		parsed->tcp_flags[place],       parsed->flagless >> place & 1,
		parsed->fragments >> place & 1, parsed->unmatched_fragments >> place & 1};
}

/* Its key and its facts, as the classifier takes them. */
static __rte_always_inline void classify_query(const struct classification *work, unsigned place,
                                               enum ip_family family, struct query *query)
{
	struct flow_key key;

	burst_copy_packet_key(&work->parsed, place, family, &key);
	query_set(query, &key, family, classify_facts(work, place));
}

#endif
