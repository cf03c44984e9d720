/* SPDX-License-Identifier: BSD-3-Clause */
#include "engine/tunnels.h"

#include "engine/match.h"

/* Returns the tunnels that have a flow, and adds those that it drops to `*blocked`. */
static uint64_t ask_table(struct classification *work, uint64_t tunnels, uint64_t *blocked)
{
	const struct flow_table *table = &work->worker->engine->table;
	uint64_t found = 0;

	for (unsigned family = 0; family < FAMILY_COUNT; family++) {
		uint64_t wanted = tunnels & work->parsed.of_family[family];
		uint64_t rejected;

		if (!wanted)
			continue;
		table->config.kind->lookup_start(table->stores[family], &work->lookups[family],
		                                 burst_keys(&work->parsed, family), wanted,
		                                 work->flows, false);
		table->config.kind->lookup_advance(&work->lookups[family]);
		found |= table->config.kind->lookup_finish(&work->lookups[family], &rejected);
	}
	CUCKOO_FOR_EACH_BIT(i, found) {
		uint32_t decision = decision_in(&table->decisions, flow_decision(work->flows[i]),
		                                work->generation->number);

		found &= ~((uint64_t)(decision == DECISION_ABSENT) << i);
		*blocked |= (uint64_t)(decision % DECISION_KINDS == DECISION_DROP) << i;
	}
	return found;
}

uint64_t tunnels_blocked(void *context, uint64_t tunnels)
{
	struct classification *work = context;
	const struct generation *generation = work->generation;
	uint64_t blocked = 0;

	if (tunnels_have_flows(work->worker->engine, generation))
		tunnels &= ~ask_table(work, tunnels, &blocked);
	if (!generation->may_drop)
		return blocked;
	classify_match(work, tunnels);
	CUCKOO_FOR_EACH_BIT(i, tunnels)
		blocked |= (uint64_t)(policy_rule(&generation->policy, work->answers[i])
		                              ->action.kind == ACTION_DROP)
		           << i;
	return blocked;
}

static bool has_tunnel(const struct decap *decap, struct tunnel tunnel)
{
	return tunnel.port ? decap_by_port(decap, tunnel.port) != NULL
	                   : decap->kinds >> tunnel.kind & 1;
}

void tunnels_note_unasked(const struct classification *work, unsigned first)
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
		burst_parse_frame(&packet, &parser, work->burst, first + i, TUNNEL_DEPTH_ANY);
		for (unsigned depth = 0; packet.kind == PACKET_IP && depth < packet.depth;
		     depth++) {
			is_unasked |= !has_tunnel(&engine->config.decap, packet.tunnels[depth]);
			decap_add(&engine->fuller_decap, packet.tunnels[depth]);
		}
		engine->tunnels_unasked += is_unasked;
	}
}
