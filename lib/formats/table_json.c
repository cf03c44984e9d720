/* SPDX-License-Identifier: BSD-3-Clause */
/* JSON Lines as the rows of a flows file: our own, Zeek's, and Suricata's alerts. */
#include "formats/table.h"

#define NUMBER_SIZE 32U

/* Returns false, having reported why, for a value that no cell could have. */
static bool set_cell(struct table *table, unsigned column, const char *name, const json_t *value)
{
	char *number = table->source->scratch + (size_t)column * NUMBER_SIZE;
	const char *text = json_string_value(value);
	struct table_row *row = &table->row;

	row->has_column[column] = true;
	if (json_is_number(value)) {
		snprintf(number, NUMBER_SIZE, "%.15g", json_number_value(value));
		row->values[column] = number;
	} else if (text && strlen(text) == json_string_length(value)) {
		row->values[column] = text;
	} else if (value && !json_is_null(value)) {
		return refuse_at(row->at, "'%s' is neither text nor a number; make it one of those",
		                 name);
	}
	return true;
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

static bool has_key(const struct table_row *row, bool is_alert)
{
	if (*row->values[KEY_PROTO] && *row->values[KEY_SRC] && *row->values[KEY_DST])
		return true;
	if (is_alert)
		warn_once(row->at,
		          "this alert is about no flow; leaving it out, and others like it");
	else
		refuse_at(row->at, "this is not a flow; give one JSON object a line, with proto, "
		                   "src, sport, dst and dport");
	return false;
}

/* Whoever sends a packet chooses its protocol, so that must not get the whole log refused. */
static bool alert_names_protocol(const struct table_row *row)
{
	uint8_t proto;

	if (!parse_proto(row->values[KEY_PROTO], FAMILY_IPV4, &proto))
		return true;
	warn_once(row->at,
	          "'%.80s' names no one protocol; leaving this alert out, and others like it",
	          row->values[KEY_PROTO]);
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
	if (!set_cells(table, object, event || row->is_zeek) || !has_key(row, event != NULL) ||
	    (event && !alert_names_protocol(row)))
		return false;
	return !icmp_type || !table->handler->key_options.icmp_types ||
	       (set_cell(table, KEY_SPORT, "icmp_type", icmp_type) &&
	        set_cell(table, KEY_DPORT, "icmp_code", json_object_get(object, "icmp_code")));
}

void table_read_json(struct table *table)
{
	const struct place *at = table->row.at;
	const unsigned problems_before = at->problems->count;
	bool has_rows = false;
	bool goes_on = true;
	json_t *object;

	while (goes_on && (object = source_next_json(table->source, JSON_ALLOW_NUL))) {
		if (fill_row(table, object)) {
			has_rows = true;
			goes_on = table_has_needed_action(table) && table_hand_over(table);
		}
		json_decref(object);
	}
	if (!has_rows && at->problems->count == problems_before)
		warn_at(at->problems, at->path, 0,
		        "there is no alert about a flow among these events; only alerts are read");
}
