/* SPDX-License-Identifier: BSD-3-Clause */
/* A list of addresses while it is read, in whichever form: from an entry's text to its prefixes. */
#ifndef FORMATS_FEED_H
#define FORMATS_FEED_H

#include "packet/prefix_text.h"
#include "text/line_reader.h"

#define FEED_CHOICES_MAX 64U

struct feed {
	/* The caller sets these, and the rest starts as zero. */
	struct line_reader lines;
	/* Returns false to stop the reading, and says why itself. */
	bool (*add)(void *context, const struct prefix *prefix, uint32_t line);
	void *context;
	const char *choices[FEED_CHOICES_MAX]; /* the columns or paths after FILE# */
	unsigned choice_count;

	uint32_t line; /* of the entry at hand */
	uint64_t entries; /* a range is one */
	uint32_t cut_line; /* the last, if it has no end and is a prefix with host bits set */
	bool warned_of_masking;
	bool warned_of_mapped;
	bool warned_of_everything;
	bool warned_of_other_types;
};

/* An address, a prefix or a range. */
struct feed_entry {
	struct prefix first;
	struct prefix last; /* of a range */
	bool is_range;
	bool masked;
	bool is_bare; /* written as an address alone */
	bool has_length; /* from another field */
};

/* Returns NULL, or what is wrong, in words that follow the quoted value in a message. */
const char *feed_entry_parse(const char *text, struct feed_entry *entry);
void feed_add(struct feed *feed, const struct feed_entry *entry, const char *text);
/* Returns false having reported why. A port may follow an address, and is dropped. */
bool feed_parse_field(struct feed *feed, const char *text, struct feed_entry *entry);

void feed_skip_other_type(struct feed *feed, const char *type);
/* Stops the reading, and reports at `line` unless it had stopped. */
void feed_refuse(struct feed *feed, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
