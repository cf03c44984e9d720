/* SPDX-License-Identifier: BSD-3-Clause */
/* The header that a frame starts with, for each link type. */
#ifndef PACKET_LINK_H
#define PACKET_LINK_H

#include "packet/cursor.h"

/* Passes it, and returns the type of what follows. */
uint32_t link_header(struct cursor *p, enum cuckooflow_link link);

#endif
