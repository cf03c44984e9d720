/* SPDX-License-Identifier: BSD-3-Clause */
#include "lookup_worker.h"

#include "engine/classify.h"
#include "text/text.h"

void lookup_worker_init(struct lookup_worker *worker, struct filled_table *filled,
                        enum cuckooflow_prefilter prefilter, const struct queries *queries,
                        size_t first_burst)
{
	*worker = (struct lookup_worker){.worker = *filled->engine->workers,
	                                 .filled = filled,
	                                 .queries = queries,
	                                 .next_burst = first_burst,
	                                 .burst_size = CUCKOO_BURST_MAX};
	classify_set_prefilter(&worker->worker, prefilter);
}

/* Leaves the keys where the parser would. */
static void place_keys(struct parsed_burst *parsed, const struct queries *queries,
                       const uint8_t *keys, unsigned count, uint64_t ipv6)
{
	parsed->of_family[FAMILY_IPV4] = UINT64_MAX >> (CUCKOO_BURST_MAX - count) & ~ipv6;
	parsed->of_family[FAMILY_IPV6] = ipv6;
	if (queries->mix.traffic == TRAFFIC_IPV4) {
		memcpy(parsed->ipv4, keys, count * sizeof(*parsed->ipv4));
		return;
	}
	memcpy(parsed->ipv6, keys, count * sizeof(*parsed->ipv6));
	CUCKOO_FOR_EACH_BIT(i, parsed->of_family[FAMILY_IPV4])
		memcpy(&parsed->ipv4[i], &parsed->ipv6[i], sizeof(*parsed->ipv4));
}

static void take_burst(struct lookup_worker *self, struct classification *work, const uint8_t *keys,
                       const struct query_answer *answer)
{
	static const struct cuckooflow_burst burst;
	uint64_t mask = UINT64_MAX >> (CUCKOO_BURST_MAX - self->burst_size);
	uint8_t verdicts[CUCKOO_BURST_MAX];

	for (unsigned first = 0; first < CUCKOO_BURST_MAX; first += self->burst_size) {
		place_keys(&work->parsed, self->queries, keys + first * self->queries->key_stride,
		           self->burst_size, answer->ipv6 >> first & mask);
		classify_begin(work, &self->worker, &burst, verdicts);
		classify_look_up(work);
		classify_hits(work, self->now);
		self->wrong_bursts += classify_end(work) != (answer->odd_hits >> first & mask) ||
		                      work->hits != (answer->hits >> first & mask);
	}
}

void lookup_worker_run(void *context, size_t packets)
{
	struct lookup_worker *self = context;
	const struct queries *queries = self->queries;
	struct rte_rcu_qsbr *grace = self->filled->table->grace;
	struct classification work = {0};

	for (unsigned i = 0; i < CUCKOO_BURST_MAX; i++)
		work.parsed.bytes[i] = PACKET_BYTES;
	for (size_t done = 0; done < packets; done += CUCKOO_BURST_MAX) {
		const struct query_answer *answer = &queries->answers[self->next_burst];

		rte_rcu_qsbr_thread_online(grace, self->worker.number);
		take_burst(self, &work, queries_burst(queries, self->next_burst), answer);
		rte_rcu_qsbr_thread_offline(grace, self->worker.number);
		self->hits += (uint64_t)__builtin_popcountll(answer->hits);
		self->now++;
		if (++self->next_burst == queries->burst_count)
			self->next_burst = 0;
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
