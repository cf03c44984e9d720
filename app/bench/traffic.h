/* SPDX-License-Identifier: BSD-3-Clause */
/* The smallest frames of numbered IPv4 flows, one by one or as files in the scratch directory. */
#ifndef BENCH_TRAFFIC_H
#define BENCH_TRAFFIC_H

#include <stdint.h>

#define TRAFFIC_FRAME_MAX 128U
#define VICTIM "192.0.2.10"

enum frame_shape {
	FRAME_PLAIN,
	FRAME_VLAN, /* behind one tag */
	FRAME_VXLAN, /* the plain frame in a tunnel */
	FRAME_TALK, /* an even number and the next are the two ends' ACKs in one TCP connection */
	FRAME_REFLECTED, /* these two go to VICTIM */
	FRAME_SYN,
};

/* Returns the frame's size. */
uint32_t traffic_frame(uint8_t frame[TRAFFIC_FRAME_MAX], uint32_t number, enum frame_shape shape);

/* The packets are shared evenly between flows from 0 on, shuffled, and a microsecond apart. */
void traffic_write_capture(const char *name, uint32_t flows, uint32_t packets,
                           enum frame_shape shape);
void traffic_write_flows(const char *name, uint32_t first, uint32_t flows);
/* A list of the sources of the flows from 0 on. */
void traffic_write_sources(const char *name, uint32_t flows);

#endif
