/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The smallest frames of numbered IPv4 flows, one by one or as files in the scratch directory.
 * With two workers, the flows with even numbers belong to the first.
 */
#ifndef BENCH_TRAFFIC_H
#define BENCH_TRAFFIC_H

#include <rte_ether.h>
#include <rte_ip.h>
#include <rte_tcp.h>
#include <rte_udp.h>

#include "harness.h"

#define FLOWS scaled(200000) /* in most cases */
#define FRAME_BYTES (RTE_ETHER_MIN_LEN - RTE_ETHER_CRC_LEN)
#define VICTIM "192.0.2.10"
#define ROUND_TRIP scaled(4096) /* connections that begin between two packets of one */

/* Each is a stream of numbered packets. In the first five, each number is another flow's. */
enum traffic {
	PLAIN, /* UDP */
	TAGGED, /* the same behind a VLAN tag, or in VXLAN; only in captures */
	TUNNELLED,
	REFLECTED, /* these two flood VICTIM */
	FORGED_SYNS,
	TALK, /* an even number and the next are the two ends' ACKs in one TCP connection */
	HANDSHAKES, /* the packets of one connection have numbers in a row */
	EXCHANGES, /* each handshake goes on to an answer and a close */
};

struct frame {
	struct rte_ether_hdr ethernet;
	struct rte_ipv4_hdr ip;
	union {
		struct rte_udp_hdr udp;
		struct rte_tcp_hdr tcp;
	};
	uint8_t padding[RTE_ETHER_MIN_LEN - 54];
};

/* How many packets each flow has. */
static inline unsigned traffic_packets(enum traffic traffic)
{
	return traffic == EXCHANGES ? 7 : traffic == HANDSHAKES ? 3 : traffic == TALK ? 2 : 1;
}

/*
 * The number of the packet to send in this place, so that each of a flow's comes a round trip after
 * the last. The stream thus begins with the later packets of flows that it never opened.
 */
static inline int64_t traffic_staggered(enum traffic traffic, uint32_t place)
{
	const unsigned packets = traffic_packets(traffic);

	return packets > 1 ? place - (int64_t)(place % packets) * packets * ROUND_TRIP : place;
}

/* It leaves the checksums at 0, and the Ethernet addresses alone. */
void traffic_frame(struct frame *frame, enum traffic traffic, uint32_t number);

/* Of flows from 0 on, a microsecond apart: exchanges staggered, and all else shuffled. */
void traffic_write_capture(const char *name, enum traffic traffic, uint32_t flows,
                           uint32_t packets);
/* FLOWS of the plain ones, from `first` on. */
void traffic_write_flows(const char *name, uint32_t first);
/* A list of so many hosts, which begins with the flows' sources. */
void traffic_write_sources(const char *name, uint32_t count);

#endif
