/* SPDX-License-Identifier: BSD-3-Clause */
#include "decider_json.h"

#include <stdlib.h>
#include <string.h>

#include "base/options.h"
#include "text/text.h"

static const char *const kinds[] = {
	[CUCKOOFLOW_BY_RULE] = "rule",       [CUCKOOFLOW_BY_BLOCKLIST] = "blocklist",
	[CUCKOOFLOW_BY_DEFAULT] = "default", [CUCKOOFLOW_BY_FLOW] = "flows",
	[CUCKOOFLOW_BY_BAN] = "ban",         [CUCKOOFLOW_BY_REMOVED] = "removed",
	[CUCKOOFLOW_BY_INVALID] = "invalid", [CUCKOOFLOW_BY_MITIGATION] = "mitigation"};

json_t *path_to_json(const char *path)
{
	json_t *string = json_string(path);
	char *escaped = NULL;
	size_t size;
	FILE *out = string ? NULL : open_memstream(&escaped, &size);

	if (out) {
		write_for_terminal(out, path);
		string = fclose(out) == 0 ? json_string(escaped) : NULL;
	}
	free(escaped);
	return string;
}

/* The file as it was given, or else flows, ban, default, invalid or removed. */
static const char *decider_source(const struct cuckooflow_decider *decider)
{
	return decider->path ? decider->path : kinds[decider->kind];
}

char *decider_place(char place[PLACE_SIZE], const struct cuckooflow_decider *decider)
{
	char *end = stpcpy(place, decider_source(decider));

	if (decider->line)
		*append_number(stpcpy(end, ":"), decider->line) = '\0';
	return place;
}

const struct cuckooflow_decider *decider_row(struct cuckooflow *engine, uint32_t *number)
{
	const struct cuckooflow_decider *decider = cuckooflow_decider(engine, *number);

	while (decider && decider->packets == 0 &&
	       (decider->kind == CUCKOOFLOW_BY_MITIGATION ||
	        decider->kind == CUCKOOFLOW_BY_REMOVED))
		decider = cuckooflow_decider(engine, ++*number);
	return decider;
}

json_t *decider_name_to_json(const struct cuckooflow_decider *decider)
{
	/* clang-format off */
	return json_pack("{so so ss ss}",
	                 "source", path_to_json(decider_source(decider)),
	                 "line", decider->line ? json_integer(decider->line) : json_null(),
	                 "action", ACTION_TEXT(&decider->action),
	                 "label", decider->label);
	/* clang-format on */
}

json_t *decider_to_json(const struct cuckooflow_decider *decider)
{
	json_t *row = decider_name_to_json(decider);

	json_object_set_new(row, "packets", json_integer((json_int_t)decider->packets));
	json_object_set_new(row, "bytes", json_integer((json_int_t)decider->bytes));
	return row;
}

json_t *with_decider(json_t *object, const char *name, const struct cuckooflow_decider *decider)
{
	json_object_set_new(object, name, json_string(kinds[decider->kind]));
	if (decider->path) {
		json_object_set_new(object, "file", path_to_json(decider->path));
		json_object_set_new(object, "line", json_integer(decider->line));
	}
	return object;
}

static void set_rate(json_t *object, const char *name, struct cuckooflow_rate rate)
{
	const char *unit = rate.seconds == 1 ? "s" : rate.seconds == 60 ? "min" : "h";

	if (rate.count)
		json_object_set_new(object, name, json_sprintf("%u/%s", rate.count, unit));
}

json_t *with_limits(json_t *object, const struct cuckooflow_limits *limits)
{
	set_rate(object, "max_conn_rate", limits->max_conn_rate);
	set_rate(object, "max_src_conn_rate", limits->max_src_conn_rate);
	if (limits->max_src_conns)
		json_object_set_new(object, "max_src_conns", json_integer(limits->max_src_conns));
	return object;
}
