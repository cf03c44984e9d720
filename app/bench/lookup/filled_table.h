/* SPDX-License-Identifier: BSD-3-Clause */
/* An engine with numbered flows, and what their counts should add up to. */
#ifndef BENCH_LOOKUP_FILLED_TABLE_H
#define BENCH_LOOKUP_FILLED_TABLE_H

#include "engine/internal.h"
#include "queries.h"

#define PACKET_BYTES 46U

struct filled_table {
	struct cuckooflow *engine;
	struct flow_table *table;
	enum traffic_kind traffic;
	uint64_t packets;
};

/* Says why if it fails. Either way, end with cuckooflow_destroy(). */
bool filled_table_init(struct filled_table *filled, enum cuckooflow_table kind,
                       enum cuckooflow_prefilter prefilter, enum traffic_kind traffic, size_t flows,
                       size_t capacity);
/* Adds up to CUCKOO_BURST_MAX flows with consecutive numbers. Fails as flow_table_set() does. */
int filled_table_add(struct filled_table *filled, uint64_t first, unsigned count);
/* Deletes such flows. Fails with -ENOENT. */
int filled_table_delete(struct filled_table *filled, uint64_t first, unsigned count);
/* Gives every flow a packet from worker 0, so that first-packet work is never timed. */
void filled_table_touch(struct filled_table *filled);
/* Says what is wrong, if the flows' counts do not add up. */
bool filled_table_check(const struct filled_table *filled);

#endif
