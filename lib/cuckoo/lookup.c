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

static uint64_t lookup_any_geometry(const struct cuckoo_table *table, const void *const keys[],
                                    unsigned count, void *values[], uint64_t *rejected)
{
	const struct cuckoo_index *index = table_index(table);
	const struct cuckoo_grid *grid = &index->grid;
	uint64_t hashes[CUCKOO_BURST_MAX];
	uint64_t wanted = burst_mask(count);
	uint64_t hits = 0;
	uint32_t ref;

	table->path->hash(&index->hasher, keys, count, hashes);
	if (rejected && index->filter.buckets) {
		wanted = table->path->filter(&index->filter, hashes, count);
		*rejected = burst_mask(count) & ~wanted;
	}
	CUCKOO_FOR_EACH_BIT(i, wanted) {
		struct grid_item item = grid_item_of(grid, hashes[i]);

		for (unsigned choice = 0; choice < grid->shape.choices; choice++)
			cuckoo_prefetch(grid_bucket(grid, grid_position(grid, item, choice)));
	}
	CUCKOO_FOR_EACH_BIT(i, wanted) {
		values[i] = table_find(table, index, keys[i], hashes[i], &ref);
		hits |= (uint64_t)(values[i] != NULL) << i;
	}
	return hits;
}

static uint64_t lookup_burst(const struct cuckoo_table *table, const void *const keys[],
                             unsigned count, void *values[], uint64_t *rejected)
{
	count = (unsigned)cuckoo_min(count, CUCKOO_BURST_MAX);
	if (table->config.choices == 2 && table->config.slots == LINE_TABLE_SLOTS)
		return table->path->lookup(table, keys, count, values, rejected);
	return lookup_any_geometry(table, keys, count, values, rejected);
}

uint64_t cuckoo_table_lookup_burst(const struct cuckoo_table *table, const void *const keys[],
                                   unsigned count, void *values[])
{
	return lookup_burst(table, keys, count, values, NULL);
}

uint64_t cuckoo_table_lookup_filtered(const struct cuckoo_table *table, const void *const keys[],
                                      unsigned count, void *values[], uint64_t *rejected)
{
	*rejected = 0;
	return lookup_burst(table, keys, count, values, rejected);
}

uint64_t cuckoo_table_lookup_array(const struct cuckoo_table *table, const void *keys,
                                   uint64_t wanted, void *values[], uint64_t *rejected)
{
	const void *pointers[CUCKOO_BURST_MAX] = {0};
	void *found[CUCKOO_BURST_MAX];
	uint64_t settled = 0;
	uint64_t hits = 0;
	unsigned count = 0;
	uint64_t packed;

	CUCKOO_FOR_EACH_BIT(i, wanted)
		pointers[count++] = (const char *)keys + i * table->config.key_size;
	packed = lookup_burst(table, pointers, count, found, rejected ? &settled : NULL);
	if (rejected)
		*rejected = 0;
	count = 0;
	CUCKOO_FOR_EACH_BIT(i, wanted) {
		if (packed >> count & 1)
			values[i] = found[count];
		hits |= (packed >> count & 1) << i;
		if (rejected)
			*rejected |= (settled >> count & 1) << i;
		count++;
	}
	return hits;
}

bool cuckoo_table_has_prefilter(const struct cuckoo_table *table)
{
	return atomic_load_explicit(&table->has_prefilter, memory_order_acquire);
}

const void *cuckoo_table_key(const struct cuckoo_table *table, const void *value)
{
	return (const unsigned char *)value - table->value_offset;
}
