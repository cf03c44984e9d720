/* SPDX-License-Identifier: BSD-3-Clause */
/* The control thread's regular work on bans. */
#ifndef ENGINE_BANS_H
#define ENGINE_BANS_H

#include "engine/internal.h"

/* Ends a bounded share of those that are due by the engine's clock. Returns whether more are. */
bool bans_expire(struct cuckooflow *engine);

#endif
