/* SPDX-License-Identifier: BSD-3-Clause */
#include "engine/control.h"

static void add_worker(struct cuckooflow_stats *stats, const struct cuckooflow_worker *worker)
{
	uint64_t *const by_outcome[OUTCOMES] = {&stats->hits, &stats->misses, &stats->non_ip,
	                                        &stats->malformed};
	uint64_t *const by_verdict[VERDICTS] = {&stats->passed, &stats->forwarded, &stats->dropped};

	for (unsigned outcome = 0; outcome < OUTCOMES; outcome++) {
		for (unsigned verdict = 0; verdict < VERDICTS; verdict++) {
			uint64_t packets = relaxed_load(&worker->packets[outcome][verdict]);

			stats->packets += packets;
			*by_outcome[outcome] += packets;
			*by_verdict[verdict] += packets;
		}
	}
	tally_read(&worker->tally, stats);
	stats->prefilter_workers += prefilter_is_asked(&worker->prefilter);
}

const struct cuckooflow_stats *cuckooflow_stats(struct cuckooflow *engine,
                                                const struct cuckooflow_worker *worker)
{
	size_t policy =
		policy_bytes(&engine_generation(engine, 0)->policy) + ban_set_bytes(&engine->bans);

	engine->stats = (struct cuckooflow_stats){
		.expired = engine->ageing.expired,
		.memory_bytes = policy,
		.policy_bytes = policy,
		.bans = relaxed_load(&engine->bans.count),
		.reloads = engine_generation(engine, 0)->reloads,
		.mitigations = engine->mitigations.count,
		.tunnels_unasked = engine->tunnels_unasked,
		.fuller_decap = decap_format(engine->decap_text, &engine->fuller_decap)};
	if (engine->floods)
		floods_add_stats(engine->floods, &engine->stats);
	flow_table_stats(&engine->table, &engine->stats);
	for (unsigned i = 0; i < engine->shards.count; i++)
		shard_add_stats(&engine->shards.each[i].shard, &engine->stats);
	engine->stats.capacity = RTE_MIN(engine->stats.capacity, engine->table.config.limit);
	for (unsigned i = 0; i < engine->config.given.workers; i++) {
		if (!worker || worker == &engine->workers[i])
			add_worker(&engine->stats, &engine->workers[i]);
	}
	return &engine->stats;
}
