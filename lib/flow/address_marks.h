/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A Bloom filter of addresses and their /24 or /64, which can rule out at once that any of them
 * lies in a prefix. Control thread only.
 */
#ifndef FLOW_ADDRESS_MARKS_H
#define FLOW_ADDRESS_MARKS_H

#include "packet/prefix.h"

/* All zero is a filter that is not kept, and rules nothing out. */
struct address_marks {
	uint64_t *words;
	size_t keys; /* added since it was cleared */
	uint64_t cursor; /* these two are its owner's, who fills it a slice at a time */
	bool is_complete;
};

/* Starts it, or starts it again, empty. Short of memory, it is not kept. */
void address_marks_clear(struct address_marks *marks);
void address_marks_free(struct address_marks *marks);
size_t address_marks_bytes(const struct address_marks *marks);

/* Both addresses, of a key that need be only as whole as a table has it. */
void address_marks_add(struct address_marks *marks, const struct flow_key *key,
                       enum ip_family family);
bool address_marks_rule_out(const struct address_marks *marks, const struct prefix *prefix);

#endif
