/* SPDX-License-Identifier: BSD-3-Clause */
/* The table's reading side, apart from the kernels that each CPU path has of its own (burst.h). */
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

	return table_find(table, index, key, table_hash(table, index, key), number);
}

void *cuckoo_table_lookup(const struct cuckoo_table *table, const void *key)
{
	uint32_t ref;

	return cuckoo_table_find(table, key, &ref);
}

/* Other geometries only load their buckets here, and leave every key to table_find(). */
static void probe(struct burst *burst)
{
	const struct cuckoo_grid *grid = &burst->index->grid;

	if (grid->is_line_table) {
		burst->path->probe(burst);
		return;
	}
	CUCKOO_FOR_EACH_BIT(i, burst->passed) {
		for (unsigned choice = 0; choice < grid->shape.choices; choice++)
			grid_prefetch(grid, grid_item_of(grid, burst->hashes[i]), choice);
	}
	burst->found = (struct probe_masks){.open = burst->passed};
}

static void start(const struct cuckoo_table *table, struct burst *burst, struct burst_keys keys,
                  uint64_t wanted, void *values[], bool filtered)
{
	burst->path = table->path;
	burst->table = table;
	burst->index = table_index(table);
	burst->keys = keys;
	burst->values = values;
	burst->wanted = burst->passed = wanted;
	burst->filtered = filtered && index_has_filter(burst->index);
	burst->steps_left = 1 + burst->filtered;
	burst->path->start(burst);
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
		(--burst->steps_left > 0 ? burst->path->sift : probe)(burst);
}

uint64_t cuckoo_table_lookup_finish(struct cuckoo_lookup *lookup, uint64_t *rejected)
{
	struct burst *burst = (struct burst *)lookup;

	if (burst->steps_left > 1)
		burst->path->sift(burst);
	if (burst->steps_left > 0)
		probe(burst);
	if (rejected)
		*rejected = burst->wanted & ~burst->passed;
	return burst->path->compare(burst);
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
