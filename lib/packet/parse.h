/* SPDX-License-Identifier: BSD-3-Clause */
/* From a frame's bytes to its flow key. docs/flows.md gives the definition. */
#ifndef PACKET_PARSE_H
#define PACKET_PARSE_H

#include <cuckooflow.h>

#include "packet/fragments.h"

/* The most headers of one kind in a packet: link tags, MPLS labels, IPv6 extension headers. */
#define STACKED_HEADERS_MAX 16U
/* With that limit, the parser never looks further into a frame than this. */
#define HEADER_BYTES_MAX 36864U

#define TCP_FIN 0x01U
#define TCP_SYN 0x02U
#define TCP_RST 0x04U

enum packet_kind {
	PACKET_IP,
	PACKET_NON_IP,
	PACKET_MALFORMED,
};

/* Unless the kind is PACKET_IP, only `kind` and `ran_out` mean anything. */
struct packet {
	struct flow_key key;
	uint32_t bytes; /* the IP length */
	uint32_t wire_bytes; /* from the IP header to the end of the frame */
	uint8_t tcp_flags;
	uint8_t kind;
	bool unmatched_fragment;
	bool ran_out; /* the parser wanted a byte past `size` */
};

/*
 * Never reads past `frame->size`. If the frame goes on in another buffer and `ran_out` comes
 * back set, parse it again in one piece. `now` ages the fragment cache.
 */
void packet_parse(struct packet *packet, const struct cuckooflow_frame *frame,
                  enum cuckooflow_link link, struct fragment_cache *fragments, uint64_t now);

#endif
