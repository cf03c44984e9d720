/* SPDX-License-Identifier: BSD-3-Clause */
/* A shard's memory, which the control thread keeps ahead of the owner's need. */
#include <stdlib.h>

#include "flow/shard.h"

/* What a flood can take while the control thread is held up for some milliseconds. */
#define SPARE_FLOWS 131072U
#define SPARE_FLOWS_LEAST 32768U /* for each of many workers, and a family that has no flows */
#define SPARE_OFFLINE POOL_CHUNK
#define RECORDS_LIVE 32768U
#define RECORDS_OFFLINE 2048U /* half of it takes a turn of ageing */

#define LOAD_PERCENT 88U
/* From here on an index grows by half, so that its empty slots cost less. */
#define DOUBLING_LIMIT 1000000U
#define TOUCHED_A_TURN (2U << 20) /* bytes */
#define PAGE_BYTES 4096U
#define BUCKETS_LEAST 64U

static size_t index_bytes(size_t slots)
{
	return sizeof(struct shard_index) + slots / INDEX_SLOTS * sizeof(struct index_bucket);
}

static struct shard_index *make_index(struct shard_table *table, size_t flows)
{
	const struct cuckoo_allocator *allocator = &table->entries.allocator;
	const size_t buckets = BUCKETS_LEAST + flows * 100 / LOAD_PERCENT / INDEX_SLOTS;
	struct shard_index *index =
		allocator->allocate(allocator->context, index_bytes(buckets * INDEX_SLOTS));

	if (index)
		index->size = buckets;
	table->touched = sizeof(*index);
	return index;
}

/* Writes to so many more of its bytes, so that no worker waits for a page. Says if it is ready. */
static bool touch(struct shard_table *table, struct shard_index *index, size_t bytes)
{
	const size_t slots = (size_t)index->size * INDEX_SLOTS;

	for (; table->touched < index_bytes(slots);
	     table->touched += PAGE_BYTES, bytes -= PAGE_BYTES) {
		if (bytes < PAGE_BYTES)
			return false;
		((volatile char *)index)[table->touched] = 0;
	}
	table->slots = slots;
	return true;
}

static void free_index(const struct shard_table *table, struct shard_index *index)
{
	if (index)
		table->entries.allocator.release(table->entries.allocator.context, index,
		                                 index_bytes((size_t)index->size * INDEX_SLOTS));
}

static size_t spare_flows(const struct shard_config *config, bool is_in_use)
{
	if (config->is_offline)
		return SPARE_OFFLINE;
	return MAX(is_in_use ? SPARE_FLOWS / config->shard_count : 0, SPARE_FLOWS_LEAST);
}

bool shard_init(struct shard *shard, const struct shard_config *config,
                struct shard_commons *commons, size_t capacity)
{
	const size_t size = config->stateful         ? sizeof(struct learned_flow)
	                    : config->active_timeout ? LEARNED_FLOW_WITH_RECORDS
	                                             : LEARNED_FLOW_LEAST;
	const size_t records = config->is_offline ? RECORDS_OFFLINE : RECORDS_LIVE;

	shard->config = *config;
	shard->commons = commons;
	shard->eviction = (struct eviction){
		{&shard->tables[FAMILY_IPV4].entries, &shard->tables[FAMILY_IPV6].entries},
		&shard->extensions};
	shard->records = calloc(records, sizeof(*shard->records));
	shard->record_mask = records - 1;
	shard->extensions.entries_have_records = size >= LEARNED_FLOW_WITH_RECORDS;
	for (unsigned family = 0; family < FAMILY_COUNT; family++) {
		struct shard_table *table = &shard->tables[family];
		const size_t spare = spare_flows(config, family == FAMILY_IPV4);
		const size_t flows =
			MIN(config->max_flows, MAX(family == FAMILY_IPV4 ? capacity : 0, spare));

		if (!pool_init(&table->entries, flow_key_size(family) + size, config->max_flows,
		               config->node) ||
		    !pool_supply(&table->entries, flows) ||
		    !(table->index = make_index(table, MIN(config->max_flows, flows + spare))))
			return false;
		touch(table, table->index, SIZE_MAX);
	}
	return shard->records &&
	       deadlines_init(&shard->deadlines, config->max_flows + POOL_CHUNK) &&
	       pool_init(&shard->extensions.pool, sizeof(struct learned_extension),
	                 config->max_flows, config->node) &&
	       pool_supply(&shard->extensions.pool, POOL_CHUNK);
}

void shard_free(struct shard *shard)
{
	for (struct shard_table *table = shard->tables; table < shard->tables + FAMILY_COUNT;
	     table++) {
		free_index(table, table->index);
		free_index(table, table->prepared);
		free_index(table, table->offered);
		free_index(table, table->outgrown);
		pool_free(&table->entries);
	}
	pool_free(&shard->extensions.pool);
	deadlines_free(&shard->deadlines);
	free(shard->records);
}

static bool supply_table(const struct shard_config *config, struct shard_table *table)
{
	const size_t count = relaxed_load(&table->entries.count);
	const size_t wanted = MIN(config->max_flows, count + spare_flows(config, count > 0));
	struct shard_index *outgrown = atomic_load_explicit(&table->outgrown, memory_order_acquire);

	if (outgrown) {
		free_index(table, outgrown);
		relaxed_store(&table->outgrown, NULL);
		table->is_growing = false;
	}
	/* A large one takes many turns to prepare, so it begins earlier. */
	if (!table->is_growing &&
	    MIN(config->max_flows, wanted + wanted / 32) * 100 > table->slots * LOAD_PERCENT) {
		table->prepared = make_index(
			table, MIN(config->max_flows,
		                   wanted + (wanted < DOUBLING_LIMIT ? wanted : wanted / 2)));
		table->is_growing = table->prepared != NULL;
	}
	if (table->prepared &&
	    touch(table, table->prepared, config->is_offline ? SIZE_MAX : TOUCHED_A_TURN)) {
		atomic_store_explicit(&table->offered, table->prepared, memory_order_release);
		table->prepared = NULL;
	}
	/* No more than the index can hold, in which a search for room would take long. */
	pool_supply(&table->entries, MIN(wanted, table->slots * LOAD_PERCENT / 100));
	return table->is_growing;
}

bool shard_supply(struct shard *shard)
{
	const size_t extended = relaxed_load(&shard->extensions.pool.count);
	const bool grows = supply_table(&shard->config, &shard->tables[FAMILY_IPV4]);

	pool_supply(&shard->extensions.pool,
	            extended + (extended < POOL_CHUNK / 2 ? 0 : POOL_CHUNK + extended / 16));
	return supply_table(&shard->config, &shard->tables[FAMILY_IPV6]) || grows;
}

void shard_add_stats(const struct shard *shard, struct cuckooflow_stats *stats)
{
	tally_read(&shard->tally, stats);
	stats->inserts += relaxed_load(tally_of(&shard->tally, learned));
	stats->capacity += MAX(relaxed_load(&shard->tables[FAMILY_IPV4].entries.supplied),
	                       relaxed_load(&shard->tables[FAMILY_IPV6].entries.supplied));
	stats->memory_bytes += shard->extensions.pool.bytes;
	for (const struct shard_table *table = shard->tables; table < shard->tables + FAMILY_COUNT;
	     table++) {
		stats->flows += relaxed_load(&table->entries.count);
		stats->slots += table->slots;
		stats->memory_bytes += table->entries.bytes + index_bytes(table->slots) +
		                       deadlines_bytes(relaxed_load(&table->entries.supplied));
	}
}
