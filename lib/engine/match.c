/* SPDX-License-Identifier: BSD-3-Clause */
#include "engine/match.h"

static __rte_always_inline void match_family(struct classification *work, uint64_t wanted,
                                             enum ip_family family)
{
	const struct policy *policy = &work->generation->policy;
	const struct parsed_batch *parsed = &work->parsed;
	const uint8_t port = classify_port(work);
	struct policy_batch batch;
	uint32_t answers[BATCH_MAX];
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
	CUCKOO_FOR_EACH_BIT(i, policy->rules.count > 0 ? wanted : 0) {
		struct flow_key key;

		burst_copy_packet_key(parsed, i, family, &key);
		query_set(&batch.queries.queries[count++], &key, family,
		          (struct packet_facts){parsed->bytes[i], port, parsed->tcp_flags[i],
		                                parsed->flagless >> i & 1,
		                                parsed->fragments >> i & 1,
		                                parsed->unmatched_fragments >> i & 1});
	}
	policy_match(policy, family, &batch, answers);
	count = 0;
	CUCKOO_FOR_EACH_BIT(i, wanted)
		work->answers[i] = answers[count++];
}

void match_policy(struct classification *work, uint64_t wanted)
{
	const struct policy *policy = &work->generation->policy;

	if (policy_is_only_default(policy)) {
		const uint32_t answer = policy_default(policy);

		CUCKOO_FOR_EACH_BIT(i, wanted)
			work->answers[i] = answer;
		return;
	}
	match_family(work, wanted, FAMILY_IPV4);
	match_family(work, wanted, FAMILY_IPV6);
}

uint64_t match_flows(const struct classification *work, enum ip_family family, const void *keys,
                     uint64_t wanted, void *flows[], uint32_t decisions[])
{
	const struct flow_table *table = &work->worker->engine->table;
	union store_lookup lookup;
	uint64_t rejected;
	uint64_t found;

	if (!wanted)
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

bool match_syn_ends_flow(const struct cuckooflow *engine, const struct generation *generation,
                         uint8_t state, bool reverse, uint32_t decision, uint32_t fresh)
{
	if (fresh != decision || state & CONNECTION_CLOSED)
		return true;
	/* Only the opener is limited, and the SYN's sender must not escape that. */
	return !connection_is_from_opener(state, reverse) &&
	       generation_action(generation, &engine->table.decisions, fresh).bound ==
	               CUCKOOFLOW_BOUND_SOURCE_LIMIT;
}

enum syn_outcome match_syn(struct classification *work, unsigned place, const struct flow *flow,
                           uint32_t decision)
{
	const struct cuckooflow_config *config = &work->worker->engine->config.given;
	const uint8_t state = relaxed_load(&flow->connection);
	const uint8_t tcp_flags = work->parsed.tcp_flags[place];
	uint32_t fresh;

	if (!config->learn ||
	    !connection_needs_judging(state, tcp_flags, work->parsed.reversed >> place & 1))
		return SYN_BELONGS;
	match_policy(work, (uint64_t)1 << place);
	fresh = generation_decision(work->generation, work->answers[place]);
	if (!match_syn_ends_flow(work->worker->engine, work->generation, state,
	                         work->parsed.reversed >> place & 1, decision, fresh))
		return SYN_BELONGS;
	return config->stateful && (fresh % DECISION_KINDS == DECISION_DROP ||
	                            work->banned >> place & 1)
	               ? SYN_IS_REFUSED
	               : SYN_BEGINS_ANEW;
}
