/* SPDX-License-Identifier: BSD-3-Clause */
/* The smallest UDP frames of numbered flows, one by one or as files. */
#ifndef BENCH_TRAFFIC_H
#define BENCH_TRAFFIC_H

#include "packet/key.h"
#include "scratch.h"

#define TRAFFIC_FRAME_MAX 64U

enum frame_shape {
	FRAME_IPV4,
	FRAME_IPV6,
	FRAME_VLAN, /* IPv4 behind one tag */
	FRAME_SHAPES,
};

/* Different numbers give different keys. */
struct flow_key generated_key(uint32_t number, enum frame_shape shape);
/* Returns the frame's size. */
uint32_t traffic_frame(uint8_t frame[TRAFFIC_FRAME_MAX], uint32_t number, enum frame_shape shape);

/* These two write the IPv4 flows numbered below `flows`, and say why if they fail. */

/* The packets are shared evenly between the flows, shuffled, and a microsecond apart. */
bool traffic_write_capture(const struct scratch *scratch, const char *name, uint32_t flows,
                           uint32_t packets);
bool traffic_write_flows(const struct scratch *scratch, const char *name, uint32_t flows);

#endif
