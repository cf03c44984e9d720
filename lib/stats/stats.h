/* SPDX-License-Identifier: BSD-3-Clause */
/* The one list of statistics, which every output is made from. */
#ifndef STATS_STATS_H
#define STATS_STATS_H

#include <jansson.h>
#include <stdint.h>

/* clang-format off */
#define STATS_OF_WORKERS(X) \
	X(STAT_PACKETS, "packets", COUNTER, "Packets received.") \
	X(STAT_BYTES, "bytes", COUNTER, "IP bytes of the hits and misses.") \
	X(STAT_HITS, "hits", COUNTER, "Packets whose flow was in the table.") \
	X(STAT_MISSES, "misses", COUNTER, "Packets whose flow was not in the table.") \
	X(STAT_NON_IP, "non_ip", COUNTER, "Packets that were not IP.") \
	X(STAT_MALFORMED, "malformed", COUNTER, "Packets with bad or cut headers.") \
	X(STAT_PASSED, "passed", COUNTER, "Packets with the verdict pass.") \
	X(STAT_FORWARDED, "forwarded", COUNTER, "Packets with the verdict forward or balance.") \
	X(STAT_DROPPED, "dropped", COUNTER, "Packets with the verdict drop.") \
	X(STAT_TX_FAILED, "tx_failed", COUNTER, "Packets passed or forwarded, but not sent.") \
	X(STAT_TX_OVERSIZE, "tx_oversize", COUNTER, \
	  "Packets not sent because they were incomplete, too long, or in too many mbufs.") \
	X(STAT_FRAGMENTS_UNMATCHED, "fragments_unmatched", COUNTER, \
	  "Later fragments whose first was not known.") \
	X(STAT_PREFILTER_REJECTED, "prefilter_rejected", COUNTER, \
	  "Misses that the prefilter settled alone.") \
	X(STAT_PREFILTER_FALSE_POSITIVES, "prefilter_false_positives", COUNTER, \
	  "Misses that the prefilter let through to the table.") \
	X(STAT_TUNNELS_OPENED, "tunnels_opened", COUNTER, \
	  "Packets whose flow was inside a tunnel.") \
	X(STAT_TUNNELS_SHUT, "tunnels_shut", COUNTER, \
	  "Packets of a tunnel that was blocked, or had no IP header inside.") \
	X(STAT_RATE_LIMITED, "rate_limited", COUNTER, "Dropped packets that exceeded a limit.") \
	X(STAT_INVALID, "invalid", COUNTER, "Dropped packets that no connection could have.") \
	X(STAT_HANDED_OVER, "handed_over", COUNTER, \
	  "Times that a packet went on to another worker.") \
	X(STAT_HANDOVER_LOST, "handover_lost", COUNTER, \
	  "Packets that found no room on their way to another worker.") \
	X(STAT_MITIGATED, "mitigated", COUNTER, "Packets that a mitigation dropped.") \
	X(STAT_CHALLENGED, "challenged", COUNTER, \
	  "Mitigated SYNs whose source had to prove itself.")

/* Kept by the ports and the control thread. */
#define STATS_OF_CONTROL(X) \
	X(STAT_RX_MISSED, "rx_missed", COUNTER, "Packets that found no room in a receive queue.") \
	X(STAT_RX_ERRORS, "rx_errors", COUNTER, "Bad frames that the ports received.") \
	X(STAT_RX_NO_MBUF, "rx_no_mbuf", COUNTER, "Times that a port found its mbuf pool empty.") \
	X(STAT_FLOWS, "flows", GAUGE, "Flows in the table.") \
	X(STAT_CAPACITY, "capacity", GAUGE, "Flows that fit before the table grows.") \
	X(STAT_MEMORY_BYTES, "memory_bytes", GAUGE, "Size of the table, rules and blocklists.") \
	X(STAT_LEARNED, "learned", COUNTER, "Flows that were learned.") \
	X(STAT_EXPIRED, "expired", COUNTER, "Flows that ended by idle timeout or ttl.") \
	X(STAT_LEARN_REFUSED, "learn_refused", COUNTER, "Packets whose flow got no entry.") \
	X(STAT_RECORDS, "records", COUNTER, "Flow records made.") \
	X(STAT_RECORDS_LOST, "records_lost", COUNTER, \
	  "Flow records that found no room, or that an output did not take.") \
	X(STAT_EVICTED, "evicted", COUNTER, "Learned flows that gave way in a full table.") \
	X(STAT_EVENTS_LOST, "events_lost", COUNTER, "Events that their file did not take.") \
	X(STAT_INCIDENTS, "incidents", COUNTER, "Floods that were found.") \
	X(STAT_OPEN_INCIDENTS, "open_incidents", GAUGE, "Floods that have not ended.") \
	X(STAT_MITIGATIONS, "mitigations", GAUGE, "Mitigations in force.")

#define STATS_OF_EACH_PORT(X) \
	X(PORT_STAT_RX_PACKETS, "rx_packets", COUNTER, "Packets that the port received.") \
	X(PORT_STAT_RX_MISSED, "rx_missed", COUNTER, "Packets that found no room in its queues.") \
	X(PORT_STAT_RX_ERRORS, "rx_errors", COUNTER, "Bad frames that it received.") \
	X(PORT_STAT_RX_NO_MBUF, "rx_no_mbuf", COUNTER, "Times that it found its pool empty.") \
	X(PORT_STAT_TX_PACKETS, "tx_packets", COUNTER, "Packets that the port sent.") \
	X(PORT_STAT_TX_ERRORS, "tx_errors", COUNTER, "Packets that it failed to send.")

#define STAT_ID(id, name, type, help) id,
enum stat_id { STATS_OF_WORKERS(STAT_ID) STATS_OF_CONTROL(STAT_ID) STAT_COUNT };
enum port_stat_id { STATS_OF_EACH_PORT(STAT_ID) PORT_STAT_COUNT };
/* clang-format on */

#define WORKER_STATS STAT_RX_MISSED /* the first that no worker keeps */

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
