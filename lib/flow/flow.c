/* SPDX-License-Identifier: BSD-3-Clause */
#include "flow/flow.h"

#include <sched.h>

/* What a spill leaves in a word, at least. Each is more than any cutoff. */
#define KEPT_PACKETS ((uint64_t)7 << 24)
#define KEPT_BYTES (COUNT_HIGH_BYTES / 2)

static uint64_t excess_of(uint64_t word)
{
	return (word & COUNT_HIGH_BYTES ? COUNT_HIGH_BYTES - KEPT_BYTES : 0) +
	       (word & COUNT_HIGH_PACKETS ? COUNT_HIGH_PACKETS - KEPT_PACKETS * COUNT_PACKET : 0);
}

/* It never waits. If the queue is full it does nothing, and the flow's next packet tries again. */
static void spill(struct spill_queue *queue, _Atomic uint64_t *word, struct spill spilled,
                  bool takes_all)
{
	uint64_t place = queue->posted;
	uint64_t counts = *word;

	do {
		if (counts == 0 || place == queue->taken + SPILL_QUEUE_SIZE)
			return;
	} while (!atomic_compare_exchange_weak(&queue->posted, &place, place + 1));
	do
		spilled.amount = takes_all ? counts : excess_of(counts);
	while (!atomic_compare_exchange_weak(word, &counts, counts - spilled.amount));
	queue->slots[place % SPILL_QUEUE_SIZE].spill = spilled;
	queue->slots[place % SPILL_QUEUE_SIZE].ready = true;
}

struct spill spill_queue_take(struct spill_queue *queue)
{
	uint64_t place = queue->taken % SPILL_QUEUE_SIZE;
	struct spill taken;

	while (!queue->slots[place].ready)
		sched_yield();
	taken = queue->slots[place].spill;
	queue->slots[place].ready = false;
	queue->taken++;
	return taken;
}

void flow_note_packet(struct flow *flow, uint64_t first, uint64_t last, uint8_t tcp_flags)
{
	uint64_t before = relaxed_load(&flow->first);

	while (first < before && !atomic_compare_exchange_weak(&flow->first, &before, first))
		;
	/* Workers that race here hold times of the same instant, so a lock would buy nothing. */
	if (last > relaxed_load(&flow->last))
		relaxed_store(&flow->last, last);
	if (tcp_flags & ~relaxed_load(&flow->tcp_flags))
		atomic_fetch_or(&flow->tcp_flags, tcp_flags);
}

static bool claim(struct flow *flow, const struct flow_counter *counter)
{
	uint8_t owner = relaxed_load(&flow->owner);

	return owner == counter->id ||
	       (owner == OWNER_NONE &&
	        atomic_compare_exchange_strong(&flow->owner, &owner, counter->id));
}

/* Returns the word that it added to, as the add left it. */
static uint64_t add(struct flow *flow, const struct flow_counter *counter,
                    struct flow_packet packet, bool as_owner)
{
	struct flow_counts *counts = flow_counts_of(flow, packet.reverse);
	_Atomic uint64_t *word = as_owner ? &counts->own : &counts->shared;
	const uint8_t state = relaxed_load(&flow->connection);
	const uint8_t after = connection_after(state, packet, counter->bidirectional, false);
	uint64_t sum = COUNT_PACKET + packet.bytes;

	flow_note_packet(flow, packet.time, packet.time, packet.tcp_flags);
	if (after != state)
		atomic_fetch_or(&flow->connection, after & ~state);
	if (as_owner) {
		sum += relaxed_load(word);
		atomic_store_explicit(word, sum, memory_order_release);
	} else {
		sum += atomic_fetch_add(word, sum);
	}
	if (sum & COUNT_HIGH)
		spill(counter->spills, word, (struct spill){flow, .reverse = packet.reverse},
		      false);
	return sum;
}

void flow_count(struct flow *flow, const struct flow_counter *counter, struct flow_packet packet)
{
	add(flow, counter, packet, claim(flow, counter));
}

static uint64_t amount_in(uint64_t word, bool in_bytes)
{
	return in_bytes ? count_bytes(word) : count_packets(word);
}

static bool is_recounted(const struct flow *flow)
{
	return relaxed_load(&flow->connection) & CONNECTION_RECOUNTED;
}

uint64_t flow_connection_count(struct flow *flow, bool bidirectional, bool in_bytes)
{
	uint64_t amount = 0;

	for (unsigned reverse = 0; reverse <= bidirectional; reverse++) {
		const struct flow_counts *counts = flow_counts_of(flow, reverse);

		amount += amount_in(counts->shared, in_bytes) +
		          (is_recounted(flow) ? 0 : amount_in(counts->own, in_bytes));
	}
	return amount;
}

/*
 * Two directions have no word in common, so their packets draw their places before they are
 * counted. `drawn` holds the next place, above a bit that gives its unit.
 */
static uint64_t draw_place(struct two_way_flow *flow, uint32_t size, bool in_bytes)
{
	uint64_t drawn = flow->drawn;
	uint64_t place;

	do {
		/* The counts are further if packets came that drew no place. */
		place = flow_connection_count(&flow->flow, true, in_bytes);
		place = MAX(place, drawn % 2 == in_bytes ? drawn / 2 : 0);
	} while (
		!atomic_compare_exchange_weak(&flow->drawn, &drawn, 2 * (place + size) + in_bytes));
	return place;
}

uint64_t flow_count_in_order(struct flow *flow, const struct flow_counter *counter,
                             struct flow_packet packet, uint64_t cutoff, bool in_bytes)
{
	uint64_t place = flow_connection_count(flow, counter->bidirectional, in_bytes);
	uint32_t size = in_bytes ? packet.bytes : 1;

	if (!counter->alone && place < cutoff) {
		if (!counter->bidirectional) {
			uint64_t own =
				is_recounted(flow) ? 0 : amount_in(flow->forward.own, in_bytes);

			return own + amount_in(add(flow, counter, packet, false), in_bytes) - size;
		}
		place = draw_place((struct two_way_flow *)flow, size, in_bytes);
	}
	add(flow, counter, packet, !is_recounted(flow) && claim(flow, counter));
	return place;
}

/*
 * An entry has no room to note where a cutoff starts. So the shared words are emptied, which any
 * thread may do, and from then on they alone count toward it.
 */
void flow_reopen(struct flow *flow, const struct flow_counter *counter, struct flow_packet packet,
                 bool has_cutoff)
{
	uint8_t state = relaxed_load(&flow->connection);
	uint8_t fresh = connection_opened_by(packet) |
	                (has_cutoff ? CONNECTION_RECOUNTED : state & CONNECTION_RECOUNTED);

	if (!connection_is_reused(state, packet.tcp_flags) ||
	    !atomic_compare_exchange_strong(&flow->connection, &state, fresh) || !has_cutoff)
		return;
	for (unsigned reverse = 0; reverse <= counter->bidirectional; reverse++)
		spill(counter->spills, &flow_counts_of(flow, reverse)->shared,
		      (struct spill){flow, .reverse = reverse}, true);
	if (counter->bidirectional)
		((struct two_way_flow *)flow)->drawn = 0;
}

static bool has_reopened(const struct cuckooflow_flow *flow)
{
	return flow->connection.packets > 0 &&
	       flow->connection.packets < flow->total.packets + flow->total.rev_packets;
}

void flow_split_counts(const struct cuckooflow_flow *earlier, bool reversed,
                       uint64_t words[DIRECTIONS], struct traffic rest[DIRECTIONS])
{
	struct traffic left = {UINT64_MAX, UINT64_MAX};

	if (has_reopened(earlier))
		left = (struct traffic){earlier->connection.packets, earlier->connection.bytes};
	traffic_split(&earlier->total, reversed, rest);
	for (unsigned i = 0; i < DIRECTIONS; i++) {
		const uint64_t packets = MIN(left.packets, rest[i].packets);
		const uint64_t bytes = MIN(left.bytes, rest[i].bytes);
		const struct traffic kept = {MIN(packets, KEPT_PACKETS), MIN(bytes, KEPT_BYTES)};

		words[i] = count_word(kept);
		left = (struct traffic){left.packets - kept.packets, left.bytes - kept.bytes};
		rest[i].packets -= kept.packets;
		rest[i].bytes -= kept.bytes;
	}
}

void flow_inherit(struct flow *flow, const struct cuckooflow_flow *earlier, bool reversed)
{
	struct traffic rest[DIRECTIONS];
	uint64_t words[DIRECTIONS];

	relaxed_store(&flow->connection,
	              connection_turned(earlier->connection.state, reversed) |
	                      (has_reopened(earlier) ? CONNECTION_RECOUNTED : 0));
	flow_split_counts(earlier, reversed, words, rest);
	for (unsigned i = 0; i < DIRECTIONS; i++) {
		if (words[i]) /* a one-way entry has no second word */
			atomic_fetch_add(&flow_counts_of(flow, i)->shared, words[i]);
	}
}
