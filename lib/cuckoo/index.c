/* SPDX-License-Identifier: BSD-3-Clause */
/* An index is a grid and a prefilter, which are made and changed together. */
#include <errno.h>

#include "table_internal.h"

/* Well below where inserts first fail, so that they stay quick and most keys stay at home. */
static double safe_load(unsigned choices, unsigned slots)
{
	if (choices == 2 && slots <= 2)
		return slots == 1 ? 0.42 : 0.8;
	return slots == 1 && choices == 3 ? 0.85 : 0.9;
}

static double buckets_for(const struct cuckoo_table_config *config, size_t capacity)
{
	if (config->max_load > 0)
		return (double)capacity / config->max_load / config->slots;
	return (double)(capacity + cuckoo_slack(capacity)) /
	       safe_load(config->choices, config->slots) / config->slots;
}

int index_create(struct cuckoo_table *table, size_t capacity, bool prefilter,
                 struct cuckoo_index **index)
{
	const struct cuckoo_table_config *config = &table->config;
	struct cuckoo_memory *memory = &table->memory;
	double buckets = buckets_for(config, capacity);
	struct grid_shape shape = {.choices = config->choices,
	                           .slots = config->slots,
	                           .stash_size = config->stash_size,
	                           .search_budget = config->search_budget,
	                           .has_refs = true};
	struct cuckoo_index *made;
	int error;

	if (buckets >= UINT32_MAX || buckets >= (double)(SIZE_MAX / CUCKOO_LINE))
		return -ENOMEM;
	shape.buckets = (uint32_t)buckets;
	while (shape.buckets < buckets || shape.buckets < 2)
		shape.buckets++;

	made = cuckoo_allocate(memory, sizeof(*made));
	if (!made)
		return -ENOMEM;
	made->capacity = capacity;
	error = cuckoo_hasher_init(&made->hasher, &config->hash, config->key_size,
	                           table->generation++, memory);
	if (!error)
		error = grid_init(&made->grid, &shape, memory);
	if (!error && prefilter)
		error = prefilter_init(&made->filter, capacity, memory);
	if (error)
		index_destroy(table, made);
	else
		*index = made;
	return error;
}

void index_destroy(struct cuckoo_table *table, struct cuckoo_index *index)
{
	if (!index)
		return;
	prefilter_free(&index->filter, &table->memory);
	grid_free(&index->grid, &table->memory);
	cuckoo_hasher_free(&index->hasher, &table->memory);
	cuckoo_release(&table->memory, index, sizeof(*index));
}

/* The filter learns of a key first and forgets it last, so it never hides one. */
int index_add(struct cuckoo_index *index, uint64_t hash, uint32_t ref)
{
	int error;

	if (index_has_filter(index))
		prefilter_add(&index->filter, hash);
	error = grid_add(&index->grid, hash, ref);
	if (error && index_has_filter(index))
		prefilter_remove(&index->filter, hash);
	return error;
}

int index_remove(struct cuckoo_index *index, uint64_t hash, uint32_t ref)
{
	int error = grid_remove(&index->grid, hash, ref);

	if (!error && index_has_filter(index))
		prefilter_remove(&index->filter, hash);
	return error;
}

void index_prepare(const struct cuckoo_table *table, const struct cuckoo_index *index,
                   const void *const keys[], unsigned count, uint64_t hashes[])
{
	table->path->hash(&index->hasher, keys, count, hashes);
	for (unsigned i = 0; i < count; i++) {
		grid_prefetch(&index->grid, grid_item_of(&index->grid, hashes[i]), 0);
		if (index_has_filter(index))
			cuckoo_prefetch(prefilter_line(&index->filter, hashes[i]));
	}
}
