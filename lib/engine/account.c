/* SPDX-License-Identifier: BSD-3-Clause */
#include "engine/account.h"

#include "engine/decide.h"
#include "engine/drops.h"
#include "engine/talkers.h"

static void add_to(struct decider_count *count, uint64_t packets, uint64_t bytes)
{
	relaxed_add(&count->packets, packets);
	relaxed_add(&count->bytes, bytes);
}

/* Returns whether the batch has just one, as most do. The compiler can vectorise that test. */
static bool count_deciders(struct classification *work, uint64_t packets)
{
	struct decider_count *counts =
		deciders_row(&work->generation->deciders, work->worker->number);
	const uint32_t first = work->decisions[__builtin_ctzll(packets)];
	const unsigned count = work->parsed.count;
	uint32_t differences = 0;

	CUCKOO_FOR_EACH_BIT(i, work->parsed.non_ip | work->parsed.malformed | work->handed_over |
	                               work->waiting)
		work->decisions[i] = first;
	for (unsigned i = 0; i < count; i++)
		differences |= work->decisions[i] ^ first;
	if (first & DECISION_LEARNED ? differences == 0 : !(differences & DECISION_LEARNED)) {
		add_to(&counts[decision_decider(first)], bit_count(packets),
		       work->parsed.total_bytes);
		return true;
	}
	CUCKOO_FOR_EACH_BIT(i, packets)
		add_to(&counts[decision_decider(work->decisions[i])], 1, work->parsed.bytes[i]);
	return false;
}

static enum cuckooflow_cause cause_of(const struct classification *work, unsigned place)
{
	const uint64_t causes[] = {[CUCKOOFLOW_CAUSE_CUTOFF] = work->cut_off,
	                           [CUCKOOFLOW_CAUSE_LIMIT] = work->over_limit,
	                           [CUCKOOFLOW_CAUSE_NO_ENTRY] = work->without_entry,
	                           [CUCKOOFLOW_CAUSE_NON_IP] = work->parsed.non_ip,
	                           [CUCKOOFLOW_CAUSE_MALFORMED] = work->parsed.malformed,
	                           [CUCKOOFLOW_CAUSE_INVALID] = work->invalid,
	                           [CUCKOOFLOW_CAUSE_CHALLENGE] = work->challenged};
	enum cuckooflow_cause cause = CUCKOOFLOW_CAUSE_CHALLENGE;

	while (cause != CUCKOOFLOW_CAUSE_ACTION && !(causes[cause] >> place & 1))
		cause--;
	return cause;
}

static void describe_packets(const struct classification *work, struct cuckooflow_detail details[])
{
	const struct parsed_batch *parsed = &work->parsed;

	for (unsigned i = 0; i < parsed->count; i++)
		details[i] = (struct cuckooflow_detail){.reloads = work->generation->reloads,
		                                        .cause = cause_of(work, i),
		                                        .verdict = work->verdicts[i],
		                                        .is_hit = work->hits >> i & 1};
	CUCKOO_FOR_EACH_BIT(i, classify_ip_packets(work)) {
		struct flow_key key;

		/* With a constant family, the key stays in registers. */
		if (parsed->of_family[FAMILY_IPV4] >> i & 1) {
			burst_copy_packet_key(parsed, i, FAMILY_IPV4, &key);
			flow_key_to_public(&details[i].key, &key);
		} else {
			burst_copy_packet_key(parsed, i, FAMILY_IPV6, &key);
			flow_key_to_public(&details[i].key, &key);
		}
		details[i].bytes = parsed->bytes[i];
		details[i].decider = decision_decider(work->decisions[i]);
		details[i].tcp_flags = parsed->tcp_flags[i];
	}
}

static __rte_noinline void give_sample(const struct classification *work, unsigned place,
                                       struct cuckooflow_drop *drop)
{
	struct cuckooflow_detail details[BATCH_MAX];

	describe_packets(work, details);
	drop->detail = details[place];
	drops_publish(work->worker);
}

/* If they are all one decider's, as in a flood, the first stands for the rest. */
static void sample_drops(const struct classification *work, uint64_t dropped, bool are_alike)
{
	const unsigned count = are_alike ? bit_count(dropped) : 1;

	CUCKOO_FOR_EACH_BIT(i, are_alike ? dropped & -dropped : dropped) {
		struct cuckooflow_drop *drop = drops_count(work, i, count);

		if (unlikely(drop))
			give_sample(work, i, drop);
	}
}

static void count_verdicts(const struct classification *work, uint64_t packets)
{
	struct cuckooflow_worker *worker = work->worker;
	const struct parsed_batch *parsed = &work->parsed;
	const uint64_t outcomes[OUTCOMES] = {packets & work->hits, packets & ~work->hits,
	                                     parsed->non_ip, parsed->malformed};

	for (unsigned i = 0; i < OUTCOMES; i++) {
		_Atomic uint64_t *row = worker->packets[i];

		if (!outcomes[i])
			continue;
		relaxed_add(&row[VERDICT_PASSED],
		            bit_count(outcomes[i] & ~(work->forwarded | work->dropped)));
		relaxed_add(&row[VERDICT_FORWARDED], bit_count(outcomes[i] & work->forwarded));
		relaxed_add(&row[VERDICT_DROPPED], bit_count(outcomes[i] & work->dropped));
	}
	relaxed_add(&worker->bytes, classify_bytes(work, packets));
	relaxed_add(&worker->fragments_unmatched, bit_count(parsed->unmatched_fragments));
	if (work->forwarded | work->dropped) {
		relaxed_add(&worker->forwarded_bytes,
		            classify_bytes(work, packets & work->forwarded));
		relaxed_add(&worker->dropped_bytes, classify_bytes(work, packets & work->dropped));
		relaxed_add(&worker->rate_limited, bit_count(work->over_limit));
		relaxed_add(&worker->invalid, bit_count(work->invalid));
		relaxed_add(&worker->mitigated, bit_count(work->mitigated));
		relaxed_add(&worker->challenged, bit_count(work->challenged));
	}
	if (unlikely(work->handed_over))
		relaxed_add(&worker->handed_over, bit_count(work->handed_over));
	if (unlikely(parsed->opened | parsed->shut)) {
		relaxed_add(&worker->tunnels_opened, bit_count(parsed->opened));
		relaxed_add(&worker->tunnels_shut, bit_count(parsed->shut));
	}
}

unsigned account_batch(struct classification *work)
{
	const struct engine_config *config = &work->worker->engine->config;
	const uint64_t packets = classify_ip_packets(work);

	if (unlikely(work->parsed.non_ip | work->parsed.malformed)) {
		decide_by_action(work, work->parsed.non_ip, config->non_ip_action);
		decide_by_action(work, work->parsed.malformed, config->malformed_action);
	}
	if (packets) {
		const bool are_alike = count_deciders(work, packets);

		if (work->dropped && config->given.samples_drops)
			sample_drops(work, packets & work->dropped, are_alike);
	}
	count_verdicts(work, packets);
	if (work->worker->engine->talkers)
		talkers_count(work->worker->engine->talkers, work);
	if (unlikely(work->burst->details))
		describe_packets(work, work->burst->details + work->first);
	CUCKOO_FOR_EACH_BIT(i, work->burst->can_answer ? work->challenged : 0)
		work->verdicts[i] = CUCKOOFLOW_CHALLENGE;
	return bit_count(work->forwarded | work->dropped | work->handed_over | work->waiting);
}
