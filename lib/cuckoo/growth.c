/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Replacing a table's index, to grow or to rehash, at once or in slices.
 *
 * The new index is built aside, in the order of the entries, and readers see it only when it is
 * complete. Between slices, an insert or delete of an entry that has been passed goes to both
 * indexes. The others need nothing, since their turn is still to come.
 */
#include <errno.h>

#include "table_internal.h"

#define REHASH_TRIES 4U /* a sound hash almost never needs two; a broken one never succeeds */
/* Few, since a virtual machine can take milliseconds a huge page. */
#define FAULT_BYTES_AN_ENTRY 64U
#define PAGE_BYTES ((size_t)4096)

/* Adds the live entries from `first` up to, but not including, `end`. */
static int add_entries(const struct cuckoo_table *table, struct cuckoo_index *index, size_t first,
                       size_t end)
{
	for (; first < end; first += CUCKOO_BURST_MAX) {
		const void *keys[CUCKOO_BURST_MAX];
		uint64_t hashes[CUCKOO_BURST_MAX];
		uint32_t refs[CUCKOO_BURST_MAX];
		unsigned count = 0;

		CUCKOO_FOR_EACH_BIT(i, entries_live(&table->entries, (uint32_t)first,
		                                    (unsigned)(end - first))) {
			refs[count] = (uint32_t)(first + i);
			keys[count] = entry_at(&table->entries.map, refs[count]);
			count++;
		}
		index_prepare(table, index, keys, count, hashes);
		grid_prepare_adds(&index->grid, hashes, count);
		for (unsigned i = 0; i < count; i++) {
			if (index_add(index, hashes[i], refs[i]) != 0)
				return -ENOSPC;
		}
	}
	return 0;
}

static void discard_growth(struct cuckoo_table *table)
{
	index_destroy(table, table->growth.index);
	table->growth = (struct growth){0};
}

static void swap_in(struct cuckoo_table *table, struct cuckoo_index *index)
{
	struct cuckoo_index *old = table_index(table);

	index->grid.search.moves = old->grid.search.moves;
	atomic_store_explicit(&table->index, index, memory_order_release);
	atomic_store_explicit(&table->has_prefilter, index_has_filter(index), memory_order_release);
	if (index->capacity > old->capacity)
		table->stats.growths++;
	table->stats.capacity = index->capacity;
	table->futile_capacity = 0;
	table->swaps++;

	if (table->config.concurrent) {
		old->retired_at = table->retired++;
		old->next_retired = table->retired_indexes;
		table->retired_indexes = old;
	} else {
		index_destroy(table, old);
	}
}

/* If it succeeds, it has overtaken any growth under way. */
int table_rebuild(struct cuckoo_table *table, size_t capacity)
{
	bool prefilter =
		index_has_filter(table->growth.index ? table->growth.index : table_index(table));

	for (unsigned tries = 0; tries < REHASH_TRIES; tries++) {
		struct cuckoo_index *index;
		int error = index_create(table, capacity, prefilter, &index);

		if (error)
			return error;
		if (add_entries(table, index, 0, table->entries.touched) == 0) {
			discard_growth(table);
			swap_in(table, index);
			return 0;
		}
		index_destroy(table, index);
	}
	return -ENOSPC;
}

int cuckoo_table_reserve(struct cuckoo_table *table, size_t capacity)
{
	if (capacity > table->config.max_capacity)
		return -ENOSPC;
	if (!entries_reserve(&table->entries, &table->memory, capacity))
		return -ENOMEM;
	return capacity > table->stats.capacity ? table_rebuild(table, capacity) : 0;
}

int cuckoo_table_begin_growth(struct cuckoo_table *table, size_t capacity, bool prefilter)
{
	struct cuckoo_index *index;
	int error;

	if (capacity < table->stats.capacity)
		return -EINVAL;
	if (capacity > table->config.max_capacity)
		return -ENOSPC;
	error = index_create(table, capacity, prefilter, &index);
	if (error)
		return error;
	discard_growth(table);
	table->growth.index = index;
	table->stats.capacity = capacity;
	return 0;
}

/* The new index refused a key, so other hash keys get their turn. The old one has every key. */
static void rescue_growth(struct cuckoo_table *table)
{
	size_t old_capacity = table_index(table)->capacity;

	if (table_rebuild(table, table->stats.capacity) == 0)
		return;
	discard_growth(table);
	table->stats.capacity =
		old_capacity > table->stats.count ? old_capacity : table->stats.count;
}

/*
 * Touches the pages of the next `bytes` bytes of the new index, and returns how many of those it
 * does not have. Left to random writes, lazily mapped pages would all fault at once.
 */
static size_t fault_in(struct growth *growth, size_t bytes)
{
	const struct cuckoo_index *index = growth->index;
	const size_t in_grid = grid_bytes(&index->grid);
	const size_t first = growth->faulted;

	growth->faulted += cuckoo_min(bytes, in_grid + prefilter_bytes(&index->filter) - first);
	for (size_t at = (first + PAGE_BYTES - 1) & -PAGE_BYTES; at < growth->faulted;
	     at += PAGE_BYTES) {
		volatile unsigned char *byte =
			at < in_grid ? &index->grid.buckets[at]
				     : (unsigned char *)index->filter.lines + (at - in_grid);

		*byte = 0;
	}
	return bytes - (growth->faulted - first);
}

bool cuckoo_table_continue_growth(struct cuckoo_table *table, size_t entries)
{
	struct growth *growth = &table->growth;
	struct cuckoo_index *index = growth->index;
	size_t bytes = cuckoo_min(entries, SIZE_MAX / FAULT_BYTES_AN_ENTRY) * FAULT_BYTES_AN_ENTRY;
	uint32_t first = growth->cursor;

	if (!index)
		return false;
	entries = fault_in(growth, bytes) / FAULT_BYTES_AN_ENTRY;
	growth->cursor += (uint32_t)cuckoo_min(entries, table->entries.touched - first);
	if (add_entries(table, index, first, growth->cursor) != 0) {
		rescue_growth(table);
	} else if (entries > 0 && growth->cursor == table->entries.touched) {
		*growth = (struct growth){0};
		table->stats.growths += index->capacity == table_index(table)->capacity;
		swap_in(table, index);
	}
	return growth->index != NULL;
}

void growth_add(struct cuckoo_table *table, uint32_t ref)
{
	if (add_entries(table, table->growth.index, ref, (size_t)ref + 1) != 0)
		rescue_growth(table);
}
