/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Inserts and deletes in a full table, ours and rte_hash. A step deletes a few flows, reclaims
 * them, and inserts as many new ones, so the load stays the same. Flows leave in random order, as
 * real ones do: in their order of arrival, the entries would be read like an array.
 *
 * The tables have the same number of slots and of keys, so the same load. rte_hash rounds its
 * slots up to a power of two, so the number of keys is chosen to fill those to our default load.
 */
#include <stdlib.h>
#include <string.h>

#include <rte_common.h>

#include "keys.h"
#include "suite.h"
#include "text/text.h"
#include "updater.h"

#define SLOTS ((uint32_t)scaled(1U << 22))
#define LOAD_PERCENT 90U
#define FLOWS (SLOTS * LOAD_PERCENT / 100 / CUCKOO_BURST_MAX * CUCKOO_BURST_MAX)
#define STEP UPDATE_STEP
#define STEPS_A_RUN ((unsigned)scaled(256))
#define ROUNDS 15U
#define ROUNDS_QUICK 3U

enum operation {
	INSERT,
	DELETE,
	BOTH,
	OPERATION_COUNT
};

enum {
	PREFILTERED = PAIR,
	SIDE_COUNT
};

static const char *const operation_names[] = {"insert", "delete", "insert+delete"};
static const unsigned bursts[] = {64, 32};

/* All sides start from the same state, and so meet the same keys in the same order. */
struct side {
	const struct updater *updater;
	void *table;
	uint32_t *numbers; /* of the keys in the table */
	uint32_t next_number;
	uint64_t random;
};

/* Made before the clock starts. A flow carries its key's number, to tell it from the others. */
struct batch {
	unsigned count;
	struct flow_key keys[STEP];
	const void *key_pointers[STEP];
	const void *flow_pointers[STEP];
	uint64_t flows[STEP][UPDATE_VALUE_SIZE / sizeof(uint64_t)];
};

static void batch_set(struct batch *batch, const uint32_t numbers[], size_t available)
{
	batch->count = (unsigned)RTE_MIN(available, STEP);
	for (unsigned i = 0; i < batch->count; i++) {
		batch->keys[i] = numbered_ipv4_key(numbers[i]);
		batch->key_pointers[i] = &batch->keys[i];
		batch->flows[i][0] = numbers[i];
		batch->flow_pointers[i] = batch->flows[i];
	}
}

static bool insert_batch(struct side *side, struct batch *batch, unsigned burst)
{
	size_t added = 0;

	for (unsigned i = 0; i < batch->count; i += burst)
		added += side->updater->insert(side->table, &batch->key_pointers[i],
		                               &batch->flow_pointers[i], burst);
	return added == batch->count;
}

static bool delete_batch(struct side *side, struct batch *batch, unsigned burst)
{
	size_t removed = 0;

	for (unsigned i = 0; i < batch->count; i += burst)
		removed += side->updater->remove(side->table, &batch->key_pointers[i], burst);
	side->updater->reclaim(side->table);
	return removed == batch->count;
}

/* Counts the keys that are in the table with their own flow. */
static size_t count_present(const struct side *side, struct batch *batch)
{
	void *flows[CUCKOO_BURST_MAX];
	size_t present = 0;

	for (unsigned first = 0; first < batch->count; first += CUCKOO_BURST_MAX) {
		uint64_t hits = side->updater->lookup(side->table, &batch->key_pointers[first],
		                                      CUCKOO_BURST_MAX, flows);

		CUCKOO_FOR_EACH_BIT(i, hits)
			present +=
				!memcmp(flows[i], batch->flows[first + i], sizeof(*batch->flows));
	}
	return present;
}

static bool report_wrong(const struct side *side)
{
	report("the %s table refused, lost or kept a key; this is a bug", side->updater->name);
	return false;
}

static bool fill(struct side *side, struct batch *batch)
{
	side->table = side->updater->create(FLOWS, SLOTS);
	side->numbers = calloc(FLOWS, sizeof(*side->numbers));
	if (!side->table || !side->numbers) {
		report("out of memory; this suite needs about 1.5 GB");
		return false;
	}
	for (; side->next_number < FLOWS; side->next_number++)
		side->numbers[side->next_number] = side->next_number;
	for (size_t first = 0; first < FLOWS; first += STEP) {
		batch_set(batch, &side->numbers[first], FLOWS - first);
		if (!insert_batch(side, batch, CUCKOO_BURST_MAX))
			return report_wrong(side);
	}
	return true;
}

/* Of all the keys that it was ever given, the table must hold the live ones and no others. */
static bool check(const struct side *side, struct batch *batch)
{
	uint32_t numbers[STEP];
	size_t live = 0;
	size_t all = 0;

	for (size_t first = 0; first < FLOWS; first += STEP) {
		batch_set(batch, &side->numbers[first], FLOWS - first);
		live += count_present(side, batch);
	}
	for (uint32_t first = 0; first < side->next_number; first += STEP) {
		for (uint32_t i = 0; i < STEP; i++)
			numbers[i] = first + i;
		batch_set(batch, numbers, side->next_number - first);
		all += count_present(side, batch);
	}
	return (live == FLOWS && all == FLOWS) || report_wrong(side);
}

/* The first STEP places of a shuffle. */
static void draw_leavers(struct side *side)
{
	for (uint32_t i = 0; i < STEP; i++) {
		uint32_t *other = &side->numbers[i + random_below(&side->random, FLOWS - i)];
		uint32_t number = *other;

		*other = side->numbers[i];
		side->numbers[i] = number;
	}
}

static bool take_step(struct side *side, struct batch *batch, unsigned burst, double seconds[])
{
	double start;
	bool right;

	draw_leavers(side);
	batch_set(batch, side->numbers, STEP);
	start = clock_seconds();
	right = delete_batch(side, batch, burst);
	seconds[DELETE] += clock_seconds() - start;

	for (unsigned i = 0; i < STEP; i++)
		side->numbers[i] = side->next_number++;
	batch_set(batch, side->numbers, STEP);
	start = clock_seconds();
	right = insert_batch(side, batch, burst) && right;
	seconds[INSERT] += clock_seconds() - start;
	return right || report_wrong(side);
}

static bool time_run(struct side *side, struct batch *batch, unsigned burst,
                     double samples[OPERATION_COUNT][ROUNDS], unsigned round)
{
	double seconds[OPERATION_COUNT] = {0};

	for (unsigned step = 0; step < STEPS_A_RUN; step++) {
		if (!take_step(side, batch, burst, seconds))
			return false;
	}
	seconds[BOTH] = (seconds[INSERT] + seconds[DELETE]) / 2;
	for (unsigned i = 0; i < OPERATION_COUNT; i++)
		samples[i][round] = 1e9 * seconds[i] / (STEPS_A_RUN * STEP);
	return true;
}

static bool measure_burst(struct results *results, struct side sides[], struct batch *batch,
                          unsigned burst, unsigned rounds)
{
	double samples[SIDE_COUNT][OPERATION_COUNT][ROUNDS];

	for (unsigned round = 0; round < rounds; round++) {
		for (unsigned turn = 0; turn < SIDE_COUNT; turn++) {
			unsigned i = (round + turn) % SIDE_COUNT;

			if (!time_run(&sides[i], batch, burst, samples[i], round))
				return false;
		}
	}
	for (unsigned line = 0; line < 2 * OPERATION_COUNT; line++) {
		unsigned side = line < OPERATION_COUNT ? OURS : PREFILTERED;
		unsigned i = line % OPERATION_COUNT;
		struct result result = {.unit = "ns/update",
		                        .ours = summarize(samples[side][i], rounds),
		                        .peer = sides[PEER].updater->name,
		                        .theirs = summarize(samples[PEER][i], rounds)};

		snprintf(result.name, sizeof(result.name), "%s%s load=%u burst=%u",
		         operation_names[i], side == OURS ? "" : " filter", LOAD_PERCENT, burst);
		results_print(results, &result);
	}
	return true;
}

bool suite_update(struct results *results, bool quick)
{
	static struct batch batch;
	struct side sides[] = {[OURS] = {&updater_cuckoo},
	                       [PEER] = {&updater_rte_hash},
	                       [PREFILTERED] = {&updater_cuckoo_prefiltered}};
	bool done = true;

	for (unsigned i = 0; done && i < SIDE_COUNT; i++)
		done = fill(&sides[i], &batch);
	for (size_t i = 0; done && i < ARRAY_SIZE(bursts); i++)
		done = measure_burst(results, sides, &batch, bursts[i],
		                     quick ? ROUNDS_QUICK : ROUNDS);
	for (unsigned i = 0; i < SIDE_COUNT; i++) {
		done = done && check(&sides[i], &batch);
		if (sides[i].table)
			sides[i].updater->destroy(sides[i].table);
		free(sides[i].numbers);
	}
	return done;
}
