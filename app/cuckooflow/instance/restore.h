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

/* What an export or an import has in common with that. These report nothing. */

#define RESTORE_DIFFERENCE_SIZE (DECAP_TEXT_SIZE + 32U)

/* With the present time, and no ids. */
struct state_header restore_header_of(const struct options *options);
/* If they do, the text is as in "with --zone vlan", of the saved side. */
bool restore_keys_differ(const struct state_header *saved, const struct options *options,
                         char text[RESTORE_DIFFERENCE_SIZE]);
/* Turns calendar times into the engine's. */
void restore_undate(const struct instance *instance, struct cuckooflow_traffic *traffic);
/* An entry that has expired still replaces what came before it. */
bool restore_is_gone(const struct saved_flow *saved, uint64_t calendar_now);
bool restore_ban(struct instance *instance, const struct saved_flow *saved, uint64_t calendar_now,
                 char **message);

#endif
