/* SPDX-License-Identifier: BSD-3-Clause */
/* A flow record as CSV and as JSON. Its times must be calendar times by now. */
#ifndef APP_RECORD_TEXT_H
#define APP_RECORD_TEXT_H

#include <jansson.h>

#include "base/options.h"
#include "destination.h"

struct record_format {
	bool json_lines; /* or else CSV */
	bool bidirectional;
	bool has_zone;
};

struct record_format record_format_for(const char *path, const struct options *options);
/* With its newline; empty for JSON Lines. */
const char *record_format_header(struct record_format format);
/* Whether a file in this format could start with the line. */
bool record_format_starts(struct record_format format, const char *line);

struct record_lines {
	size_t starts[RECORDS_A_BATCH + 1]; /* of each line, and then the end */
	char text[];
};

/* The lines of one batch, to be released with free(). NULL if out of memory. */
struct record_lines *record_lines_create(const struct flow_record records[], size_t count,
                                         struct record_format format);

/* A flow as queries show it: a record without `reason` and `community_id`. */
json_t *flow_to_json(const struct flow_record *record, struct record_format format);

#endif
