/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The flows that one worker has learned: it inserts, counts, ages and evicts them itself.
 *
 * Contract: one thread at a time is the owner, as shards.h arranges, and makes the calls
 * here. They never lock, wait or allocate. The control thread keeps memory ready (shard_supply.h),
 * and takes the records. Shards share only `room`, so that one limit holds for them all.
 */
#ifndef FLOW_SHARD_H
#define FLOW_SHARD_H

#include "flow/eviction.h"
#include "flow/shard_index.h"
#include "packet/burst.h"
#include "policy/source_table.h"

#define SHARD_SCOPES 8U

/* The same for all shards, and constant. A timeout of 0 is never. */
struct shard_config {
	uint64_t idle_timeout;
	uint64_t active_timeout;
	uint64_t close_timeout; /* these two stand in for the idle timeout, unless they are 0 */
	uint64_t established_timeout;
	uint64_t answered_timeout;
	uint64_t seeds[6];
	const struct source_table *sources; /* where flows have their `source_place` */
	struct key_options key_options;
	unsigned shard_count;
	size_t max_flows;
	size_t reserve; /* of the room, for shards that have few flows to give way */
	bool bidirectional;
	bool stateful;
	bool floats;
	bool gives_records;
	bool is_offline;
	int node;
};

/* What the shards and the control thread all use. Both are relaxed. */
struct shard_commons {
	_Alignas(64) _Atomic int64_t room; /* for more flows. Any of them takes and gives */
	_Alignas(64) _Atomic uint64_t
		least_bytes; /* of ended flows that the control thread wants */
};

/* A flow as it leaves its shard, for the control thread to complete. */
struct learned_copy {
	struct cuckooflow_flow flow;
	struct packet_facts first_packet;
	uint32_t epoch;
	uint32_t decision;
	enum cuckooflow_reason reason;
};

/* The flows of one family. */
struct shard_table {
	struct pool entries;
	struct shard_index *index;
	struct shard_index *next_index; /* while it grows, this has the entries below `moved` */
	uint32_t moved;

	/* The control thread releases a larger index, and the owner then the one that it replaced.
	 */
	struct shard_index *_Atomic offered;
	struct shard_index *_Atomic outgrown;

	/* The control thread's. */
	struct shard_index *prepared; /* until it is offered */
	size_t touched; /* of that one's bytes */
	size_t slots; /* of the latest index that was ready */
	bool is_growing;
};

/* Written by the owner, relaxed. */
struct shard_stats {
	_Atomic uint64_t learned;
	_Atomic uint64_t expired;
	_Atomic uint64_t evicted;
	_Atomic uint64_t refused_full;
	_Atomic uint64_t refused_memory;
	_Atomic uint64_t records_lost;
	_Atomic uint64_t displaced;
	_Atomic uint64_t moves;
	_Atomic uint64_t growths;
	_Atomic uint64_t due_at; /* when shard_maintain() will have work */
};

struct shard {
	struct shard_config config;
	struct shard_commons *commons;
	struct shard_table tables[FAMILY_COUNT];
	struct learned_extensions extensions;
	struct deadlines deadlines;
	uint64_t inserts; /* a lookup that missed holds only while this stays the same */
	uint64_t removals; /* and one that hit while this does */
	int64_t credit; /* room that it has taken, until shard_settle() */
	uint32_t floating; /* flows that hold anywhere, in a shard where new ones do not */
	uint32_t scopes[SHARD_SCOPES]; /* the first that it has seen, in which commands look for a
	                                  key */
	unsigned scope_count; /* one more than that if there were others */
	struct eviction eviction;
	uint64_t now; /* of the latest shard_maintain() */
	uint64_t shedding; /* a cursor */
	struct shard_stats stats;

	/* A ring of records. Each count is released by its writer, and pairs with the other's load.
	 */
	struct learned_copy *records;
	uint32_t record_mask;
	_Atomic uint32_t records_made; /* by the owner */
	_Alignas(64) _Atomic uint32_t records_taken; /* by the control thread */
};

static inline uint64_t shard_scope_of(const struct shard *shard, const struct learned_flow *flow)
{
	if (!shard->config.stateful)
		return 0;
	return flow->scope |
	       (proto_is_icmp(learned_key(flow)->proto) ? (uint64_t)flow->tracker.icmp << 32 : 0);
}

/* Keys are as a table has them, and scopes as a parsed batch does. They are 0 unless it is
 * stateful. */
uint64_t shard_hash(const struct shard *shard, const void *key, enum ip_family family,
                    uint64_t scope);
uint64_t shard_hash_of(const struct shard *shard, const struct learned_flow *flow);
struct learned_ref shard_find(const struct shard *shard, const void *key, enum ip_family family,
                              uint64_t scope, uint64_t hash);

/* For a packet that has missed in its own scope. */
static inline struct learned_ref shard_find_floating(const struct shard *shard, const void *key,
                                                     enum ip_family family, uint64_t scope)
{
	scope &= ~(uint64_t)UINT32_MAX;
	return shard->floating ? shard_find(shard, key, family, scope,
	                                    shard_hash(shard, key, family, scope))
	                       : (struct learned_ref){0};
}

/* The lookup of a batch, in steps that each end by starting loads from memory. */
struct shard_lookup {
	uint64_t hashes[BATCH_MAX];
	struct learned_flow *flows[BATCH_MAX];
	uint32_t numbers[BATCH_MAX];
	uint64_t found; /* after the second step, those that probably are there */
	uint64_t inserts; /* the shard's, at that step */
};

void shard_lookup_start(const struct shard *shard, struct shard_lookup *lookup,
                        const struct parsed_batch *parsed);
void shard_lookup_advance(const struct shard *shard, struct shard_lookup *lookup,
                          const struct parsed_batch *parsed);
/* Returns the flows that were decided in another epoch. */
uint64_t shard_lookup_finish(const struct shard *shard, struct shard_lookup *lookup,
                             const struct parsed_batch *parsed, uint32_t epoch);

/* If other shards or configured flows have drawn on the reserve, flows of a long queue give way. */
void shard_refill_reserve(struct shard *shard);
/* Starts loading what so many flows that give way will need, if the table is full. */
void shard_expect(const struct shard *shard, unsigned count);
/*
 * Adds a flow that is not there, as a copy of `fresh`. Fails with -ENOSPC or
 * -ENOMEM, unless another flow can give way. The flow is next to be watched.
 */
int shard_insert(struct shard *shard, const void *key, uint64_t hash,
                 const struct learned_flow *fresh, uint64_t now, struct learned_ref *ref);
/* Sets `needs_care`. */
void shard_set_care(const struct shard *shard, struct learned_flow *flow);
/* For a flow whose state, decision or open record has changed. */
void shard_watch(struct shard *shard, struct learned_ref ref);
void shard_copy(const struct shard *shard, const struct learned_flow *flow,
                struct learned_copy *copy);
/* The first leaves the last record to the caller. The second is for a connection that is over. */
void shard_remove(struct shard *shard, struct learned_ref ref);
void shard_end_connection(struct shard *shard, struct learned_ref ref);

/* The first live flow from `*cursor`, which starts as 0, among the next `*steps` entries. */
struct learned_ref shard_next(const struct shard *shard, uint64_t *cursor, size_t *steps);
#define SHARD_CURSOR_END ((uint64_t)FAMILY_COUNT << 32)
/* The flow that should be the first to make room for a configured one, if there is any. */
struct learned_ref shard_least_wanted(struct shard *shard, bool even_established);

/* Does a bounded share of the ageing and growth. Returns whether more is waiting. */
bool shard_maintain(struct shard *shard, uint64_t now);
/* Before the owner lets go: hands back room, and publishes the statistics. */
void shard_settle(struct shard *shard);

#endif
