/* SPDX-License-Identifier: BSD-3-Clause */
/* From the conditions in a rule's row to the packets that it matches. */
#ifndef FORMATS_PATTERN_TEXT_H
#define FORMATS_PATTERN_TEXT_H

#include "classifier/pattern.h"
#include "formats/table.h"

struct pattern_options {
	struct key_options key_options;
	const char *const *list_names;
	size_t list_count;
};

/* It is large, and serves one row after another. The caller sets the options. */
struct pattern_reader {
	struct pattern_options options;

	const struct table_row *row;
	unsigned column; /* that is being read */
	enum field field; /* that it fills */
	struct pattern_draft draft;
	struct range *free_range;
	struct range ranges[LINE_BYTES_MAX / 2 + 4 * FIELDS]; /* a value takes two bytes of a row */
	char text[LINE_BYTES_MAX + 1];
};

/* Makes a pattern for each family that the row applies to. Returns false having reported why. */
bool patterns_parse(struct pattern_reader *reader, const struct table_row *row,
                    struct pattern *patterns[FAMILY_COUNT]);

#endif
