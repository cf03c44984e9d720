/* SPDX-License-Identifier: BSD-3-Clause */
/* What lies between a link header and IP: VLAN and switch tags, LLC, MPLS and PPP. */
#ifndef PACKET_TAGS_H
#define PACKET_TAGS_H

#include "packet/cursor.h"

#define ETHERTYPE_LLC 0x0004U /* as any 802.3 length does, it says that LLC follows */

/* From the type that a header gave. Returns one of the two IP EtherTypes, or a NEXT_ value. */
uint32_t skip_to_ip(struct cursor *p, uint32_t type);

/* Passes PPP's protocol field, and returns the type that it stands for. */
uint32_t ppp_protocol(struct cursor *p);

#endif
