/* SPDX-License-Identifier: BSD-3-Clause */
#include "engine/stages.h"

static uint8_t proto_at(const struct classification *work, unsigned place)
{
	return burst_stored_key(&work->parsed, place)->proto;
}

bool connections_may_open(const struct classification *work, unsigned place)
{
	const struct parsed_batch *parsed = &work->parsed;

	return !((parsed->broken | parsed->later_fragments) >> place & 1) &&
	       (parsed->unchecked >> place & 1 ||
	        tracker_may_open(proto_at(work, place), &parsed->segments[place]));
}

static uint8_t tracked_state(const struct learned_flow *flow)
{
	return (flow->state & (CUCKOOFLOW_OPENED_IN_REVERSE | CUCKOOFLOW_BEGAN_WITH_SYN)) |
	       tracker_state(&flow->tracker);
}

/* Whether it has one end's addresses, and has not come in on that end's side. */
static inline bool is_on_far_side(const struct learned_flow *flow, enum tracker_side from,
                                  unsigned port, unsigned first_port, bool has_sides)
{
	const unsigned is_elsewhere = port != first_port;

	/* No branch on the direction, which is random. */
	return unlikely((is_elsewhere ^ from) > (from & !has_sides)) && flow->scope != 0;
}

/* What the watch for floods needs to know of a valid packet, after which the state is `state`. */
static inline void note_progress(struct classification *work, unsigned place,
                                 const struct learned_flow *flow, enum tracker_side from,
                                 uint8_t state)
{
	if (from != OPENER || flow->state & CUCKOOFLOW_ESTABLISHED)
		return;
	if (!connection_is_conversation(state, learned_key(flow)->proto))
		work->unanswered |= bit_at(place);
	else if (state & CUCKOOFLOW_ESTABLISHED && state & CUCKOOFLOW_BEGAN_WITH_SYN)
		work->proving |= bit_at(place);
}

static enum tracker_side side_at(const struct classification *work, unsigned place,
                                 const struct learned_flow *flow)
{
	return !connection_is_from_opener(flow->state, work->parsed.reversed >> place & 1);
}

static struct flow_packet live_packet(const struct classification *work, size_t place)
{
	return (struct flow_packet){work->now, work->parsed.bytes[place],
	                            work->parsed.tcp_flags[place],
	                            work->parsed.reversed >> place & 1};
}

/* UDP that is established, or whose opener goes on with no answer. */
static inline bool is_steady_datagram(struct classification *work, size_t place,
                                      const struct learned_flow *flow, size_t from)
{
	const bool is_unanswered = from == OPENER && !(flow->state & CUCKOOFLOW_ANSWERED);

	if (learned_key(flow)->proto != IPPROTO_UDP)
		return false;
	if (likely(flow->state & CUCKOOFLOW_ESTABLISHED))
		return true;
	work->unanswered |= (uint64_t)is_unanswered << place;
	return is_unanswered;
}

/* These two rounds make up the quick pass. A packet that waits marks its flow, as in classify.c. */

/*
 * Counts the packets that change no state, and returns the rest. `*next` gets those of them that
 * lack only the whole tracker. It makes no call, so that all stays in registers.
 */
static __rte_noinline uint64_t follow_steady(struct classification *restrict work, uint64_t packets,
                                             uint64_t *next)
{
	const uint8_t ingress = classify_ingress(work);
	const uint8_t port = classify_port(work);
	const bool has_sides = work->burst->has_sides;
	uint64_t left = 0;

	for (; packets; packets &= packets - 1) {
		const size_t i = (unsigned)__builtin_ctzll(packets);
		struct learned_flow *restrict flow = work->learned.flows[i];
		const size_t reverse = work->parsed.reversed >> i & 1;
		const size_t from = reverse ^ (flow->state / CUCKOOFLOW_OPENED_IN_REVERSE & 1);

		work->decisions[i] = flow->decision;
		if (likely(!flow->needs_care && !(flow->counts[reverse] & COUNT_HIGH) &&
		           work->now >= flow->last &&
		           !is_on_far_side(flow, from, port, flow->first_packet.port, has_sides))) {
			/* Only TCP has flags. */
			if (likely(work->parsed.tcp_flags[i]
			                   ? tracker_follow_quickly(&flow->tracker, from,
			                                            &work->parsed.segments[i])
			                   : is_steady_datagram(work, i, flow, from))) {
				learned_add(flow, live_packet(work, i), ingress);
				continue;
			}
			*next |= packets & -packets;
		}
		flow->needs_care = BOTH_DIRECTIONS;
		left |= packets & -packets;
	}
	return left;
}

/* Returns those that were valid. */
static uint64_t follow_changes(struct classification *work, uint64_t packets)
{
	CUCKOO_FOR_EACH_BIT(i, packets) {
		struct learned_flow *flow = work->learned.flows[i];
		const enum tracker_side from = side_at(work, i, flow);
		uint8_t state;

		if (tracker_follow(&flow->tracker, learned_key(flow)->proto, from,
		                   &work->parsed.segments[i]) != TRACKER_VALID) {
			packets &= ~bit_at(i);
			continue;
		}
		flow->needs_care = 0;
		learned_add(flow, live_packet(work, i), classify_ingress(work));
		state = tracked_state(flow);
		note_progress(work, i, flow, from, state);
		if (state != flow->state) {
			flow->state = state;
			shard_note_state(work->shard,
			                 (struct learned_ref){flow, work->learned.numbers[i]});
		}
	}
	return packets;
}

/* Starts loading what lies outside the entry, for a packet that may need it. */
static void prefetch_rest(const struct classification *work, unsigned place)
{
	const struct learned_flow *flow = work->learned.flows[place];

	if (flow->is_extended)
		__builtin_prefetch(learned_extension(&work->shard->extensions, flow), 1);
	if (flow->source_place && work->parsed.tcp_flags[place] & (TCP_FIN | TCP_RST))
		__builtin_prefetch(source_budget(work->shard->config.sources, flow->source_place),
		                   1);
}

uint64_t connections_follow_quickly(struct classification *work, uint64_t packets)
{
	const struct parsed_batch *parsed = &work->parsed;
	uint64_t changes = 0;
	uint64_t left;

	CUCKOO_FOR_EACH_BIT(i, packets & (parsed->icmp | parsed->fragments | parsed->unchecked |
	                                  parsed->broken))
		work->learned.flows[i]->needs_care = BOTH_DIRECTIONS;
	left = follow_steady(work, packets, &changes);
	CUCKOO_FOR_EACH_BIT(i, limits_apply(work->generation) ? left : left & ~changes)
		prefetch_rest(work, i);
	return (packets & ~left) | follow_changes(work, changes);
}

/* A limit is charged at once, since a packet that is dropped must leave no trace. */
static struct cutoff decide_now(struct classification *work, unsigned place, uint32_t decision,
                                bool from_opener)
{
	const struct cutoff cutoff = decide_packet(work, place, decision, NULL, from_opener);

	if (unlikely(work->limited >> place & 1))
		decide_limits(work);
	return cutoff;
}

static void take_invalid(struct classification *work, unsigned place)
{
	match_misses(work, bit_at(place));
	decide_invalid(work, bit_at(place));
}

/* A packet that has no connection, or only a closed one. */
static void take_opener(struct classification *work, unsigned place, struct learned_ref old)
{
	struct learned_ref ref;
	struct cutoff cutoff;
	uint32_t held = 0;

	if (!connections_may_open(work, place)) {
		take_invalid(work, place);
		return;
	}
	match_misses(work, bit_at(place));
	cutoff = decide_now(work, place, decide_matched(work, place), true);
	if (work->dropped >> place & 1 ||
	    (limits_apply(work->generation) && !limits_admit(work, place, 0, &held)))
		return;
	ref = learn_matched(work, place, old);
	if (!ref.flow) {
		source_release(&work->worker->engine->sources, held);
		return;
	}
	ref.flow->source_place = held;
	if (likely(!(work->parsed.unchecked >> place & 1)))
		tracker_open(&ref.flow->tracker, proto_at(work, place),
		             &work->parsed.segments[place]);
	learn_count(work, place, ref, cutoff, ref.flow->state);
}

/* One that a live connection does not answer for goes to the rules, and may contend for it. */
static void take_unbound(struct classification *work, unsigned place, struct learned_ref ref,
                         enum tracker_side from)
{
	struct tracker trial = ref.flow->tracker;
	const struct segment *segment = &work->parsed.segments[place];
	const bool contends =
		!(work->parsed.unchecked >> place & 1) &&
		tracker_follow(&trial, proto_at(work, place), from, segment) == TRACKER_NEW;
	uint32_t held = 0;

	if (proto_at(work, place) == IPPROTO_TCP && !(work->parsed.unchecked >> place & 1) &&
	    !tracker_allows_flags(segment->flags)) {
		take_invalid(work, place);
		return;
	}
	match_misses(work, bit_at(place));
	decide_now(work, place, decide_matched(work, place), true);
	if (work->dropped >> place & 1)
		return;
	if (contends && limits_apply(work->generation) &&
	    !tracker_is_contender(&ref.flow->tracker, proto_at(work, place), from, segment) &&
	    !limits_admit(work, place, from == OPENER && ref.flow->source_place, &held))
		return;
	source_release(&work->worker->engine->sources, held); /* it counts once it has the entry */
	if (contends &&
	    learned_note_contender(&work->shard->extensions, ref.flow, classify_facts(work, place)))
		tracker_contend(&ref.flow->tracker, proto_at(work, place), from, segment);
	learn_count(work, place, ref, (struct cutoff){0}, ref.flow->state);
}

/* The contender has been answered, and its connection gets the entry. */
static void take_over(struct classification *work, unsigned place, struct learned_ref old)
{
	const struct flow_key answer_key = burst_packet_key(&work->parsed, place);
	const struct flow_key key = flow_key_reversed(&answer_key);
	const struct packet_facts syn =
		learned_extension(&work->shard->extensions, old.flow)->contender;
	const struct tracker tracker =
		tracker_take_over(&old.flow->tracker, key.proto, &work->parsed.segments[place]);
	const uint32_t decision = generation_judge(work->generation, &key, syn);
	const struct cutoff cutoff = decide_now(work, place, decision, false);
	struct learned_ref ref;

	if (work->dropped >> place & 1)
		return;
	ref = learn_flow(work, place, old, syn, !(work->parsed.reversed >> place & 1), decision);
	if (!ref.flow)
		return;
	ref.flow->tracker = tracker;
	limits_count(work->shard, work->generation, ref.flow, work->now);
	learn_count(work, place, ref, cutoff, tracked_state(ref.flow));
}

static void take_connection(struct classification *work, unsigned place, struct learned_ref ref)
{
	const uint64_t bit = bit_at(place);
	struct learned_flow *flow = ref.flow;
	const enum tracker_side from = side_at(work, place, flow);
	const struct segment *segment = &work->parsed.segments[place];
	const uint8_t proto = proto_at(work, place);
	enum tracker_verdict verdict = TRACKER_VALID;

	if (unlikely(flow->state & CUCKOOFLOW_RESET) && from == OPENER && proto == IPPROTO_TCP &&
	    (work->parsed.tcp_flags[place] & (TCP_ACK | TCP_SYN | TCP_RST)) == TCP_ACK &&
	    !flow->is_banned && !limits_readmit(work, place, flow))
		return;
	if (unlikely(work->parsed.broken & bit ||
	             (work->parsed.later_fragments & bit && datagrams_lost_first(work, place))))
		verdict = TRACKER_INVALID;
	else if (unlikely(is_on_far_side(
			 flow, from, classify_port(work),
			 learned_first_packet(&work->shard->extensions, flow).in_port,
			 work->burst->has_sides)))
		verdict = TRACKER_NEW;
	else if (likely(!(work->parsed.unchecked & bit) && !flow->is_banned) &&
	         !(proto == IPPROTO_TCP && tracker_follow_quickly(&flow->tracker, from, segment)))
		verdict = tracker_follow(&flow->tracker, proto, from, segment);

	if (likely(verdict == TRACKER_VALID)) {
		const bool was_closed = connection_is_closed(flow->state);

		work->hits |= bit;
		note_progress(work, place, flow, from, tracked_state(flow));
		learn_count(work, place, ref,
		            decide_now(work, place, learned_decision(flow), from == OPENER),
		            tracked_state(flow));
		if (unlikely(was_closed && !connection_is_closed(flow->state))) /* despite a RST */
			limits_count(work->shard, work->generation, flow, work->now);
	} else if (verdict == TRACKER_INVALID) {
		take_invalid(work, place);
	} else if (verdict == TRACKER_TAKEN_OVER) {
		take_over(work, place, ref);
	} else if (connection_is_closed(flow->state)) {
		take_opener(work, place, ref);
	} else {
		take_unbound(work, place, ref, from);
	}
}

void connections_follow(struct classification *work, unsigned place, struct learned_ref ref)
{
	if (ref.flow)
		take_connection(work, place, ref);
	else
		take_opener(work, place, ref);
}

bool connections_relate(struct classification *work, unsigned place)
{
	struct quoted_flow flow;
	struct quote quote;
	struct cutoff cutoff;

	if (match_bans(work, bit_at(place)) || !match_quote(work, place, &quote) ||
	    !match_quoted_flow(work, &quote, &flow))
		return false;
	work->related |= bit_at(place);
	/* It travels against the packet that it quotes. */
	cutoff = decide_packet(
		work, place, flow.decision, &quote.key,
		connection_is_from_opener(flow.state, flow_key_is_canonical(&quote.key)));
	if (cutoff.applies)
		decide_cutoff(work, place, cutoff,
		              cutoff.in_bytes ? flow.traffic.bytes : flow.traffic.packets);
	return true;
}
