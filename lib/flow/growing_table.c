/* SPDX-License-Identifier: BSD-3-Clause */
#include "flow/growing_table.h"

#include <errno.h>

#include <rte_common.h>

/* Up to here a table doubles. Then it grows by half, so that its empty buckets cost less. */
#define DOUBLING_LIMIT 1000000U
/* The old buckets take the inserts meanwhile, and so get 3% fuller than planned. */
#define ENTRIES_AN_INSERT 32U

int growing_table_init(struct growing_table *growing, struct cuckoo_table_config config,
                       size_t usual_limit, enum cuckooflow_prefilter prefilter)
{
	*growing = (struct growing_table){NULL, usual_limit, config.max_capacity, prefilter};
	config.prefilter = prefilter != CUCKOOFLOW_PREFILTER_OFF;
	return cuckoo_table_create(&config, &growing->table);
}

static int grow(struct growing_table *growing, size_t capacity)
{
	size_t limit = capacity < growing->usual_limit ? growing->usual_limit : growing->limit;
	size_t next =
		capacity < DOUBLING_LIMIT ? 2 * capacity + !capacity : capacity + capacity / 2;

	if (capacity == limit)
		return -ENOSPC;
	next = RTE_MIN(next, limit);
	cuckoo_table_continue_growth(growing->table, SIZE_MAX);
	return cuckoo_table_begin_growth(growing->table, next,
	                                 growing->prefilter != CUCKOOFLOW_PREFILTER_OFF);
}

void growing_table_insert(struct growing_table *growing, const void *const keys[],
                          const void *const values[], size_t count, void *stored[],
                          uint32_t numbers[], int results[])
{
	for (size_t i = 0, part; i < count; i += part) {
		struct cuckoo_table_stats stats = cuckoo_table_stats(growing->table);

		part = RTE_MIN(count - i, stats.capacity - stats.count);
		if (part > 0) {
			cuckoo_table_insert_numbered(growing->table, &keys[i], &values[i], part,
			                             &stored[i], &numbers[i], &results[i]);
			cuckoo_table_continue_growth(growing->table, part * ENTRIES_AN_INSERT);
			continue;
		}
		/* Only a new key is a reason to grow. Once that has begun, it gets another turn. */
		stored[i] = cuckoo_table_find(growing->table, keys[i], &numbers[i]);
		results[i] = stored[i] ? -EEXIST : grow(growing, stats.capacity);
		part = results[i] != 0;
	}
}
