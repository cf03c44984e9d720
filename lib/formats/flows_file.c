/* SPDX-License-Identifier: BSD-3-Clause */
#include "formats/flows_file.h"

#include <cuckoo/table.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "formats/table.h"
#include "memory/headroom.h"

#define ACTIONS_MAX 65535U
#define ALL_LABELS_BYTES_MAX UINT32_MAX
#define LABELS_MERGED_FROM (64U << 20)

struct reading {
	struct flow_list *list;
	const struct flow_list_options *options;
	const char *const *paths;
	struct problems problems;
	size_t labels_allocated;
	size_t labels_merged; /* their size after the last merge */
	uint32_t last_label;
	uint16_t file;
	bool gave_up;
};

static bool out_of_memory(struct reading *reading)
{
	reading->gave_up = true;
	return problem_no_memory(&reading->problems, reading->paths[reading->file]);
}

/* For what grows with the input. A small file always gets its chance, even under a flood. */
static bool may_grow_by(size_t bytes)
{
	return bytes <= FLOW_ROWS_STEP * sizeof(struct flow_row) || memory_has_room(bytes);
}

/* Rows that were merged away leave their labels behind. Without the memory, so does this. */
static void drop_unused_labels(struct reading *reading)
{
	struct flow_list *list = reading->list;
	size_t size = 1;
	char *labels;

	for (size_t i = 0; i < list->count; i++)
		size += list->rows[i].label ? strlen(flow_list_label(list, &list->rows[i])) + 1 : 0;
	labels = size < list->labels_size / 2 && may_grow_by(size) ? malloc(size) : NULL;
	if (!labels)
		return;
	*labels = '\0';
	for (size_t i = 0, at = 1; i < list->count; i++) {
		struct flow_row *row = &list->rows[i];
		const char *label = flow_list_label(list, row);

		if (row->label) {
			row->label = (uint32_t)at;
			at = (size_t)(stpcpy(labels + at, label) + 1 - labels);
		}
	}
	free(list->labels);
	list->labels = labels;
	list->labels_size = reading->labels_allocated = size;
	reading->last_label = 0;
}

/* Only distinct flows, and their labels, count against a limit. */
static bool merge_down_to(struct reading *reading, size_t allowed, bool across_files)
{
	char limit[COUNT_TEXT_SIZE];

	flow_list_merge(reading->list, across_files, reading->paths, &reading->problems);
	if (reading->list->repeats > 0)
		drop_unused_labels(reading);
	reading->gave_up = reading->list->count > allowed;
	if (reading->gave_up)
		problem_at(&reading->problems, reading->paths[reading->file], 0,
		           "there are more than %s flows; raise --max-flows",
		           format_count(limit, reading->options->max_flows));
	return !reading->gave_up;
}

/* For one more row and its label. */
static bool make_room(struct reading *reading)
{
	struct flow_list *list = reading->list;
	/* A later file may repeat all the flows before it. */
	size_t allowed = reading->options->max_flows * (reading->file > 0 ? 2 : 1);
	size_t more = list->count / 2 + FLOW_ROWS_STEP;
	bool labels_have_grown =
		list->labels_size > LABELS_MERGED_FROM + 4 * reading->labels_merged;

	if (labels_have_grown || (list->count == list->allocated && list->count > allowed)) {
		if (!merge_down_to(reading, allowed, false))
			return false;
		reading->labels_merged = list->labels_size;
	}
	return list->count < list->allocated ||
	       (may_grow_by(more * sizeof(*list->rows)) &&
	        flow_list_resize(list, list->count + more)) ||
	       out_of_memory(reading);
}

/* Leaves its offset in `last_label`. A run of rows with one label shares a copy. */
static bool store_label(struct reading *reading, const char *label)
{
	struct flow_list *list = reading->list;
	size_t size = strlen(label) + 1;
	size_t needed = list->labels_size + size;

	if (list->labels && strcmp(list->labels + reading->last_label, label) == 0)
		return true;
	if (needed > ALL_LABELS_BYTES_MAX) {
		problem_at(&reading->problems, reading->paths[reading->file], 0,
		           "the labels add up to more than 4 GiB; shorten them");
		reading->gave_up = true;
		return false;
	}
	if (!list->labels || needed > reading->labels_allocated) {
		char *labels =
			may_grow_by(needed / 2) ? realloc(list->labels, needed + needed / 2) : NULL;

		if (!labels)
			return out_of_memory(reading);
		list->labels = labels;
		reading->labels_allocated = needed + needed / 2;
	}
	memcpy(list->labels + list->labels_size, label, size);
	reading->last_label = (uint32_t)list->labels_size;
	list->labels_size = needed;
	return true;
}

static bool append(struct reading *reading, struct flow_row *flow, const char *label)
{
	struct flow_list *list = reading->list;

	flow->reversed = reading->options->bidirectional && !flow_key_is_canonical(&flow->key);
	flow->key = flow_row_key(flow);
	if (!make_room(reading) || (*label && !store_label(reading, label)))
		return false;
	flow->label = *label ? reading->last_label : 0;
	list->rows[list->count++] = *flow;
	return true;
}

/* Returns false having reported why. */
static bool parse_settings(const struct flow_list_options *options, const struct table_row *row,
                           struct flow_row *flow)
{
	const char *const *values = row->values;
	uint64_t zone;

	if (!options->key_options.zone && !cell_is_any(values[KEY_ZONE]) &&
	    !parse_number(values[KEY_ZONE], 0, &zone))
		return cell_is_good(row, KEY_ZONE, ZONE_PROBLEM);
	if (!cell_is_any(values[COLUMN_IN_PORT]))
		return cell_is_good(row, COLUMN_IN_PORT,
		                    "is for rules only, as a flow holds on every port; use "
		                    "--rules, or remove it");
	if (options->needs_action_column && !*values[COLUMN_ACTION])
		return cell_is_good(row, COLUMN_ACTION,
		                    "would mean pass, and a flow outranks the rules and "
		                    "blocklists; fill it in, or give --flow-action");
	return (!*values[COLUMN_ACTION] ||
	        cell_is_good(row, COLUMN_ACTION,
	                     cuckooflow_action_parse(values[COLUMN_ACTION], options->ports,
	                                             &flow->action))) &&
	       (!*values[COLUMN_TTL] ||
	        cell_is_good(row, COLUMN_TTL, parse_ttl(values[COLUMN_TTL], &flow->ttl))) &&
	       cell_is_good(row, COLUMN_LABEL, label_problem(values[COLUMN_LABEL]));
}

static void warn_of_doubts(const struct table_row *row, const struct flow_key *key,
                           const struct key_notes *notes)
{
	if (notes->ports_ignored)
		warn_once(row->at, "%s",
		          proto_is_icmp(key->proto)
		                  ? "ICMP has no ports, so this row and rows like it match every "
		                    "type; to match the type in sport and the code in dport, add "
		                    "--icmp-types"
		                  : "this protocol has no ports; ignoring them here and in rows "
		                    "like it");
	if (key->family == FAMILY_IPV6 &&
	    IN6_IS_ADDR_V4MAPPED((const struct in6_addr *)(const void *)key->addresses))
		warn_once(row->at, "an IPv4-mapped address matches IPv6 packets only; for IPv4 "
		                   "traffic, remove the ::ffff:");
	if (row->values[KEY_PROTO] == row->values[COLUMN_IP_PROTO] && proto_has_ports(key->proto))
		warn_once(row->at, "Zeek does not log this protocol's ports, so rows like this one "
		                   "match no packet; use a rule for them");
}

static bool on_row(void *context, const struct table_row *row)
{
	struct reading *reading = context;
	struct flow_row flow = {
		.action = reading->options->default_action,
		.ttl = reading->options->default_ttl,
		.line = row->at->line,
		.file = reading->file,
		.from_records = row->has_column[COLUMN_REASON],
		.gives_action = *row->values[COLUMN_ACTION] || reading->options->gives_action,
		.gives_ttl = row->has_column[COLUMN_TTL] || reading->options->gives_ttl};
	struct key_notes notes;
	const char *problem =
		flow_key_parse(row->values, reading->options->key_options, &flow.key, &notes);

	if (!cell_is_good(row, notes.bad_field, problem) ||
	    !parse_settings(reading->options, row, &flow))
		return true;
	if (reading->options->entries)
		reading->options->entries[reading->file]++;
	warn_of_doubts(row, &flow.key, &notes);
	/* Zeek logs the type that answers a request in place of its code. */
	if (row->is_zeek && flow.key.has_icmp_type &&
	    icmp_counterpart(flow.key.proto, flow.key.sport) == flow.key.dport)
		flow.key.dport = 0;
	return append(reading, &flow, row->values[COLUMN_LABEL]);
}

static void count_actions(struct reading *reading, const char *path)
{
	struct cuckoo_table_config config =
		cuckoo_table_defaults(sizeof(struct cuckooflow_action), 0, ACTIONS_MAX);
	const struct flow_list *list = reading->list;
	struct cuckoo_table *actions = NULL;
	int error = list->count > ACTIONS_MAX ? cuckoo_table_create(&config, &actions) : 0;

	for (size_t i = 0; actions && i < list->count && (!error || error == -EEXIST); i++) {
		if (i == 0 || !action_equal(&list->rows[i].action, &list->rows[i - 1].action))
			error = cuckoo_table_insert(actions, &list->rows[i].action, NULL, NULL);
	}
	cuckoo_table_destroy(actions);
	if (error == -ENOSPC)
		problem_at(&reading->problems, path, 0,
		           "the flows have more than 65,535 different actions; use fewer");
	else if (error == -ENOMEM)
		out_of_memory(reading);
}

static bool finish(struct reading *reading)
{
	struct flow_list *list = reading->list;

	if (reading->gave_up)
		return false;
	for (size_t i = 0; i < list->count; i++)
		list->family_counts[list->rows[i].key.family]++;
	if (reading->problems.count == 0)
		count_actions(reading, reading->paths[reading->file]);
	return reading->problems.count == 0;
}

bool flow_list_read(struct flow_list *list, const char *const paths[], size_t path_count,
                    const struct flow_list_options *options, FILE *messages)
{
	struct reading reading = {list, options, paths, .problems = {messages}};
	const struct table_handler handler = {on_row, &reading, options->key_options,
	                                      .needs_action = options->needs_action_column,
	                                      .stream = options->stream};

	*list = (struct flow_list){0};
	if (path_count == 0)
		return true;
	store_label(&reading, ""); /* so that offset 0 is no label */
	for (size_t i = 0; i < path_count && !reading.gave_up; i++) {
		reading.file = (uint16_t)i;
		if (options->entries)
			options->entries[i] = 0;
		table_read(paths[i], &handler, &reading.problems);
		if (!reading.gave_up && (i + 1 == path_count || list->count > options->max_flows))
			merge_down_to(&reading, options->max_flows, true);
	}
	return finish(&reading);
}

uint32_t ttl_seconds(uint64_t micros)
{
	return (uint32_t)MIN(micros / MICROS_PER_SECOND + (micros % MICROS_PER_SECOND != 0),
	                     UINT32_MAX);
}

static void take_flow(struct reading *reading, const struct cuckooflow_policy_flow *given,
                      uint32_t line)
{
	const struct flow_list_options *options = reading->options;
	const bool gives_action = given->action.kind != CUCKOOFLOW_ACTION_NONE;
	struct flow_row flow = {.action = gives_action ? given->action : options->default_action,
	                        .ttl = ttl_seconds(given->ttl),
	                        .line = line,
	                        .gives_action = gives_action,
	                        .gives_ttl = true};
	const char *label = given->label ? given->label : "";
	const char *bad_action = cuckooflow_action_check(&flow.action, options->ports);
	const char *bad_label = any_label_problem(label);

	if (!flow_key_from_public(&flow.key, &given->key, options->key_options))
		problem_at(&reading->problems, *reading->paths, line, KEY_PROBLEM);
	else if (bad_action || bad_label)
		problem_at(&reading->problems, *reading->paths, line, "the %s %s",
		           bad_action ? "action" : "label", bad_action ? bad_action : bad_label);
	else
		append(reading, &flow, label);
}

bool flow_list_build(struct flow_list *list, const struct cuckooflow_policy_flow flows[],
                     size_t count, const struct flow_list_options *options, FILE *messages)
{
	struct reading reading = {list, options, &(const char *){"flows"}, .problems = {messages}};

	*list = (struct flow_list){0};
	if (count == 0)
		return true;
	store_label(&reading, "");
	for (size_t i = 0; i < count && !reading.gave_up; i++)
		take_flow(&reading, &flows[i], (uint32_t)i + 1);
	return !reading.gave_up && merge_down_to(&reading, options->max_flows, true) &&
	       finish(&reading);
}
