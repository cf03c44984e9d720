/* SPDX-License-Identifier: BSD-3-Clause */
/* The packets that two engines treat differently, by flow and by what decided them in each. */
#ifndef APP_CHANGES_H
#define APP_CHANGES_H

#include <cuckoo/table.h>
#include <jansson.h>

#include "flow_tally.h"

/* In place of a decider's number, for the packets that have no flow. */
#define DECIDER_NON_IP UINT32_MAX
#define DECIDER_MALFORMED (UINT32_MAX - 1)

enum side {
	SIDE_OLD,
	SIDE_NEW,
	SIDES
};

/* What the packets of a group have in common. It has no padding, so it can be a key. */
struct change {
	uint32_t deciders[SIDES];
	uint32_t lines[SIDES]; /* of a blocklist, all of which is one decider */
	uint32_t verdicts[SIDES];
	uint32_t is_tunnel_dropped; /* the side that drops saw only the flow of a tunnel */
};

struct change_group {
	struct change change;
	json_int_t packets;
	json_int_t bytes;

	/* These come with the conclusion, and the last two only for a group that is shown. */
	json_int_t flows;
	json_t *top_flows;
	json_int_t bytes_to_beat;
};

/* Begin with the first two members and `flows.key_options`, and all else zero. */
struct changes {
	struct cuckooflow *engines[SIDES];
	bool is_two_way; /* both directions of a connection are one flow */

	struct cuckoo_table *groups; /* of struct change_group, by its change */
	uint32_t group_count;
	struct change_group *latest;
	uint32_t latest_number;
	struct flow_tally flows; /* a part's group is the number of an entry in `groups` */
};

/* Takes what each engine made of the same packets, of one `port`. Reports why, if it fails. */
bool changes_add(struct changes *changes, const struct cuckooflow_detail old[],
                 const struct cuckooflow_detail fresh[], unsigned count, uint32_t port);
struct change_group *changes_group(const struct changes *changes, uint32_t number);
void changes_free(struct changes *changes);

/*
 * Gives the report's member "changes", with the largest groups, and writes every flow to `csv`
 * unless that is NULL. The changes are used up. Reports why, if it returns NULL.
 */
json_t *changes_conclude(struct changes *changes, FILE *csv);
/* Prints that for a terminal. `packets` is all that the captures held. */
void changes_print(FILE *out, const json_t *changes, uint64_t packets);

#endif
