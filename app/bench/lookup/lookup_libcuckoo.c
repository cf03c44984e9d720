/* SPDX-License-Identifier: BSD-3-Clause */
/* The IPv4 cells beside libcuckoo. */
#include "libcuckoo_map.h"
#include "lookup_parts.h"
#include "text/text.h"

#if HAVE_LIBCUCKOO
struct map_worker {
	struct libcuckoo_map *map;
	const struct queries *queries;
	uint64_t bursts;
	uint64_t wrong_bursts;
};

static void run_map(void *context, size_t packets)
{
	struct map_worker *worker = context;

	for (size_t done = 0; done < packets; done += CUCKOO_BURST_MAX) {
		size_t burst = worker->bursts++ % worker->queries->burst_count;
		const struct query_answer *answer = &worker->queries->answers[burst];
		uint64_t drops;
		uint64_t hits =
			libcuckoo_map_take(worker->map, queries_burst(worker->queries, burst),
		                           worker->bursts, PACKET_BYTES, &drops);

		worker->wrong_bursts += hits != answer->hits || drops != answer->odd_hits;
	}
}

bool measure_libcuckoo(struct lookup_bench *bench)
{
	struct libcuckoo_map *map = libcuckoo_map_create(bench->flows);
	bool done = map != NULL;

	for (uint32_t number = 0; done && number < bench->flows; number++) {
		struct flow_key key = traffic_key(TRAFFIC_IPV4, number);

		done = libcuckoo_map_add(map, &key, number % 2);
	}
	if (!done)
		report("cannot put %u flows in libcuckoo's map", bench->flows);
	for (unsigned i = 0; done && i < HIT_RATE_COUNT; i++) {
		struct map_worker worker = {map, &bench->queries};

		bench_draw(bench, hit_percents[i]);
		done = bench_challenge(bench, "libcuckoo", "libcuckoo",
		                       (struct contender){run_map, &worker});
		if (worker.wrong_bursts > 0) {
			report("libcuckoo gave wrong answers with %u flows", bench->flows);
			done = false;
		}
	}
	libcuckoo_map_destroy(map);
	return done;
}
#else
bool measure_libcuckoo(struct lookup_bench *bench)
{
	report("skipping libcuckoo with %u flows; install libcuckoo-dev and g++, and rebuild",
	       bench->flows);
	return true;
}
#endif
