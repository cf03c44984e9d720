/* SPDX-License-Identifier: BSD-3-Clause */
/* The one list of statistics, which every output is made from. */
#ifndef STATS_STATS_H
#define STATS_STATS_H

#include <jansson.h>
#include <stdint.h>

enum stat_id {
	/* Kept by each worker. */
	STAT_PACKETS,
	STAT_BYTES,
	STAT_HITS,
	STAT_MISSES,
	STAT_NON_IP,
	STAT_MALFORMED,
	STAT_PASSED,
	STAT_FORWARDED,
	STAT_DROPPED,
	STAT_TX_FAILED,
	STAT_TX_OVERSIZE,
	STAT_FRAGMENTS_UNMATCHED,
	STAT_PREFILTER_REJECTED,
	STAT_PREFILTER_FALSE_POSITIVES,
	STAT_TUNNELS_OPENED,
	STAT_TUNNELS_SHUT,
	STAT_RATE_LIMITED,
	STAT_INVALID,
	STAT_HANDED_OVER,
	STAT_HANDOVER_LOST,
	STAT_MITIGATED,
	STAT_CHALLENGED,
	WORKER_STATS,

	/* Kept by the ports and the control thread. */
	STAT_RX_MISSED = WORKER_STATS,
	STAT_RX_ERRORS,
	STAT_RX_NO_MBUF,
	STAT_FLOWS,
	STAT_CAPACITY,
	STAT_MEMORY_BYTES,
	STAT_LEARNED,
	STAT_EXPIRED,
	STAT_LEARN_REFUSED,
	STAT_RECORDS,
	STAT_RECORDS_LOST,
	STAT_EVICTED,
	STAT_EVENTS_LOST,
	STAT_INCIDENTS,
	STAT_OPEN_INCIDENTS,
	STAT_MITIGATIONS,
	STAT_COUNT,
};

/* Kept for each port. */
enum port_stat_id {
	PORT_STAT_RX_PACKETS,
	PORT_STAT_RX_MISSED,
	PORT_STAT_RX_ERRORS,
	PORT_STAT_RX_NO_MBUF,
	PORT_STAT_TX_PACKETS,
	PORT_STAT_TX_ERRORS,
	PORT_STAT_COUNT,
};

enum stat_type {
	STAT_COUNTER, /* only rises, so it has a rate */
	STAT_GAUGE,
};

struct statistic {
	const char *name;
	enum stat_type type;
	const char *help;
};

extern const struct statistic statistics[STAT_COUNT];
extern const struct statistic port_statistics[PORT_STAT_COUNT];

struct stats {
	uint64_t values[STAT_COUNT];
};

/* An object of the first `count` statistics. */
json_t *stats_to_json(const struct stats *stats, unsigned count);

#endif
