/* SPDX-License-Identifier: BSD-3-Clause */
/* Reading the --state file at the start. These report why they fail, and leave it alone. */
#ifndef APP_RESTORE_H
#define APP_RESTORE_H

#include "engine.h"
#include "state/reader.h"

/* Without --state, or at a first start, the reader holds no flows. Close it either way. */
bool restore_open(struct state_reader *reader, const struct options *options);

/* Fills the empty table, before workers run. It is not fit for them until a reload has followed. */
bool restore_flows(struct engine *engine, struct state_reader *reader);

#endif
