/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads a list of addresses as it is published: as lines, as a table, or as JSON. */
#ifndef FORMATS_FEED_H
#define FORMATS_FEED_H

#include "formats/source.h"
#include "packet/key_text.h"

#define FEED_CHOICES_MAX 64U

/* What the name of a column or member says of it. */
enum field_role {
	ROLE_UNKNOWN,
	ROLE_ADDRESS,
	ROLE_PREFIX, /* an entry, or if it is a number, a ROLE_SIZE */
	ROLE_REMARK, /* neither an entry nor a length, whatever it looks like */
	ROLE_TYPE, /* of the indicator, in a feed that also lists domains or hashes */
	ROLE_LENGTH, /* of a prefix whose address is in another field */
	ROLE_SIZE, /* the same, but only where its number could be one */
};

struct feed {
	/* The caller sets these two. To stop the reading, `add` gives up at the place. */
	void (*add)(void *context, const struct prefix *prefix, struct place *at);
	void *context;

	uint64_t entries; /* a range is one */
	struct source *source;
	const char *choices[FEED_CHOICES_MAX]; /* the columns or paths after FILE# */
	unsigned choice_count;

	/* The line, row or object that the next entry is in. */
	const char *fields[ROW_FIELDS_MAX];
	enum field_role roles[ROW_FIELDS_MAX];
	unsigned field_count;

	/* By how many entries the unnamed numbers, as in "10.0.0.0 8", pass for prefix lengths. */
	int64_t doubt;
	uint32_t first_doubt; /* its line */
};

/* Reads FILE[#PATH,...]. It reports and skips bad entries. */
void feed_read(struct feed *feed, const char *given, struct problems *problems);

/* The rest is for the readers of the three forms. */

void feed_read_json(struct feed *feed);
void feed_read_lines(struct feed *feed);
/*
 * Reads from the current line to the end. `comment` is an earlier line that may be the header,
 * without its #. Returns false, having read and reported nothing, if the line starts no table.
 */
bool feed_read_table(struct feed *feed, const char *comment);

enum field_role field_role(const char *name);
/* Adds the entry that `text` spells, with any prefix length that the fields give it. */
void feed_add(struct feed *feed, struct address_range *range, const char *text);
/* The same for one of the fields. A port may follow an address, and is dropped. */
void feed_add_field(struct feed *feed, const char *text);
/* Whether the fields say that the entry is a domain, a URL, a hash or the like. It warns. */
bool feed_has_other_type(struct feed *feed);
void feed_warn_of_type(struct feed *feed, const char *type);
/* Whether it is a mask that no list would hold as an address. */
bool is_netmask(const char *text);

#endif
