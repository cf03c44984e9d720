/* SPDX-License-Identifier: BSD-3-Clause */
#include "flow/flow.h"

static void note_times_and_flags(struct flow *flow, struct flow_packet packet)
{
	uint64_t first = relaxed_load(&flow->first);

	while (packet.time < first &&
	       !atomic_compare_exchange_weak(&flow->first, &first, packet.time))
		;
	/* Workers that race here hold times of the same instant, so a lock would buy nothing. */
	if (packet.time > relaxed_load(&flow->last))
		relaxed_store(&flow->last, packet.time);
	if (packet.tcp_flags & ~relaxed_load(&flow->tcp_flags))
		atomic_fetch_or(&flow->tcp_flags, packet.tcp_flags);
}

static bool claim(struct flow *flow, uint8_t id)
{
	uint8_t owner = relaxed_load(&flow->owner);

	return owner == id || (owner == OWNER_NONE && id != OWNER_NEVER &&
	                       atomic_compare_exchange_strong(&flow->owner, &owner, id));
}

/* Returns the word that it added to, as the add left it. */
static uint64_t add(struct flow *flow, const struct flow_counter *counter,
                    struct flow_packet packet, bool as_owner)
{
	struct flow_counts *counts = flow_counts_of(flow, packet.reverse);
	_Atomic uint64_t *word = as_owner ? &counts->own : &counts->shared;
	uint64_t sum = COUNT_PACKET + packet.bytes;

	note_times_and_flags(flow, packet);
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
	add(flow, counter, packet, claim(flow, counter->id));
}

static uint64_t packets_so_far(struct flow *flow, bool bidirectional)
{
	uint64_t packets = 0;

	for (unsigned reverse = 0; reverse <= bidirectional; reverse++) {
		const struct flow_counts *counts = flow_counts_of(flow, reverse);

		packets += count_packets(counts->own) + count_packets(counts->shared);
	}
	return packets;
}

/* Two directions have no word in common, so their packets draw numbers before they are counted. */
static uint64_t draw_number(struct two_way_flow *flow)
{
	uint32_t drawn = flow->numbered;
	uint64_t number;

	do {
		/* The counts are ahead if packets came that drew no number. */
		number = packets_so_far(&flow->flow, true);
		number = (number > drawn ? number : drawn) + 1;
	} while (!atomic_compare_exchange_weak(&flow->numbered, &drawn, (uint32_t)number));
	return number;
}

uint64_t flow_count_in_order(struct flow *flow, const struct flow_counter *counter,
                             struct flow_packet packet, uint32_t cutoff)
{
	uint64_t number = packets_so_far(flow, counter->bidirectional) + 1;

	if (!counter->alone && number <= cutoff) {
		if (!counter->bidirectional) {
			uint64_t own = count_packets(flow->forward.own);

			return own + count_packets(add(flow, counter, packet, false));
		}
		number = draw_number((struct two_way_flow *)flow);
	}
	flow_count(flow, counter, packet);
	return number;
}
