/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Another engine's flows, taken into one that runs. A run of learned flows shares one task for each
 * worker, and a run of configured ones shares a grace period.
 */
#include <errno.h>

#include "engine/connection_limits.h"
#include "engine/flows.h"
#include "engine/message.h"
#include "engine/records.h"

#define RUN_MAX 128U

/* As for a restored flow, so that a source's limit holds from the moment of a takeover. */
static void count_source(struct cuckooflow *engine, const struct flow_key *key,
                         struct learned_flow *fresh)
{
	const struct generation *generation = engine_generation(engine, 0);
	struct shard *any = &engine->shards.each->shard;

	if (!engine->config.given.stateful || !limits_apply(generation))
		return;
	fresh->decision =
		generation_judge(generation, key, learned_first_packet(&any->extensions, fresh));
	limits_count(any, generation, fresh, key, engine->ageing.now);
}

static void merge_learned(struct cuckooflow *engine, struct cuckooflow_update updates[],
                          unsigned count)
{
	struct shards *shards = &engine->shards;
	struct shard_arrival arrivals[RUN_MAX];
	unsigned taken = 0;

	for (struct cuckooflow_update *update = updates; update < updates + count; update++) {
		struct flow_key key;

		update->error = shards->count > 0
		                        ? flows_check_saved(engine, update->flow, &key,
		                                            &(struct flow_settings){0}, NULL)
		                        : -EINVAL;
		if (update->error || flow_table_find(&engine->table, &key).flow)
			continue;
		arrivals[taken] = (struct shard_arrival){update, engine_stored_key(engine, &key),
		                                         flows_scope_of(engine, update->flow)};
		flows_revive(engine, &key, update->flow, &arrivals[taken].fresh);
		if (!update->has_ended)
			count_source(engine, &key, &arrivals[taken].fresh);
		taken++;
	}
	if (taken == 0)
		return;
	shards_merge(shards, arrivals, taken, engine->ageing.now);
	records_take(engine, UINT32_MAX);
	for (unsigned i = 0; i < taken; i++) {
		source_release(&engine->sources, arrivals[i].fresh.source_place);
		if (shards->found[i])
			records_give(engine, describe_learned(engine, &shards->copies[i]),
			             shards->copies[i].reason);
	}
}

/* Sets `*is_new` if learned flows may still have the key. */
static int set_configured(struct cuckooflow *engine, const struct cuckooflow_update *update,
                          struct flow_key *key, bool *is_new)
{
	const struct cuckooflow_flow *saved = update->flow;
	struct flow_settings settings = {.origin = saved->origin};
	int error = flows_check_saved(engine, saved, key, &settings, NULL);
	struct flow_ref ref;

	if (error)
		return error;
	ref = flow_table_find(&engine->table, key);
	if (update->has_ended) {
		if (ref.flow)
			flow_table_remove(&engine->table, ref, CUCKOOFLOW_REASON_DELETED);
		return 0;
	}
	*is_new = !ref.flow;
	error = flow_table_set(&engine->table, key, &settings, &ref);
	if (error) {
		*is_new = false;
		return error;
	}
	if ((*is_new && !counters_add(&engine->table.counters, ref, saved, ref.flow->reversed)) ||
	    !ageing_set_ttl(&engine->ageing, ref, saved->ttl))
		error = -ENOMEM;
	ageing_watch(&engine->ageing, ref);
	return error;
}

static void merge_configured(struct cuckooflow *engine, struct cuckooflow_update updates[],
                             unsigned count)
{
	struct flow_key keys[RUN_MAX];
	unsigned added = 0;

	for (unsigned i = 0; i < count; i++) {
		struct flow_key key;
		bool is_new = false;

		updates[i].error = set_configured(engine, &updates[i], &key, &is_new);
		if (is_new)
			keys[added++] = engine_stored_key(engine, &key);
	}
	if (added > 0 && engine->config.given.stateful) /* as in cuckooflow_add() */
		engine_begin_epoch(engine);
	flow_table_synchronize(&engine->table);
	flows_end_learned(engine, keys, NULL, added);
	flow_table_maintain(&engine->table);
	flows_shed(engine);
}

static bool is_learned(const struct cuckooflow_update *update)
{
	return IS_SIZED(update->flow) && update->flow->origin == CUCKOOFLOW_LEARNED;
}

void cuckooflow_merge(struct cuckooflow *engine, struct cuckooflow_update updates[], size_t count)
{
	engine_read_clock(engine);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < RTE_MIN(count, first + RUN_MAX) &&
		       is_learned(&updates[end]) == is_learned(&updates[first]))
			end++;
		if (is_learned(&updates[first]))
			merge_learned(engine, updates + first, end - first);
		else
			merge_configured(engine, updates + first, end - first);
	}
}
