/* SPDX-License-Identifier: BSD-3-Clause */
/* Reading the --state file and its journal. These report why they fail, and leave both alone. */
#ifndef APP_RESTORE_H
#define APP_RESTORE_H

#include "instance.h"
#include "state/state_reader.h"

/* Without --state, or at a first start, these hold no entries. */
struct saved_state {
	struct state_reader state;
	struct state_reader journal;
};

/* It also sets up the instance's journal. Close the state either way. */
bool restore_open(struct saved_state *saved, struct instance *instance);
/* Before the engine starts. */
bool restore_flows(struct instance *instance, struct saved_state *saved);
void restore_close(struct saved_state *saved);

#endif
