/* SPDX-License-Identifier: BSD-3-Clause */
/* From what the engine holds to the entries of a state, and back; and who hears of a change. */
#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "flood_json.h"
#include "instance.h"

#define CELLS_MAX 32U /* more than there are columns */

struct state_entry instance_entry_of(const struct instance *instance,
                                     const struct cuckooflow_flow *flow, uint64_t now)
{
	struct state_entry entry = {*flow, flow->ttl ? now + flow->ttl : 0};

	entry.flow.total = instance_dated(instance, flow->total);
	entry.flow.record = instance_dated(instance, flow->record);
	return entry;
}

static struct state_entry entry_of_ban(const struct cuckooflow_ban *ban, uint64_t now)
{
	return (struct state_entry){
		{.label = ban->label}, ban->ttl ? now + ban->ttl : 0, STATE_BAN, ban->prefix};
}

/* Free its match. That is NULL when out of memory. A request is too short to overflow its size. */
static struct state_entry entry_of_mitigation(const struct cuckooflow_mitigation *mitigation,
                                              uint64_t now)
{
	json_t *match = match_to_json(mitigation);
	char *text = json_object_size(match) == mitigation->cells_count
	                     ? json_dumps(match, JSON_COMPACT)
	                     : NULL;

	json_decref(match);
	return (struct state_entry){{.action = mitigation->action, .label = mitigation->label},
	                            mitigation->ttl ? now + mitigation->ttl : 0,
	                            STATE_MITIGATION,
	                            .id = mitigation->id,
	                            mitigation->challenges,
	                            text,
	                            text ? (uint16_t)strlen(text) : 0};
}

/* Those of incidents are left out, as a flood that goes on is soon found again. */
static void add_mitigations(struct snapshot *self)
{
	const struct cuckooflow_mitigation *next;

	for (uint32_t id = 0; (next = cuckooflow_next_mitigation(self->instance->engine, id));
	     id = next->id) {
		const struct state_entry entry = entry_of_mitigation(next, self->now);

		self->block->out_of_memory |= !entry.match;
		if (entry.match && !next->incident)
			state_block_add(self->block, &entry);
		free((char *)entry.match);
	}
}

static void add_flow(void *context, const struct cuckooflow_flow *flow)
{
	struct snapshot *self = context;
	const struct state_entry entry = instance_entry_of(self->instance, flow, self->now);

	state_block_add(self->block, &entry);
	self->flows++;
}

bool snapshot_step(struct snapshot *self)
{
	struct cuckooflow *engine = self->instance->engine;

	self->now = system_clock(CLOCK_REALTIME);
	for (unsigned i = 0; i < SNAPSHOT_SLICE && !self->has_bans; i++) {
		const struct cuckooflow_ban *ban = cuckooflow_next_ban(engine, &self->ban_cursor);

		self->has_bans = !ban;
		if (ban)
			state_block_add(self->block,
			                (struct state_entry[]){entry_of_ban(ban, self->now)});
		else
			add_mitigations(self);
	}
	self->walk.size = sizeof(self->walk);
	self->walk.visit = add_flow;
	self->walk.context = self;
	return !self->has_bans || cuckooflow_walk(engine, &self->walk, SNAPSHOT_SLICE);
}

/* The live clock cannot show a time before its own start, and no packet lies in its future. */
static void undate_traffic(struct cuckooflow_traffic *traffic, uint64_t offset, uint64_t clock)
{
	traffic->first = MIN((uint64_t)MAX((int64_t)(traffic->first - offset), 0), clock);
	traffic->last = MIN((uint64_t)MAX((int64_t)(traffic->last - offset), 0), clock);
}

bool instance_undate(const struct instance *instance, struct state_entry *entry, uint64_t now)
{
	struct cuckooflow_flow *flow = &entry->flow;

	if (instance->input.is_live) {
		const uint64_t clock = live_clock();

		undate_traffic(&flow->total, instance->calendar_offset, clock);
		undate_traffic(&flow->record, instance->calendar_offset, clock);
	}
	if (entry->is_removal || (entry->expires_at && entry->expires_at <= now))
		return false;
	flow->ttl = entry->expires_at ? entry->expires_at - now : 0;
	return true;
}

const char *instance_put_ban(struct instance *instance, const struct cuckooflow_ban *ban)
{
	free(instance->message);
	if (cuckooflow_ban(instance->engine, ban, &instance->message) == 0)
		return NULL;
	return instance->message ? instance->message : OUT_OF_MEMORY;
}

const char *instance_put_mitigation(struct instance *instance,
                                    struct cuckooflow_mitigation *mitigation, json_t *match)
{
	struct cuckooflow_cell cells[CELLS_MAX];
	struct cuckooflow_mitigation given = *mitigation;
	const char *column;
	json_t *value;

	if (match && !json_is_object(match))
		return "the match is not an object; give it as in {\"dst\":\"192.0.2.10\"}";
	given.cells = cells;
	json_object_foreach(match, column, value) {
		/* A cell that is empty matches all, which a script's unset variable must not do. */
		if (json_string_length(value) == 0 ||
		    !json_string_value(value)[strspn(json_string_value(value), BLANKS)])
			return "a column of the match has no text or number; give it one, or leave "
			       "it out";
		if (given.cells_count < CELLS_MAX)
			cells[given.cells_count++] =
				(struct cuckooflow_cell){column, json_string_value(value)};
	}
	free(instance->message);
	if (cuckooflow_mitigate(instance->engine, &given, &instance->message) != 0)
		return instance->message ? instance->message : OUT_OF_MEMORY;
	mitigation->id = given.id;
	return NULL;
}

const struct cuckooflow_mitigation *find_mitigation(struct cuckooflow *engine, uint32_t id)
{
	const struct cuckooflow_mitigation *next = cuckooflow_next_mitigation(engine, id - 1);

	return next && next->id == id ? next : NULL;
}

static const char *restore_mitigation(struct instance *instance, struct state_entry *entry,
                                      uint64_t now)
{
	const bool is_there = instance_undate(instance, entry, now);
	const struct cuckooflow_mitigation *old = find_mitigation(instance->engine, entry->id);
	struct cuckooflow_mitigation mitigation = {
		sizeof(mitigation), entry->id,         .action = entry->flow.action,
		entry->challenges,  entry->flow.label, entry->flow.ttl};
	const char *problem;
	json_t *match;

	if (!is_there) /* an incident here may have one with the same id */
		return old && !old->incident &&
		                       cuckooflow_unmitigate(instance->engine, entry->id, NULL) != 0
		               ? OUT_OF_MEMORY
		               : NULL;
	match = json_loadb(entry->match, entry->match_size, 0, NULL);
	problem = instance_put_mitigation(instance, &mitigation, match);
	json_decref(match);
	return problem;
}

static const char *restore_ban(struct instance *instance, struct state_entry *entry, uint64_t now)
{
	const bool is_there = instance_undate(instance, entry, now);
	const struct cuckooflow_ban ban = {sizeof(ban), entry->prefix, entry->flow.label,
	                                   entry->flow.ttl};

	if (is_there)
		return instance_put_ban(instance, &ban);
	cuckooflow_unban(instance->engine, &ban.prefix, ban.label, NULL);
	return NULL;
}

/* An entry that has expired still replaces what came before it. */
const char *instance_restore_entry(struct instance *instance, struct state_entry *entry,
                                   uint64_t now)
{
	return entry->kind == STATE_BAN ? restore_ban(instance, entry, now)
	                                : restore_mitigation(instance, entry, now);
}

void followers_note(struct followers *followers, const struct state_entry *entry, bool by_traffic)
{
	for (struct follower *each = followers->first; each; each = each->next) {
		if ((each->stays || !by_traffic) && each->waiting.size <= FOLLOWER_BACKLOG_MAX)
			state_block_add(&each->waiting, entry);
	}
}

static void note_entry(struct instance *instance, struct state_entry entry, bool is_removal)
{
	entry.is_removal = is_removal;
	followers_note(&instance->followers, &entry, false);
	journal_note(&instance->journal, &entry);
}

/* It has no traffic, so that it holds even where the flow has had later packets. */
static struct state_entry removal_of(const struct cuckooflow_flow *flow)
{
	struct state_entry entry = {*flow, .is_removal = true};

	entry.flow.label = "";
	entry.flow.total = entry.flow.record = (struct cuckooflow_traffic){0};
	entry.flow.connection.packets = entry.flow.connection.bytes = 0;
	return entry;
}

void instance_note_removal(void *context, const struct cuckooflow_flow *flow)
{
	struct instance *instance = context;

	if (!instance->is_importing)
		followers_note(&instance->followers, (struct state_entry[]){removal_of(flow)},
		               false);
}

void instance_note_flow(struct instance *instance, const struct cuckooflow_flow *flow,
                        bool is_removal)
{
	const uint64_t now = system_clock(CLOCK_REALTIME);

	note_entry(instance, is_removal ? removal_of(flow) : instance_entry_of(instance, flow, now),
	           is_removal);
}

void instance_note_ban(struct instance *instance, const struct cuckooflow_ban *ban, bool is_removal)
{
	note_entry(instance, entry_of_ban(ban, system_clock(CLOCK_REALTIME)), is_removal);
}

void instance_note_mitigation(struct instance *instance,
                              const struct cuckooflow_mitigation *mitigation, bool is_removal)
{
	const struct state_entry entry =
		entry_of_mitigation(mitigation, system_clock(CLOCK_REALTIME));

	if (entry.match)
		note_entry(instance, entry, is_removal);
	else /* a save has it too */
		journal_note_step(&instance->journal);
	free((char *)entry.match);
}

uint64_t instance_note_end(void *context, const struct cuckooflow_flow *flow)
{
	struct instance *instance = context;

	if (instance->is_replaying)
		return UINT64_MAX;
	instance->ended++;
	top_flows_offer(instance->largest_ended, flow);
	if (instance->followers.staying == 0)
		return instance->largest_ended->walk.min_bytes;
	if (flow->origin == CUCKOOFLOW_LEARNED && !instance->is_importing) {
		struct state_entry entry = instance_entry_of(instance, flow, 0);

		entry.is_removal = true;
		entry.flow.label = "";
		entry.flow.record = (struct cuckooflow_traffic){0};
		followers_note(&instance->followers, &entry, true);
	}
	return 0;
}
