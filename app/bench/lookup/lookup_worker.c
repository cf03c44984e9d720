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
	worker->worker.prefilter = prefilter_choice_for(prefilter);
}

/* Leaves the keys where the parser would. */
static void place_keys(struct parsed_batch *parsed, const struct queries *queries,
                       const uint8_t *keys, unsigned count, uint64_t ipv6)
{
	parsed->of_family[FAMILY_IPV4] = UINT64_MAX >> (CUCKOO_BURST_MAX - count) & ~ipv6;
	parsed->of_family[FAMILY_IPV6] = ipv6;
	parsed->count = count;
	if (queries->mix.traffic == TRAFFIC_IPV4) {
		memcpy(parsed->ipv4, keys, count * sizeof(*parsed->ipv4));
		return;
	}
	memcpy(parsed->ipv6, keys, count * sizeof(*parsed->ipv6));
	CUCKOO_FOR_EACH_BIT(i, parsed->of_family[FAMILY_IPV4])
		memcpy(&parsed->ipv4[i], &parsed->ipv6[i], sizeof(*parsed->ipv4));
}

struct batch {
	struct classification work;
	struct query_answer answer;
	uint8_t verdicts[BATCH_MAX];
};

static void begin_batch(struct lookup_worker *self, struct batch *batch, unsigned size)
{
	static const struct cuckooflow_burst burst;
	const struct queries *queries = self->queries;
	const struct query_answer *answer = &queries->answers[self->next_burst];
	const uint64_t mask = UINT64_MAX >> (BATCH_MAX - size);
	const unsigned first = self->next_key;

	batch->answer.hits = answer->hits >> first & mask;
	batch->answer.odd_hits = answer->odd_hits >> first & mask;
	place_keys(&batch->work.parsed, queries,
	           queries_burst(queries, self->next_burst) + first * queries->key_stride, size,
	           answer->ipv6 >> first & mask);
	classify_init(&batch->work, &self->worker, self->worker.engine->generation, &burst, 0,
	              batch->verdicts);
	classify_begin(&batch->work);
	self->next_key = (first + size) % BATCH_MAX;
	if (self->next_key == 0 && ++self->next_burst == queries->burst_count)
		self->next_burst = 0;
}

static void complete_batch(struct lookup_worker *self, struct batch *batch)
{
	batch->work.now = self->now;
	classify_complete(&batch->work);
	self->hits += (uint64_t)__builtin_popcountll(batch->answer.hits);
	self->wrong_bursts += batch->work.dropped != batch->answer.odd_hits ||
	                      batch->work.hits != batch->answer.hits;
}

/* In the order of classify_burst(). */
void lookup_worker_run(void *context, size_t packets)
{
	struct lookup_worker *self = context;
	struct rte_rcu_qsbr *grace = self->filled->table->grace;
	const unsigned size = RTE_MIN(self->burst_size, BATCH_MAX);
	const unsigned count = self->burst_size / size;
	struct batch batches[BURST_BATCHES] = {0};

	for (unsigned i = 0; i < CUCKOOFLOW_BURST_MAX; i++)
		batches[i / BATCH_MAX].work.parsed.bytes[i % BATCH_MAX] = PACKET_BYTES;
	for (size_t done = 0; done < packets; done += self->burst_size, self->now++) {
		const unsigned steps = classify_steps(&self->worker);

		prefilter_burst_begin(&self->worker.prefilter);
		rte_rcu_qsbr_thread_online(grace, self->worker.number);
		for (unsigned i = 0; i <= count + steps; i++) {
			if (i < count)
				begin_batch(self, &batches[i], size);
			for (unsigned behind = 1; behind <= steps; behind++) {
				if (i >= behind && i - behind < count)
					classify_advance(&batches[i - behind].work, behind);
			}
			if (i > steps)
				complete_batch(self, &batches[i - steps - 1]);
		}
		rte_rcu_qsbr_thread_offline(grace, self->worker.number);
		prefilter_burst_end(&self->worker.prefilter);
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
