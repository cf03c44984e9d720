/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Inserts and deletes in the engine's two stores, both 90% full. A step deletes a few flows,
 * reclaims them, and inserts as many new ones, so the load stays the same. Flows leave in random
 * order, as real ones do: in their order of arrival, the entries would be read like an array.
 */
#include "flow/store.h"
#include "memory/huge_pages.h"
#include "queries.h"

#define STEP 2048U
#define KEYS (scaled(3770000) / STEP * STEP)
#define KEY_SIZE 16U

struct updater {
	const struct store_kind *kind;
	struct cuckoo_table *store;
	uint32_t *flows; /* the number of each entry's key */
	uint32_t *entries; /* the numbers of the live ones */
	uint32_t keys_made;
	uint64_t random;
	bool times_deletes;
};

static uint8_t keys[STEP][KEY_SIZE];

static void make_key(unsigned i, uint32_t number)
{
	const struct flow_key key = numbered_key(number, FAMILY_IPV4);

	memcpy(keys[i], &key, KEY_SIZE);
}

/* rte_hash has no bulk updates, so this goes before its bursts and overlaps their cache misses. */
static unsigned count_present(const struct updater *self, unsigned first)
{
	struct cuckoo_lookup lookup;
	void *values[CUCKOO_BURST_MAX];

	self->kind->lookup_start(self->store, &lookup, keys[first], UINT64_MAX, values, false);
	return __builtin_popcountll(self->kind->lookup_finish(&lookup, &(uint64_t){0}));
}

static size_t insert_burst(const struct updater *self, unsigned first, uint32_t entries[])
{
	static const uint8_t value[VALUE_SIZE];
	const void *pointers[CUCKOO_BURST_MAX];
	size_t added = 0;

	for (unsigned i = 0; i < CUCKOO_BURST_MAX; i++)
		pointers[i] = keys[first + i];
	if (self->kind == &store_cuckoo)
		return cuckoo_table_insert_numbered(self->store, pointers, NULL, CUCKOO_BURST_MAX,
		                                    NULL, entries, NULL);
	count_present(self, first);
	for (unsigned i = 0; i < CUCKOO_BURST_MAX; i++)
		added += !self->kind->insert(self->store, pointers[i], value, KEYS, &(void *){0},
		                             &entries[i]);
	return added;
}

/* These two return the seconds that they took. */
static double insert_new(struct updater *self, uint32_t entries[STEP])
{
	double seconds;

	for (unsigned i = 0; i < STEP; i++)
		make_key(i, self->keys_made + i);
	seconds = clock_seconds();
	for (unsigned i = 0; i < STEP; i += CUCKOO_BURST_MAX)
		require(insert_burst(self, i, &entries[i]) == CUCKOO_BURST_MAX,
		        "the %s table refused a key; this is a bug", self->kind->name);
	seconds = clock_seconds() - seconds;
	for (unsigned i = 0; i < STEP; i++)
		self->flows[entries[i]] = self->keys_made++;
	return seconds;
}

/* It frees the first places of `entries`, by the first steps of a shuffle. */
static double delete_some(struct updater *self)
{
	uint32_t leavers[STEP];
	double start;

	for (unsigned i = 0; i < STEP; i++) {
		uint32_t *place = &self->entries[i + random_below(&self->random, KEYS - i)];

		leavers[i] = *place;
		*place = self->entries[i];
		make_key(i, self->flows[leavers[i]]);
	}
	start = clock_seconds();
	for (unsigned i = 0; i < STEP; i += CUCKOO_BURST_MAX) {
		if (self->kind != &store_cuckoo)
			count_present(self, i);
		self->kind->remove(self->store, &leavers[i], CUCKOO_BURST_MAX);
	}
	self->kind->reclaim(self->store, self->kind->retired(self->store));
	return clock_seconds() - start;
}

static double take_turn(void *side)
{
	struct updater *self = side;
	const unsigned steps = scaled(256);
	double seconds = 0;

	for (unsigned i = 0; i < steps; i++) {
		const double deleting = delete_some(self);
		const double inserting = insert_new(self, self->entries);

		seconds += self->times_deletes ? deleting : inserting;
	}
	return 1e9 * seconds / (steps * STEP);
}

static struct updater fill(const struct store_kind *kind)
{
	struct updater self = {kind, NULL, calloc(KEYS, sizeof(uint32_t)),
	                       calloc(KEYS, sizeof(uint32_t))};

	require(self.flows && self.entries &&
	                !kind->create(cuckoo_table_defaults(KEY_SIZE, VALUE_SIZE, KEYS),
	                              NUMA_NODE_ANY, &self.store),
	        OUT_OF_MEMORY);
	for (size_t first = 0; first < KEYS; first += STEP)
		insert_new(&self, &self.entries[first]);
	return self;
}

static void check_and_destroy(const struct updater *self)
{
	uint32_t present = 0;

	for (uint32_t first = 0; first < self->keys_made; first += STEP) {
		for (unsigned i = 0; i < STEP; i++)
			make_key(i, first + i);
		for (unsigned i = 0; i < STEP; i += CUCKOO_BURST_MAX)
			present += count_present(self, i);
	}
	require(present == KEYS, "the %s table lost or kept a key; this is a bug",
	        self->kind->name);
	self->kind->destroy(self->store);
	free(self->flows);
	free(self->entries);
}

void bench_update(void)
{
	struct updater ours = fill(&store_cuckoo);
	struct updater peer;

	need_dpdk();
	peer = fill(&store_rte_hash);
	race(named("insert flows=%u", KEYS), "ns/update", 15, take_turn, &ours, "rte_hash", &peer);
	ours.times_deletes = peer.times_deletes = true;
	race(named("delete flows=%u", KEYS), "ns/update", 15, take_turn, &ours, "rte_hash", &peer);
	check_and_destroy(&ours);
	check_and_destroy(&peer);
}
