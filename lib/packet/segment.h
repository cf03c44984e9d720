/* SPDX-License-Identifier: BSD-3-Clause */
/* What connection tracking reads of a TCP, SCTP or ICMP header. */
#ifndef PACKET_SEGMENT_H
#define PACKET_SEGMENT_H

#include <netinet/tcp.h>
#include <sys/param.h>

#include "packet/cursor.h"
#include "packet/key.h"

#define TCP_HEADER 20U
#define SCALE_ABSENT 15U /* a SYN does not offer window scaling */
#define SCALE_UNKNOWN 10U /* which allows for a window of 64 MB */

struct segment {
	union {
		struct {
			uint32_t seq;
			uint32_t ack;
			uint32_t length; /* of the data */
			uint16_t window;
			uint8_t flags;
			uint8_t scale; /* of a SYN */
		};
		struct {
			uint32_t tag;
			uint32_t initiate_tag; /* of an INIT or INIT-ACK */
			uint8_t chunk; /* the type of the first */
			bool is_reflected; /* its T bit */
		};
		struct {
			uint16_t id;
			uint8_t type;
		};
	};
};

static inline uint32_t tcp_header_size(const uint8_t *header)
{
	return (header[12] >> 4) * 4U;
}

/* For the header of a SYN, with all its options. */
static inline uint8_t segment_read_scale(const uint8_t *header)
{
	const uint8_t *option = header + TCP_HEADER;
	const uint8_t *end = header + tcp_header_size(header);

	while (end - option >= TCPOLEN_WINDOW && option[0] != TCPOPT_EOL) {
		if (option[0] == TCPOPT_WINDOW && option[1] == TCPOLEN_WINDOW)
			return MIN(option[2], TCP_MAX_WINSHIFT);
		option += option[0] == TCPOPT_NOP ? 1 : MIN(MAX(option[1], 2), end - option);
	}
	return SCALE_ABSENT;
}

/* For a header of at least TCP_HEADER bytes, in a segment of `size`. It sets `scale` to 0. */
static inline void segment_read_tcp(struct segment *segment, const uint8_t *header, uint32_t size)
{
	*segment = (struct segment){
		{{read32(header + 4), read32(header + 8), size - tcp_header_size(header),
	          read16(header + 14), header[13]}}};
}

enum segment_reading {
	SEGMENT_READ,
	SEGMENT_CUT, /* by the capture, or it is a later fragment */
	SEGMENT_BROKEN,
};

/* From a cursor at the header, which stays there. No fragment may overlap `*header_size`. */
enum segment_reading segment_read(struct segment *segment, struct cursor *p, uint8_t proto,
                                  uint8_t *header_size);

enum icmp_role {
	ICMP_ROLE_OTHER, /* errors, and the discovery of neighbours, routers and listeners */
	ICMP_ROLE_REQUEST,
	ICMP_ROLE_REPLY,
};

enum icmp_role icmp_role(uint8_t proto, uint8_t type);

/* Tells apart the exchanges that have the same key. Never 0. `reversed` is of the packet. */
uint32_t icmp_exchange(const struct segment *segment, const struct flow_key *key, bool reversed);

#endif
