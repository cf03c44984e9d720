/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Classifying packets from files, where time is the capture's and the result must be exact. The
 * caller is the only thread in the engine, so it learns and ages flows itself, between packets.
 */
#ifndef ENGINE_OFFLINE_H
#define ENGINE_OFFLINE_H

#include "engine/internal.h"

/* An offline worker's `classify`. */
unsigned classify_offline(struct cuckooflow_worker *worker, const struct cuckooflow_burst *burst,
                          uint8_t verdicts[]);

#endif
