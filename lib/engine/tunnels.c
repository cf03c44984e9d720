/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Wrapping must not get a packet past a block. So a tunnel is opened only if its own header would
 * not be dropped, by a flow, a ban or the policy.
 */
#include "engine/stages.h"

/* Whether the tables have a say. A learned flow can differ from the policy only if it may drop. */
static bool have_flows(const struct cuckooflow *engine, const struct generation *generation)
{
	return relaxed_load(&engine->table.tunnels) > 0 ||
	       (generation->may_drop && engine->shards.count > 0);
}

bool tunnels_depend_on_packets(struct cuckooflow *engine)
{
	return engine->config.decap.count > 0 && have_flows(engine, engine_generation(engine, 0)) &&
	       (engine->config.given.bidirectional || relaxed_load(&engine->table.tunnels) > 0);
}

static uint64_t blocked(void *context, uint64_t tunnels)
{
	struct classification *work = context;
	const uint64_t configured = relaxed_load(&work->worker->engine->table.tunnels) > 0
	                                    ? match_configured(work, tunnels)
	                                    : 0;
	uint64_t dropped = match_bans(work, tunnels & ~configured);
	const uint64_t others = work->generation->may_drop ? tunnels & ~(configured | dropped) : 0;
	uint64_t learned = 0;

	if (others && work->shard) {
		shard_lookup_start(work->shard, &work->learned, &work->parsed);
		shard_lookup_advance(work->shard, &work->learned, &work->parsed);
		shard_lookup_finish(work->shard, &work->learned, &work->parsed, work->epoch);
		learned = others & work->learned.found;
	}
	match_policy(work, others & ~learned);
	CUCKOO_FOR_EACH_BIT(i, configured | others) {
		const uint32_t decision =
			configured >> i & 1 ? work->decisions[i]
			: learned >> i & 1
				? match_learned(work->shard, work->generation,
		                                work->learned.flows[i])
				: generation_decision(work->generation, work->deciders[i]);

		dropped |= (uint64_t)(decision % DECISION_KINDS == DECISION_DROP) << i;
	}
	return dropped;
}

static bool has_tunnel(const struct decap *decap, struct tunnel tunnel)
{
	return tunnel.port ? decap_by_port(decap, tunnel.port) != NULL
	                   : decap->kinds >> tunnel.kind & 1;
}

/* Those that the engine was not asked to open. */
static void note_unasked_tunnels(const struct classification *work)
{
	struct cuckooflow *engine = work->worker->engine;
	const struct packet_parser parser = {.decap = engine->usual_tunnels};
	const struct parsed_batch *parsed = &work->parsed;

	CUCKOO_FOR_EACH_BIT(i, classify_ip_packets(work)) {
		const struct flow_key *key = burst_stored_key(parsed, i);
		bool is_unasked = false;
		struct packet packet;

		if (!decap_covers(&parser.decap, key->proto,
		                  parsed->reversed >> i & 1 ? key->sport : key->dport))
			continue;
		burst_parse_frame(&packet, &parser, work->burst, work->first + i, TUNNEL_DEPTH_ANY);
		for (unsigned depth = 0; packet.kind == PACKET_IP && depth < packet.depth;
		     depth++) {
			is_unasked |= !has_tunnel(&engine->config.decap, packet.tunnels[depth]);
			decap_add(&engine->fuller_decap, packet.tunnels[depth]);
		}
		engine->tunnels_unasked += is_unasked;
	}
}

void tunnels_parse(struct classification *work)
{
	struct cuckooflow_worker *worker = work->worker;

	if (unlikely(worker->parser.decap.count > 0) &&
	    (work->generation->may_drop || !ban_set_is_empty(&worker->engine->bans) ||
	     have_flows(worker->engine, work->generation)))
		burst_parse_guarded(&work->parsed, &worker->parser, work->burst, work->first,
		                    blocked, work);
	else
		burst_parse(&work->parsed, &worker->parser, work->burst, work->first);
	if (worker->is_offline && !worker->is_witness)
		note_unasked_tunnels(work);
}
