/* SPDX-License-Identifier: BSD-3-Clause */
/* The headers between a tunnel's IP header and what it carries. */
#ifndef PACKET_TUNNELS_H
#define PACKET_TUNNELS_H

#include "packet/cursor.h"
#include "packet/decap.h"

/*
 * For a key that decap_covers(), with the cursor after its IP header. Passes the tunnel's own
 * headers, says which tunnel it is, and returns the type of what follows.
 */
uint32_t tunnel_headers(struct cursor *p, const struct decap *decap, const struct flow_key *key,
                        struct tunnel *tunnel);

#endif
