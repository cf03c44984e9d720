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

static uint64_t lookup_any_geometry(const struct cuckoo_table *table, struct burst_keys keys,
                                    uint64_t wanted, void *values[], uint64_t *rejected)
{
	const struct cuckoo_index *index = table_index(table);
	const struct cuckoo_grid *grid = &index->grid;
	bool filtered = rejected && index_has_filter(index);
	const void *pointers[CUCKOO_BURST_MAX];
	uint64_t hashes[CUCKOO_BURST_MAX];
	unsigned count = 64 - (unsigned)__builtin_clzll(wanted);
	uint64_t hits = 0;
	uint32_t ref;

	/* The last key stands in for those that are not wanted. */
	for (unsigned i = 0; i < count; i++)
		pointers[i] =
			burst_key(keys, wanted >> i & 1 ? i : count - 1, table->config.key_size);
	table->path->hash(&index->hasher, pointers, count, hashes);
	if (filtered) {
		CUCKOO_FOR_EACH_BIT(i, wanted)
			cuckoo_prefetch(prefilter_line(&index->filter, hashes[i]));
		CUCKOO_FOR_EACH_BIT(i, wanted)
			*rejected |= (uint64_t)!prefilter_may_hold(&index->filter, hashes[i]) << i;
		wanted &= ~*rejected;
	}
	CUCKOO_FOR_EACH_BIT(i, wanted) {
		struct grid_item item = grid_item_of(grid, hashes[i]);

		for (unsigned choice = 0; choice < grid->shape.choices; choice++)
			cuckoo_prefetch(grid_bucket(grid, grid_position(grid, item, choice)));
	}
	CUCKOO_FOR_EACH_BIT(i, wanted) {
		values[i] = table_find(table, index, pointers[i], hashes[i], &ref);
		hits |= (uint64_t)(values[i] != NULL) << i;
	}
	return hits;
}

static uint64_t lookup_wanted(const struct cuckoo_table *table, struct burst_keys keys,
                              uint64_t wanted, void *values[], uint64_t *rejected)
{
	if (rejected)
		*rejected = 0;
	if (wanted == 0)
		return 0;
	if (table->config.choices == 2 && table->config.slots == LINE_TABLE_SLOTS)
		return table->path->lookup(table, keys, wanted, values, rejected);
	return lookup_any_geometry(table, keys, wanted, values, rejected);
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
