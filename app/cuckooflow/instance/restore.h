/* SPDX-License-Identifier: BSD-3-Clause */
/* Reading the --state file at the start. These report why they fail, and leave it alone. */
#ifndef APP_RESTORE_H
#define APP_RESTORE_H

#include "formats/state_reader.h"
#include "instance.h"

/* Without --state, or at a first start, the reader holds no flows. Close it either way. */
bool restore_open(struct state_reader *reader, const struct options *options);

/* Before the engine starts. */
bool restore_flows(struct instance *instance, struct state_reader *reader);

#endif
