/* SPDX-License-Identifier: BSD-3-Clause */
/* A table of numbered flows, and what its counters should add up to. */
#ifndef BENCH_FILLED_TABLE_H
#define BENCH_FILLED_TABLE_H

#include "flow/flow_table.h"
#include "queries.h"

struct filled_table {
	struct flow_table *table;
	enum traffic_kind traffic;
	uint64_t packets;
};

extern const struct packet typical_packet;

/* Says why if it fails. Either way, end with flow_table_destroy(). */
bool filled_table_init(struct filled_table *filled, const struct store_kind *kind,
                       enum prefilter_mode prefilter, enum traffic_kind traffic, size_t flows,
                       size_t capacity);
/* Adds up to CUCKOO_BURST_MAX flows with consecutive numbers. Fails as flow_table_set() does. */
int filled_table_add(struct filled_table *filled, uint64_t first, unsigned count);
/* Deletes such flows. Fails with -ENOENT. */
int filled_table_delete(struct filled_table *filled, uint64_t first, unsigned count);
/* Gives every flow a packet, as a new table has, so that first-packet work is never timed. */
void filled_table_touch(struct filled_table *filled);
/* Says what is wrong, if the flows' counters do not add up. */
bool filled_table_check(const struct filled_table *filled);

#endif
