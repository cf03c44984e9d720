/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Inserts and deletes in a full table, ours and rte_hash. A step deletes a few flows, reclaims
 * them, and inserts as many new ones, so the load stays the same. Flows leave in random order, as
 * real ones do: in their order of arrival, the entries would be read like an array.
 *
 * The tables have the same number of slots and of keys, so the same load. rte_hash rounds its
 * slots up to a power of two, so the number of keys is chosen to fill those to our default load.
 */
#include <rte_common.h>

#include "harness.h"
#include "keys.h"
#include "parts.h"
#include "updater.h"

#define SLOTS ((uint32_t)scaled(1U << 22))
#define LOAD_PERCENT 90U
#define FLOWS (SLOTS * LOAD_PERCENT / 100 / UPDATE_STEP * UPDATE_STEP)
#define STEPS_A_TURN scaled(256)

enum timed {
	INSERTS = 1,
	DELETES = 2,
};

struct side {
	const struct updater *updater;
	void *table;
	uint32_t *numbers; /* of the keys in the table */
	uint32_t next_number;
	uint64_t random;
	unsigned timed;
};

/* Made before the clock starts. A flow carries its key's number, to tell it from the others. */
static struct {
	struct flow_key keys[UPDATE_STEP];
	const void *key_pointers[UPDATE_STEP];
	const void *flow_pointers[UPDATE_STEP];
	uint64_t flows[UPDATE_STEP][UPDATE_VALUE_SIZE / sizeof(uint64_t)];
} step;

static void set_key(unsigned i, uint32_t number)
{
	step.keys[i] = numbered_key(number, FAMILY_IPV4);
	step.key_pointers[i] = &step.keys[i];
	step.flows[i][0] = number;
	step.flow_pointers[i] = step.flows[i];
}

/* These two return the seconds that they took. */
static double insert_new(struct side *side, uint32_t numbers[UPDATE_STEP])
{
	size_t added = 0;
	double start;

	for (unsigned i = 0; i < UPDATE_STEP; i++)
		set_key(i, numbers[i] = side->next_number++);
	start = clock_seconds();
	for (unsigned i = 0; i < UPDATE_STEP; i += CUCKOO_BURST_MAX)
		added += side->updater->insert(side->table, &step.key_pointers[i],
		                               &step.flow_pointers[i], CUCKOO_BURST_MAX);
	require(added == UPDATE_STEP, "the %s table refused a key; this is a bug",
	        side->updater->name);
	return clock_seconds() - start;
}

/* It frees the first places of `numbers`, by the first steps of a shuffle. */
static double delete_some(struct side *side)
{
	size_t removed = 0;
	double start;

	for (unsigned i = 0; i < UPDATE_STEP; i++) {
		uint32_t *leaver = &side->numbers[i + random_below(&side->random, FLOWS - i)];

		set_key(i, *leaver);
		*leaver = side->numbers[i];
	}
	start = clock_seconds();
	for (unsigned i = 0; i < UPDATE_STEP; i += CUCKOO_BURST_MAX)
		removed +=
			side->updater->remove(side->table, &step.key_pointers[i], CUCKOO_BURST_MAX);
	side->updater->reclaim(side->table);
	require(removed == UPDATE_STEP, "the %s table lost a key; this is a bug",
	        side->updater->name);
	return clock_seconds() - start;
}

static double take_turn(void *context)
{
	struct side *side = context;
	double seconds = 0;

	for (size_t i = 0; i < STEPS_A_TURN; i++) {
		const double deleting = delete_some(side);
		const double inserting = insert_new(side, side->numbers);

		seconds += (side->timed & DELETES ? deleting : 0) +
		           (side->timed & INSERTS ? inserting : 0);
	}
	return 1e9 * seconds / (double)(STEPS_A_TURN * UPDATE_STEP) /
	       __builtin_popcount(side->timed);
}

static struct side fill(const struct updater *updater)
{
	struct side side = {updater, updater->create(FLOWS, SLOTS),
	                    bench_allocate(FLOWS * sizeof(uint32_t))};

	for (size_t first = 0; first < FLOWS; first += UPDATE_STEP)
		insert_new(&side, &side.numbers[first]);
	return side;
}

/* Of all the keys that it was ever given, the table must hold the live ones and no others. */
static void check_and_destroy(const struct side *side)
{
	uint64_t difference = 0;

	for (size_t i = 0; i < FLOWS; i++)
		difference += numbered_word(side->numbers[i]);
	for (uint32_t first = 0; first < side->next_number; first += CUCKOO_BURST_MAX) {
		void *flows[CUCKOO_BURST_MAX];

		for (unsigned i = 0; i < CUCKOO_BURST_MAX; i++)
			set_key(i, first + i);
		CUCKOO_FOR_EACH_BIT(i, side->updater->lookup(side->table, step.key_pointers,
		                                             CUCKOO_BURST_MAX, flows))
			difference -= memcmp(flows[i], step.flows[i], UPDATE_VALUE_SIZE)
			                      ? 0
			                      : numbered_word(first + i);
	}
	require(difference == 0, "the %s table lost or kept a key; this is a bug",
	        side->updater->name);
	side->updater->destroy(side->table);
	bench_release(side->numbers, FLOWS * sizeof(uint32_t));
}

static void measure(const char *name, unsigned timed, struct side *ours, struct side *peer)
{
	ours->timed = peer->timed = timed;
	race("ns/update", 15, (struct contender){take_turn, ours},
	     (struct contender){take_turn, peer, peer->updater->name}, "%s load=%u burst=%u", name,
	     LOAD_PERCENT, CUCKOO_BURST_MAX);
}

void bench_update(void)
{
	struct side ours = fill(&updater_cuckoo);
	struct side peer;

	need_dpdk();
	peer = fill(&updater_rte_hash);
	measure("insert", INSERTS, &ours, &peer);
	measure("delete", DELETES, &ours, &peer);
	measure("insert+delete", INSERTS | DELETES, &ours, &peer);
	check_and_destroy(&ours);
	ours = fill(&updater_cuckoo_prefiltered);
	measure("insert+delete filter", INSERTS | DELETES, &ours, &peer);
	check_and_destroy(&ours);
	check_and_destroy(&peer);
}
