/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Exact counts for any number of flows, in bounded memory. When its table is full, the counts go to
 * temporary files by hash, so that each file can later be added up alone.
 */
#ifndef APP_FLOW_TALLY_H
#define APP_FLOW_TALLY_H

#include <cuckoo/table.h>
#include <stdio.h>

#include "packet/key.h"

#define TALLY_FILES 64U

/* The traffic of a flow that is in one group. Nearly every flow has just one. */
struct flow_part {
	uint64_t packets;
	uint64_t bytes;
	uint32_t group : 31;
	uint32_t is_reversed : 1; /* the flow is shown against its key's direction */
	uint32_t next; /* the tally's own */
};

struct tally_entry {
	struct flow_key key;
	struct flow_part part;
};

/* All zero is an empty one. */
struct flow_tally {
	struct cuckoo_table *table;
	size_t count; /* of the parts in memory */
	struct flow_part *further; /* those after each flow's first, numbered from 1 */
	uint32_t further_count;
	FILE *files[TALLY_FILES];
	unsigned depth; /* how often its counts have been through files before */
};

/* Gets each of a flow's parts, one after the other. */
typedef void part_visitor(void *context, const struct flow_key *key, const struct flow_part *part,
                          bool is_last);

/* These two report why, if they fail. At most CUCKOOFLOW_BURST_MAX entries come at once. */
bool flow_tally_add(struct flow_tally *tally, const struct tally_entry entries[], size_t count);
/* Afterwards the tally is only fit to be freed. */
bool flow_tally_drain(struct flow_tally *tally, part_visitor *visit, void *context);
void flow_tally_free(struct flow_tally *tally);

#endif
