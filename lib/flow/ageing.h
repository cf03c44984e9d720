/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Idle and active timeouts, and ttl. Control thread only. Times are microseconds.
 *
 * A flow is looked at by the earliest moment at which anything could be due, and then either ends,
 * gives a record, or gets a later deadline. Packets do not touch the deadlines, so the work follows
 * the timeouts, and not the packets or the size of the table.
 */
#ifndef FLOW_AGEING_H
#define FLOW_AGEING_H

#include "flow/deadlines.h"
#include "flow/flow_table.h"

struct ageing {
	struct flow_table *table;
	uint64_t idle_timeout; /* 0 is never */
	uint64_t active_timeout;
	uint64_t close_timeout; /* these two stand in for the idle timeout, unless they are 0 */
	uint64_t established_timeout;
	/*
	 * Offline, records come in the order of their deadlines, and whoever opens one or changes a
	 * connection's state calls ageing_watch(). Live workers cannot, so flows to which that may
	 * happen are looked at now and then.
	 */
	bool is_offline;
	/* Makes an interim record. Returns false when out of memory. */
	bool (*on_interim)(void *context, struct flow_ref ref);
	void *context;

	uint64_t now; /* 0 until the clock starts */
	bool started;
	uint64_t expired;
	struct deadlines deadlines[FAMILY_COUNT];
};

void ageing_free(struct ageing *ageing);
size_t ageing_bytes(const struct ageing *ageing);

/* Moves the clock forward. The first call starts it, and with it any ttl set before. */
void ageing_set_clock(struct ageing *ageing, uint64_t now);

/* When a ttl that starts now runs out. Both are 0 for never. */
uint64_t ageing_expiry(const struct ageing *ageing, uint64_t ttl);

/* Nothing is due before this. */
static inline uint64_t ageing_next_deadline(const struct ageing *ageing)
{
	return RTE_MIN(deadlines_soonest(&ageing->deadlines[FAMILY_IPV4]),
	               deadlines_soonest(&ageing->deadlines[FAMILY_IPV6]));
}

uint64_t ageing_flow_deadline(const struct ageing *ageing, struct flow *flow);
/* For a learned flow whose connection ends. */
static inline enum cuckooflow_reason ageing_closed_reason(const struct ageing *ageing)
{
	return ageing->close_timeout ? CUCKOOFLOW_REASON_CLOSED : CUCKOOFLOW_REASON_IDLE;
}

/* Looks at up to `blocks` blocks of entries that are due. Returns whether more are. */
bool ageing_run(struct ageing *ageing, size_t blocks);

/* Makes room to watch the next `count` new flows of a family. Returns false when out of memory. */
bool ageing_reserve(struct ageing *ageing, enum ip_family family, unsigned count);

/* These three return false when out of memory. */

/* For a flow that is new, or whose deadline may have become sooner. */
bool ageing_watch(struct ageing *ageing, struct flow_ref ref);
/* The same, with a ttl from now. 0 is never. */
bool ageing_set_ttl(struct ageing *ageing, struct flow_ref ref, uint64_t ttl);
/* Before counting a packet that may not be on the clock, or of an extended flow: timeouts go by the
 * clock. */
bool ageing_note_clock(struct ageing *ageing, struct flow *flow, uint64_t time, uint64_t clock);

/* 0 only if the flow has no ttl. */
uint64_t ageing_ttl_left(const struct ageing *ageing, const struct flow *flow);

#endif
