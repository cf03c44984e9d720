/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Wrapping must not get a packet past a block. So a tunnel is opened only if its own header would
 * not be dropped, by a flow, a ban or the policy.
 *
 * Contract: that of classify.h.
 */
#ifndef ENGINE_TUNNELS_H
#define ENGINE_TUNNELS_H

#include "engine/batch.h"

/* Parses the batch, and opens what may be opened. */
void tunnels_parse(struct classification *work);
/* Offline: whether one packet can change if the next one's tunnel is opened. */
bool tunnels_depend_on_packets(struct cuckooflow *engine);

#endif
