/* SPDX-License-Identifier: BSD-3-Clause */
#include "engine/stages.h"

static __rte_always_inline void match_family(struct classification *work, uint64_t wanted,
                                             enum ip_family family)
{
	const struct policy *policy = &work->generation->policy;
	const struct parsed_batch *parsed = &work->parsed;
	struct policy_batch batch;
	uint32_t deciders[BATCH_MAX];
	unsigned count = 0;

	wanted &= parsed->of_family[family];
	if (!wanted)
		return;
	CUCKOO_FOR_EACH_BIT(i, wanted) {
		const bool reversed = parsed->reversed >> i & 1;

		batch.addresses[END_SRC][count] = burst_stored_address(parsed, i, family, reversed);
		batch.addresses[END_DST][count++] =
			burst_stored_address(parsed, i, family, !reversed);
	}
	batch.queries.count = count;
	count = 0;
	CUCKOO_FOR_EACH_BIT(i, policy->rules.count > 0 ? wanted : 0)
		classify_query(work, i, family, &batch.queries.queries[count++]);
	policy_match(policy, family, &batch, deciders);
	count = 0;
	CUCKOO_FOR_EACH_BIT(i, wanted)
		work->deciders[i] = deciders[count++];
}

void match_policy(struct classification *work, uint64_t wanted)
{
	const struct policy *policy = &work->generation->policy;

	if (policy_is_only_default(policy)) {
		const uint32_t decider = policy_default(policy);

		CUCKOO_FOR_EACH_BIT(i, wanted)
			work->deciders[i] = decider;
		return;
	}
	match_family(work, wanted, FAMILY_IPV4);
	match_family(work, wanted, FAMILY_IPV6);
}

/* Of the `wanted` among 64 keys. */
static uint64_t match_keys(const struct classification *work, enum ip_family family,
                           const void *keys, uint64_t wanted, void *flows[], uint32_t decisions[])
{
	const struct flow_table *table = &work->worker->engine->table;
	struct cuckoo_lookup lookup;
	uint64_t rejected;
	uint64_t found;

	if (!wanted || relaxed_load(&table->entries) == 0)
		return 0;
	table->config.kind->lookup_start(table->stores[family], &lookup, keys, wanted, flows,
	                                 false);
	table->config.kind->lookup_advance(&lookup);
	found = table->config.kind->lookup_finish(&lookup, &rejected);
	CUCKOO_FOR_EACH_BIT(i, found) {
		decisions[i] = decision_in(&table->decisions, flow_decision(flows[i]),
		                           work->generation->number);
		found &= ~((uint64_t)(decisions[i] == DECISION_ABSENT) << i);
	}
	return found;
}

uint64_t match_configured(struct classification *work, uint64_t packets)
{
	uint64_t found = 0;

	for (unsigned family = 0; packets && family < FAMILY_COUNT; family++)
		found |= match_keys(work, family, burst_keys(&work->parsed, family),
		                    packets & work->parsed.of_family[family], work->flows,
		                    work->decisions);
	return found;
}

uint32_t match_learned(const struct shard *shard, const struct generation *generation,
                       const struct learned_flow *flow)
{
	struct flow_key key;

	if (!generation_outdates(generation, flow->epoch))
		return flow->decision;
	key = learned_key_shown(flow, shard->config.key_options);
	return generation_judge(generation, &key, learned_first_packet(&shard->extensions, flow));
}

bool match_quote(const struct classification *work, unsigned place, struct quote *quote)
{
	const struct blocklist *blocklist = work->generation->policy.blocklist;
	struct packet_parser parser = work->worker->parser;
	struct packet packet;

	parser.fragments = NULL;
	parser.reads_quotes = true;
	burst_parse_frame(&packet, &parser, work->burst, work->first + place, TUNNEL_DEPTH_ANY);
	if (!packet.has_quote || (blocklist && blocklist_has(blocklist, &packet.key)))
		return false;
	*quote = (struct quote){packet.quote, (uint32_t)work->parsed.scopes[place]};
	if (proto_is_icmp(packet.quote.proto))
		quote->scope |= (uint64_t)icmp_exchange(&packet.quoted_segment, &packet.quote,
		                                        !flow_key_is_canonical(&packet.quote))
		                << 32;
	return true;
}

bool match_quoted_flow(const struct classification *work, const struct quote *quote,
                       struct quoted_flow *found)
{
	const enum ip_family family = quote->key.family;
	const struct shard *shard = work->shard;
	_Alignas(64) struct flow_key keys[BATCH_MAX];
	const struct learned_flow *learned;
	void *flows[BATCH_MAX];
	struct shard_key key;

	keys[0] = flow_key_canonical(&quote->key);
	if (match_keys(work, family, keys, 1, flows, &found->decision)) {
		struct flow *flow = flows[0];

		found->state = relaxed_load(&flow->connection);
		found->traffic = (struct traffic){flow_connection_count(flow, true, false),
		                                  flow_connection_count(flow, true, true)};
		return true;
	}
	key = shard_key(shard, keys, family, quote->scope);
	learned = shard_find_anywhere(shard, &key).flow;
	if (learned)
		*found = (struct quoted_flow){
			ban_set_match(&work->worker->engine->bans, family, keys, 1)
				? DECISION_BANNED
				: match_learned(shard, work->generation, learned),
			learned->state,
			{learned_amount(&shard->extensions, learned, false),
		         learned_amount(&shard->extensions, learned, true)}};
	return learned != NULL;
}
