/* SPDX-License-Identifier: BSD-3-Clause */
/* A prefix length or a mask in a field of its own, without which a prefix would pass for a host. */
#ifndef FORMATS_FEED_LENGTHS_H
#define FORMATS_FEED_LENGTHS_H

#include "formats/feed.h"
#include "formats/feed_fields.h"

/* The evidence that numbers with no telling name, as in "10.0.0.0 8", are lengths. */
struct length_doubt {
	int64_t weight;
	uint32_t line; /* of the first that could be one */
};

/* Whether it is a mask that no list would hold as an address. */
bool is_netmask(const char *text);

/* Applies a field beside the entry, if it gives a length. Returns false having reported why. */
bool feed_take_length(struct feed *feed, struct feed_entry *entry, enum field_role role,
                      const char *text);

void feed_weigh_number(const struct feed *feed, struct length_doubt *doubt,
                       const struct feed_entry *entry, const char *text);
/* For the end of the file. Refuses it if most of the numbers would fit as lengths. */
void feed_settle_doubt(struct feed *feed, const struct length_doubt *doubt);

#endif
