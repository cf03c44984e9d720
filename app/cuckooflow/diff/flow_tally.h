/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Exact counts for any number of flows, in bounded memory. When that is full, the counts go to
 * temporary files by hash, so that each file can later be added up alone.
 *
 * Nothing is ever deleted and there are no readers, so the entries are only appended to a log, with
 * a linear-probing index. That takes half the time of a cuckoo table.
 */
#ifndef APP_FLOW_TALLY_H
#define APP_FLOW_TALLY_H

#include <stdio.h>

#include "packet/key.h"
#include "sketch/keyed_hash.h"

#define TALLY_FILES 64U

/* The traffic of a flow that is in one group. Nearly every flow has just one. */
struct flow_part {
	uint64_t packets;
	uint64_t bytes;
	uint32_t group : 31;
	uint32_t is_reversed : 1; /* the flow is shown against its key's direction */
	uint32_t family : 1; /* the key's */
	uint32_t next : 30; /* these two are the tally's own */
	uint32_t is_further : 1; /* another part's `next` leads to it */
};

/* In the log and the files, an entry ends with the flow_key_size() bytes of its key. */
struct tally_entry {
	struct flow_part part;
	struct flow_key key;
};

/* All zero after the first member is an empty one. */
struct flow_tally {
	struct key_options key_options;
	struct hash_key hash_key;
	uint64_t *log;
	uint32_t *index; /* each slot has bits of the hash above its entry's place in the log */
	uint32_t end; /* of the log */
	uint32_t count; /* of the entries in it */
	FILE *files[TALLY_FILES];
	unsigned depth; /* how often its counts have been through files before */
};

/* Gets each of a flow's parts, one after the other. */
typedef void part_visitor(void *context, const struct flow_key *key, const struct flow_part *part,
                          bool is_last);

/* These two report why, if they fail. At most CUCKOOFLOW_BURST_MAX entries come at once. */
bool flow_tally_add(struct flow_tally *tally, const struct tally_entry entries[], size_t count);
/* Visits the flows in the order in which they came, unless they went through files. */
bool flow_tally_drain(struct flow_tally *tally, part_visitor *visit, void *context);
void flow_tally_free(struct flow_tally *tally);

#endif
