/* SPDX-License-Identifier: BSD-3-Clause */
#include "lookup_worker.h"

#include "text/text.h"

void lookup_worker_init(struct lookup_worker *worker, struct filled_table *filled,
                        enum prefilter_mode prefilter, const struct queries *queries,
                        size_t first_burst)
{
	*worker = (struct lookup_worker){.filled = filled,
	                                 .queries = queries,
	                                 .next_burst = first_burst,
	                                 .packet = typical_packet,
	                                 .burst_size = CUCKOO_BURST_MAX};
	flow_reader_init(&worker->reader, filled->table, prefilter);
}

/* Returns the mask of the flows that drop. */
static __rte_always_inline uint64_t count_hits(const struct lookup_worker *worker,
                                               void *const flows[], uint64_t hits, bool shared)
{
	const struct action *actions = worker->filled->table->actions.actions;
	uint64_t drops = 0;

	CUCKOO_FOR_EACH_BIT(i, hits) {
		flow_count(flows[i], &worker->packet, shared);
		drops |= (uint64_t)(actions[flow_action(flows[i], 0)].kind == ACTION_DROP) << i;
	}
	return drops;
}

static void take_keys(struct lookup_worker *worker, enum ip_family family, const void *const keys[],
                      unsigned count, struct query_answer answer)
{
	void *flows[CUCKOO_BURST_MAX];
	uint64_t hits = flow_reader_lookup(&worker->reader, family, keys, count, flows);
	uint64_t drops = worker->shares_counters ? count_hits(worker, flows, hits, true)
	                                         : count_hits(worker, flows, hits, false);

	worker->wrong_bursts += hits != answer.hits || drops != answer.odd_hits;
	if (worker->grace)
		rte_rcu_qsbr_quiescent(worker->grace, 0);
}

static __rte_always_inline void take_burst(struct lookup_worker *worker, enum ip_family family,
                                           const uint8_t *burst, const struct query_answer *answer)
{
	unsigned size = worker->burst_size;
	uint64_t mask = UINT64_MAX >> (CUCKOO_BURST_MAX - size);
	const void *keys[CUCKOO_BURST_MAX];

	for (unsigned i = 0; i < CUCKOO_BURST_MAX; i++)
		keys[i] = burst + i * flow_key_size(family);
	for (unsigned first = 0; first < CUCKOO_BURST_MAX; first += size)
		take_keys(worker, family, &keys[first], size,
		          (struct query_answer){answer->hits >> first & mask,
		                                answer->odd_hits >> first & mask});
}

/* Takes the keys of one family out of a mixed burst. */
static void take_family(struct lookup_worker *worker, enum ip_family family, const uint8_t *burst,
                        const struct query_answer *answer)
{
	uint64_t members = family == FAMILY_IPV6 ? answer->ipv6 : ~answer->ipv6;
	const void *keys[CUCKOO_BURST_MAX];
	struct query_answer part = {0};
	unsigned count = 0;

	CUCKOO_FOR_EACH_BIT(i, members) {
		part.hits |= (answer->hits >> i & 1) << count;
		part.odd_hits |= (answer->odd_hits >> i & 1) << count;
		keys[count++] = burst + i * sizeof(struct flow_key);
	}
	if (count > 0)
		take_keys(worker, family, keys, count, part);
}

void lookup_worker_run(void *context, size_t packets)
{
	struct lookup_worker *worker = context;
	const struct queries *queries = worker->queries;

	for (size_t done = 0; done < packets; done += CUCKOO_BURST_MAX) {
		const uint8_t *burst = queries_burst(queries, worker->next_burst);
		const struct query_answer *answer = &queries->answers[worker->next_burst];

		if (queries->mix.traffic == TRAFFIC_IPV4) {
			take_burst(worker, FAMILY_IPV4, burst, answer);
		} else if (queries->mix.traffic == TRAFFIC_IPV6) {
			take_burst(worker, FAMILY_IPV6, burst, answer);
		} else {
			take_family(worker, FAMILY_IPV4, burst, answer);
			take_family(worker, FAMILY_IPV6, burst, answer);
		}
		worker->hits += (uint64_t)__builtin_popcountll(answer->hits);
		worker->packet.time++;
		if (++worker->next_burst == queries->burst_count)
			worker->next_burst = 0;
	}
}

bool lookup_worker_finish(struct lookup_worker *worker)
{
	worker->filled->packets += worker->hits;
	if (worker->wrong_bursts > 0)
		report("the %s table gave wrong answers with %u flows; this is a bug",
		       worker->filled->table->config.kind->name, worker->queries->mix.flows);
	return worker->wrong_bursts == 0;
}
