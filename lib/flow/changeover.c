/* SPDX-License-Identifier: BSD-3-Clause */
#include "flow/changeover.h"

#include <errno.h>
#include <stdlib.h>

#define ROWS_A_SLICE 1024U
#define FLOWS_A_SLICE 4096U

static struct flow_table *table_of(const struct changeover *change)
{
	return change->ageing->table;
}

static void publish(struct changeover *change, bool in_transition)
{
	change->hooks.publish(change->hooks.context, table_of(change)->side, in_transition);
}

static void set_other_side(struct changeover *change, struct flow *flow, uint16_t action)
{
	flow_table_set_side(table_of(change), flow, !table_of(change)->side, action);
}

static void stage_action(struct changeover *change, struct flow *flow, const struct action *action)
{
	int id = action_set_intern(&table_of(change)->actions, action);

	if (id < 0)
		change->error = id;
	else
		set_other_side(change, flow, (uint16_t)id);
}

static bool outranks_list(const struct changeover *change, const struct flow *flow)
{
	return flow->pinned || (change->kind == CHANGE_RELOAD && flow->commanded);
}

static struct flow_settings judge(const struct changeover *change, const struct flow *flow)
{
	struct flow_key key = flow_key_shown(flow);

	return change->hooks.judge(change->hooks.context, &key);
}

/* A load is many adds, so a flow that is there keeps what its row does not give. */
static bool keeps(const struct changeover *change, const struct flow *flow, bool given)
{
	return change->kind == CHANGE_LOAD && flow && !given;
}

/* A table that cannot grow takes such a row just after the switch. */
static int defer(struct changeover *change, const struct flow_row *row)
{
	if (!change->deferred)
		change->deferred = calloc(change->list->count, sizeof(*change->deferred));
	if (!change->deferred)
		return -ENOMEM;
	change->deferred[row - change->list->rows] = true;
	return 0;
}

static bool is_deferred(const struct changeover *change, const struct flow_row *row)
{
	return change->deferred && change->deferred[row - change->list->rows];
}

static void stage_row(struct changeover *change, const struct flow_row *row)
{
	struct flow_key key = flow_row_key(row);
	struct flow *flow = flow_table_find(table_of(change), &key);
	const struct action *action = keeps(change, flow, row->gives_action) ? NULL : &row->action;

	if (flow && outranks_list(change, flow))
		return;
	if (change->kind == CHANGE_UNLOAD) {
		if (flow) {
			set_other_side(change, flow, ACTION_ID_NONE);
			flow->staged = true;
		}
		return;
	}
	change->configured++;
	change->added += !flow;
	if (!flow) {
		int error = flow_table_stage(table_of(change), &key, &flow);

		change->error = error == -ENOSPC ? defer(change, row) : error;
	}
	if (flow && action)
		stage_action(change, flow, action);
	if (flow)
		flow->staged = true;
}

void changeover_adopt(struct changeover *change, struct flow *flow)
{
	if (!change->switched && !change->error && change->hooks.judge && !flow->staged)
		stage_action(change, flow, judge(change, flow).action);
}

static void stage_unlisted(struct changeover *change, struct flow *flow)
{
	bool replaces = change->kind == CHANGE_REPLACE || change->kind == CHANGE_RELOAD;

	if (flow->learned)
		changeover_adopt(change, flow);
	else if (!flow->staged && replaces && !outranks_list(change, flow))
		set_other_side(change, flow, ACTION_ID_NONE);
	else
		change->configured += !flow->staged;
}

/* Whichever side is in force, the other becomes its copy. So this also undoes a failed staging. */
static void level_sides(struct changeover *change, struct flow *flow)
{
	struct flow_table *table = table_of(change);
	uint16_t action = flow_action(flow, table->side);

	if (action == ACTION_ID_NONE) {
		change->removed += change->switched;
		flow_table_remove(table, flow, REASON_DELETED);
		return;
	}
	if (flow_action(flow, !table->side) != action)
		set_other_side(change, flow, action);
	if (change->switched && change->hooks.judge && flow->learned && !flow->staged)
		flow_table_relabel(table, flow, judge(change, flow).label);
}

/* What workers do not see can follow the switch: label, origin and ttl. */
static void complete_row(struct changeover *change, const struct flow_row *row)
{
	struct flow_table *table = table_of(change);
	struct flow_key key = flow_row_key(row);
	struct flow *flow = flow_table_find(table, &key);
	const struct flow_settings settings = {
		.action = flow && flow->staged ? NULL : &row->action,
		.label = keeps(change, flow, row->label != 0) ? NULL
	                                                      : flow_list_label(change->list, row),
		.commanded = change->kind != CHANGE_RELOAD};
	bool keeps_ttl =
		keeps(change, flow, row->gives_ttl) || (change->kind == CHANGE_RELOAD && flow &&
	                                                ageing_ttl_left(change->ageing, flow) > 0);
	int error;

	/* Unless there was no room to stage it, a flow that is not there has been deleted since. */
	if (flow ? outranks_list(change, flow) : !is_deferred(change, row))
		return;
	error = flow_table_set(table, &key, &settings);
	flow = flow ? flow : flow_table_find(table, &key);
	if (!error && !keeps_ttl && !ageing_set_ttl(change->ageing, flow, row->ttl))
		error = -ENOMEM;
	if (error)
		change->error = error;
	else
		flow->staged = false;
}

static void clear_marks(struct changeover *change, struct flow *flow)
{
	(void)change;
	if (flow->staged || flow->pinned)
		flow->staged = flow->pinned = false;
}

/* These two return true once they have been through everything. */

static bool for_rows(struct changeover *change,
                     void (*visit)(struct changeover *change, const struct flow_row *row))
{
	const struct flow_list *list = change->list;

	for (size_t end = RTE_MIN(change->row + ROWS_A_SLICE, list->count); change->row < end;) {
		const struct flow_row *rows = &list->rows[change->row];
		unsigned count = (unsigned)RTE_MIN(end - change->row, CUCKOO_BURST_MAX);
		const struct flow_key *keys[CUCKOO_BURST_MAX];

		for (unsigned i = 0; i < count; i++)
			keys[i] = &rows[i].key;
		flow_table_prefetch(table_of(change), keys, count);
		for (unsigned i = 0; i < count && !change->error; i++)
			visit(change, &rows[i]);
		change->row += count;
	}
	return change->row == list->count || change->error;
}

static bool for_flows(struct changeover *change,
                      void (*visit)(struct changeover *change, struct flow *flow))
{
	for (unsigned i = 0; i < FLOWS_A_SLICE; i++) {
		struct flow *flow = flow_table_next_entry(table_of(change), &change->cursor);

		if (!flow)
			return true;
		visit(change, flow);
	}
	return false;
}

static bool begin(struct changeover *change)
{
	table_of(change)->is_staging = true;
	table_of(change)->pins_commands = true;
	publish(change, true);
	return true;
}

static bool stage_the_list(struct changeover *change)
{
	return for_rows(change, stage_row);
}

static bool stage_the_rest(struct changeover *change)
{
	return change->error || for_flows(change, stage_unlisted);
}

static bool switch_sides(struct changeover *change)
{
	struct flow_table *table = table_of(change);

	table->is_staging = false;
	if (!change->error && change->configured > flow_table_limit(table))
		change->error = -ENOSPC;
	if (change->error)
		return true;
	table->side = !table->side;
	change->switched = true;
	publish(change, true);
	return true;
}

static bool clear_away(struct changeover *change)
{
	return for_flows(change, level_sides);
}

static bool keep_to_the_limit(struct changeover *change)
{
	for (unsigned i = 0; i < ROWS_A_SLICE; i++) {
		if (!flow_table_shed(table_of(change)))
			return true;
	}
	return false;
}

static bool complete_the_list(struct changeover *change)
{
	return !change->switched || change->kind == CHANGE_UNLOAD || for_rows(change, complete_row);
}

static bool finish(struct changeover *change)
{
	table_of(change)->pins_commands = false;
	if (!for_flows(change, clear_marks))
		return false;
	/* Until this, a worker may still hold a flow that has no action. */
	flow_table_settle(table_of(change));
	publish(change, false);
	free(change->deferred);
	return true;
}

bool changeover_step(struct changeover *change)
{
	static bool (*const phases[])(struct changeover * change) = {
		begin,      stage_the_list,    stage_the_rest,    switch_sides,
		clear_away, keep_to_the_limit, complete_the_list, finish};

	if (phases[change->phase](change)) {
		change->phase++;
		change->row = 0;
		change->cursor = (struct flow_cursor){0};
	}
	return change->phase < ARRAY_SIZE(phases);
}
