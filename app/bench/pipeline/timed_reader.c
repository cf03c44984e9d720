/* SPDX-License-Identifier: BSD-3-Clause */
#include "timed_reader.h"

#include "keys.h"
#include "measure.h"
#include "text/text.h"

static bool count_burst(struct timed_reader *timed, struct flow_reader *reader,
                        const void *const keys[])
{
	static const struct packet packet = {.time = MICROS_PER_SECOND, .bytes = 46};
	unsigned side = atomic_load_explicit(&timed->side, memory_order_acquire);
	void *flows[CUCKOO_BURST_MAX];
	uint64_t hits = flow_reader_lookup(reader, FAMILY_IPV4, keys, CUCKOO_BURST_MAX, flows);
	unsigned in_force = 0;

	CUCKOO_FOR_EACH_BIT(i, hits) {
		flow_count(flows[i], &packet, false);
		in_force += flow_action(flows[i], side) != ACTION_ID_NONE;
	}
	return in_force == CUCKOO_BURST_MAX;
}

static void *read_until_stopped(void *context)
{
	struct timed_reader *timed = context;
	struct rte_rcu_qsbr *grace = timed->table->grace;
	struct flow_key keys[CUCKOO_BURST_MAX];
	const void *pointers[CUCKOO_BURST_MAX];
	struct flow_reader reader;
	uint64_t random = 0;

	flow_reader_init(&reader, timed->table, PREFILTER_AUTO);
	rte_rcu_qsbr_thread_online(grace, 0);
	while (!atomic_load_explicit(&timed->stopping, memory_order_relaxed)) {
		double start;
		size_t bin;

		for (unsigned i = 0; i < CUCKOO_BURST_MAX; i++) {
			keys[i] = numbered_ipv4_key(random_below(&random, timed->flows));
			pointers[i] = &keys[i];
		}
		start = clock_seconds();
		timed->wrong_bursts += !count_burst(timed, &reader, pointers);
		rte_rcu_qsbr_quiescent(grace, 0);
		bin = (size_t)((clock_seconds() - start) * 1e9 / TIME_BIN_NANOS);
		timed->bins[RTE_MIN(bin, TIME_BINS - 1)]++;
		timed->bursts++;
	}
	rte_rcu_qsbr_thread_offline(grace, 0);
	return NULL;
}

bool timed_reader_start(struct timed_reader *reader, const struct flow_table *table, uint32_t flows)
{
	int error;

	memset(reader, 0, sizeof(*reader));
	reader->table = table;
	reader->flows = flows;
	atomic_init(&reader->side, table->side);
	error = pthread_create(&reader->thread, NULL, read_until_stopped, reader);
	if (error)
		report("cannot start a thread: %s", strerror(error));
	return !error;
}

bool timed_reader_stop(struct timed_reader *reader)
{
	atomic_store_explicit(&reader->stopping, true, memory_order_relaxed);
	pthread_join(reader->thread, NULL);
	if (reader->wrong_bursts > 0)
		report("a reader missed a flow that was there throughout; this is a bug");
	else if (reader->bursts == 0)
		report("the reader got no CPU time; try again on a quieter machine");
	return reader->wrong_bursts == 0 && reader->bursts > 0;
}

void timed_reader_publish(void *context, unsigned side, bool in_transition)
{
	struct timed_reader *reader = context;

	(void)in_transition; /* it always checks the action */
	atomic_store_explicit(&reader->side, side, memory_order_release);
	grace_wait(reader->table->grace);
}

double timed_reader_percentile(const struct timed_reader *reader, double share)
{
	uint64_t bursts = 0;
	unsigned bin = 0;

	while (bin < TIME_BINS && (double)bursts < share * (double)reader->bursts)
		bursts += reader->bins[bin++];
	return bin * TIME_BIN_NANOS / 1e3;
}
