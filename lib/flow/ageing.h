/* SPDX-License-Identifier: BSD-3-Clause */
/* The engine's clock, and the ttl and active timeout of configured flows. Control thread only. */
#ifndef FLOW_AGEING_H
#define FLOW_AGEING_H

#include "flow/flow_table.h"

struct ageing {
	struct flow_table *table;
	uint64_t active_timeout; /* 0 is never */
	/*
	 * Offline, records come in the order of their deadlines, and whoever opens one calls
	 * ageing_watch(). Live workers cannot, so flows that have none open are looked at now and
	 * then.
	 */
	bool is_offline;
	/* Makes an interim record. Returns false when out of memory. */
	bool (*on_interim)(void *context, struct flow *flow);
	void *context;

	uint64_t now; /* 0 until the clock starts */
	uint64_t started_at;
	bool started;
	uint64_t expired;
	struct deadlines deadlines;
};

/* Moves the clock forward. The first call starts it, and with it any ttl set before. */
void ageing_set_clock(struct ageing *ageing, uint64_t now);

/* A ttl goes by this, so that one which is set before the clock starts needs no dating. */
static inline uint64_t ageing_uptime(const struct ageing *ageing)
{
	return ageing->now - ageing->started_at;
}

/* The uptime at which a ttl that starts now runs out, and back. All are 0 only for never. */
static inline uint64_t ageing_expiry(const struct ageing *ageing, uint64_t ttl)
{
	return ttl ? deadline_after(ageing_uptime(ageing), ttl) : 0;
}

static inline uint64_t ageing_ttl_left(const struct ageing *ageing, uint64_t expires_at)
{
	return expires_at > ageing_uptime(ageing) ? expires_at - ageing_uptime(ageing)
	                                          : expires_at != 0;
}

/* Looks at up to `blocks` blocks of entries that are due by `until`. Returns whether more are. */
bool ageing_run(struct ageing *ageing, uint64_t until, size_t blocks);

/* For a flow that is new, or whose deadline may have become sooner. */
void ageing_watch(struct ageing *ageing, struct flow *flow);
/* The same, with a ttl from now. 0 is never. Returns false when out of memory. */
bool ageing_set_ttl(struct ageing *ageing, struct flow *flow, uint64_t ttl);
/* Offline, before a packet is counted. Short of memory, a flow goes by its packets' times. */
void ageing_note_packet(struct ageing *ageing, struct flow *flow, uint64_t time);

#endif
