/* SPDX-License-Identifier: BSD-3-Clause */
#include "engine/tunnels.h"

#include "engine/match.h"

uint64_t tunnels_blocked(void *context, uint64_t tunnels)
{
	struct classification *work = context;
	const struct generation *generation = work->generation;
	const struct parsed_batch *parsed = &work->parsed;
	const uint64_t banned = match_bans(work, tunnels);
	uint64_t blocked = 0;
	uint64_t found = 0;

	for (unsigned family = 0;
	     tunnels_have_flows(work->worker->engine, generation) && family < FAMILY_COUNT;
	     family++)
		found |= match_flows(work, family, burst_keys(parsed, family),
		                     tunnels & parsed->of_family[family], work->flows,
		                     work->decisions);
	CUCKOO_FOR_EACH_BIT(i, found) {
		if (work->decisions[i] % DECISION_KINDS == DECISION_DROP ||
		    (work->decisions[i] & DECISION_LEARNED && banned >> i & 1))
			blocked |= (uint64_t)1 << i;
	}
	blocked |= banned & ~found;
	tunnels &= generation->may_drop ? ~(found | banned) : 0;
	match_policy(work, tunnels);
	CUCKOO_FOR_EACH_BIT(i, tunnels)
		blocked |= (uint64_t)(generation_decision(generation, work->answers[i]) %
		                              DECISION_KINDS ==
		                      DECISION_DROP)
		           << i;
	return blocked;
}

static bool has_tunnel(const struct decap *decap, struct tunnel tunnel)
{
	return tunnel.port ? decap_by_port(decap, tunnel.port) != NULL
	                   : decap->kinds >> tunnel.kind & 1;
}

void tunnels_note_unasked(const struct classification *work)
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
