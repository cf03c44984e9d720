/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What a flow's packets say of its connection, in one byte: the bits of <cuckooflow.h>, with
 * directions by the stored key, and one more. It is for metering, and checks no numbers: a
 * stateful engine gets the same bits from track/tracker.h.
 */
#ifndef FLOW_CONNECTION_H
#define FLOW_CONNECTION_H

#include "packet/parse.h"

#define CONNECTION_CLOSED (CUCKOOFLOW_OPENER_FIN | CUCKOOFLOW_RESPONDER_FIN)
/* Another has begun on a configured flow, whose shared count words now hold that one alone. */
#define CONNECTION_RECOUNTED 0x80U
#define CONNECTION_PUBLIC 0x7fU

/* A packet with one of these always gets a closer look, and no cutoff drops it. */
#define TCP_CONTROL_FLAGS (TCP_SYN | TCP_FIN | TCP_RST)

/* A packet, as far as counting goes. It has no padding, so that it is passed in two registers. */
struct flow_packet {
	uint64_t time;
	uint32_t bytes;
	uint16_t tcp_flags;
	bool reverse; /* it goes against the stored key */
	bool is_tcp;
};

static inline bool tcp_opens(unsigned flags)
{
	return (flags & (TCP_SYN | TCP_ACK)) == TCP_SYN;
}

static inline bool connection_is_closed(uint8_t state)
{
	return (state & CONNECTION_CLOSED) == CONNECTION_CLOSED;
}

/* In a stateful engine: it is answered, and has completed any handshake. */
static inline bool connection_is_conversation(uint8_t state, uint8_t proto)
{
	return state & (proto == IPPROTO_TCP || proto == IPPROTO_SCTP ? CUCKOOFLOW_ESTABLISHED
	                                                              : CUCKOOFLOW_ANSWERED);
}

/* `reverse` says whether the packet goes against the stored key. */
static inline bool connection_is_from_opener(uint8_t state, bool reverse)
{
	return reverse == ((state & CUCKOOFLOW_OPENED_IN_REVERSE) != 0);
}

/* Whether a packet with these flags begins another connection on the same five-tuple. */
static inline bool connection_is_reused(uint8_t state, unsigned tcp_flags)
{
	return tcp_opens(tcp_flags) && state & CONNECTION_CLOSED;
}

/* Of this connection, or of the next. */
static inline bool connection_is_openers(uint8_t state, struct flow_packet packet)
{
	return connection_is_from_opener(state, packet.reverse) ||
	       connection_is_reused(state, packet.tcp_flags);
}

/* Whether it is a SYN that a learned flow's decision does not answer for. */
static inline bool connection_needs_judging(uint8_t state, unsigned tcp_flags, bool reverse)
{
	return tcp_opens(tcp_flags) &&
	       (state &
	        (CONNECTION_CLOSED | CUCKOOFLOW_BEGAN_WITH_SYN | CUCKOOFLOW_OPENED_IN_REVERSE)) !=
	               (CUCKOOFLOW_BEGAN_WITH_SYN | (reverse ? CUCKOOFLOW_OPENED_IN_REVERSE : 0));
}

/* Between the stored key's direction and that of one which may be `reversed`, either way. */
static inline uint8_t connection_turned(uint8_t state, bool reversed)
{
	return (state & CONNECTION_PUBLIC) ^ (reversed ? CUCKOOFLOW_OPENED_IN_REVERSE : 0);
}

/* Before its first packet is followed. */
static inline uint8_t connection_opened_by(struct flow_packet packet)
{
	return (packet.reverse ? CUCKOOFLOW_OPENED_IN_REVERSE : 0) |
	       (tcp_opens(packet.tcp_flags) ? CUCKOOFLOW_BEGAN_WITH_SYN : 0);
}

static inline uint8_t connection_after(uint8_t state, struct flow_packet packet, bool bidirectional,
                                       bool follows_handshakes)
{
	bool from_opener = connection_is_from_opener(state, packet.reverse);

	if (packet.tcp_flags & (bidirectional ? TCP_RST : TCP_RST | TCP_FIN))
		state |= CONNECTION_CLOSED;
	else if (packet.tcp_flags & TCP_FIN)
		state |= from_opener ? CUCKOOFLOW_OPENER_FIN : CUCKOOFLOW_RESPONDER_FIN;
	if (!follows_handshakes)
		return state;
	if (!from_opener)
		return state | CUCKOOFLOW_ANSWERED;
	if (state & CUCKOOFLOW_ANSWERED &&
	    (!packet.is_tcp || (packet.tcp_flags & (TCP_ACK | TCP_RST)) == TCP_ACK))
		return state | CUCKOOFLOW_ESTABLISHED;
	return state;
}

#endif
