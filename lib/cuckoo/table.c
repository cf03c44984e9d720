/* SPDX-License-Identifier: BSD-3-Clause */
/* A table as a whole: creation, reclamation, iteration and statistics. */
#include <errno.h>

#include "table_internal.h"

#define VALUE_SIZE_MAX (1U << 20)

struct cuckoo_table_config cuckoo_table_defaults(size_t key_size, size_t value_size,
                                                 size_t capacity)
{
	return (struct cuckoo_table_config){.key_size = key_size,
	                                    .value_size = value_size,
	                                    .capacity = capacity,
	                                    .choices = 2,
	                                    .slots = LINE_TABLE_SLOTS,
	                                    .stash_size = 8,
	                                    .search_budget = SEARCH_BUDGET_DEFAULT};
}

static bool config_valid(const struct cuckoo_table_config *c)
{
	return cuckoo_hash_config_valid(&c->hash, c->key_size) && c->value_size <= VALUE_SIZE_MAX &&
	       c->capacity <= CUCKOO_CAPACITY_MAX && c->max_capacity <= CUCKOO_CAPACITY_MAX &&
	       (c->max_capacity == 0 || c->max_capacity >= c->capacity) && c->choices >= 2 &&
	       c->choices <= GRID_CHOICES_MAX &&
	       (c->slots == 1 || c->slots == 2 || c->slots == 4 || c->slots == 8) &&
	       c->max_load >= 0 && c->max_load <= 1 && c->stash_size <= CUCKOO_STASH_MAX &&
	       c->search_budget <= SEARCH_BUDGET_MAX && (unsigned)c->when_stuck <= CUCKOO_REFUSE;
}

int cuckoo_table_create(const struct cuckoo_table_config *config, struct cuckoo_table **table)
{
	struct cuckoo_index *index = NULL;
	struct cuckoo_memory memory;
	struct cuckoo_table *made;
	size_t entry_limit;
	int error;

	if (!config || !table || !config_valid(config) ||
	    cuckoo_memory_init(&memory, &config->allocator) != 0)
		return -EINVAL;
	if (!cpu_path_find(config->cpu_path))
		return -ENOTSUP;
	made = cuckoo_allocate(&memory, sizeof(*made));
	if (!made)
		return -ENOMEM;
	made->memory = memory;
	made->config = *config;
	if (config->max_capacity == 0)
		made->config.max_capacity = config->capacity;
	made->path = cpu_path_find(config->cpu_path);
	made->value_offset = table_value_offset(config->key_size);
	made->stats.capacity = config->capacity;

	/* Retired entries must not count against the capacity. */
	entry_limit = made->config.max_capacity * (config->concurrent ? 2 : 1);
	error = entries_init(&made->entries, made->value_offset + config->value_size,
	                     (uint32_t)(entry_limit ? entry_limit : 1), &made->memory);
	if (!error)
		error = index_create(made, config->capacity, config->prefilter, &index);
	atomic_init(&made->index, index);
	atomic_init(&made->has_prefilter, config->prefilter);
	if (error)
		cuckoo_table_destroy(made);
	else
		*table = made;
	return error;
}

void cuckoo_table_destroy(struct cuckoo_table *table)
{
	if (!table)
		return;
	cuckoo_table_reclaim(table, table->retired);
	index_destroy(table, table->growth.index);
	index_destroy(table, table_index(table));
	entries_free(&table->entries, &table->memory);
	cuckoo_release(&table->memory, table, sizeof(*table));
}

uint64_t cuckoo_table_retired(const struct cuckoo_table *table)
{
	return table->retired;
}

void cuckoo_table_reclaim(struct cuckoo_table *table, uint64_t mark)
{
	struct cuckoo_index **link = &table->retired_indexes;

	mark = mark < table->retired ? mark : table->retired;
	if (mark <= table->reclaimed)
		return;
	while (*link && (*link)->retired_at >= mark)
		link = &(*link)->next_retired;
	while (*link) {
		struct cuckoo_index *index = *link;

		*link = index->next_retired;
		index_destroy(table, index);
		table->reclaimed++;
	}
	/* Whatever else was retired before the mark is an entry. */
	table->entries.first_retired += (uint32_t)(mark - table->reclaimed);
	table->reclaimed = mark;
}

void *cuckoo_table_next(const struct cuckoo_table *table, size_t *cursor)
{
	while (*cursor < table->entries.touched) {
		uint32_t ref = (uint32_t)(*cursor)++;

		if (entries_live(&table->entries, ref, 1))
			return table_value(table, ref);
	}
	return NULL;
}

uint64_t cuckoo_table_values(const struct cuckoo_table *table, uint32_t first, unsigned count,
                             void *values[])
{
	const struct entry_map map = table->entries.map;
	size_t value_offset = table->value_offset;
	uint64_t live = entries_live(&table->entries, first, count);

	CUCKOO_FOR_EACH_BIT(i, live)
		values[i] = entry_fetch(&map, first + (uint32_t)i) + value_offset;
	return live;
}

uint32_t cuckoo_table_numbers_used(const struct cuckoo_table *table)
{
	return table->entries.touched;
}

struct cuckoo_table_stats cuckoo_table_stats(const struct cuckoo_table *table)
{
	const struct cuckoo_grid *grid = &table_index(table)->grid;
	struct cuckoo_table_stats stats = table->stats;

	stats.slots = (size_t)grid->shape.buckets * grid->shape.slots;
	stats.displaced = grid->displaced;
	stats.stash_used = grid->stash_used;
	stats.moves = grid->search.moves;
	stats.memory_bytes = table->memory.bytes;
	stats.cpu_path = table->path->name;
	return stats;
}
