/* SPDX-License-Identifier: BSD-3-Clause */
/* From what the engine holds to the entries of a state, and back; and who hears of a change. */
#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "instance.h"

#define ENTRIES_A_SLICE 1024U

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
	for (unsigned i = 0; i < ENTRIES_A_SLICE && !self->has_bans; i++) {
		const struct cuckooflow_ban *ban = cuckooflow_next_ban(engine, &self->ban_cursor);

		self->has_bans = !ban;
		if (ban)
			state_block_add(self->block,
			                (struct state_entry[]){entry_of_ban(ban, self->now)});
	}
	self->walk.size = sizeof(self->walk);
	self->walk.visit = add_flow;
	self->walk.context = self;
	return !self->has_bans || cuckooflow_walk(engine, &self->walk, ENTRIES_A_SLICE);
}

/* The live clock cannot show a time before its own start, and no packet lies in its future. */
static uint64_t on_engine_clock(const struct instance *instance, uint64_t calendar_time)
{
	int64_t time = (int64_t)(calendar_time - instance->calendar_offset);

	if (!instance->input.is_live)
		return calendar_time;
	return time < 0 ? 0 : MIN((uint64_t)time, live_clock());
}

bool instance_undate(const struct instance *instance, struct state_entry *entry, uint64_t now)
{
	struct cuckooflow_flow *flow = &entry->flow;

	flow->total.first = on_engine_clock(instance, flow->total.first);
	flow->total.last = on_engine_clock(instance, flow->total.last);
	flow->record.first = on_engine_clock(instance, flow->record.first);
	flow->record.last = on_engine_clock(instance, flow->record.last);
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

/* An entry that has expired still replaces what came before it. */
const char *instance_restore_ban(struct instance *instance, struct state_entry *entry, uint64_t now)
{
	const bool is_there = instance_undate(instance, entry, now);
	const struct cuckooflow_ban ban = {sizeof(ban), entry->prefix, entry->flow.label,
	                                   entry->flow.ttl};

	if (is_there)
		return instance_put_ban(instance, &ban);
	cuckooflow_unban(instance->engine, &ban.prefix, ban.label, NULL);
	return NULL;
}

void followers_note(struct followers *followers, const struct state_entry *entry, bool by_traffic)
{
	for (struct follower *each = followers->first; each; each = each->next) {
		if ((each->stays || !by_traffic) && each->waiting.size <= FOLLOWER_BACKLOG_MAX)
			state_block_add(&each->waiting, entry);
	}
}

/* This removal holds even where the flow has had later packets. */
void instance_note_removal(void *context, const struct cuckooflow_flow *flow)
{
	struct instance *instance = context;
	struct state_entry entry = {*flow, .is_removal = true};

	entry.flow.label = "";
	entry.flow.total = entry.flow.record = (struct cuckooflow_traffic){0};
	entry.flow.connection.packets = entry.flow.connection.bytes = 0;
	if (!instance->is_importing)
		followers_note(&instance->followers, &entry, false);
}

uint64_t instance_note_flow(struct instance *instance, const struct cuckooflow_flow *flow,
                            bool is_removal)
{
	struct state_entry entry = instance_entry_of(instance, flow, system_clock(CLOCK_REALTIME));

	entry.is_removal = is_removal;
	if (is_removal)
		instance_note_removal(instance, flow);
	else
		followers_note(&instance->followers, &entry, false);
	return journal_note(&instance->journal, &entry);
}

uint64_t instance_note_ban(struct instance *instance, const struct cuckooflow_ban *ban,
                           bool is_removal)
{
	struct state_entry entry = entry_of_ban(ban, system_clock(CLOCK_REALTIME));

	entry.is_removal = is_removal;
	followers_note(&instance->followers, &entry, false);
	return journal_note(&instance->journal, &entry);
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
