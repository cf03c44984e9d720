/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The flows that one worker has learned: it inserts, counts, ages and evicts them itself.
 *
 * Contract: one thread at a time is the owner, as shards.h arranges, and makes the calls
 * here. They never lock, wait or allocate. The control thread keeps memory ready (shard_supply.c),
 * and takes the records. Shards share only `room`, so that one limit holds for them all.
 */
#ifndef FLOW_SHARD_H
#define FLOW_SHARD_H

#include "flow/eviction.h"
#include "flow/shard_index.h"
#include "flow/tally.h"
#include "packet/burst.h"
#include "policy/source_table.h"

#define SHARD_SCOPES 8U

/* The same for all shards, and constant. */
struct shard_config {
	uint64_t idle_timeouts[PHASES]; /* these may be NEVER */
	uint64_t active_timeout; /* 0 is never */
	uint64_t seeds[6];
	const struct source_table *sources; /* where flows have their `source_place` */
	struct key_options key_options;
	unsigned shard_count;
	size_t max_flows;
	size_t reserve; /* of the room, for shards that have few flows to give way */
	bool bidirectional;
	bool stateful;
	bool floats;
	bool follows_handshakes; /* without `stateful`, as a timeout depends on them */
	enum cuckooflow_reason close_reason; /* with which a closed flow ends */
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

	/* The control thread releases a larger index, and the owner then the one it replaced. */
	struct shard_index *_Atomic offered;
	struct shard_index *_Atomic outgrown;

	/* The control thread's. */
	struct shard_index *prepared; /* until it is offered */
	size_t touched; /* of that one's bytes */
	size_t slots; /* of the latest index that was ready */
	bool is_growing;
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
	uint32_t scopes[SHARD_SCOPES]; /* the first that it has seen, where commands look */
	unsigned scope_count; /* one more than that if there were others */
	struct eviction eviction;
	uint64_t now; /* of the latest shard_maintain() */
	uint64_t shedding; /* a cursor */

	/* Written by the owner, relaxed. */
	struct tally tally;
	_Atomic uint64_t due_at; /* when shard_maintain() will have work */

	/* A ring of records. Each end releases its own count, and acquires the other's. */
	struct learned_copy *records;
	uint32_t record_mask;
	_Atomic uint32_t records_made; /* by the owner */
	_Alignas(64) _Atomic uint32_t records_taken; /* by the control thread */
};

static inline struct learned_ref shard_at(const struct shard *shard, enum ip_family family,
                                          uint32_t number)
{
	return (struct learned_ref){learned_at(&shard->tables[family].entries, family, number),
	                            number};
}

static inline uint64_t shard_scope_of(const struct shard *shard, const struct learned_flow *flow)
{
	if (!shard->config.stateful)
		return 0;
	return flow->scope |
	       (proto_is_icmp(learned_key(flow)->proto) ? (uint64_t)flow->tracker.icmp << 32 : 0);
}

/* All that names a learned flow. */
struct shard_key {
	const void *stored; /* as a table has it */
	enum ip_family family;
	uint64_t scope; /* as a parsed batch has it, or 0 unless the shard is stateful */
	uint64_t hash;
};

struct shard_key shard_key(const struct shard *shard, const void *stored, enum ip_family family,
                           uint64_t scope);
uint64_t shard_hash_of(const struct shard *shard, const struct learned_flow *flow);
struct learned_ref shard_find(const struct shard *shard, const struct shard_key *key);
/* The same, or else the flow of that key which holds on any wire. */
struct learned_ref shard_find_anywhere(const struct shard *shard, const struct shard_key *key);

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
 * Adds a flow that is not there, as one that has had no packet. Fails with -ENOSPC or -ENOMEM,
 * unless another flow can give way. The caller fills it in, and then has it watched.
 */
int shard_insert(struct shard *shard, const struct shard_key *key, bool reversed, uint64_t now,
                 struct learned_ref *ref);
/* Sets `needs_care`. */
void shard_set_care(const struct shard *shard, struct learned_flow *flow);
/* For a flow whose state, decision or open record has changed. */
void shard_watch(struct shard *shard, struct learned_ref ref);
/* Less than that, for a flow that needs no care and whose state alone has changed. */
void shard_note_state(struct shard *shard, struct learned_ref ref);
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

/* These are the control thread's, whoever owns the shard. */

/* The shard starts as zero. With room for `capacity` IPv4 flows; false when out of memory. */
bool shard_init(struct shard *shard, const struct shard_config *config,
                struct shard_commons *commons, size_t capacity);
/* Also after a failure. */
void shard_free(struct shard *shard);
/* Does what the memory allows. Returns whether the owner has a larger index to move to. */
bool shard_supply(struct shard *shard);
/* Adds its part. */
void shard_add_stats(const struct shard *shard, struct cuckooflow_stats *stats);

#endif
