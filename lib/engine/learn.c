/* SPDX-License-Identifier: BSD-3-Clause */
#include <errno.h>

#include "engine/stages.h"

struct learned_ref learn_flow(struct classification *work, unsigned place, struct learned_ref old,
                              struct packet_facts first, bool reversed, uint32_t decision)
{
	const struct shard_key key = classify_shard_key(work, place);
	const uint64_t bit = bit_at(place);
	struct shard *shard = work->shard;
	struct learned_ref ref;
	int error = -EREMOTE;

	if (unlikely(old.flow))
		shard_end_connection(shard, old);
	if (likely(!(work->foreign & bit)))
		error = shard_insert(shard, &key, reversed, work->now, &ref);
	if (unlikely(error)) {
		tally_add(&work->worker->tally, learn_refused, 1);
		tally_add(&shard->tally, learn_refused_full, error == -ENOSPC);
		tally_add(&shard->tally, learn_refused_memory, error == -ENOMEM);
		work->without_entry |= shard->config.stateful ? bit : 0;
		classify_drop(work, shard->config.stateful ? bit : 0);
		return (struct learned_ref){0};
	}
	tally_add(&shard->tally, learned, 1);
	learned_set_first_packet(ref.flow, first);
	ref.flow->epoch = work->epoch;
	ref.flow->decision = decision;
	ref.flow->is_banned = work->banned >> place & 1;
	ref.flow->state = connection_opened_by(
		(struct flow_packet){.tcp_flags = first.tcp_flags, .reverse = reversed});
	return ref;
}

static uint8_t metered_state(const struct shard *shard, uint8_t state, struct flow_packet packet)
{
	return connection_after(
		connection_is_reused(state, packet.tcp_flags) ? connection_opened_by(packet)
							      : state,
		packet, shard->config.bidirectional, shard->config.follows_handshakes);
}

/* A packet that has no flow, or that begins a new connection in place of `old`. */
static void take_miss(struct classification *work, unsigned place, struct learned_ref old)
{
	struct learned_ref ref;
	struct cutoff cutoff;

	match_misses(work, bit_at(place));
	cutoff = decide_packet(work, place, decide_matched(work, place), NULL, true);
	if (!work->worker->engine->config.given.learn)
		return;
	ref = learn_matched(work, place, old);
	if (ref.flow)
		learn_count(
			work, place, ref, cutoff,
			metered_state(work->shard, ref.flow->state, classify_packet(work, place)));
}

/* Whether a SYN is for another connection than the one that its flow was learned from. */
static bool begins_anew(struct classification *work, unsigned place,
                        const struct learned_flow *flow, struct flow_packet packet)
{
	uint32_t fresh;

	if (!work->worker->engine->config.given.learn ||
	    !connection_needs_judging(flow->state, packet.tcp_flags, packet.reverse))
		return false;
	match_misses(work, bit_at(place));
	fresh = generation_decision(work->generation, work->deciders[place]);
	/* Only the opener is limited by source, and the SYN's sender must not escape that. */
	return fresh != flow->decision || flow->state & CONNECTION_CLOSED ||
	       (!connection_is_from_opener(flow->state, packet.reverse) &&
	        generation_rule(work->generation, fresh)->action.bound ==
	                CUCKOOFLOW_BOUND_SOURCE_LIMIT);
}

/* Returns false if the packet is not this flow's after all. */
static bool take_learned(struct classification *work, unsigned place, struct learned_ref ref)
{
	const struct flow_packet packet = classify_packet(work, place);

	if (packet.time == work->now &&
	    learned_count_quickly(ref.flow, packet, classify_ingress(work))) {
		decide_packet(work, place, learned_decision(ref.flow), NULL, false);
		return true;
	}
	if (unlikely(tcp_opens(packet.tcp_flags)) && begins_anew(work, place, ref.flow, packet))
		return false;
	learn_count(work, place, ref,
	            decide_packet(work, place, learned_decision(ref.flow), NULL,
	                          connection_is_openers(ref.flow->state, packet)),
	            metered_state(work->shard, ref.flow->state, packet));
	return true;
}

void learn_meter(struct classification *work, unsigned place, struct learned_ref ref)
{
	if (ref.flow && take_learned(work, place, ref))
		work->hits |= bit_at(place);
	else
		take_miss(work, place, ref);
}
