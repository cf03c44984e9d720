/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A changeover prepares the next generation a slice at a time. Each flow that is to change gets a
 * transition, which holds its decision in both. One store then puts the generation in force, and
 * further slices clear away what is left of the old.
 *
 * A flow that stays is never unlinked, so it never misses and keeps its counts. Until the switch
 * nothing shows, so a changeover that fails changes nothing. Between slices the table may change in
 * any way, and a flow that a command sets meanwhile stays as the command left it.
 *
 * Learned flows need no visit: the switch begins an epoch, and each is judged again when it is next
 * met. Only those that the rows name are fetched from the workers.
 */
#include <errno.h>

#include "engine/control.h"

#define SLICE SHARDS_COPIES_MAX /* rows or entries */

static enum cuckooflow_change_kind kind_of(const struct cuckooflow *engine)
{
	return engine->changeover.change->kind;
}

static struct flow_list *list_of(const struct cuckooflow *engine)
{
	return &engine->changeover.change->policy->flows;
}

static void note_error(struct cuckooflow *engine, int error)
{
	if (error)
		engine->changeover.error = error;
}

static void stage(struct cuckooflow *engine, struct flow *flow, uint32_t next)
{
	note_error(engine, flow_table_decide(&engine->table, flow,
	                                     flow_table_decision(&engine->table, flow, 0), next));
}

static bool outranks_list(const struct cuckooflow *engine, const struct flow *flow)
{
	return flow->pinned ||
	       (kind_of(engine) == CUCKOOFLOW_RELOAD && flow->origin == CUCKOOFLOW_FROM_COMMAND);
}

/* A load is many adds, so a flow that is there keeps what its row does not give. */
static struct flow_settings settings_of(struct cuckooflow *engine, const struct flow_row *row,
                                        bool is_there)
{
	bool keeps = kind_of(engine) == CUCKOOFLOW_LOAD && is_there;

	return (struct flow_settings){
		keeps && !row->gives_action ? NULL : &row->action,
		keeps && row->label == 0 ? NULL : flow_list_label(list_of(engine), row),
		kind_of(engine) == CUCKOOFLOW_RELOAD ? CUCKOOFLOW_FROM_FILE
						     : CUCKOOFLOW_FROM_COMMAND};
}

/* A table that cannot grow takes such a row just after the switch. */
static int defer(struct cuckooflow *engine, const struct flow_row *row)
{
	struct changeover *self = &engine->changeover;

	if (!self->deferred)
		self->deferred = calloc(list_of(engine)->count, sizeof(*self->deferred));
	if (!self->deferred)
		return -ENOMEM;
	self->deferred[row - list_of(engine)->rows] = true;
	return 0;
}

static void stage_row(struct cuckooflow *engine, const struct flow_row *row,
                      struct learned_copy *learned)
{
	struct flow_table *table = &engine->table;
	struct flow_key key = flow_row_key(row);
	struct flow *flow = flow_table_find(table, &key);
	struct flow_settings settings = settings_of(engine, row, flow || learned);
	uint32_t next = DECISION_ABSENT;
	int error = 0;

	if (flow ? outranks_list(engine, flow) : kind_of(engine) == CUCKOOFLOW_UNLOAD)
		return;
	if (learned && !flow)
		flows_keep_settings(engine, learned, &settings);
	if (kind_of(engine) != CUCKOOFLOW_UNLOAD) {
		engine->changeover.configured++;
		engine->changeover.change->added += !flow;
		error = flow_table_amend(table, &key,
		                         flow ? flow_table_decision(table, flow, 0) : next,
		                         &settings, &next);
	}
	if (error) {
		note_error(engine, error);
		return;
	}
	if (flow)
		stage(engine, flow, next);
	else
		error = flow_table_stage(table, &key, next, &flow);
	decision_release(&table->decisions, next);
	if (!error)
		flow->listed = true;
	/* Where learned flows have used up the memory, a few rows still fit without transitions. */
	if (error == -ENOSPC || (error == -ENOMEM && engine->shards.count > 0 &&
	                         list_of(engine)->count <= SHARDS_COPIES_MAX))
		error = defer(engine, row);
	note_error(engine, error);
}

static void stage_unlisted(void *context, struct flow *flow)
{
	struct cuckooflow *engine = context;
	bool replaces =
		kind_of(engine) == CUCKOOFLOW_REPLACE || kind_of(engine) == CUCKOOFLOW_RELOAD;

	if (flow->listed)
		return;
	if (replaces && !outranks_list(engine, flow))
		stage(engine, flow, DECISION_ABSENT);
	else
		engine->changeover.configured++;
}

/* Leaves a flow only its decision in force. So this also undoes a staging that failed. */
static void end_transition(void *context, struct flow *flow)
{
	struct cuckooflow *engine = context;
	struct cuckooflow_change *change = engine->changeover.change;
	uint32_t decision = flow_table_decision(&engine->table, flow, 0);

	if (decision == DECISION_ABSENT) {
		change->removed += change->in_force;
		flow_table_remove(&engine->table, flow, CUCKOOFLOW_REASON_DELETED);
	} else if (decision != relaxed_load(&flow->decision)) {
		flow_table_decide(&engine->table, flow, decision, decision);
	}
}

static uint64_t ttl_of(const struct flow_row *row)
{
	return (uint64_t)row->ttl * MICROS_PER_SECOND;
}

/* What workers do not see can follow the switch: origin and ttl. */
static void complete_row(struct cuckooflow *engine, const struct flow_row *row)
{
	const bool *deferred = engine->changeover.deferred;
	struct flow_key key = flow_row_key(row);
	struct flow *flow = flow_table_find(&engine->table, &key);
	struct flow_settings settings = settings_of(engine, row, flow);
	bool keeps_ttl =
		flow && (kind_of(engine) == CUCKOOFLOW_RELOAD
	                         ? extension_read(&engine->table.counters, flow)->expires_at > 0
	                         : kind_of(engine) == CUCKOOFLOW_LOAD && !row->gives_ttl);
	int error;

	/* Unless there was no room to stage it, a flow that is not there has been deleted since. */
	if (flow ? outranks_list(engine, flow)
	         : !deferred || !deferred[row - list_of(engine)->rows])
		return;
	if (flow && flow->listed)
		settings = (struct flow_settings){.origin = settings.origin};
	error = flow_table_set(&engine->table, &key, &settings, &flow);
	if (!error) {
		flow->listed = false;
		if (!keeps_ttl && !ageing_set_ttl(&engine->ageing, flow, ttl_of(row)))
			error = -ENOMEM;
		ageing_watch(&engine->ageing, flow);
	}
	note_error(engine, error);
}

static void clear_marks(void *context, struct flow *flow)
{
	(void)context;
	if (flow->listed || flow->pinned || flow->is_new)
		flow->listed = flow->pinned = flow->is_new = false;
}

static void prefetch_rows(const struct cuckooflow *engine, const struct flow_row rows[],
                          unsigned count)
{
	const struct flow_key *keys[CUCKOO_BURST_MAX];

	for (unsigned i = 0; i < count; i++)
		keys[i] = &rows[i].key;
	flow_table_prefetch(&engine->table, keys, count);
}

/* Returns how many rows the slice has, which is 0 at the end or after an error. */
static unsigned next_rows(struct cuckooflow *engine, const struct flow_row **rows)
{
	struct changeover *self = &engine->changeover;
	const unsigned count =
		self->error ? 0 : RTE_MIN(list_of(engine)->count - self->cursor, SLICE);

	*rows = count > 0 ? &list_of(engine)->rows[self->cursor] : NULL;
	self->cursor += count;
	for (unsigned i = 0; i < count; i += CUCKOO_BURST_MAX)
		prefetch_rows(engine, *rows + i, RTE_MIN(count - i, CUCKOO_BURST_MAX));
	return count;
}

/* This, and the phases after it, return true once they have been through everything. */
static bool for_flows(struct cuckooflow *engine, void (*visit)(void *context, struct flow *flow))
{
	return !flow_table_walk(&engine->table, &engine->changeover.cursor, SLICE, visit, engine);
}

static bool begin(struct cuckooflow *engine)
{
	struct changeover *self = &engine->changeover;
	struct policy *read = &self->change->policy->misses;
	struct generation *next = engine_generation(engine, 1);

	*next = *engine_generation(engine, 0);
	next->number++;
	if (kind_of(engine) == CUCKOOFLOW_RELOAD) {
		read->fallback = (struct rule){engine->config.default_action, ""};
		read->is_stateful = engine->config.given.stateful;
		next->reloads += !engine->first_policy;
		self->heirs = generation_find_heirs(&next->policy, read);
		if (!generation_set_policy(next, read, engine->config.given.workers) ||
		    !self->heirs)
			note_error(engine, -ENOMEM);
	}
	engine->table.pins_commands = true;
	return true;
}

void changeover_release(struct cuckooflow *engine)
{
	struct generation *spare = engine_generation(engine, 1);

	if (spare->counts != engine_generation(engine, 0)->counts || !spare->counts)
		generation_free_arrays(spare);
	*spare = (struct generation){0};
	free(engine->changeover.heirs);
	free(engine->changeover.deferred);
	engine->changeover.heirs = NULL;
	engine->changeover.deferred = NULL;
}

static bool stage_the_list(struct cuckooflow *engine)
{
	const bool keeps = kind_of(engine) == CUCKOOFLOW_LOAD;
	struct shards *shards = &engine->shards;
	struct flow_key keys[SLICE];
	const struct flow_row *rows;
	const unsigned count = next_rows(engine, &rows);

	for (unsigned i = 0; i < count; i++)
		keys[i] = rows[i].key;
	if (keeps && count > 0)
		shards_fetch(shards, keys, NULL, count, false);
	for (unsigned i = 0; i < count && !engine->changeover.error; i++)
		stage_row(engine, &rows[i], keeps && shards->found[i] ? &shards->copies[i] : NULL);
	return count < SLICE;
}

static bool stage_the_rest(struct cuckooflow *engine)
{
	return engine->changeover.error || for_flows(engine, stage_unlisted);
}

/* Only a reload has `heirs`. It leaves the caller the old rules and lists, to free afterwards. */
static bool switch_generations(struct cuckooflow *engine)
{
	struct changeover *self = &engine->changeover;
	struct generation *old = engine_generation(engine, 0);
	struct generation *next = engine_generation(engine, 1);

	if (!self->error && self->configured > engine->table.config.limit)
		self->error = -ENOSPC;
	if (self->error)
		return true;
	/* Flows that were removed before their turn came know only the old policy. */
	flow_table_synchronize(&engine->table);
	records_take(engine, UINT32_MAX);
	if (self->heirs) {
		self->change->policy->misses = old->policy;
		generation_inherit_openings(next, old, self->heirs);
		next->policy_epoch = engine_epoch(engine, next);
	}
	engine->table.generation++;
	atomic_store_explicit(&engine->generation, next, memory_order_release);
	self->change->in_force = true;
	flow_table_synchronize(&engine->table);
	if (self->heirs)
		generation_inherit_counts(next, old, self->heirs);
	return true;
}

static bool clear_away(struct cuckooflow *engine)
{
	return for_flows(engine, end_transition);
}

static bool complete_the_list(struct cuckooflow *engine)
{
	const struct flow_row *rows;
	const unsigned count = kind_of(engine) == CUCKOOFLOW_UNLOAD ? 0 : next_rows(engine, &rows);

	for (unsigned i = 0; i < count && !engine->changeover.error; i++)
		complete_row(engine, &rows[i]);
	return count < SLICE;
}

/* The learned flows that the rows name end if they are unloaded, and are otherwise adopted. */
static bool take_learned(struct cuckooflow *engine)
{
	struct cuckooflow_change *change = engine->changeover.change;
	const struct flow_row *rows;
	const unsigned count = engine->shards.count > 0 ? next_rows(engine, &rows) : 0;
	struct flow_key keys[SLICE];
	struct flow *heirs[SLICE];
	unsigned wanted = 0;

	if (engine->changeover.deferred)
		flow_table_synchronize(&engine->table);
	for (unsigned i = 0; i < count; i++) {
		struct flow *flow = flow_table_find(&engine->table, &rows[i].key);

		keys[wanted] = rows[i].key;
		heirs[wanted] = flow;
		wanted += change->kind == CUCKOOFLOW_UNLOAD ? !flow : flow && flow->is_new;
	}
	if (wanted > 0 && change->kind == CUCKOOFLOW_UNLOAD) {
		shards_fetch(&engine->shards, keys, NULL, wanted, true);
		change->removed += records_give_found(engine, wanted);
	} else if (wanted > 0) {
		const int adopted = flows_adopt(engine, keys, heirs, wanted);

		if (adopted < 0)
			note_error(engine, adopted);
		else
			change->added -= RTE_MIN(change->added, (size_t)adopted);
	}
	return count < SLICE;
}

static bool keep_to_the_limit(struct cuckooflow *engine)
{
	return !flows_shed(engine);
}

static bool finish(struct cuckooflow *engine)
{
	engine->table.pins_commands = false;
	if (!for_flows(engine, clear_marks))
		return false;
	flow_table_synchronize(&engine->table);
	changeover_release(engine);
	return true;
}

static int step(struct cuckooflow *engine, struct cuckooflow_change *change)
{
	static bool (*const phases[])(struct cuckooflow * engine) = {
		begin,      stage_the_list,    stage_the_rest, switch_generations,
		clear_away, complete_the_list, take_learned,   keep_to_the_limit,
		finish};
	struct changeover *self = &engine->changeover;

	if (!self->change) {
		*self = (struct changeover){change};
		*change = (struct cuckooflow_change){change->size, change->kind, change->policy};
	}
	engine_read_clock(engine);
	memory_open_reserve(true);
	if (phases[self->phase](engine)) {
		self->phase++;
		self->cursor = 0;
	}
	memory_open_reserve(false);
	if (self->phase < ARRAY_SIZE(phases))
		return -EINPROGRESS;
	self->change = NULL;
	return self->error;
}

int cuckooflow_apply(struct cuckooflow *engine, struct cuckooflow_change *change, char **message)
{
	if (!IS_SIZED(change))
		return fail(message, -EINVAL, UNSIZED_PROBLEM);
	if (!change->policy || (unsigned)change->kind > CUCKOOFLOW_REPLACE)
		return fail(message, -EINVAL, "the change lacks a policy or a kind; give it both");
	if (engine->changeover.change && engine->changeover.change != change)
		return fail(message, -EBUSY, "another change is under way; see that through first");
	return conclude(message, step(engine, change));
}

static int install_row(struct cuckooflow *engine, const struct flow_list *list,
                       const struct flow_row *row)
{
	const struct flow_settings settings = {&row->action, flow_list_label(list, row),
	                                       CUCKOOFLOW_FROM_FILE};
	struct flow_key key = flow_row_key(row);
	struct flow *flow;
	int error = flow_table_set(&engine->table, &key, &settings, &flow);

	if (!error && !ageing_set_ttl(&engine->ageing, flow, ttl_of(row)))
		return -ENOMEM;
	return error;
}

/* It frees the rows as it goes, so that they and the table never add up. */
static int fill_empty_table(struct cuckooflow *engine, struct flow_list *list)
{
	struct flow_row rows[CUCKOO_BURST_MAX];
	int error = 0;

	while (!error && list->count > 0) {
		unsigned count = 0;

		while (count < CUCKOO_BURST_MAX && flow_list_pop(list, &rows[count]))
			count++;
		prefetch_rows(engine, rows, count);
		for (unsigned i = 0; !error && i < count; i++)
			error = install_row(engine, list, &rows[i]);
	}
	return error;
}

int changeover_at_start(struct cuckooflow *engine, struct cuckooflow_policy *policy)
{
	struct cuckooflow_change change = {sizeof(change), CUCKOOFLOW_RELOAD, policy};
	struct flow_list list = {0};
	int error;

	if (cuckooflow_stats(engine, NULL)->flows == 0)
		RTE_SWAP(list, policy->flows);
	do
		error = step(engine, &change);
	while (error == -EINPROGRESS);
	error = error ? error : fill_empty_table(engine, &list);
	shards_leave_room(&engine->shards, flow_table_count(&engine->table));
	flow_list_free(&list);
	return error;
}
