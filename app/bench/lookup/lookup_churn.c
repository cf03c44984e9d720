/* SPDX-License-Identifier: BSD-3-Clause */
/* Lookups while flows are being replaced, and after many have been. */
#include "lookup_parts.h"
#include "second_core.h"
#include "text/text.h"

#define LAPS 10U
#define LAP_SHIFT 40 /* puts a later lap's keys beyond all that are ever asked for */
#define STEP_FLOWS 32U
#define UPDATES_PER_SECOND 1e6 /* a delete is one, and an insert another */
#define CHURNING_PART 8U /* under updates, one flow in this many is replaced again and again */

/* Replaces a range of flows with new ones, oldest first. After LAPS, the first keys are back. */
struct churn {
	_Alignas(RTE_CACHE_LINE_SIZE) struct filled_table *filled;
	uint32_t first;
	uint32_t count;
	uint32_t position;
	uint64_t lap;
	uint64_t updates;
	double seconds; /* that the pacer has given to this table */
	int error;
};

/* Makes updates at a steady rate, on the second core. */
struct pacer {
	_Alignas(RTE_CACHE_LINE_SIZE) struct churn *_Atomic wanted;

	/* The second core's own. */
	struct churn *current;
	double clock;
	double due;
};

struct disturbed_worker {
	struct lookup_worker worker;
	struct pacer *pacer;
	struct churn *churn;
};

/* The table waits for a grace period whenever it has to reuse the deleted entries. */
static void churn_step(struct churn *churn)
{
	unsigned count = RTE_MIN(churn->count - churn->position, STEP_FLOWS);
	uint64_t number = churn->first + churn->position;

	churn->error = filled_table_delete(churn->filled, number + (churn->lap % LAPS << LAP_SHIFT),
	                                   count);
	if (!churn->error)
		churn->error = filled_table_add(
			churn->filled, number + ((churn->lap + 1) % LAPS << LAP_SHIFT), count);
	churn->updates += 2 * count;
	churn->position = (churn->position + count) % churn->count;
	churn->lap += churn->position == 0;
}

static bool churn_succeeded(const struct churn *churn)
{
	if (churn->error)
		report("cannot replace a flow in the %s table: %s",
		       churn->filled->table->config.kind->name, strerror(-churn->error));
	return !churn->error;
}

static bool race_fresh_table(struct lookup_bench *bench, struct filled_table *churned)
{
	for (unsigned i = 0; i < HIT_RATE_COUNT; i++) {
		struct lookup_worker workers[PAIR];
		struct figure times[PAIR];

		bench_draw(bench, hit_percents[i]);
		lookup_worker_init(&workers[OURS], churned, CUCKOOFLOW_PREFILTER_AUTO,
		                   &bench->queries, 0);
		lookup_worker_init(&workers[PEER], &bench->tables[OURS], CUCKOOFLOW_PREFILTER_AUTO,
		                   &bench->queries, bench->queries.burst_count / 2);
		if (!bench_race(bench, workers, times))
			return false;
		bench_print(bench, "churned", "fresh", times);
	}
	return filled_table_check(churned);
}

bool measure_churn(struct lookup_bench *bench)
{
	struct filled_table churned;
	struct churn churn = {.filled = &churned, .count = bench->flows};
	bool done = filled_table_init(&churned, CUCKOOFLOW_TABLE_CUCKOO, CUCKOOFLOW_PREFILTER_AUTO,
	                              TRAFFIC_IPV4, bench->flows, bench->flows);

	while (done && churn.lap < LAPS) {
		churn_step(&churn);
		done = churn_succeeded(&churn);
	}
	if (done) {
		flow_table_synchronize(churned.table);
		filled_table_touch(&churned);
		done = race_fresh_table(bench, &churned);
	}
	cuckooflow_destroy(churned.engine);
	return done;
}

/* Keeps to the pace, and catches up after a delay, but never carries a debt to another table. */
static void update_step(void *context)
{
	struct pacer *pacer = context;
	struct churn *churn = atomic_load(&pacer->wanted);
	double now = clock_seconds();

	if (pacer->current)
		pacer->current->seconds += now - pacer->clock;
	if (churn != pacer->current)
		pacer->due = now;
	pacer->current = churn;
	pacer->clock = now;
	if (churn && !churn->error && now >= pacer->due) {
		churn_step(churn);
		pacer->due += 2 * STEP_FLOWS / UPDATES_PER_SECOND;
	} else {
		rte_pause();
	}
}

static void run_disturbed(void *context, size_t packets)
{
	struct disturbed_worker *self = context;

	atomic_store(&self->pacer->wanted, self->churn);
	lookup_worker_run(&self->worker, packets);
}

static void print_rates(const struct lookup_bench *bench, const struct churn churns[PAIR])
{
	struct result result = {
		.unit = "M/s",
		.more_is_better = true,
		.ours.value = 1e-6 * (double)churns[OURS].updates / churns[OURS].seconds,
		.peer = store_rte_hash.name,
		.theirs.value = 1e-6 * (double)churns[PEER].updates / churns[PEER].seconds};

	snprintf(result.name, sizeof(result.name), "update rate flows=%u hit=%u", bench->flows,
	         bench->queries.mix.hit_percent);
	results_print(bench->results, &result);
}

static bool race_under_updates(struct lookup_bench *bench, struct churn churns[PAIR],
                               struct geometric_mean *mean)
{
	struct pacer pacer = {.current = NULL};
	struct second_core core = {update_step, &pacer};
	struct lookup_worker workers[PAIR];
	struct disturbed_worker disturbed[PAIR];
	struct contender contenders[PAIR];
	struct figure times[PAIR];

	bench_workers(bench, workers);
	for (unsigned i = 0; i < PAIR; i++) {
		disturbed[i] = (struct disturbed_worker){workers[i], &pacer, &churns[i]};
		contenders[i] = (struct contender){run_disturbed, &disturbed[i]};
		churns[i].updates = 0;
		churns[i].seconds = 0;
	}
	if (!second_core_start(&core, "a cell under updates"))
		return true;
	measure_interleaved(&bench->schedule, contenders, PAIR, times);
	second_core_stop(&core);
	for (unsigned i = 0; i < PAIR; i++) {
		if (!churn_succeeded(&churns[i]) || !lookup_worker_finish(&disturbed[i].worker))
			return false;
	}
	mean_add(mean, times);
	bench_print(bench, "updating", store_rte_hash.name, times);
	print_rates(bench, churns);
	return true;
}

bool measure_updates(struct lookup_bench *bench, struct geometric_mean *mean)
{
	struct query_mix mix = {.flows = bench->flows, .churning = bench->flows / CHURNING_PART};
	struct churn churns[PAIR];
	bool done = true;

	for (unsigned i = 0; i < PAIR; i++)
		churns[i] =
			(struct churn){&bench->tables[i], mix.flows - mix.churning, mix.churning};
	for (unsigned i = 0; done && i < HIT_RATE_COUNT; i++) {
		mix.hit_percent = hit_percents[i];
		queries_draw(&bench->queries, mix);
		done = race_under_updates(bench, churns, mean);
	}
	return done;
}
