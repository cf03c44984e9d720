/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * How flows of either kind are counted. A count word holds 28 bits of packets above 36 bits of
 * bytes, so one add counts both. It is high once either is half full. Counts never go back, and a
 * record is the difference from the one before.
 */
#ifndef FLOW_COUNT_WORD_H
#define FLOW_COUNT_WORD_H

#include <cuckooflow.h>
#include <sys/param.h>

#define DIRECTIONS 2U

#define COUNT_PACKET ((uint64_t)1 << 36)
#define COUNT_HIGH_BYTES (COUNT_PACKET / 2)
#define COUNT_HIGH_PACKETS ((uint64_t)1 << 63)
#define COUNT_HIGH (COUNT_HIGH_PACKETS | COUNT_HIGH_BYTES)

struct traffic {
	uint64_t packets;
	uint64_t bytes;
};

static inline uint64_t count_packets(uint64_t word)
{
	return word / COUNT_PACKET;
}

static inline uint64_t count_bytes(uint64_t word)
{
	return word % COUNT_PACKET;
}

static inline uint64_t count_word(struct traffic traffic)
{
	return traffic.packets * COUNT_PACKET + traffic.bytes;
}

static inline struct traffic traffic_of(uint64_t word)
{
	return (struct traffic){count_packets(word), count_bytes(word)};
}

static inline void traffic_add(struct traffic *traffic, uint64_t word)
{
	traffic->packets += count_packets(word);
	traffic->bytes += count_bytes(word);
}

/* Into the directions of the stored key, from those of one that may be `reversed`. */
static inline void traffic_split(const struct cuckooflow_traffic *traffic, bool reversed,
                                 struct traffic directions[DIRECTIONS])
{
	directions[reversed] = (struct traffic){traffic->packets, traffic->bytes};
	directions[!reversed] = (struct traffic){traffic->rev_packets, traffic->rev_bytes};
}

/* The same for what its earlier records hold. Returns whether that is anything. */
static inline bool traffic_reported(const struct cuckooflow_flow *flow, bool reversed,
                                    struct traffic reported[DIRECTIONS])
{
	const struct cuckooflow_traffic *all = &flow->total;
	const struct cuckooflow_traffic *open = &flow->record;

	traffic_split(&(struct cuckooflow_traffic){all->packets - open->packets,
	                                           all->bytes - open->bytes,
	                                           all->rev_packets - open->rev_packets,
	                                           all->rev_bytes - open->rev_bytes},
	              reversed, reported);
	return reported[0].packets | reported[0].bytes | reported[1].packets | reported[1].bytes;
}

/* Timeouts go by the clock, which a capture's packets may be off. All zero while none is. */
struct capture_times {
	uint64_t active_at; /* the clock at the latest packet */
	uint64_t opened_at; /* the clock at the open record's first */
	uint64_t reported_last; /* where that is later than the open record's last */
};

/* Before a packet is counted in a flow whose open record began at `first`. */
static inline void capture_times_note(struct capture_times *times, uint64_t first, uint64_t time,
                                      uint64_t clock)
{
	if (time == clock && !times->active_at)
		return;
	times->active_at = clock;
	if (times->opened_at == 0)
		times->opened_at = first == UINT64_MAX ? clock : first;
}

/* By the directions of the stored key. */
struct flow_reading {
	struct traffic total[DIRECTIONS];
	struct traffic reported[DIRECTIONS];
	uint64_t first; /* of the open record, or UINT64_MAX */
	uint64_t last;
	uint64_t first_ever; /* this, `reported_last` and `flags_ever` are of the earlier records */
	uint64_t reported_last;
	uint8_t tcp_flags;
	uint8_t flags_ever;
};

/* Sets `total` and `record`, and takes the whole flow for its connection. */
static inline __attribute__((always_inline)) void
flow_reading_describe(const struct flow_reading *reading, bool reversed,
                      struct cuckooflow_flow *out)
{
	const struct traffic forth = reversed ? reading->total[1] : reading->total[0];
	const struct traffic back = reversed ? reading->total[0] : reading->total[1];
	const struct traffic forth_before = reversed ? reading->reported[1] : reading->reported[0];
	const struct traffic back_before = reversed ? reading->reported[0] : reading->reported[1];
	/* A worker may have set the times just before they were reset, and counted just after. */
	const uint64_t first = reading->first == UINT64_MAX ? reading->last : reading->first;
	const uint64_t last = MAX(first, reading->last);

	out->total = (struct cuckooflow_traffic){forth.packets,     forth.bytes, back.packets,
	                                         back.bytes,        first,       last,
	                                         reading->tcp_flags};
	out->record = (struct cuckooflow_traffic){forth.packets - forth_before.packets,
	                                          forth.bytes - forth_before.bytes,
	                                          back.packets - back_before.packets,
	                                          back.bytes - back_before.bytes,
	                                          first,
	                                          last,
	                                          reading->tcp_flags};
	out->connection = (struct cuckooflow_connection){forth.packets + back.packets,
	                                                 forth.bytes + back.bytes};
	if (forth_before.packets | forth_before.bytes | back_before.packets | back_before.bytes) {
		out->total.first = MIN(first, reading->first_ever);
		out->total.last = MAX(last, reading->reported_last);
		out->total.tcp_flags |= reading->flags_ever;
	}
}

#endif
