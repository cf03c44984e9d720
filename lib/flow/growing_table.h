/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A cuckoo table that grows a little with each insert, so that its writer never pauses for long.
 *
 * Contract: that of <cuckoo/table.h>. The functions here are the writer's.
 */
#ifndef FLOW_GROWING_TABLE_H
#define FLOW_GROWING_TABLE_H

#include <cuckoo/table.h>
#include <cuckooflow.h>

struct growing_table {
	struct cuckoo_table *table;
	size_t usual_limit; /* growth makes a stop here */
	size_t limit;
	enum cuckooflow_prefilter prefilter;
};

/* `config->max_capacity` is the limit. Fails as cuckoo_table_create() does. */
int growing_table_init(struct growing_table *growing, struct cuckoo_table_config config,
                       size_t usual_limit, enum cuckooflow_prefilter prefilter);

/* As cuckoo_table_insert_numbered(), but no argument may be NULL. */
void growing_table_insert(struct growing_table *growing, const void *const keys[],
                          const void *const values[], size_t count, void *stored[],
                          uint32_t numbers[], int results[]);

#endif
