/* SPDX-License-Identifier: BSD-3-Clause */
/* The table's reading side, apart from the kernels for the default geometry (burst.h). */
#include "table_internal.h"

struct key_search {
	const struct cuckoo_table *table;
	const void *key;
	uint32_t ref;
};

static bool holds_key(void *context, uint32_t ref)
{
	struct key_search *search = context;
	const struct cuckoo_table *table = search->table;

	search->ref = ref;
	return memcmp(entry_at(&table->entries.map, ref), search->key, table->config.key_size) == 0;
}

void *table_find(const struct cuckoo_table *table, const struct cuckoo_index *index,
                 const void *key, uint64_t hash, uint32_t *ref)
{
	struct key_search search = {table, key, 0};

	if (!grid_find(&index->grid, hash, holds_key, &search))
		return NULL;
	*ref = search.ref;
	return table_value(table, search.ref);
}

void *cuckoo_table_find(const struct cuckoo_table *table, const void *key, uint32_t *number)
{
	const struct cuckoo_index *index = table_index(table);
	uint64_t hash;

	table->path->hash(&index->hasher, &key, 1, &hash);
	return table_find(table, index, key, hash, number);
}

void *cuckoo_table_lookup(const struct cuckoo_table *table, const void *key)
{
	uint32_t ref;

	return cuckoo_table_find(table, key, &ref);
}

static void any_geometry_hash(struct burst *burst)
{
	const void *pointers[CUCKOO_BURST_MAX];
	unsigned count = burst->wanted ? 64 - (unsigned)__builtin_clzll(burst->wanted) : 0;

	/* The last key stands in for those that are not wanted. */
	for (unsigned i = 0; i < count; i++)
		pointers[i] = burst_key(burst->keys, burst->wanted >> i & 1 ? i : count - 1,
		                        burst->table->config.key_size);
	if (count > 0)
		burst->table->path->hash(&burst->index->hasher, pointers, count, burst->hashes);
	CUCKOO_FOR_EACH_BIT(i, burst->filtered ? burst->wanted : 0)
		cuckoo_prefetch(prefilter_line(&burst->index->filter, burst->hashes[i]));
}

static void any_geometry_filter(struct burst *burst)
{
	CUCKOO_FOR_EACH_BIT(i, burst->wanted)
		burst->passed ^=
			(uint64_t)!prefilter_may_hold(&burst->index->filter, burst->hashes[i]) << i;
}

static void any_geometry_probe(struct burst *burst)
{
	const struct cuckoo_grid *grid = &burst->index->grid;

	CUCKOO_FOR_EACH_BIT(i, burst->passed) {
		struct grid_item item = grid_item_of(grid, burst->hashes[i]);

		for (unsigned choice = 0; choice < grid->shape.choices; choice++)
			cuckoo_prefetch(grid_bucket(grid, grid_position(grid, item, choice)));
	}
}

static uint64_t any_geometry_compare(struct burst *burst)
{
	const struct cuckoo_table *table = burst->table;
	uint64_t hits = 0;
	uint32_t ref;

	CUCKOO_FOR_EACH_BIT(i, burst->passed) {
		burst->values[i] = table_find(table, burst->index,
		                              burst_key(burst->keys, i, table->config.key_size),
		                              burst->hashes[i], &ref);
		hits |= (uint64_t)(burst->values[i] != NULL) << i;
	}
	return hits;
}

static void start(const struct cuckoo_table *table, struct burst *burst, struct burst_keys keys,
                  uint64_t wanted, void *values[], bool filtered)
{
	static const struct lookup_steps any_geometry = {any_geometry_hash, any_geometry_filter,
	                                                 any_geometry_probe, any_geometry_compare};
	bool fills_lines = table->config.choices == 2 && table->config.slots == LINE_TABLE_SLOTS;

	burst->steps = fills_lines && wanted ? &table->path->lookup : &any_geometry;
	burst->table = table;
	burst->index = table_index(table);
	burst->keys = keys;
	burst->values = values;
	burst->wanted = burst->passed = wanted;
	burst->filtered = filtered && index_has_filter(burst->index);
	burst->steps_left = 1 + burst->filtered;
	burst->steps->hash(burst);
}

void cuckoo_table_lookup_start(const struct cuckoo_table *table, struct cuckoo_lookup *lookup,
                               const void *keys, uint64_t wanted, void *values[], bool filtered)
{
	start(table, (struct burst *)lookup, (struct burst_keys){.array = keys}, wanted, values,
	      filtered);
}

void cuckoo_table_lookup_advance(struct cuckoo_lookup *lookup)
{
	struct burst *burst = (struct burst *)lookup;

	if (burst->steps_left > 0)
		(--burst->steps_left > 0 ? burst->steps->filter : burst->steps->probe)(burst);
}

uint64_t cuckoo_table_lookup_finish(struct cuckoo_lookup *lookup, uint64_t *rejected)
{
	struct burst *burst = (struct burst *)lookup;

	if (burst->steps_left > 1)
		burst->steps->filter(burst);
	if (burst->steps_left > 0)
		burst->steps->probe(burst);
	if (rejected)
		*rejected = burst->wanted & ~burst->passed;
	return burst->steps->compare(burst);
}

static uint64_t lookup_wanted(const struct cuckoo_table *table, struct burst_keys keys,
                              uint64_t wanted, void *values[], uint64_t *rejected)
{
	struct cuckoo_lookup lookup;

	start(table, (struct burst *)&lookup, keys, wanted, values, rejected != NULL);
	return cuckoo_table_lookup_finish(&lookup, rejected);
}

static uint64_t lookup_pointers(const struct cuckoo_table *table, const void *const keys[],
                                unsigned count, void *values[], uint64_t *rejected)
{
	const void *padded[CUCKOO_BURST_MAX + BURST_GROUP_MAX];

	if (count < CUCKOO_BURST_MAX && count % BURST_GROUP_MAX) {
		memcpy(padded, keys, count * sizeof(*keys));
		for (unsigned i = 0; i < BURST_GROUP_MAX; i++)
			padded[count + i] = keys[0];
		keys = padded;
	}
	return lookup_wanted(table, (struct burst_keys){.pointers = keys}, burst_mask(count),
	                     values, rejected);
}

uint64_t cuckoo_table_lookup_burst(const struct cuckoo_table *table, const void *const keys[],
                                   unsigned count, void *values[])
{
	return lookup_pointers(table, keys, count, values, NULL);
}

uint64_t cuckoo_table_lookup_filtered(const struct cuckoo_table *table, const void *const keys[],
                                      unsigned count, void *values[], uint64_t *rejected)
{
	return lookup_pointers(table, keys, count, values, rejected);
}

uint64_t cuckoo_table_lookup_array(const struct cuckoo_table *table, const void *keys,
                                   uint64_t wanted, void *values[], uint64_t *rejected)
{
	return lookup_wanted(table, (struct burst_keys){.array = keys}, wanted, values, rejected);
}

bool cuckoo_table_has_prefilter(const struct cuckoo_table *table)
{
	return atomic_load_explicit(&table->has_prefilter, memory_order_acquire);
}

const void *cuckoo_table_key(const struct cuckoo_table *table, const void *value)
{
	return (const unsigned char *)value - table->value_offset;
}
