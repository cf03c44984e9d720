/* SPDX-License-Identifier: BSD-3-Clause */
/* From a frame's bytes to its flow key. docs/verdicts.md gives the definition. */
#ifndef PACKET_PARSE_H
#define PACKET_PARSE_H

#include <cuckooflow.h>

#include "packet/decap.h"
#include "packet/fragments.h"

/* A packet in more tunnels than this is malformed. */
#define TUNNEL_DEPTH_MAX 8U
#define TUNNEL_DEPTH_ANY UINT8_MAX
/* The headers of an IP packet of the greatest stated length, behind its tags, fit in this. */
#define HEADER_BYTES_MAX (65536U + 1024U)

/* Higher numbers of a capture's interfaces count as this one, which no rule can name. */
#define PORT_NUMBER_MAX 63U

#define TCP_FLAGS_AT 13U
#define TCP_FLAG_LETTERS "FSRPAUEC" /* from the lowest bit up */
#define TCP_FIN 0x01U
#define TCP_SYN 0x02U
#define TCP_RST 0x04U
#define TCP_ACK 0x10U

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

	bool lacks_tcp_flags; /* it is a later fragment, or was cut before them */

	bool is_fragment; /* itself, or a tunnel's packet that it is in */
	uint16_t datagram_fold; /* of the outermost that is: see rss_fold_addresses() */
	/* With a cache: of the outermost first fragment, if there is one and it is matched. */
	uint32_t datagram;
	bool is_first_fragment;
	bool is_inner; /* the key is of a packet in a tunnel, maybe by its first fragment */
	bool is_openable; /* it is a tunnel that only `depth_max` has left shut */
	uint8_t depth; /* the tunnels that were opened */
	struct tunnel tunnels[TUNNEL_DEPTH_MAX + 1];

	/* Under `tracks`. A later fragment has the segment of its first. */
	struct segment segment;
	enum segment_reading reading;
	uint32_t vlans;
	bool is_later_fragment;

	/* Under `reads_quotes`, for an ICMP error that goes to its quoted packet's source. */
	bool has_quote;
	struct flow_key quote;
	struct segment quoted_segment;
};

struct packet_parser {
	struct fragment_cache *fragments; /* without it, a fragment's result is only provisional */
	bool bidirectional; /* make a burst's keys canonical */
	uint64_t clock; /* ages the fragments. A burst that has times moves it on */
	struct key_options key_options;
	struct decap decap;
	bool reads_quotes;
	bool tracks; /* read what connection tracking needs */
	bool floats; /* but tie nothing to its wire and VLAN */
};

/*
 * Opens up to `depth_max` tunnels, and never reads past `frame->size`. If the frame goes on in
 * another buffer and `ran_out` comes back set, parse it again in one piece.
 */
void packet_parse(struct packet *packet, const struct cuckooflow_frame *frame,
                  enum cuckooflow_link link, const struct packet_parser *parser,
                  unsigned depth_max);

#endif
