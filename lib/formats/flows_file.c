/* SPDX-License-Identifier: BSD-3-Clause */
#include "formats/flows_file.h"

#include <cuckoo/table.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/random.h>

#include <rte_common.h>

#include "formats/table.h"
#include "memory/headroom.h"
#include "sketch/scramble.h"

#define ACTIONS_MAX 65535U
#define ROWS_STEP 32768U /* the least by which a list grows or shrinks */

struct reading {
	struct flow_list *list;
	const struct flow_list_options *options;
	const char *const *paths;
	struct problems problems;
	/* A records file must settle on its last rows before they meet those of earlier files. */
	struct flow_list records;
	uint16_t file;
	bool gave_up;
};

static bool resize(struct flow_list *list, size_t allocated)
{
	struct flow_row *rows = reallocarray(list->rows, allocated, sizeof(*rows));

	if (rows) {
		list->rows = rows;
		list->allocated = allocated;
	}
	return rows != NULL;
}

bool flow_list_pop(struct flow_list *list, struct flow_row *row)
{
	if (list->count == 0)
		return false;
	if (list->allocated - list->count >= ROWS_STEP)
		resize(list, list->count);
	*row = list->rows[--list->count];
	return true;
}

void flow_list_free(struct flow_list *list)
{
	free(list->index);
	free(list->rows);
	free(list->labels);
	*list = (struct flow_list){0};
}

/* For what grows with the input. A small file always gets its chance, even under a flood. */
static bool may_grow_by(size_t bytes)
{
	return bytes <= ROWS_STEP * sizeof(struct flow_row) || memory_has_room(bytes);
}

/*
 * The slot that has the key's row, or else the empty one where it belongs. A slot holds the row's
 * number plus one, under a tag of the hash's top bits, so that other rows are seldom looked at.
 */
static uint32_t *slot_of(const struct flow_list *list, const struct flow_key *key, uint32_t *tag)
{
	const uint64_t hash = scramble_bytes(list->seed, key, flow_key_size(key->family));
	const uint32_t mask = list->index_mask;

	*tag = hash >> 32 & ~mask;
	for (uint32_t i = hash & mask;; i = (i + 1) & mask) {
		const uint32_t number = list->index[i] ^ *tag;

		if (!list->index[i] ||
		    (number <= mask && memcmp(&list->rows[number - 1].key, key, sizeof(*key)) == 0))
			return &list->index[i];
	}
}

static bool grow_index(struct flow_list *list)
{
	const size_t slots = 2 * ((size_t)list->index_mask + 1);
	uint32_t tag;

	free(list->index);
	list->index = may_grow_by(slots * sizeof(tag)) ? calloc(slots, sizeof(tag)) : NULL;
	list->index_mask = (uint32_t)(slots - 1);
	for (uint32_t i = 0; list->index && i < list->count; i++) {
		uint32_t *slot = slot_of(list, &list->rows[i].key, &tag);

		*slot = tag | (i + 1);
	}
	return list->index != NULL;
}

/* For one more row. */
static bool make_room(struct flow_list *list)
{
	const size_t more = list->count / 2 + ROWS_STEP;

	return (list->index || getentropy(&list->seed, sizeof(list->seed)) == 0) &&
	       (list->count < list->allocated ||
	        (may_grow_by(more * sizeof(*list->rows)) && resize(list, list->count + more))) &&
	       (2 * list->count < list->index_mask || grow_index(list));
}

/* A run of rows with one label shares a copy. Returns NULL, or what is wrong. */
static const char *set_label(struct flow_list *list, struct flow_row *row, const char *label)
{
	/* No label starts at 0, which stands for none. */
	const size_t start = MAX(list->labels_size, 1);
	const size_t end = start + strlen(label) + 1;

	if (strcmp(flow_list_label(list, row), label) == 0)
		return NULL;
	if (!*label || (list->labels && strcmp(list->labels + list->last_label, label) == 0)) {
		row->label = *label ? list->last_label : 0;
		return NULL;
	}
	if (end > UINT32_MAX)
		return "the labels add up to more than 4 GiB; shorten them";
	if (!list->labels || end > list->labels_allocated) {
		char *labels = may_grow_by(end / 2) ? realloc(list->labels, end + end / 2) : NULL;

		if (!labels)
			return NO_MEMORY_FOR_FILE;
		list->labels = labels;
		list->labels_allocated = end + end / 2;
	}
	memcpy(list->labels + start, label, end - start);
	row->label = list->last_label = (uint32_t)start;
	list->labels_size = end;
	return NULL;
}

/* The flow lives as long as any of its rows asks. */
static void merge_row(struct reading *reading, struct flow_row *kept, const struct flow_row *later)
{
	char actions[2][CUCKOOFLOW_ACTION_TEXT_SIZE];

	if (!action_equal(&kept->action, &later->action))
		problem_at(
			&reading->problems, reading->paths[later->file], later->line,
			"this flow has action %s here, but %s at %s:%u; keep one of the two rows",
			cuckooflow_action_format(actions[0], &later->action),
			cuckooflow_action_format(actions[1], &kept->action),
			reading->paths[kept->file], kept->line);
	if (kept->ttl != 0 && (later->ttl == 0 || later->ttl > kept->ttl))
		kept->ttl = later->ttl;
}

/*
 * A flow keeps the first label that it is given, but within a records file its last row wins.
 * Returns NULL, or what is wrong.
 */
static const char *keep_row(struct reading *reading, struct flow_list *list, struct flow_row row,
                            const char *label)
{
	struct flow_row *kept;
	uint32_t *slot;
	uint32_t tag;

	if (!make_room(list))
		return NO_MEMORY_FOR_FILE;
	slot = slot_of(list, &row.key, &tag);
	if (!*slot) {
		row.label = 0;
		list->rows[list->count] = row;
		list->family_counts[row.key.family]++;
		*slot = tag | ++list->count;
		return set_label(list, &list->rows[list->count - 1], label);
	}
	list->repeats++;
	kept = &list->rows[(*slot ^ tag) - 1];
	if (kept->from_records && kept->file == row.file) {
		row.label = kept->label;
		*kept = row;
		return set_label(list, kept, label);
	}
	merge_row(reading, kept, &row);
	return kept->label ? NULL : set_label(list, kept, label);
}

static void add_row(struct reading *reading, struct flow_list *list, struct flow_row row,
                    const char *label)
{
	const char *problem = keep_row(reading, list, row, label);
	const char *path = reading->paths[row.file];
	char limit[COUNT_TEXT_SIZE];

	reading->gave_up = problem || list->count > reading->options->max_flows;
	if (problem)
		problem_at(&reading->problems, path, 0, "%s", problem);
	else if (reading->gave_up)
		problem_at(&reading->problems, path, 0,
		           "there are more than %s flows; raise --max-flows",
		           format_count(limit, reading->options->max_flows));
}

/* For a row with its key as it was written. */
static void take_row(struct reading *reading, struct flow_row *row, const char *label)
{
	const bool waits = reading->file > 0 && (row->from_records || reading->records.count > 0);

	row->reversed = reading->options->bidirectional && !flow_key_is_canonical(&row->key);
	row->key = flow_row_key(row);
	add_row(reading, waits ? &reading->records : reading->list, *row, label);
}

static void settle_records(struct reading *reading)
{
	struct flow_list *records = &reading->records;

	for (size_t i = 0; i < records->count && !reading->gave_up; i++)
		add_row(reading, reading->list, records->rows[i],
		        flow_list_label(records, &records->rows[i]));
	reading->list->repeats += records->repeats;
	flow_list_free(records);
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

static void on_row(void *context, const struct table_row *row)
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

	if (reading->options->needs_action_column && !row->has_column[COLUMN_ACTION])
		give_up_at(row->at,
		           "there is no action column, and these flows outrank the rules and "
		           "blocklists; say what to do with them, as in --flow-action "
		           "drop, or for a load --action drop");
	if (row->at->gave_up || !cell_is_good(row, notes.bad_field, problem) ||
	    !parse_settings(reading->options, row, &flow))
		return;
	if (reading->options->entries)
		reading->options->entries[reading->file]++;
	warn_of_doubts(row, &flow.key, &notes);
	/* Zeek logs the type that answers a request in place of its code. */
	if (row->is_zeek && flow.key.has_icmp_type &&
	    icmp_counterpart(flow.key.proto, flow.key.sport) == flow.key.dport)
		flow.key.dport = 0;
	take_row(reading, &flow, row->values[COLUMN_LABEL]);
	row->at->gave_up = reading->gave_up;
}

static void count_actions(struct reading *reading, const char *path)
{
	struct cuckoo_table_config config =
		cuckoo_table_defaults(sizeof(struct cuckooflow_action), 0, ACTIONS_MAX);
	const struct flow_list *list = reading->list;
	struct cuckoo_table *actions = NULL;
	int error = cuckoo_table_create(&config, &actions);

	for (size_t i = 0; actions && i < list->count && (!error || error == -EEXIST); i++) {
		if (i == 0 || !action_equal(&list->rows[i].action, &list->rows[i - 1].action))
			error = cuckoo_table_insert(actions, &list->rows[i].action, NULL, NULL);
	}
	cuckoo_table_destroy(actions);
	if (error == -ENOSPC)
		problem_at(&reading->problems, path, 0,
		           "the flows have more than 65,535 different actions; use fewer");
	else if (error == -ENOMEM)
		problem_at(&reading->problems, path, 0, NO_MEMORY_FOR_FILE);
}

static bool finish(struct reading *reading)
{
	struct flow_list *list = reading->list;

	free(list->index);
	list->index = NULL;
	/* So that flow_list_pop() gives them in the order read. */
	for (size_t i = 0; i < list->count / 2; i++)
		RTE_SWAP(list->rows[i], list->rows[list->count - 1 - i]);
	if (reading->problems.count == 0 && list->count > ACTIONS_MAX)
		count_actions(reading, reading->paths[reading->file]);
	return reading->problems.count == 0;
}

bool flow_list_read(struct flow_list *list, const char *const paths[], size_t path_count,
                    const struct flow_list_options *options, FILE *messages)
{
	struct reading reading = {list, options, paths, {messages}};

	*list = (struct flow_list){0};
	for (size_t i = 0; i < path_count && !reading.gave_up; i++) {
		struct table table = {on_row, &reading, options->key_options.icmp_types};

		reading.file = (uint16_t)i;
		if (options->entries)
			options->entries[i] = 0;
		table_read(&table, paths[i], options->stream, &reading.problems);
		settle_records(&reading);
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
		take_row(reading, &flow, label);
}

bool flow_list_build(struct flow_list *list, const struct cuckooflow_policy_flow flows[],
                     size_t count, const struct flow_list_options *options, FILE *messages)
{
	struct reading reading = {list, options, &(const char *){"flows"}, .problems = {messages}};

	*list = (struct flow_list){0};
	for (size_t i = 0; i < count && !reading.gave_up; i++)
		take_flow(&reading, &flows[i], (uint32_t)i + 1);
	return finish(&reading);
}
