/* SPDX-License-Identifier: BSD-3-Clause */
#include "engine/connections.h"

#include "engine/connection_limits.h"
#include "engine/datagrams.h"
#include "engine/learn.h"
#include "engine/match.h"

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
static bool is_on_far_side(const struct learned_flow *flow, enum tracker_side from, unsigned port,
                           unsigned first_port, bool has_sides)
{
	return ((from == OPENER) != (port == first_port)) & ((from == OPENER) | has_sides) &
	       (flow->scope != 0);
}

/* What the watch for floods needs to know of a valid packet, after which the state is `state`. */
static inline void note_progress(struct classification *work, unsigned place,
                                 const struct learned_flow *flow, enum tracker_side from,
                                 uint8_t state)
{
	if (likely(!work->worker->engine->mitigations.challenger && !work->worker->sampler) ||
	    from != OPENER)
		return;
	if (!connection_is_conversation(state, proto_at(work, place)))
		work->unanswered |= bit_at(place);
	else if (state & ~flow->state & CUCKOOFLOW_ESTABLISHED && state & CUCKOOFLOW_BEGAN_WITH_SYN)
		work->proving |= bit_at(place);
}

/* For a packet that may change the state. Returns false, and changes nothing, unless it is valid.
 */
static __rte_noinline bool follow_closely(struct classification *work, unsigned place,
                                          enum tracker_side from, bool is_usual)
{
	struct learned_flow *flow = work->learned.flows[place];
	const struct segment *segment = &work->parsed.segments[place];
	uint8_t state;

	if (is_usual)
		tracker_follow_usual(&flow->tracker, from, segment);
	else if (tracker_follow(&flow->tracker, proto_at(work, place), from, segment) !=
	         TRACKER_VALID)
		return false;
	state = tracked_state(flow);
	note_progress(work, place, flow, from, state);
	if (state != flow->state) {
		flow->state = state;
		shard_watch(work->shard, (struct learned_ref){flow, work->learned.numbers[place]});
	}
	return true;
}

static __rte_always_inline bool follow(struct classification *work, unsigned place,
                                       struct learned_flow *flow, enum tracker_side from)
{
	const struct segment *segment = &work->parsed.segments[place];

	/* Only TCP has flags. */
	if (work->parsed.tcp_flags[place] &&
	    likely(tracker_is_usual(&flow->tracker, from, segment)))
		return likely(tracker_follow_quickly(&flow->tracker, from, segment)) ||
		       follow_closely(work, place, from, true);
	return (proto_at(work, place) == IPPROTO_UDP && flow->state & CUCKOOFLOW_ESTABLISHED) ||
	       follow_closely(work, place, from, false);
}

/* A packet that is not quick marks its flow, so that those behind it wait their turn. */
uint64_t connections_follow_quickly(struct classification *restrict work, uint64_t packets)
{
	const struct parsed_batch *parsed = &work->parsed;
	const uint64_t unusual =
		parsed->icmp | parsed->fragments | parsed->unchecked | parsed->broken;
	const uint8_t ingress = classify_ingress(work);
	const uint8_t port = classify_port(work);
	const bool has_sides = work->burst->has_sides;

	CUCKOO_FOR_EACH_BIT(i, packets) {
		struct learned_flow *restrict flow = work->learned.flows[i];
		const size_t reverse = parsed->reversed >> i & 1;
		const enum tracker_side from = !connection_is_from_opener(flow->state, reverse);

		if (unlikely(unusual >> i & 1 || flow->needs_care ||
		             flow->counts[reverse] & COUNT_HIGH || work->now < flow->last ||
		             is_on_far_side(flow, from, port, flow->first_packet.port, has_sides) ||
		             !follow(work, i, flow, from))) {
			flow->needs_care = BOTH_DIRECTIONS;
			packets &= ~bit_at(i);
			continue;
		}
		flow->counts[reverse] += COUNT_PACKET + parsed->bytes[i];
		flow->last = work->now;
		flow->tcp_flags |= parsed->tcp_flags[i];
		flow->ingress[reverse] = ingress;
		work->decisions[i] = flow->decision;
	}
	return packets;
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

static void set_scope(const struct classification *work, unsigned place, struct learned_flow *fresh)
{
	fresh->scope = (uint32_t)work->parsed.scopes[place];
	fresh->tracker.icmp = work->parsed.scopes[place] >> 32;
}

/* A packet that has no connection, or only a closed one. */
static void take_opener(struct classification *work, unsigned place, struct learned_ref old)
{
	struct learned_flow fresh;
	struct cutoff cutoff;

	if (!connections_may_open(work, place)) {
		take_invalid(work, place);
		return;
	}
	match_misses(work, bit_at(place));
	cutoff = decide_now(work, place, decide_matched(work, place), true);
	if (work->dropped >> place & 1)
		return;
	learn_init(work, place, &fresh);
	if (limits_apply(work->generation) && !limits_admit(work, place, &fresh))
		return;
	set_scope(work, place, &fresh);
	if (likely(!(work->parsed.unchecked >> place & 1)))
		tracker_open(&fresh.tracker, proto_at(work, place), &work->parsed.segments[place]);
	learn_open(work, place, old, &fresh, cutoff, fresh.state);
}

/* One that a live connection does not answer for goes to the rules. If it opens another, it
 * contends. */
static void take_unbound(struct classification *work, unsigned place, struct learned_ref ref,
                         enum tracker_side from)
{
	struct tracker trial = ref.flow->tracker;
	const struct segment *segment = &work->parsed.segments[place];
	const bool contends =
		!(work->parsed.unchecked >> place & 1) &&
		tracker_follow(&trial, proto_at(work, place), from, segment) == TRACKER_NEW;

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
	    !limits_admit_contender(work, place, from == OPENER && ref.flow->source_place))
		return;
	if (contends &&
	    learned_note_contender(&work->shard->extensions, ref.flow, classify_facts(work, place)))
		tracker_contend(&ref.flow->tracker, proto_at(work, place), from, segment);
	learn_count(work, place, ref, (struct cutoff){0}, ref.flow->state);
}

/* The contender has been answered, and its connection gets the entry. */
static void take_over(struct classification *work, unsigned place, struct learned_ref old)
{
	const struct flow_packet answer = classify_packet(work, place);
	const struct flow_key answer_key = burst_packet_key(&work->parsed, place);
	const struct flow_key key = flow_key_reversed(&answer_key);
	const struct packet_facts syn =
		learned_extension(&work->shard->extensions, old.flow)->contender;
	struct learned_flow fresh;
	struct cutoff cutoff;

	learned_init(&fresh, key.family, !answer.reverse, syn);
	fresh.epoch = work->epoch;
	fresh.decision = generation_judge(work->generation, &key, syn);
	fresh.is_banned = old.flow->is_banned;
	fresh.state = connection_opened_by(
		(struct flow_packet){.tcp_flags = syn.tcp_flags, .reverse = !answer.reverse});
	set_scope(work, place, &fresh);
	fresh.tracker =
		tracker_take_over(&old.flow->tracker, key.proto, &work->parsed.segments[place]);
	cutoff = decide_now(work, place, learned_decision(&fresh), false);
	if (work->dropped >> place & 1)
		return;
	limits_count(work->shard, work->generation, &fresh, &key, work->now);
	learn_open(work, place, old, &fresh, cutoff, tracked_state(&fresh));
}

static void take_connection(struct classification *work, unsigned place, struct learned_ref ref)
{
	const uint64_t bit = bit_at(place);
	const bool reverse = work->parsed.reversed & bit;
	struct learned_flow *flow = ref.flow;
	const enum tracker_side from = !connection_is_from_opener(flow->state, reverse);
	enum tracker_verdict verdict = TRACKER_VALID;

	if (unlikely(flow->state & CUCKOOFLOW_RESET) && from == OPENER &&
	    proto_at(work, place) == IPPROTO_TCP &&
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
	else if (likely(!(work->parsed.unchecked & bit) && !flow->is_banned))
		verdict = tracker_follow(&flow->tracker, proto_at(work, place), from,
		                         &work->parsed.segments[place]);

	if (likely(verdict == TRACKER_VALID)) {
		const bool was_closed = connection_is_closed(flow->state);

		work->hits |= bit;
		note_progress(work, place, flow, from, tracked_state(flow));
		learn_count(work, place, ref,
		            decide_now(work, place, learned_decision(flow), from == OPENER),
		            tracked_state(flow));
		if (unlikely(was_closed && !connection_is_closed(flow->state))) /* despite a RST */
			limits_recount(work->shard, work->generation, flow, work->now);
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
