/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Two workers that meet on every flow, against one. The first owns the flows, so the second pays
 * for a locked add on every hit.
 */
#include "lookup_parts.h"
#include "second_core.h"

struct reader_pair {
	struct lookup_worker workers[PAIR];
	_Atomic size_t share; /* of the second reader, which clears it when it is done */
};

static void second_reader_step(void *context)
{
	struct reader_pair *pair = context;
	size_t packets = atomic_load(&pair->share);

	if (packets > 0) {
		lookup_worker_run(&pair->workers[1], packets);
		atomic_store(&pair->share, 0);
	}
	rte_pause();
}

static void run_pair(void *context, size_t packets)
{
	struct reader_pair *pair = context;

	atomic_store(&pair->share, packets / 2);
	lookup_worker_run(&pair->workers[0], packets / 2);
	while (atomic_load(&pair->share) > 0)
		rte_pause();
}

bool measure_two_readers(struct lookup_bench *bench)
{
	struct filled_table *filled = &bench->tables[OURS];
	size_t third = bench->queries.burst_count / 3;
	struct reader_pair pair = {0};
	struct lookup_worker alone;
	struct second_core core = {second_reader_step, &pair};
	struct contender contenders[PAIR] = {{run_pair, &pair}, {lookup_worker_run, &alone}};
	struct figure times[PAIR];

	for (unsigned i = 0; i < PAIR; i++) {
		lookup_worker_init(&pair.workers[i], filled, CUCKOOFLOW_PREFILTER_AUTO,
		                   &bench->queries, third * i);
		pair.workers[i].worker.number = i;
		pair.workers[i].worker.counter = cuckooflow_worker(filled->engine, i)->counter;
	}
	lookup_worker_init(&alone, filled, CUCKOOFLOW_PREFILTER_AUTO, &bench->queries, third * 2);
	if (!second_core_start(&core, "a cell with two readers"))
		return true;
	measure_interleaved(&bench->schedule, contenders, PAIR, times);
	second_core_stop(&core);
	if (!lookup_worker_finish(&pair.workers[0]) || !lookup_worker_finish(&pair.workers[1]) ||
	    !lookup_worker_finish(&alone))
		return false;
	bench_print(bench, "readers=2", "one reader", times);
	return true;
}
