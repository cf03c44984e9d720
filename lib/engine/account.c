/* SPDX-License-Identifier: BSD-3-Clause */
#include "engine/stages.h"

#include "engine/talkers.h"

static void add_to(struct decider_count *count, uint64_t packets, uint64_t bytes)
{
	relaxed_add(&count->packets, packets);
	relaxed_add(&count->bytes, bytes);
}

/* Returns whether the batch has just one, as most do. The compiler can vectorise that test. */
static bool count_deciders(struct classification *work, uint64_t packets)
{
	struct decider_count *counts = generation_counts(work->generation, work->worker->number);
	const uint32_t first = work->decisions[__builtin_ctzll(packets)];
	const uint32_t telling = first & DECISION_LEARNED ? UINT32_MAX : DECISION_LEARNED;
	const unsigned count = work->parsed.count;
	uint64_t bytes = work->parsed.total_bytes;
	uint32_t differences = 0;
	uint64_t others = 0;

	CUCKOO_FOR_EACH_BIT(i, work->parsed.non_ip | work->parsed.malformed | work->handed_over |
	                               work->waiting)
		work->decisions[i] = first;
	for (unsigned i = 0; i < count; i++)
		differences |= work->decisions[i] ^ first;
	/* Adds to one count in memory would each wait for the last, so the first's go in as one. */
	for (unsigned i = differences & telling ? count : 0; i-- > 0;)
		others = 2 * others + (((work->decisions[i] ^ first) & telling) != 0);
	CUCKOO_FOR_EACH_BIT(i, others) {
		add_to(&counts[decision_decider(work->decisions[i])], 1, work->parsed.bytes[i]);
		bytes -= work->parsed.bytes[i];
	}
	add_to(&counts[decision_decider(first)], bit_count(packets & ~others), bytes);
	return !others;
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

void account_describe(const struct classification *work, struct cuckooflow_detail details[])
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
	tally_add(&worker->tally, bytes, classify_bytes(work, packets));
	tally_add(&worker->tally, fragments_unmatched, bit_count(parsed->unmatched_fragments));
	if (work->forwarded | work->dropped) {
		tally_add(&worker->tally, forwarded_bytes,
		          classify_bytes(work, packets & work->forwarded));
		tally_add(&worker->tally, dropped_bytes,
		          classify_bytes(work, packets & work->dropped));
		tally_add(&worker->tally, rate_limited, bit_count(work->over_limit));
		tally_add(&worker->tally, invalid, bit_count(work->invalid));
		tally_add(&worker->tally, mitigated, bit_count(work->mitigated));
		tally_add(&worker->tally, challenged, bit_count(work->challenged));
	}
	if (unlikely(work->handed_over))
		tally_add(&worker->tally, handed_over, bit_count(work->handed_over));
	if (unlikely(parsed->opened | parsed->shut)) {
		tally_add(&worker->tally, tunnels_opened, bit_count(parsed->opened));
		tally_add(&worker->tally, tunnels_shut, bit_count(parsed->shut));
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
			drops_sample(work, packets & work->dropped, are_alike);
	}
	count_verdicts(work, packets);
	if (work->worker->engine->talkers)
		talkers_count(work->worker->engine->talkers, work);
	if (unlikely(work->burst->details))
		account_describe(work, work->burst->details + work->first);
	CUCKOO_FOR_EACH_BIT(i, work->burst->can_answer ? work->challenged : 0)
		work->verdicts[i] = CUCKOOFLOW_CHALLENGE;
	return bit_count(work->forwarded | work->dropped | work->handed_over | work->waiting);
}
