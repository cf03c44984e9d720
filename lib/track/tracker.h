/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Whether a packet can belong to a connection. It knows nothing of tables, rules or time.
 *
 * Dropping a real packet is as bad as passing a forged one, and a capture has gaps. So for TCP:
 *
 * - Each end keeps the numbers of its latest valid segment, and not the highest. A segment is
 *   judged only against the other end's, so a blind sender cannot walk the window along.
 * - Both its numbers must be near: within the window plus TRACKER_SLACK either way, which is all
 *   the catching up that a gap needs. Once established, one that is exactly right will do too.
 *   One that is up to a window further off passes then, but is not kept.
 * - What changes the connection's state gets no slack: the answer to a SYN, the acknowledgement
 *   that establishes, a FIN that counts, and a RST.
 * - A RST is forgotten once both ends have sent again, since its receiver may have ignored it.
 * - A new SYN on a live connection is only a contender, until a SYN-ACK acknowledges it.
 *
 * SCTP goes by verification tags in the same steps. Any other protocol is established once the
 * opener has sent again after an answer.
 */
#ifndef TRACK_TRACKER_H
#define TRACK_TRACKER_H

#include "packet/parse.h"

#define TRACKER_SLACK (1U << 26)

enum tracker_side {
	OPENER,
	RESPONDER,
};

/* No field spans two bytes, since a wider load would stall on the store before it. */
union tracker_bits {
	struct {
		uint8_t window : 5; /* its largest, scaled, is below 2 to this power */
		uint8_t is_acked : 1;
		uint8_t sent_fin : 1;
		uint8_t contends : 1;
		uint8_t scale : 4;
		uint8_t is_seen : 1;
		uint8_t has_ack : 1; /* until then, `acks` has the number after its SYN */
		uint8_t sent_syn : 1; /* in its latest segment */
		uint8_t is_silent : 1; /* since a RST */
	};
	uint16_t all;
};

#define TRACKER_BITS(...) ((union tracker_bits){__VA_ARGS__}.all)

/* The arrays go by side. */
struct tracker {
	uint32_t ends[2]; /* the number after its latest segment, or the SCTP tag that it expects */
	uint32_t acks[2];
	union {
		uint32_t contender; /* the number after its SYN, or its tag */
		uint32_t icmp; /* the caller's, in an ICMP flow */
	};
	union tracker_bits bits[2];
};

enum tracker_verdict {
	TRACKER_VALID,
	TRACKER_INVALID, /* it has changed nothing */
	TRACKER_NEW, /* it would open another connection, and has changed nothing */
	TRACKER_TAKEN_OVER, /* it has answered the contender: see tracker_take_over() */
};

/* Whether any TCP sends them together. */
bool tracker_allows_flags(uint8_t flags);
/* Whether a connection can begin with it. */
bool tracker_may_open(uint8_t proto, const struct segment *segment);
/* For a tracker that is all zero, but for `icmp`. */
void tracker_open(struct tracker *tracker, uint8_t proto, const struct segment *segment);
/* For one of which only the state is known. It takes the next numbers of each end on trust. */
void tracker_resume(struct tracker *tracker, uint8_t state);

enum tracker_verdict tracker_follow(struct tracker *tracker, uint8_t proto, enum tracker_side from,
                                    const struct segment *segment);

/* For a packet that was TRACKER_NEW: whether it only repeats the contender. */
bool tracker_is_contender(const struct tracker *tracker, uint8_t proto, enum tracker_side from,
                          const struct segment *segment);
/* Makes it the contender. */
void tracker_contend(struct tracker *tracker, uint8_t proto, enum tracker_side from,
                     const struct segment *segment);
/* The connection that the contender has opened, after its answer. */
struct tracker tracker_take_over(const struct tracker *old, uint8_t proto,
                                 const struct segment *answer);

/* In the bits of <cuckooflow.h>, but for the two that say how it began. */
static inline uint8_t tracker_state(const struct tracker *tracker)
{
	const union tracker_bits *bits = tracker->bits;

	return (bits[OPENER].sent_fin ? CUCKOOFLOW_OPENER_FIN : 0) |
	       (bits[RESPONDER].sent_fin ? CUCKOOFLOW_RESPONDER_FIN : 0) |
	       (bits[OPENER].is_acked ? CUCKOOFLOW_ANSWERED : 0) |
	       (bits[OPENER].is_acked && bits[RESPONDER].is_acked ? CUCKOOFLOW_ESTABLISHED : 0) |
	       (bits[OPENER].is_silent || bits[RESPONDER].is_silent
	                ? CUCKOOFLOW_RESET | CUCKOOFLOW_OPENER_FIN | CUCKOOFLOW_RESPONDER_FIN
	                : 0);
}

/* Whether both its numbers are within the slack, whatever the windows. */
static inline bool tracker_is_close(const struct tracker *tracker, size_t from,
                                    const struct segment *segment)
{
	return ((segment->seq - tracker->acks[from ^ 1] + TRACKER_SLACK) |
	        (segment->ack - tracker->ends[from ^ 1] + TRACKER_SLACK)) < 2 * TRACKER_SLACK;
}

/*
 * A short cut for tracker_follow(). It takes a TCP segment that is valid and changes only the
 * numbers, as most are, and returns whether it did.
 */
static inline bool tracker_follow_quickly(struct tracker *tracker, size_t from,
                                          const struct segment *segment)
{
	const unsigned vouches = TRACKER_BITS(.has_ack = 1, .is_acked = 1);
	const union tracker_bits own = tracker->bits[from];

	if ((segment->flags & (TCP_FIN | TCP_SYN | TCP_RST | TCP_ACK)) != TCP_ACK ||
	    (own.all & TRACKER_BITS(.has_ack = 1, .sent_syn = 1, .is_silent = 1)) !=
	            TRACKER_BITS(.has_ack = 1) ||
	    (tracker->bits[from ^ 1].all & vouches) != vouches ||
	    (uint32_t)segment->window << own.scale >> own.window ||
	    !tracker_is_close(tracker, from, segment))
		return false;
	tracker->ends[from] = segment->seq + segment->length;
	tracker->acks[from] = segment->ack;
	return true;
}

#endif
