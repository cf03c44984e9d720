/* SPDX-License-Identifier: BSD-3-Clause */
#include "stats/stats.h"

const struct statistic statistics[STAT_COUNT] = {
	[STAT_PACKETS] = {"packets", STAT_COUNTER, "Packets received."},
	[STAT_BYTES] = {"bytes", STAT_COUNTER, "IP bytes of the hits and misses."},
	[STAT_HITS] = {"hits", STAT_COUNTER, "Packets whose flow was in the table."},
	[STAT_MISSES] = {"misses", STAT_COUNTER, "Packets whose flow was not in the table."},
	[STAT_NON_IP] = {"non_ip", STAT_COUNTER, "Packets that were not IP."},
	[STAT_MALFORMED] = {"malformed", STAT_COUNTER, "Packets with bad or cut headers."},
	[STAT_PASSED] = {"passed", STAT_COUNTER, "Packets with the verdict pass."},
	[STAT_FORWARDED] = {"forwarded", STAT_COUNTER,
                            "Packets with the verdict forward or balance."},
	[STAT_DROPPED] = {"dropped", STAT_COUNTER, "Packets with the verdict drop."},
	[STAT_TX_FAILED] = {"tx_failed", STAT_COUNTER,
                            "Packets passed or forwarded, but not sent."},
	[STAT_TX_OVERSIZE] =
		{"tx_oversize", STAT_COUNTER,
                 "Packets not sent because they were incomplete, too long, or in too many mbufs."},
	[STAT_FRAGMENTS_UNMATCHED] = {"fragments_unmatched", STAT_COUNTER,
                                      "Later fragments whose first was not known."},
	[STAT_PREFILTER_REJECTED] = {"prefilter_rejected", STAT_COUNTER,
                                     "Misses that the prefilter settled alone."},
	[STAT_PREFILTER_FALSE_POSITIVES] = {"prefilter_false_positives", STAT_COUNTER,
                                            "Misses that the prefilter let through to the table."},
	[STAT_TUNNELS_OPENED] = {"tunnels_opened", STAT_COUNTER,
                                 "Packets whose flow was inside a tunnel."},
	[STAT_TUNNELS_SHUT] = {"tunnels_shut", STAT_COUNTER,
                               "Packets of a tunnel that was blocked, or had no IP header inside."},
	[STAT_RATE_LIMITED] = {"rate_limited", STAT_COUNTER,
                               "Dropped packets that exceeded a limit."},
	[STAT_INVALID] = {"invalid", STAT_COUNTER,
                          "Dropped packets that no connection could have."},
	[STAT_HANDED_OVER] = {"handed_over", STAT_COUNTER,
                              "Times that a packet went on to another worker."},
	[STAT_HANDOVER_LOST] = {"handover_lost", STAT_COUNTER,
                                "Packets that found no room on their way to another worker."},
	[STAT_MITIGATED] = {"mitigated", STAT_COUNTER, "Packets that a mitigation dropped."},
	[STAT_CHALLENGED] = {"challenged", STAT_COUNTER,
                             "Mitigated SYNs whose source had to prove itself."},
	[STAT_RX_MISSED] = {"rx_missed", STAT_COUNTER,
                            "Packets that found no room in a receive queue."},
	[STAT_RX_ERRORS] = {"rx_errors", STAT_COUNTER, "Bad frames that the ports received."},
	[STAT_RX_NO_MBUF] = {"rx_no_mbuf", STAT_COUNTER,
                             "Times that a port found its mbuf pool empty."},
	[STAT_FLOWS] = {"flows", STAT_GAUGE, "Flows in the table."},
	[STAT_CAPACITY] = {"capacity", STAT_GAUGE, "Flows that fit before the table grows."},
	[STAT_MEMORY_BYTES] = {"memory_bytes", STAT_GAUGE,
                               "Size of the table, rules and blocklists."},
	[STAT_LEARNED] = {"learned", STAT_COUNTER, "Flows that were learned."},
	[STAT_EXPIRED] = {"expired", STAT_COUNTER, "Flows that ended by idle timeout or ttl."},
	[STAT_LEARN_REFUSED] = {"learn_refused", STAT_COUNTER, "Packets whose flow got no entry."},
	[STAT_RECORDS] = {"records", STAT_COUNTER, "Flow records made."},
	[STAT_RECORDS_LOST] = {"records_lost", STAT_COUNTER,
                               "Flow records that found no room, or that an output did not take."},
	[STAT_EVICTED] = {"evicted", STAT_COUNTER, "Learned flows that gave way in a full table."},
	[STAT_EVENTS_LOST] = {"events_lost", STAT_COUNTER, "Events that their file did not take."},
	[STAT_INCIDENTS] = {"incidents", STAT_COUNTER, "Floods that were found."},
	[STAT_OPEN_INCIDENTS] = {"open_incidents", STAT_GAUGE, "Floods that have not ended."},
	[STAT_MITIGATIONS] = {"mitigations", STAT_GAUGE, "Mitigations in force."},
};

const struct statistic port_statistics[PORT_STAT_COUNT] = {
	[PORT_STAT_RX_PACKETS] = {"rx_packets", STAT_COUNTER, "Packets that the port received."},
	[PORT_STAT_RX_MISSED] = {"rx_missed", STAT_COUNTER,
                                 "Packets that found no room in its queues."},
	[PORT_STAT_RX_ERRORS] = {"rx_errors", STAT_COUNTER, "Bad frames that it received."},
	[PORT_STAT_RX_NO_MBUF] = {"rx_no_mbuf", STAT_COUNTER,
                                  "Times that it found its pool empty."},
	[PORT_STAT_TX_PACKETS] = {"tx_packets", STAT_COUNTER, "Packets that the port sent."},
	[PORT_STAT_TX_ERRORS] = {"tx_errors", STAT_COUNTER, "Packets that it failed to send."},
};

json_t *stats_to_json(const struct stats *stats, unsigned count)
{
	json_t *object = json_object();

	for (unsigned i = 0; i < count; i++)
		json_object_set_new(object, statistics[i].name,
		                    json_integer((json_int_t)stats->values[i]));
	return object;
}
