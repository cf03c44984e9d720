/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Watching for floods: the workers' samples go through a window, in which incidents are found.
 * It all runs on the engine's clock, so a replay finds what a live run would.
 *
 * Contract: these calls are the control thread's.
 */
#ifndef ENGINE_FLOODS_H
#define ENGINE_FLOODS_H

#include "engine/internal.h"
#include "flood/flood.h"

/* Sets the engine's `floods` if its configuration asks for any, and gives workers their samplers.
 */
int floods_create(struct cuckooflow *engine, char **message);
void floods_free(struct floods *floods);

/* An offline engine that follows no connections has another do so, for this alone. Or NULL. */
struct cuckooflow *floods_witness(const struct floods *floods);

/* Makes the ticks that are due by then, and sets the engine's `floods_due`. */
void floods_catch_up(struct cuckooflow *engine, uint64_t now);
/* Once the workers have stopped. */
void floods_finish(struct floods *floods);
void floods_add_stats(const struct floods *floods, struct cuckooflow_stats *stats);

#endif
