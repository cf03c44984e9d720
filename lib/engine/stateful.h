/* SPDX-License-Identifier: BSD-3-Clause */
/* The stages that only a stateful engine has. Contract: that of classify.h. */
#ifndef ENGINE_STATEFUL_H
#define ENGINE_STATEFUL_H

#include "engine/batch.h"

/*
 * Gives ICMP errors among these packets the action of the flow that they quote, and makes them
 * `related`. A packet that has a configured flow of its own must not be among them.
 */
void stateful_relate_errors(struct classification *work, uint64_t packets);

/*
 * Live only. Hands the misses that are to be sent to the control thread, and holds them, and any
 * hits that would overtake a held packet of their flow.
 */
void stateful_hold(struct classification *work, uint64_t misses, uint64_t now);

#endif
