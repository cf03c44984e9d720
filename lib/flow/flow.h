/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A configured flow's entry, and how a packet is counted in it. With the 16-byte IPv4 key that lies
 * directly before it, a one-way entry fills one cache line, which is all that a hit touches past
 * the bucket.
 *
 * Contract: a worker may call the functions here on what it has looked up, until it goes offline.
 * The counts are final one grace period after the flow is removed.
 *
 * Packets and bytes share one word, so one add counts both and no reader sees one without the
 * other. Each direction has two such words. The first worker to meet a flow owns one and adds to it
 * with a plain store; only other threads pay for a locked add, on the second. Before a word can
 * overflow, whoever added to it spills part of it into a queue, from which the control thread takes
 * it. What that thread has read from the words is whole if the queue is empty afterwards.
 */
#ifndef FLOW_FLOW_H
#define FLOW_FLOW_H

#include "flow/connection.h"
#include "flow/count_word.h"
#include "flow/deadlines.h"
#include "flow/pool.h"

#define OWNER_NONE 0U
/* It lasts for 68 billion packets or 70 TB of a stalled control thread. */
#define SPILL_QUEUE_SIZE 4096U

struct flow_counts {
	_Atomic uint64_t own; /* written by the flow's owner */
	_Atomic uint64_t shared; /* added to by any other thread */
};

struct flow {
	/*
	 * Written by workers, with relaxed order: these publish nothing but themselves. When it
	 * makes a record, the control thread resets `first` and `tcp_flags`.
	 */
	_Atomic uint64_t first; /* of the open record, or NEVER */
	_Atomic uint64_t last;
	_Atomic uint8_t tcp_flags;
	_Atomic uint8_t owner; /* set once */
	_Atomic uint8_t ingress; /* in the direction of the stored key: see flow_ingress_of() */

	/* Control thread only. */
	uint8_t family : 1;
	uint8_t origin : 2;
	bool reversed : 1; /* it is shown the other way round from its stored key */
	bool is_new : 1; /* the running changeover has added it, so it may have been learned too */
	bool extended : 1; /* see counters.h */
	bool listed : 1; /* the running changeover has a row for it */
	bool pinned : 1; /* a command has set it during that changeover */

	/* Released by the control thread; pairs with flow_decision(). See decisions.h. */
	_Atomic uint32_t decision;

	struct flow_counts forward; /* in the direction of the stored key */

	_Atomic uint8_t connection; /* changed by any thread that counts: see connection.h */

	/* Control thread only. */
	bool has_history; /* see counters.c */
	uint32_t number; /* in the store of its family */
};

struct two_way_flow {
	struct flow flow;
	struct flow_counts reverse;
	_Atomic uint64_t drawn; /* written by workers: see flow_count_in_order() */
	_Atomic uint8_t ingress; /* of the reverse direction; written by workers, relaxed */
};

_Static_assert(16 + sizeof(struct flow) == 64, "an IPv4 entry is one cache line");
_Static_assert(16 + sizeof(struct two_way_flow) == 96, "and one and a half if it is two-way");

struct spill {
	struct flow *flow;
	uint64_t amount; /* a count word */
	bool reverse;
};

/* All zero is an empty queue. Spills are rare, so every access is sequentially consistent. */
struct spill_queue {
	_Atomic uint64_t posted; /* by any thread, before it takes the amount out */
	_Atomic uint64_t taken; /* by the control thread, once it has cleared the slot */
	struct {
		struct spill spill;
		atomic_bool ready; /* set by the poster, after `spill` */
	} slots[SPILL_QUEUE_SIZE];
};

static inline bool spill_queue_is_empty(const struct spill_queue *queue)
{
	return queue->posted == queue->taken;
}

/* For the control thread, from a queue that is not empty. It waits for a poster that is halfway. */
struct spill spill_queue_take(struct spill_queue *queue);

/* A thread that counts. */
struct flow_counter {
	struct spill_queue *spills;
	uint8_t id; /* as a flow's owner */
	bool bidirectional;
	bool alone; /* no other worker counts at the same time */
};

static inline const void *flow_stored_key(const struct flow *flow)
{
	return (const char *)flow - flow_key_size(flow->family);
}

static inline uint32_t flow_decision(const struct flow *flow)
{
	return atomic_load_explicit(&flow->decision, memory_order_acquire);
}

static inline struct flow_counts *flow_counts_of(struct flow *flow, bool reverse)
{
	size_t distance = offsetof(struct two_way_flow, reverse) - offsetof(struct flow, forward);

	return (struct flow_counts *)((char *)flow + offsetof(struct flow, forward) +
	                              reverse * distance);
}

/* The port that a direction came in on, plus 1, or 0 if that is not known. */
static inline _Atomic uint8_t *flow_ingress_of(struct flow *flow, bool reverse)
{
	size_t distance = offsetof(struct two_way_flow, ingress) - offsetof(struct flow, ingress);

	return (_Atomic uint8_t *)((char *)flow + offsetof(struct flow, ingress) +
	                           reverse * distance);
}

/* Takes times and flags into the open record. */
void flow_note_packet(struct flow *flow, uint64_t first, uint64_t last, uint8_t tcp_flags);

/* Counts a packet if its flow is this owner's and it changes only the counts. Says if it did. */
static inline bool flow_count_quickly(struct flow *flow, uint8_t owner, struct flow_packet packet)
{
	_Atomic uint64_t *own = &flow_counts_of(flow, packet.reverse)->own;
	uint64_t sum = relaxed_load(own) + COUNT_PACKET + packet.bytes;
	uint64_t last = relaxed_load(&flow->last);

	if (__builtin_expect(relaxed_load(&flow->owner) != owner || sum & COUNT_HIGH ||
	                             packet.time < relaxed_load(&flow->first) ||
	                             packet.tcp_flags &
	                                     (~relaxed_load(&flow->tcp_flags) | TCP_CONTROL_FLAGS),
	                     0))
		return false;
	relaxed_store(&flow->last, packet.time > last ? packet.time : last);
	atomic_store_explicit(own, sum, memory_order_release); /* for spill_queue_is_empty() */
	return true;
}

/* For any packet. */
void flow_count(struct flow *flow, const struct flow_counter *counter, struct flow_packet packet);

/*
 * Counts a packet, and returns how many packets or bytes of its connection came before it. Below
 * `cutoff` that is exact, however many workers race. From there on it is only known not to be less.
 */
uint64_t flow_count_in_order(struct flow *flow, const struct flow_counter *counter,
                             struct flow_packet packet, uint64_t cutoff, bool in_bytes);

/* The packets or bytes of its connection, up to at least any cutoff. */
uint64_t flow_connection_count(struct flow *flow, bool bidirectional, bool in_bytes);

/* Before a packet for which connection_is_reused() is counted: starts any cutoff again. */
void flow_reopen(struct flow *flow, const struct flow_counter *counter, struct flow_packet packet,
                 bool has_cutoff);

/*
 * For a new flow that carries on an earlier one, which may be `reversed` against the stored key.
 * The first gives the count words that hold its connection, and the rest of its counts. With the
 * second, any thread gives the flow those words and the connection's state: all that a verdict
 * depends on.
 */
void flow_split_counts(const struct cuckooflow_flow *earlier, bool reversed,
                       uint64_t words[DIRECTIONS], struct traffic rest[DIRECTIONS]);
void flow_inherit(struct flow *flow, const struct cuckooflow_flow *earlier, bool reversed);

#endif
