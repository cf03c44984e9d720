/* SPDX-License-Identifier: BSD-3-Clause */
#include "flow/flow.h"

/* Racing workers have drawn, and not yet counted, less than this. */
#define DRAWN_AHEAD_MAX ((uint32_t)1 << 26)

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

static void follow_connection(struct flow *flow, const struct flow_counter *counter,
                              struct flow_packet packet)
{
	uint8_t state = relaxed_load(&flow->connection);
	uint8_t after = connection_after(state, packet, counter->bidirectional, false);

	if (after != state)
		atomic_fetch_or(&flow->connection, after & ~state);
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
	uint64_t sum = COUNT_PACKET + packet.bytes;

	flow_note_packet(flow, packet.time, packet.time, packet.tcp_flags);
	follow_connection(flow, counter, packet);
	if (as_owner) {
		sum += relaxed_load(word);
		atomic_store_explicit(word, sum, memory_order_release);
	} else {
		sum += atomic_fetch_add(word, sum);
	}
	if (sum & COUNT_HIGH)
		spill(counter->spills, word, flow, packet.reverse);
	return sum;
}

void flow_count_any(struct flow *flow, const struct flow_counter *counter,
                    struct flow_packet packet)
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
 * counted. `drawn` holds the low bits of the next place, above a bit that gives its unit.
 */
static uint64_t draw_place(struct two_way_flow *flow, uint32_t size, bool in_bytes)
{
	uint32_t drawn = flow->drawn;
	uint64_t place;

	do {
		uint32_t ahead;

		/* The counts are further if packets came that drew no place. */
		place = flow_connection_count(&flow->flow, true, in_bytes);
		ahead = drawn - (uint32_t)(2 * place + in_bytes);
		place += ahead % 2 == 0 && ahead < DRAWN_AHEAD_MAX ? ahead / 2 : 0;
	} while (!atomic_compare_exchange_weak(&flow->drawn, &drawn,
	                                       (uint32_t)(2 * (place + size) + in_bytes)));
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
	if (is_recounted(flow))
		add(flow, counter, packet, false);
	else
		flow_count(flow, counter, packet);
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
		spill_all(counter->spills, &flow_counts_of(flow, reverse)->shared, flow, reverse);
	if (counter->bidirectional)
		((struct two_way_flow *)flow)->drawn = 0;
}
