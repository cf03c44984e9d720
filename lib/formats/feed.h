/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads a list of addresses as it is published: as lines, as a table, or as JSON. */
#ifndef FORMATS_FEED_H
#define FORMATS_FEED_H

#include "formats/source.h"
#include "packet/key_text.h"

#define FEED_CHOICES_MAX 64U

struct feed {
	/* The caller sets these two. It returns false to stop the reading, and says why itself. */
	bool (*add)(void *context, const struct prefix *prefix, uint32_t line);
	void *context;

	uint64_t entries; /* a range is one */
	struct source *source;
	const char *choices[FEED_CHOICES_MAX]; /* the columns or paths after FILE# */
	unsigned choice_count;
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

/* What the name of a column or member says of it. */
enum field_role {
	ROLE_UNKNOWN, /* it holds an entry if that looks like one */
	ROLE_ADDRESS,
	ROLE_PREFIX, /* an entry, or if it is a number, a ROLE_SIZE */
	ROLE_REMARK, /* neither an entry nor a length, whatever it looks like */
	ROLE_TYPE, /* of the indicator, in a feed that also lists domains or hashes */
	ROLE_LENGTH, /* of a prefix whose address is in another field */
	ROLE_SIZE, /* the same, but only where its number could be one */
};

enum field_role field_role(const char *name);

/* For the value of a ROLE_TYPE: whether it is a domain, a URL, a hash or the like. */
bool is_other_type(const char *type);
void feed_skip_other_type(struct feed *feed, const char *type);

struct feed_entry {
	struct address_range range;
	bool is_bare; /* written as an address alone */
	bool has_length; /* from another field */
};

/* Returns NULL, or what is wrong, in words that follow the quoted value in a message. */
const char *feed_entry_parse(const char *text, struct feed_entry *entry);
/* Returns false having reported why. A port may follow an address, and is dropped. */
bool feed_parse_field(struct feed *feed, const char *text, struct feed_entry *entry);
void feed_add(struct feed *feed, const struct feed_entry *entry, const char *text);

/* Whether it is a mask that no list would hold as an address. */
bool is_netmask(const char *text);
/* Applies a field beside the entry, if it gives a length. Returns false having reported why. */
bool feed_take_length(struct feed *feed, struct feed_entry *entry, enum field_role role,
                      const char *text);

/* The evidence that numbers with no telling name, as in "10.0.0.0 8", are lengths. */
struct length_doubt {
	int32_t weight;
	uint32_t line; /* of the first that could be one */
};

void feed_weigh_number(const struct feed *feed, struct length_doubt *doubt,
                       const struct feed_entry *entry, const char *text);
/* For the end of the file. Refuses it if most of the numbers would fit as lengths. */
void feed_settle_doubt(struct feed *feed, const struct length_doubt *doubt);

#endif
