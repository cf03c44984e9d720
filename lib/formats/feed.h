/* SPDX-License-Identifier: BSD-3-Clause */
/* A list of addresses while it is read, in whichever form: from an entry's text to its prefixes. */
#ifndef FORMATS_FEED_H
#define FORMATS_FEED_H

#include "formats/line_reader.h"
#include "formats/prefix_text.h"

struct feed {
	/* The caller sets these three, and the rest starts as zero. */
	struct line_reader lines;
	/* Returns false to stop the reading, and says why itself. */
	bool (*add)(void *context, const struct prefix *prefix, uint32_t line);
	void *context;

	uint32_t line; /* of the entry at hand */
	uint64_t entries; /* a range is one */
	uint32_t cut_line; /* the last, if it has no end and is a prefix with host bits set */
	bool warned_of_masking;
	bool warned_of_mapped;
	bool warned_of_count;
	bool warned_of_comment;
	bool warned_of_everything;
	bool warned_of_other_types;
};

/* An address, a prefix or a range. */
struct feed_entry {
	struct prefix first;
	struct prefix last; /* of a range */
	bool is_range;
	bool masked;
};

/* Returns NULL, or what is wrong, in words that follow the quoted value in a message. */
const char *feed_entry_parse(const char *text, struct feed_entry *entry);
void feed_add(struct feed *feed, const struct feed_entry *entry, const char *text);
/* Parses and adds, or reports. A port may follow an address, and is dropped. */
void feed_add_field(struct feed *feed, const char *text);

/* For a host that `number` follows, as in "10.0.0.0 8". `taken_as` is what the number passes for.
 */
void feed_doubt_number(struct feed *feed, const char *host, const char *number,
                       const char *taken_as);
void feed_skip_other_type(struct feed *feed, const char *type);
/* Refuses the file. */
void feed_report_several(struct feed *feed, const char *kind, const char *names, const char *tool);

#endif
