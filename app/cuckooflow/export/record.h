/* SPDX-License-Identifier: BSD-3-Clause */
/* A flow with some of its traffic, as files and collectors get it. */
#ifndef APP_RECORD_H
#define APP_RECORD_H

#include <jansson.h>

#include "base/options.h"
#include "packet/key.h"

#define RECORDS_A_BATCH 512U
#define BATCH_TEXT_BYTES 16384U

/* The way that one direction took. Each interface is a port's number plus 1, or 0 for none. */
struct record_path {
	uint8_t ingress;
	uint8_t egress : 7;
	bool dropped : 1;
};

struct flow_record {
	struct flow_key key;
	struct cuckooflow_traffic traffic; /* its times are microseconds since 1970 */
	struct cuckooflow_action action;
	const char *label; /* borrowed, and never NULL */
	enum cuckooflow_reason reason;
	struct record_path paths[2]; /* the key's direction first; for collectors only */
};

/* A batch of events has no records, and has its lines from the start. */
struct record_batch {
	size_t count;
	size_t text_bytes; /* of the labels, or of the events */
	char *lines; /* allocated by record_batch_format() */
	size_t starts[RECORDS_A_BATCH + 1]; /* of each line, and then the end */
	struct flow_record records[RECORDS_A_BATCH];
	char labels[BATCH_TEXT_BYTES];
};

struct record_format {
	bool json_lines; /* or else CSV */
	bool bidirectional;
	bool has_zone;
	bool is_for_terminal;
};

/* With its newline; empty for JSON Lines. */
const char *record_format_header(struct record_format format);
/* Whether a file in this format could start with the line. */
bool record_format_starts(struct record_format format, const char *line);
/* Gives the batch its lines, unless it has them. Returns false when out of memory. */
bool record_batch_format(struct record_batch *batch, struct record_format format);

/* A flow as queries show it: a record without `reason` and `community_id`. */
json_t *flow_to_json(const struct flow_record *record, const struct options *options);

#endif
