/* SPDX-License-Identifier: BSD-3-Clause */
#include "index.h"

#include <errno.h>

#include "grid_writer.h"

#define PAGE_BYTES ((size_t)4096)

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

int index_create(const struct cuckoo_table_config *config, size_t capacity, bool prefilter,
                 uint64_t generation, struct cuckoo_memory *memory, struct cuckoo_index **index)
{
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
	error = cuckoo_hasher_init(&made->hasher, &config->hash, config->key_size, generation,
	                           memory);
	if (!error)
		error = grid_init(&made->grid, &shape, memory);
	if (!error && prefilter)
		error = prefilter_init(&made->filter, capacity, memory);
	if (error)
		index_destroy(made, memory);
	else
		*index = made;
	return error;
}

void index_destroy(struct cuckoo_index *index, struct cuckoo_memory *memory)
{
	if (!index)
		return;
	prefilter_free(&index->filter, memory);
	grid_free(&index->grid, memory);
	cuckoo_hasher_free(&index->hasher, memory);
	cuckoo_release(memory, index, sizeof(*index));
}

size_t index_fault_in(struct cuckoo_index *index, size_t *done, size_t bytes)
{
	size_t in_grid = grid_bytes(&index->grid);
	size_t total = in_grid + prefilter_bytes(&index->filter);
	size_t first = *done;

	*done += cuckoo_min(bytes, total - first);
	for (size_t at = (first + PAGE_BYTES - 1) & -PAGE_BYTES; at < *done; at += PAGE_BYTES) {
		volatile unsigned char *byte =
			at < in_grid ? &index->grid.buckets[at]
				     : (unsigned char *)index->filter.lines + (at - in_grid);

		*byte = 0;
	}
	return *done - first;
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

void index_prefetch(const struct cuckoo_index *index, const uint64_t hashes[], unsigned count)
{
	for (unsigned i = 0; i < count; i++) {
		grid_prefetch_home(&index->grid, hashes[i]);
		if (index_has_filter(index))
			cuckoo_prefetch(prefilter_line(&index->filter, hashes[i]));
	}
}
