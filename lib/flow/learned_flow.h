/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A learned flow's entry. With the IPv4 key that lies directly before it, what a packet needs fills
 * one cache line. The parts after that exist only in a shard that has a use for them.
 *
 * Contract: it is its shard's, and so is written with plain stores.
 */
#ifndef FLOW_LEARNED_FLOW_H
#define FLOW_LEARNED_FLOW_H

#include "classifier/query.h"
#include "flow/connection.h"
#include "flow/count_word.h"
#include "flow/deadlines.h"
#include "flow/pool.h"
#include "track/tracker.h"

/* What rules asked of the packet that it came from. A reload has them ask again. */
struct first_packet {
	uint16_t length;
	uint8_t tcp_flags;
	uint8_t port : 6;
	bool is_fragment : 1;
	bool lacks_ports : 1;
};

#define BOTH_DIRECTIONS 3U

/* What a flow's state means for its idle timeout, and for its turn to give way in a full table. */
enum phase {
	PHASE_NONE, /* the entry is not in use */
	PHASE_UNANSWERED,
	PHASE_ANSWERED, /* or in TCP's handshake */
	PHASE_ASSURED, /* established, in a protocol that has no handshake */
	PHASE_ESTABLISHED,
	PHASE_CLOSED,
	PHASE_RESET,
	PHASES,
};

struct learned_flow {
	uint64_t counts[DIRECTIONS]; /* count words, by the direction of the stored key */
	uint64_t first; /* of the open record, or NEVER */
	uint64_t last;
	uint32_t epoch; /* in which it got its decision */
	uint32_t decision : 20; /* the policy's */
	uint32_t is_banned : 1; /* which then overrules that */
	uint32_t needs_care : 2; /* the directions in which the next packet cannot be quick */
	uint32_t family : 1;
	uint32_t phase : 3;
	uint32_t reversed : 1; /* it is shown the other way round from its stored key */
	uint32_t is_extended : 1;
	uint32_t is_changed : 1; /* since the last walk of changed flows */
	uint32_t first_lacked_flags : 1;
	uint8_t tcp_flags; /* of the open record */
	uint8_t state; /* see connection.h */
	uint8_t ingress[DIRECTIONS]; /* the port plus 1, or 0 if that is not known */
	union {
		struct first_packet first_packet;
		uint32_t extension; /* which then has the first packet */
	};

	/* Where flows give interim records: what those have reported, for as long as it fits. */
	uint64_t reported[DIRECTIONS];
	uint64_t first_ever : 56;
	uint64_t flags_ever : 8;

	/* Under `stateful`. */
	uint32_t older; /* its neighbours in its queue: see eviction.h */
	uint32_t newer;
	uint32_t scope; /* see burst_scope() */
	uint32_t source_place;
	struct tracker tracker;
};

#define LEARNED_FLOW_LEAST offsetof(struct learned_flow, reported)
#define LEARNED_FLOW_WITH_RECORDS offsetof(struct learned_flow, older)

_Static_assert(16 + LEARNED_FLOW_LEAST == 64, "an IPv4 entry's first part is one cache line");
_Static_assert(16 + sizeof(struct learned_flow) == 128, "and a whole one is two");

/* `flow` is NULL if there is none. */
struct learned_ref {
	struct learned_flow *flow;
	uint32_t number;
};

/* All that an entry has no room for. Few flows need more than the entry. */
struct learned_extension {
	struct first_packet first_packet;
	uint8_t flags_ever;
	uint64_t first_ever;
	struct traffic spilled[DIRECTIONS]; /* it adds to the count words */
	struct traffic reported[DIRECTIONS];
	struct capture_times times;
	struct packet_facts contender; /* see track/tracker.h */
};

/* A shard's pool of them, and whether its entries hold what was reported. */
struct learned_extensions {
	struct pool pool;
	bool entries_have_records;
};

static inline struct learned_flow *learned_at(const struct pool *entries, enum ip_family family,
                                              uint32_t number)
{
	return (void *)((char *)pool_at(entries, number) + flow_key_size(family));
}

static inline const struct flow_key *learned_key(const struct learned_flow *flow)
{
	return (const void *)((const char *)flow - flow_key_size(flow->family));
}

static inline struct learned_extension *
learned_extension(const struct learned_extensions *extensions, const struct learned_flow *flow)
{
	return flow->is_extended ? pool_at(&extensions->pool, flow->extension) : NULL;
}

/* For a new flow. */
static inline void learned_set_first_packet(struct learned_flow *flow, struct packet_facts first)
{
	flow->first_lacked_flags = first.lacks_tcp_flags;
	flow->first_packet =
		(struct first_packet){MIN(first.bytes, UINT16_MAX), first.tcp_flags, first.in_port,
	                              first.is_fragment, first.lacks_ports};
}

/* As its first packet had it. */
static inline struct flow_key learned_key_shown(const struct learned_flow *flow,
                                                struct key_options options)
{
	struct flow_key key;

	flow_key_load(&key, learned_key(flow), flow->family, options);
	return flow->reversed ? flow_key_reversed(&key) : key;
}

/* The clock at the latest packet that has kept it alive. */
static inline uint64_t learned_active_at(const struct learned_extensions *extensions,
                                         const struct learned_flow *flow)
{
	const struct learned_extension *extension = learned_extension(extensions, flow);

	if (!extension)
		return flow->last;
	return extension->times.active_at ? extension->times.active_at
	                                  : MAX(flow->last, extension->times.reported_last);
}

/* What every packet does to its flow. Its time must not be before the flow's last. */
static inline void learned_add(struct learned_flow *flow, struct flow_packet packet,
                               uint8_t ingress)
{
	flow->counts[packet.reverse] += COUNT_PACKET + packet.bytes;
	flow->last = packet.time;
	flow->tcp_flags |= packet.tcp_flags;
	flow->ingress[packet.reverse] = ingress;
}

/* Counts a packet if it changes nothing else, and says if it did. Its time is on the clock. */
static inline bool learned_count_quickly(struct learned_flow *flow, struct flow_packet packet,
                                         uint8_t ingress)
{
	if (__builtin_expect(flow->needs_care >> packet.reverse & 1 ||
	                             flow->counts[packet.reverse] & COUNT_HIGH ||
	                             packet.time < flow->last ||
	                             packet.tcp_flags & TCP_CONTROL_FLAGS,
	                     0))
		return false;
	learned_add(flow, packet, ingress);
	return true;
}

/* For any packet. `clock` is its time, unless a capture is out of order. */
void learned_count(struct learned_extensions *extensions, struct learned_flow *flow,
                   struct flow_packet packet, uint8_t ingress, uint64_t clock);
/* The same for a packet that must not keep the flow alive. */
void learned_count_dropped(struct learned_extensions *extensions, struct learned_flow *flow,
                           struct flow_packet packet, uint8_t ingress, uint64_t clock);
/* The packets or bytes of both directions. */
uint64_t learned_amount(const struct learned_extensions *extensions,
                        const struct learned_flow *flow, bool in_bytes);

static inline struct packet_facts learned_first_packet(const struct learned_extensions *extensions,
                                                       const struct learned_flow *flow)
{
	const struct first_packet first =
		flow->is_extended ? learned_extension(extensions, flow)->first_packet
				  : flow->first_packet;

	return (struct packet_facts){first.length,      first.port,
	                             first.tcp_flags,   flow->first_lacked_flags,
	                             first.is_fragment, first.lacks_ports};
}

/* Fills in all but what its decision gives. */
void learned_describe(const struct learned_extensions *extensions, const struct learned_flow *flow,
                      struct key_options options, struct cuckooflow_flow *out);

/* These three return false, and change nothing, if they lack an extension. */

bool learned_note_contender(struct learned_extensions *extensions, struct learned_flow *flow,
                            struct packet_facts contender);
/* The open record of `described` counts as reported from here on. */
bool learned_close_record(struct learned_extensions *extensions, struct learned_flow *flow,
                          const struct cuckooflow_flow *described);
/* Sets a new flow's counts, times, flags, ports and state. */
bool learned_restore(struct learned_extensions *extensions, struct learned_flow *flow,
                     const struct cuckooflow_flow *saved);

#endif
