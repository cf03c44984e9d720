/* SPDX-License-Identifier: BSD-3-Clause */
#include "restore.h"

#include <errno.h>

#include "base/clock.h"
#include "save_job.h"

#define START_AFRESH "move it away to start with no saved flows"

struct restoration {
	struct engine *engine;
	uint64_t calendar_now;
	uint64_t left_out; /* learned flows for which there was no room */
};

static bool is_sound(const struct state_reader *reader, const char *path)
{
	static const char *const messages[] = {
		[STATE_FOREIGN] = "is not a cuckooflow state file; give --state another path",
		[STATE_NEWER] =
			"was saved by a newer cuckooflow; run that release, or " START_AFRESH,
		[STATE_DAMAGED] = "is damaged or cut short; put back a copy, or " START_AFRESH,
	};

	if (reader->flaw != STATE_SOUND)
		report("%s %s", path, messages[reader->flaw]);
	return reader->flaw == STATE_SOUND;
}

bool restore_open(struct state_reader *reader, const struct options *options)
{
	const char *path = options->state;
	int error;

	*reader = (struct state_reader){0};
	if (!path)
		return true;
	if (!*path || strcmp(path, "-") == 0) {
		report("--state '%s' names no file; give a path", path);
		return false;
	}
	error = state_reader_open(reader, path);
	if (error && error != -ENOENT) {
		report("cannot read the state in %s: %s; check the path and its permissions", path,
		       strerror(-error));
		return false;
	}
	if (!is_sound(reader, path))
		return false;
	if (reader->count > 0 && reader->header.bidirectional != options->bidirectional) {
		report("%s was saved %s --bidirectional; start the same way, or " START_AFRESH,
		       path, reader->header.bidirectional ? "with" : "without");
		return false;
	}
	return save_is_possible(path);
}

/* The live clock cannot show a time before its own start, and no packet lies in its future. */
static uint64_t on_workers_clock(const struct engine *engine, uint64_t calendar_time)
{
	int64_t time = (int64_t)(calendar_time - engine->calendar_offset);

	if (!engine->input.is_live)
		return calendar_time;
	return time < 0 ? 0 : RTE_MIN((uint64_t)time, engine->keeper.ageing.now);
}

static void undate(const struct engine *engine, struct flow_record *record)
{
	record->first = on_workers_clock(engine, record->first);
	record->last = on_workers_clock(engine, record->last);
}

/* A flow that does not come back still owes its last record. */
static void end_flow(const struct flow_table *table, struct saved_flow *saved,
                     enum record_reason reason)
{
	struct flow_record *record = &saved->account.unexported;

	record->reason = reason;
	if (table->config.records.take && !ledger_is_empty(record))
		table->config.records.take(table->config.records.context, record);
}

static int install(const struct restoration *self, const struct saved_flow *saved)
{
	struct ageing *ageing = &self->engine->keeper.ageing;
	const struct flow_record *totals = &saved->account.totals;
	const struct flow_settings settings = {&totals->action, totals->label,
	                                       .commanded = saved->origin == SAVED_FROM_COMMAND};
	uint64_t lifetime = saved->expires_at ? saved->expires_at - self->calendar_now : 0;
	struct flow *flow;
	int error = flow_table_restore(ageing->table, &totals->key, &settings,
	                               saved->origin == SAVED_LEARNED, &flow);

	if (!error && !(ledger_restore(ageing->table, flow, &saved->account) &&
	                ageing_resume(ageing, flow, lifetime)))
		return -ENOMEM;
	return error;
}

/* The reload gives every other flow a new action, from files that have been checked. */
static bool ports_exist(const struct engine *engine, const struct saved_flow *saved)
{
	const struct flow_record *totals = &saved->account.totals;
	char action[ACTION_TEXT_SIZE];

	if (saved->origin != SAVED_FROM_COMMAND ||
	    !action_check_ports(&totals->action, engine->input.ports))
		return true;
	report("%s holds a flow that a command gave the action '%s', and such a port is not in "
	       "use; start with that port and change the flow, or " START_AFRESH,
	       engine->options->state, action_format(action, &totals->action));
	return false;
}

static bool restore_flow(struct restoration *self, struct saved_flow *saved)
{
	struct engine *engine = self->engine;
	int error;

	undate(engine, &saved->account.totals);
	undate(engine, &saved->account.unexported);
	if (saved->expires_at && saved->expires_at <= self->calendar_now) {
		end_flow(engine->table, saved, REASON_TTL);
		engine->keeper.ageing.expired++;
		return true;
	}
	if (saved->origin == SAVED_LEARNED && flow_table_is_full(engine->table)) {
		end_flow(engine->table, saved, REASON_DELETED);
		self->left_out++;
		return true;
	}
	if (!ports_exist(engine, saved))
		return false;
	self->left_out += flow_table_is_full(engine->table); /* it displaces one */
	error = install(self, saved);
	if (error)
		report("cannot restore the flows in %s: %s", engine->options->state,
		       engine_explain(engine, error));
	return !error;
}

bool restore_flows(struct engine *engine, struct state_reader *reader)
{
	/* A calendar that has been set back must not lengthen a ttl. */
	struct restoration self = {engine,
	                           RTE_MAX(system_clock(CLOCK_REALTIME), reader->header.saved_at)};
	struct ageing *ageing = &engine->keeper.ageing;
	char count[COUNT_TEXT_SIZE];
	struct saved_flow saved;

	if (engine->input.is_live && reader->count > 0)
		ageing_set_clock(ageing, live_clock());
	while (state_reader_next(reader, &saved)) {
		/* Even without --learn, what was learned before must end some time. */
		if (saved.origin == SAVED_LEARNED)
			ageing->idle_timeout = engine->options->idle_timeout * MICROS_PER_SECOND;
		if (!restore_flow(&self, &saved))
			return false;
	}
	if (self.left_out > 0)
		report("warning: leaving out %s learned flow%s of %s: %s",
		       format_count(count, self.left_out), plural(self.left_out),
		       engine->options->state, engine_explain(engine, -ENOSPC));
	return is_sound(reader, engine->options->state);
}
