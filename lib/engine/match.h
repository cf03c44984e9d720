/* SPDX-License-Identifier: BSD-3-Clause */
/* Asking the policy about the packets of a batch. Contract: that of classify.h. */
#ifndef ENGINE_MATCH_H
#define ENGINE_MATCH_H

#include "engine/batch.h"

/* Sets `answers`. */
void classify_match(struct classification *work, uint64_t misses);

#endif
