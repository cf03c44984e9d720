/* SPDX-License-Identifier: BSD-3-Clause */
/* Which tunnels to open, and how --decap writes that. */
#ifndef PACKET_DECAP_H
#define PACKET_DECAP_H

#include "packet/key.h"

#define DECAP_MAX 16U
#define DECAP_TEXT_SIZE (DECAP_MAX * sizeof("geneve:65535"))

enum tunnel_kind {
	TUNNEL_VXLAN,
	TUNNEL_GENEVE,
	TUNNEL_GTPU,
	TUNNEL_GRE, /* from here on they are known by protocol, and have no port */
	TUNNEL_ERSPAN,
	TUNNEL_IPIP,
	TUNNEL_KINDS,
};

struct tunnel {
	uint16_t kind;
	uint16_t port; /* UDP's destination, or 0 */
};

/* All zero opens nothing. */
struct decap {
	struct tunnel tunnels[DECAP_MAX]; /* by kind and port, so that equal sets are equal */
	unsigned count;
	unsigned kinds; /* a mask */
	uint64_t port_bits; /* bit `port % 64` for each, which rules most ports out at once */
};

/* Adds to `decap`. Returns NULL, or what is wrong, in words that follow the quoted value. */
const char *decap_parse(const char *text, struct decap *decap);
/* Likewise. A port stays with the kind that has it. */
const char *decap_add(struct decap *decap, struct tunnel tunnel);
/* Equal sets have equal texts. Returns `text`. */
const char *decap_format(char text[DECAP_TEXT_SIZE], const struct decap *decap);

/* NULL if no tunnel has this UDP port. */
static inline const struct tunnel *decap_by_port(const struct decap *decap, uint16_t port)
{
	for (unsigned i = 0; decap->port_bits >> port % 64 & 1 && i < decap->count; i++) {
		if (decap->tunnels[i].port == port && port != 0)
			return &decap->tunnels[i];
	}
	return NULL;
}

/* Whether packets of this protocol and destination port may be opened. */
static inline bool decap_covers(const struct decap *decap, uint8_t proto, uint16_t dport)
{
	if (proto == IPPROTO_GRE)
		return decap->kinds & (1U << TUNNEL_GRE | 1U << TUNNEL_ERSPAN);
	if (proto == IPPROTO_IPIP || proto == IPPROTO_IPV6)
		return decap->kinds & 1U << TUNNEL_IPIP;
	return decap_by_port(decap, dport) && proto == IPPROTO_UDP;
}

#endif
