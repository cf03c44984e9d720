/* SPDX-License-Identifier: BSD-3-Clause */
#include "track/tracker.h"

#include <sys/param.h>

#define TCP_STATE_FLAGS (TCP_FIN | TCP_SYN | TCP_RST | TCP_ACK)
#define IN_FLIGHT 65535U /* by which an acknowledgement may lag, and still be no guess */
#define SYN_DATA_MAX 1460U /* of Fast Open */

enum chunk {
	CHUNK_INIT = 1,
	CHUNK_INIT_ACK = 2,
	CHUNK_HEARTBEAT = 4,
	CHUNK_HEARTBEAT_ACK = 5,
	CHUNK_ABORT = 6,
	CHUNK_SHUTDOWN_COMPLETE = 14,
};

static bool is_established(const struct tracker *tracker)
{
	return tracker_state(tracker) & CUCKOOFLOW_ESTABLISHED;
}

static bool is_closed(const struct tracker *tracker)
{
	return tracker_state(tracker) & CUCKOOFLOW_OPENER_FIN &&
	       tracker_state(tracker) & CUCKOOFLOW_RESPONDER_FIN;
}

static enum tracker_verdict reset(struct tracker *tracker)
{
	tracker->bits[OPENER].is_silent = tracker->bits[RESPONDER].is_silent = true;
	return TRACKER_VALID;
}

/* TCP */

static bool is_within(uint32_t number, uint32_t centre, uint32_t distance)
{
	return number - centre + distance <= 2 * distance;
}

static uint32_t window_of(const struct tracker *tracker, enum tracker_side side)
{
	return 1U << tracker->bits[side].window;
}

static bool tcp_is_near(const struct tracker *tracker, enum tracker_side from,
                        const struct segment *segment)
{
	return is_within(segment->seq, tracker->acks[!from],
	                 window_of(tracker, !from) + TRACKER_SLACK) &&
	       is_within(segment->ack, tracker->ends[!from],
	                 window_of(tracker, from) + TRACKER_SLACK);
}

static inline void note_window(struct tracker *tracker, enum tracker_side from,
                               const struct segment *segment, unsigned scale)
{
	const unsigned window =
		32 - (unsigned)__builtin_clz((uint32_t)segment->window << scale | 1023);

	/* A guess that the slack has let by must not widen the window for the next. */
	if (__builtin_expect(window > tracker->bits[from].window, 0) &&
	    (!tracker->bits[from].has_ack || !tracker->bits[!from].has_ack ||
	     (is_within(segment->seq, tracker->acks[!from], window_of(tracker, !from)) &&
	      tracker->ends[!from] - segment->ack <= window_of(tracker, from))))
		tracker->bits[from].window = window;
}

bool tracker_allows_flags(uint8_t flags)
{
	const unsigned controls = flags & (TCP_FIN | TCP_SYN | TCP_RST);

	return controls == TCP_SYN || controls == TCP_RST ||
	       (flags & TCP_ACK && controls <= TCP_FIN);
}

/* Windows are scaled only if both SYNs offer it. An end alone is given the benefit of the doubt. */
static void note_scale(union tracker_bits *own, union tracker_bits *other, unsigned scale)
{
	own->scale = scale;
	if (other->is_seen && (own->scale == SCALE_ABSENT || other->scale == SCALE_ABSENT))
		own->scale = other->scale = 0;
}

static inline void tcp_note(struct tracker *tracker, enum tracker_side from,
                            const struct segment *segment)
{
	union tracker_bits *own = &tracker->bits[from];
	const bool is_syn = segment->flags & TCP_SYN;
	const bool has_ack = segment->flags & TCP_ACK;

	if (!own->has_ack && (is_syn || !own->is_seen))
		note_scale(own, &tracker->bits[!from], is_syn ? segment->scale : SCALE_UNKNOWN);
	note_window(tracker, from, segment, is_syn || own->scale == SCALE_ABSENT ? 0 : own->scale);
	tracker->ends[from] = segment->seq + segment->length + is_syn + (segment->flags & TCP_FIN);
	tracker->acks[from] = has_ack ? segment->ack : segment->seq + 1;
	own->all = (own->all & ~TRACKER_BITS(.has_ack = 1, .sent_syn = 1, .is_silent = 1)) |
	           TRACKER_BITS(.is_seen = 1, .has_ack = has_ack, .sent_syn = is_syn);
}

static enum tracker_verdict tcp_syn(struct tracker *tracker, enum tracker_side from,
                                    const struct segment *segment)
{
	const union tracker_bits *own = &tracker->bits[from];
	const union tracker_bits *other = &tracker->bits[!from];

	if (is_closed(tracker))
		return TRACKER_NEW;
	if (own->is_seen && !own->has_ack && segment->seq + 1 == tracker->acks[from])
		return TRACKER_VALID;
	/* Both ends open at once. */
	if (from == RESPONDER && !own->has_ack && other->is_seen && !other->has_ack) {
		tcp_note(tracker, from, segment);
		return TRACKER_VALID;
	}
	return TRACKER_NEW;
}

/* The other end has sent only a SYN. Fast Open's data may or may not be acknowledged with that. */
static enum tracker_verdict tcp_answer(struct tracker *tracker, enum tracker_side from,
                                       const struct segment *segment)
{
	const uint32_t least = tracker->acks[!from];

	if (!(segment->flags & TCP_ACK) || segment->ack - least > tracker->ends[!from] - least)
		/* A bare ACK is from a connection that the sender of the SYN has forgotten. */
		return (segment->flags & TCP_STATE_FLAGS) == TCP_ACK && segment->length == 0
		               ? TRACKER_VALID
		               : TRACKER_INVALID;
	if (segment->flags & TCP_RST)
		return reset(tracker);
	tcp_note(tracker, from, segment);
	tracker->bits[!from].is_acked = true;
	return TRACKER_VALID;
}

/* There is nothing to judge it by. It must not spoil a SYN that waits, or close on a guess. */
static enum tracker_verdict tcp_on_trust(struct tracker *tracker, enum tracker_side from,
                                         const struct segment *segment)
{
	union tracker_bits *own = &tracker->bits[from];
	const bool follows =
		own->is_seen && is_within(segment->seq, tracker->ends[from], IN_FLIGHT);

	if (segment->flags & TCP_RST)
		return own->is_seen && segment->seq == tracker->ends[from] ? reset(tracker)
		                                                           : TRACKER_VALID;
	if (follows || !own->is_seen || own->has_ack)
		tcp_note(tracker, from, segment);
	own->sent_fin |= follows && segment->flags & TCP_FIN;
	return TRACKER_VALID;
}

static enum tracker_verdict tcp_reset(struct tracker *tracker, enum tracker_side from,
                                      const struct segment *segment)
{
	const uint32_t window = window_of(tracker, !from);
	const uint32_t expected = tracker->acks[!from];

	/* A closed port's RST has no number of its own. One after a FIN may reuse the FIN's. */
	if (segment->seq - (expected - 1) <= window ||
	    (segment->flags & TCP_ACK && segment->ack == tracker->ends[!from]))
		return reset(tracker);
	/* One that answers an old segment lies behind, and its receiver will ignore it. */
	return expected - segment->seq <= window ||
	                       (is_closed(tracker) &&
	                        is_within(segment->seq, expected, TRACKER_SLACK))
	               ? TRACKER_VALID
	               : TRACKER_INVALID;
}

/* A guess at the edge of the slack leaves the other end's real numbers up to a window beyond it. */
static bool tcp_is_in_margin(uint32_t number, uint32_t centre, uint32_t window)
{
	return is_within(number, centre, window + MIN(window, TRACKER_SLACK) + TRACKER_SLACK);
}

static bool tcp_answers_contender(const struct tracker *tracker, enum tracker_side from,
                                  const struct segment *segment)
{
	const union tracker_bits *other = &tracker->bits[!from];

	if (!other->contends || !(segment->flags & TCP_ACK) ||
	    !(segment->flags & (TCP_SYN | TCP_RST)) ||
	    segment->ack - tracker->contender > SYN_DATA_MAX)
		return false;
	/* Unless it and the contender are both late copies of this connection's own handshake. */
	return segment->flags & TCP_RST || !other->has_ack || other->sent_fin ||
	       tracker->bits[from].sent_fin || !tcp_is_near(tracker, from, segment) ||
	       (int32_t)(segment->seq + 1 - tracker->acks[!from]) > 0;
}

/* For a segment that its numbers have shown to be valid. */
static inline __attribute__((always_inline)) enum tracker_verdict
tcp_accept(struct tracker *tracker, enum tracker_side from, const struct segment *segment)
{
	union tracker_bits *other = &tracker->bits[!from];
	const uint32_t lag = tracker->ends[!from] - segment->ack;

	if (lag <= (other->sent_syn ? 0 : IN_FLIGHT))
		other->is_acked = true;
	if (segment->flags & TCP_FIN &&
	    (lag == 0 || segment->seq + segment->length + 1 - tracker->acks[!from] <=
	                         window_of(tracker, !from)))
		tracker->bits[from].sent_fin = true;
	tcp_note(tracker, from, segment);
	return TRACKER_VALID;
}

static enum tracker_verdict tcp_follow(struct tracker *tracker, enum tracker_side from,
                                       const struct segment *segment)
{
	const union tracker_bits *own = &tracker->bits[from];
	const union tracker_bits *other = &tracker->bits[!from];
	const uint32_t lag = tracker->ends[!from] - segment->ack;
	const uint32_t expected = tracker->acks[!from];

	/* The common case first, which the tests below would come to as well. */
	if ((segment->flags & (TCP_SYN | TCP_RST | TCP_ACK)) == TCP_ACK && own->is_seen &&
	    other->has_ack && tracker_is_close(tracker, from, segment))
		return tcp_accept(tracker, from, segment);
	if (!tracker_allows_flags(segment->flags))
		return TRACKER_INVALID;
	if ((segment->flags & TCP_STATE_FLAGS) == TCP_SYN)
		return tcp_syn(tracker, from, segment);
	if (tcp_answers_contender(tracker, from, segment))
		return segment->flags & TCP_RST ? TRACKER_VALID : TRACKER_TAKEN_OVER;
	if (!other->is_seen || (!own->is_seen && is_established(tracker)))
		return tcp_on_trust(tracker, from, segment);
	if (!other->has_ack)
		return tcp_answer(tracker, from, segment);
	if (segment->flags & TCP_RST)
		return tcp_reset(tracker, from, segment);
	if (!tcp_is_near(tracker, from, segment) &&
	    !(is_established(tracker) && (lag == 0 || segment->seq == expected)))
		return is_established(tracker) &&
		                       tcp_is_in_margin(segment->seq, expected,
		                                        window_of(tracker, !from)) &&
		                       tcp_is_in_margin(segment->ack, tracker->ends[!from],
		                                        window_of(tracker, from))
		               ? TRACKER_VALID
		               : TRACKER_INVALID;
	return tcp_accept(tracker, from, segment);
}

/* SCTP */

static void sctp_expect(struct tracker *tracker, enum tracker_side side, uint32_t tag)
{
	tracker->ends[side] = tag;
	tracker->bits[side].is_seen = true;
}

static enum tracker_verdict sctp_init(struct tracker *tracker, enum tracker_side from,
                                      const struct segment *segment)
{
	if (segment->tag != 0)
		return TRACKER_INVALID;
	if (is_closed(tracker))
		return TRACKER_NEW;
	if (tracker->bits[from].is_seen && tracker->ends[from] == segment->initiate_tag)
		return TRACKER_VALID;
	if (from == OPENER || tracker->bits[OPENER].is_acked || !tracker->bits[OPENER].sent_syn)
		return TRACKER_NEW;
	sctp_expect(tracker, from, segment->initiate_tag); /* both ends open at once */
	return TRACKER_VALID;
}

static enum tracker_verdict sctp_follow(struct tracker *tracker, enum tracker_side from,
                                        const struct segment *segment)
{
	const bool ends =
		segment->chunk == CHUNK_ABORT || segment->chunk == CHUNK_SHUTDOWN_COMPLETE;
	const enum tracker_side tagged = ends && segment->is_reflected ? from : !from;
	const bool is_known = tracker->bits[tagged].is_seen;

	if (segment->chunk == CHUNK_INIT)
		return sctp_init(tracker, from, segment);
	if (tracker->bits[!from].contends && segment->tag == tracker->contender &&
	    (ends || segment->chunk == CHUNK_INIT_ACK))
		return ends ? TRACKER_VALID : TRACKER_TAKEN_OVER;
	if (is_known ? segment->tag != tracker->ends[tagged]
	             : !tracker->bits[OPENER].is_acked && tracker->bits[!tagged].is_seen &&
	                       segment->chunk != CHUNK_HEARTBEAT &&
	                       segment->chunk != CHUNK_HEARTBEAT_ACK)
		return TRACKER_INVALID;
	if (segment->chunk == CHUNK_INIT_ACK &&
	    !(is_established(tracker) && tracker->bits[from].is_seen))
		sctp_expect(tracker, from, segment->initiate_tag);
	if (ends && is_known && segment->chunk == CHUNK_ABORT)
		return reset(tracker);
	if (ends) {
		tracker->bits[OPENER].sent_fin |= is_known;
		tracker->bits[RESPONDER].sent_fin |= is_known;
		return TRACKER_VALID;
	}
	if (!is_known && (segment->chunk != CHUNK_HEARTBEAT || is_established(tracker)))
		sctp_expect(tracker, tagged, segment->tag);
	/* A HEARTBEAT has told the opener's side only, so the opener can prove no more. */
	if (tracker->bits[OPENER].is_seen && tracker->bits[RESPONDER].is_seen) {
		tracker->bits[!from].is_acked = true;
		tracker->bits[from].is_acked |=
			from == RESPONDER && segment->chunk == CHUNK_HEARTBEAT_ACK;
	}
	return TRACKER_VALID;
}

/* Any protocol */

bool tracker_may_open(uint8_t proto, const struct segment *segment)
{
	if (proto == IPPROTO_TCP)
		return (segment->flags & TCP_STATE_FLAGS) == TCP_SYN ||
		       (segment->flags & TCP_STATE_FLAGS) == TCP_ACK;
	if (proto == IPPROTO_SCTP)
		return segment->chunk == CHUNK_INIT ? segment->tag == 0
		                                    : segment->chunk == CHUNK_HEARTBEAT;
	return !proto_is_icmp(proto) || icmp_role(proto, segment->type) != ICMP_ROLE_REPLY;
}

void tracker_open(struct tracker *tracker, uint8_t proto, const struct segment *segment)
{
	if (proto == IPPROTO_TCP) {
		tcp_note(tracker, OPENER, segment);
	} else if (proto == IPPROTO_SCTP) {
		tracker->bits[OPENER].sent_syn = segment->chunk == CHUNK_INIT;
		if (segment->chunk == CHUNK_INIT)
			sctp_expect(tracker, OPENER, segment->initiate_tag);
		else
			sctp_expect(tracker, RESPONDER, segment->tag);
	}
}

void tracker_resume(struct tracker *tracker, uint8_t state)
{
	const bool is_reset = state & CUCKOOFLOW_RESET;

	tracker->bits[OPENER] =
		(union tracker_bits){.is_acked = (state & CUCKOOFLOW_ANSWERED) != 0,
	                             .sent_fin = !is_reset && state & CUCKOOFLOW_OPENER_FIN,
	                             .is_silent = is_reset};
	tracker->bits[RESPONDER] =
		(union tracker_bits){.is_acked = (state & CUCKOOFLOW_ESTABLISHED) != 0,
	                             .sent_fin = !is_reset && state & CUCKOOFLOW_RESPONDER_FIN,
	                             .is_silent = is_reset};
}

enum tracker_verdict tracker_follow(struct tracker *tracker, uint8_t proto, enum tracker_side from,
                                    const struct segment *segment)
{
	if (proto == IPPROTO_TCP)
		return tcp_follow(tracker, from, segment);
	if (proto == IPPROTO_SCTP)
		return sctp_follow(tracker, from, segment);
	tracker->bits[!from].is_acked |= from == RESPONDER || tracker->bits[OPENER].is_acked;
	return TRACKER_VALID;
}

static uint32_t contender_of(uint8_t proto, const struct segment *segment)
{
	return proto == IPPROTO_TCP ? segment->seq + 1 : segment->initiate_tag;
}

bool tracker_is_contender(const struct tracker *tracker, uint8_t proto, enum tracker_side from,
                          const struct segment *segment)
{
	return tracker->bits[from].contends && tracker->contender == contender_of(proto, segment);
}

void tracker_contend(struct tracker *tracker, uint8_t proto, enum tracker_side from,
                     const struct segment *segment)
{
	tracker->contender = contender_of(proto, segment);
	tracker->bits[from].contends = true;
	tracker->bits[!from].contends = false;
}

struct tracker tracker_take_over(const struct tracker *old, uint8_t proto,
                                 const struct segment *answer)
{
	const struct segment syn = {.seq = old->contender - 1,
	                            .length = answer->ack - old->contender,
	                            .window = UINT16_MAX,
	                            .flags = TCP_SYN,
	                            .scale = SCALE_UNKNOWN};
	const struct segment init = {.initiate_tag = old->contender, .chunk = CHUNK_INIT};
	struct tracker tracker = {0};

	tracker_open(&tracker, proto, proto == IPPROTO_TCP ? &syn : &init);
	tracker_follow(&tracker, proto, RESPONDER, answer);
	return tracker;
}
