/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * All the learned flows, and how the control thread gets at them.
 *
 * Contract: a worker holds its shard for the length of a burst, and before it lets go it runs any
 * task that the control thread has left there and is waiting for. If it stays away, the control
 * thread takes the shard for one task or one turn of ageing at a time. Taking `is_held` acquires
 * what the last holder released. Only the first two functions are the workers'.
 */
#ifndef FLOW_SHARDS_H
#define FLOW_SHARDS_H

#include <pthread.h>

#include "flow/flow.h"
#include "flow/shard.h"
#include "packet/rss.h"

#define SHARDS_COPIES_MAX 512U

struct shards;
typedef void shard_task(struct shards *all, struct shard *shard);

struct held_shard {
	struct shard shard;
	struct shards *all;

	_Alignas(64) atomic_bool is_held;
	/* Released by the control thread, and cleared with release by whoever has run it. */
	shard_task *_Atomic task;
	/* Written by the worker, relaxed. */
	_Atomic uint64_t bursts;
	_Atomic pthread_t thread;

	/* The control thread's: since when `bursts` has been the same. */
	_Alignas(64) uint64_t seen_bursts;
	uint64_t seen_at;
};

struct shards {
	struct shard_commons commons;

	/* Constant once workers run. Offline there is one, which the workers take in turns. */
	struct held_shard *each;
	unsigned count; /* 0 where no flow is learned */
	struct rss rss;

	/* The control thread's, and a task's while that waits for it. */
	_Alignas(64) size_t configured; /* flows that have had room */
	struct shard_request *request;
	struct learned_copy copies[SHARDS_COPIES_MAX]; /* the results of the calls below */
	bool found[SHARDS_COPIES_MAX];
	uint32_t records_before; /* that were waiting in the shard of the latest scan */
};

struct shard *shard_enter(struct held_shard *held);
void shard_leave(struct held_shard *held);

/* For shards that have their `rss`. Returns false when out of memory. Free them either way. */
bool shards_create(struct shards *all, const struct shard_config *config, size_t capacity);
void shards_free(struct shards *all);

/* Supplies memory, and stands in for workers that are away. Returns whether more is waiting. */
bool shards_maintain(struct shards *all, uint64_t now);
/* Has so many configured flows count toward the limit. Returns how many flows are over it. */
size_t shards_leave_room(struct shards *all, size_t configured);

/*
 * Copies the flows of these keys, which are as a table has them, and sets `found`. Without `scopes`
 * it gives one flow of each key, and may miss those of ICMP, or those of a shard that has many
 * scopes.
 */
void shards_fetch(struct shards *all, const struct flow_key keys[], const uint64_t scopes[],
                  unsigned count, bool removes);
/*
 * Removes them in the same way, and in the same task has each one's heir inherit it. So a packet
 * finds its connection's counts in one of the two.
 */
void shards_bequeath(struct shards *all, const struct flow_key keys[], struct flow *const heirs[],
                     unsigned count);
/* Fetches one key, and says if it did. It misses none, but may go over a whole shard. */
bool shards_search(struct shards *all, const struct flow_key *key, bool removes);
/* Removes up to `count` flows of one shard, and returns how many it has `found`. */
unsigned shards_shed(struct shards *all, size_t count);
/*
 * Goes over up to `*steps` entries, takes those off, and returns how many flows it has copied. The
 * cursor starts as 0, and ends as shards_end().
 */
unsigned shards_scan(struct shards *all, struct cuckooflow_walk *walk, size_t *steps);

static inline uint64_t shards_end(const struct shards *all)
{
	return all->count * SHARD_CURSOR_END;
}

/* Another engine's flow. */
struct shard_arrival {
	struct cuckooflow_update *update;
	bool reversed;
	struct packet_facts first_packet;
	uint32_t decision;
	uint32_t source_place; /* cleared if the shard takes it over */
};

/*
 * As cuckooflow_merge() says. It copies the flows that it takes out, with a reason, and sets
 * `found`. With `is_start`, before any worker runs, no flow gives way to them.
 */
void shards_merge(struct shards *all, const struct flow_key keys[], const uint64_t scopes[],
                  struct shard_arrival arrivals[], unsigned count, uint64_t now, bool is_start);

#endif
