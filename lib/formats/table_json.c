/* SPDX-License-Identifier: BSD-3-Clause */
/* JSON Lines as the rows of a flows file: our own, Zeek's, and Suricata's alerts. */
#include "formats/table.h"

/* Returns false, having reported why, for a value that no cell could have. */
static bool set_cell(struct table *table, unsigned column, const char *name, const json_t *value)
{
	const char *text = source_json_text(table->source, value, column);

	table->row.has_column[column] = true;
	table->row.values[column] = text;
	return !value || json_is_null(value) || json_is_number(value) ||
	       (json_is_string(value) && strlen(text) == json_string_length(value)) ||
	       refuse_at(table->row.at, "'%s' is neither text nor a number; make it one of those",
	                 name);
}

/* A log has many members that are not for us. In any other file, one may be a misspelling. */
static bool set_cells(struct table *table, json_t *object, bool is_log)
{
	char unknown[LIST_TEXT_SIZE] = "";
	const char *name;
	json_t *value;

	json_object_foreach(object, name, value) {
		const unsigned column = flows_column(name);

		if (column >= COLUMN_FOREIGN && !is_log && strcmp(name, "origin") != 0)
			list_text_add(unknown, name);
		if (column >= COLUMN_COUNT || (is_log && column == COLUMN_IN_PORT))
			continue;
		if (table->row.has_column[column])
			return refuse_at(table->row.at, "'%s' is a second %s; remove or rename one",
			                 name, column_name(column));
		if (!set_cell(table, column, name, value))
			return false;
	}
	if (*unknown)
		warn_once(table->row.at, "ignoring unknown members: %s", unknown);
	return true;
}

/* An alert's packet chooses its protocol, so that must not get the whole log refused. */
static bool names_flow(const struct table_row *row, bool is_alert)
{
	const char *const *values = row->values;
	const bool has_key = *values[KEY_PROTO] && *values[KEY_SRC] && *values[KEY_DST];

	if (!is_alert)
		return has_key ||
		       refuse_at(row->at, "this is not a flow; give one JSON object a line, with "
		                          "proto, src, sport, dst and dport");
	if (!has_key)
		warn_once(row->at,
		          "this alert is about no flow; leaving it out, and others like it");
	else if (parse_proto(values[KEY_PROTO], FAMILY_IPV4, &(uint8_t){0}))
		warn_once(
			row->at,
			"'%.80s' names no one protocol; leaving this alert out, and others like it",
			values[KEY_PROTO]);
	else
		return true;
	return false;
}

/* Returns false for an object that holds no flow, or that it has reported. */
static bool fill_row(struct table *table, json_t *object)
{
	const char *event = json_string_value(json_object_get(object, "event_type"));
	const json_t *icmp_type = json_object_get(object, "icmp_type");
	struct table_row *row = &table->row;

	if (event && strcmp(event, "alert") != 0)
		return false;
	*row = (struct table_row){row->at, .is_zeek = json_object_get(object, "id.orig_h") != NULL};
	table_row_clear(row);
	if (!set_cells(table, object, event || row->is_zeek) || !names_flow(row, event != NULL))
		return false;
	return !icmp_type || !table->icmp_types ||
	       (set_cell(table, KEY_SPORT, "icmp_type", icmp_type) &&
	        set_cell(table, KEY_DPORT, "icmp_code", json_object_get(object, "icmp_code")));
}

void table_read_json(struct table *table)
{
	const struct place *at = table->row.at;
	const unsigned problems_before = at->problems->count;
	bool has_rows = false;
	json_t *object;

	while ((object = source_next_json(table->source, JSON_ALLOW_NUL))) {
		if (fill_row(table, object)) {
			has_rows = true;
			table_hand_over(table);
		}
		json_decref(object);
	}
	if (!has_rows && at->problems->count == problems_before)
		warn_at(at->problems, at->path, 0,
		        "there is no alert about a flow among these events; only alerts are read");
}
