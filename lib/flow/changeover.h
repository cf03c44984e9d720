/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Changes many flows in one step, without holding up the control thread or the workers.
 *
 * Every flow has two actions, and workers read the one on the side in force. No action on that
 * side means that the flow is not there. A changeover writes the next state on the other side, a
 * slice at a time, switches sides, and then clears away what is left of the old. A flow that stays
 * is never unlinked, so it never misses and keeps its counters. Until the switch nothing shows,
 * so a changeover that fails changes nothing.
 *
 * Control thread only, and one at a time. Between slices the table may change in any way, and a
 * flow that a command sets meanwhile stays as the command left it.
 */
#ifndef FLOW_CHANGEOVER_H
#define FLOW_CHANGEOVER_H

#include "flow/ageing.h"

enum change_kind {
	CHANGE_LOAD, /* add or update the listed flows */
	CHANGE_UNLOAD, /* delete them */
	CHANGE_REPLACE, /* make them the configured flows */
	CHANGE_RELOAD, /* the same, but flows that commands added stay and outrank them */
};

struct change_hooks {
	/*
	 * Puts `side` in force, and returns once all workers see it. While `in_transition`, they
	 * must take a flow with no action for a miss.
	 */
	void (*publish)(void *context, unsigned side, bool in_transition);
	/* The next verdict for a learned flow. NULL if the policy stays. */
	struct flow_settings (*judge)(void *context, const struct flow_key *key);
	void *context;
};

struct changeover {
	/* Set by the caller; all else starts as zero. */
	enum change_kind kind;
	const struct flow_list *list;
	struct ageing *ageing;
	struct change_hooks hooks;

	/* The result. */
	int error; /* as from flow_table_set() */
	bool switched;
	size_t added;
	size_t removed;

	unsigned phase;
	size_t row;
	struct flow_cursor cursor;
	bool *deferred; /* for each row, whether it found no room before the switch; or NULL */
	size_t configured; /* after the switch */
};

/* Does one slice. Returns whether there is more to do; once begun, it must be seen through. */
bool changeover_step(struct changeover *change);

/* For a flow that was learned under the old policy between two slices. */
void changeover_adopt(struct changeover *change, struct flow *flow);

#endif
