/* SPDX-License-Identifier: BSD-3-Clause */
/* The smallest UDP frames of numbered flows, one by one or as files. */
#ifndef BENCH_TRAFFIC_H
#define BENCH_TRAFFIC_H

#include "packet/key.h"
#include "scratch.h"

#define TRAFFIC_FRAME_MAX 128U

enum frame_shape {
	FRAME_IPV4,
	FRAME_IPV6,
	FRAME_VLAN, /* IPv4 behind one tag */
	FRAME_VXLAN, /* the IPv4 frame in a tunnel over IPv4 */
	FRAME_SHAPES,
};

/* Different numbers give different keys. */
struct flow_key generated_key(uint32_t number, enum frame_shape shape);
/* Returns the frame's size. */
uint32_t traffic_frame(uint8_t frame[TRAFFIC_FRAME_MAX], uint32_t number, enum frame_shape shape);

/* A full burst of IPv4 frames. */
struct traffic_burst {
	_Alignas(64) uint8_t bytes[CUCKOOFLOW_BURST_MAX][TRAFFIC_FRAME_MAX];
	struct cuckooflow_frame frames[CUCKOOFLOW_BURST_MAX];
	struct cuckooflow_burst burst;
};

void traffic_burst_init(struct traffic_burst *self);
/*
 * Makes them packets of new flows, quickly: only the addresses change, and not the checksums. All
 * belong to that worker, of two.
 */
void traffic_burst_renew(struct traffic_burst *self, uint64_t *next, unsigned worker);

/* These write IPv4 flows, and say why if they fail. */

/* The packets are shared evenly between flows from 0 on, shuffled, and a microsecond apart. */
bool traffic_write_capture(const struct scratch *scratch, const char *name, uint32_t flows,
                           uint32_t packets, enum frame_shape shape);
bool traffic_write_flows(const struct scratch *scratch, const char *name, uint32_t first,
                         uint32_t flows);
/* A list of the sources of the flows from 0 on. */
bool traffic_write_sources(const struct scratch *scratch, const char *name, uint32_t flows);

#endif
