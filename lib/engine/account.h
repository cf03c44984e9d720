/* SPDX-License-Identifier: BSD-3-Clause */
/* The last stage: a batch in the statistics. Contract: that of classify.h. */
#ifndef ENGINE_ACCOUNT_H
#define ENGINE_ACCOUNT_H

#include "engine/batch.h"

/* Decides what is not IP, and counts and describes it all. Returns as cuckooflow_classify() does.
 */
unsigned account_batch(struct classification *work);

#endif
