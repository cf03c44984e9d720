/* SPDX-License-Identifier: BSD-3-Clause */
#include "formats/table_json.h"

#include "formats/json_reader.h"

#define NUMBER_SIZE 32

struct json_table {
	const struct table_handler *handler;
	struct line_reader *lines;
	struct table_row row;
	char numbers[COLUMN_COUNT][NUMBER_SIZE];
	bool has_rows;
	bool warned_of_members;
	bool warned_of_alerts;
};

/* Returns false, having reported why, for a value that no cell could have. */
static bool set_cell(struct json_table *table, unsigned column, const char *name,
                     const json_t *value)
{
	struct table_row *row = &table->row;
	const char *text = json_string_value(value);

	row->has_column[column] = true;
	if (json_is_number(value)) {
		snprintf(table->numbers[column], NUMBER_SIZE, "%.15g", json_number_value(value));
		row->values[column] = table->numbers[column];
	} else if (text && strlen(text) == json_string_length(value)) {
		row->values[column] = text;
	} else if (value && !json_is_null(value)) {
		problem_at(table->lines->problems, row->path, row->line,
		           "'%s' is neither text nor a number; make it one of those", name);
		return false;
	}
	return true;
}

static unsigned column_of(const char *name, bool is_log)
{
	const unsigned column = column_named(name);

	if (column == COLUMN_TCP_FLAGS || strcmp(name, "origin") == 0)
		return COLUMN_OF_RECORDS;
	/* Such a member of a log is the logger's own. */
	if (column >= COLUMN_IN_PORT && column < COLUMN_COUNT &&
	    (is_log || column != COLUMN_IN_PORT))
		return COLUMN_FOREIGN;
	return column;
}

/* A log has many members that are not for us. In any other file, one may be a misspelling. */
static bool set_cells(struct json_table *table, json_t *object, bool is_log)
{
	struct table_row *row = &table->row;
	char unknown[512] = "";
	const char *name;
	json_t *value;

	json_object_foreach(object, name, value) {
		unsigned column = column_of(name, is_log);
		size_t used = strlen(unknown);

		if (column >= COLUMN_FOREIGN && !is_log)
			snprintf(unknown + used, sizeof(unknown) - used, "%s%s", used ? ", " : "",
			         name);
		if (column >= COLUMN_COUNT)
			continue;
		if (row->has_column[column]) {
			problem_at(table->lines->problems, row->path, row->line,
			           "'%s' is a second %s; remove or rename one", name,
			           column_name(column));
			return false;
		}
		if (!set_cell(table, column, name, value))
			return false;
	}
	if (*unknown)
		warn_once_at(table->lines->problems, &table->warned_of_members, row->path,
		             row->line, "ignoring unknown members: %s", unknown);
	return true;
}

static bool has_key(struct json_table *table, bool is_alert)
{
	const struct table_row *row = &table->row;

	if (*row->values[KEY_PROTO] && *row->values[KEY_SRC] && *row->values[KEY_DST])
		return true;
	if (is_alert)
		warn_once_at(table->lines->problems, &table->warned_of_alerts, row->path, row->line,
		             "this alert is about no flow; leaving it out, and others like it");
	else
		problem_at(
			table->lines->problems, row->path, row->line,
			"this is not a flow; give one JSON object a line, with proto, src, sport, "
			"dst and dport");
	return false;
}

/* Returns false for an object that holds no flow, or that it has reported. */
static bool fill_row(struct json_table *table, json_t *object)
{
	const char *event = json_string_value(json_object_get(object, "event_type"));
	const json_t *icmp_type = json_object_get(object, "icmp_type");
	struct table_row *row = &table->row;

	if (event && strcmp(event, "alert") != 0)
		return false;
	for (unsigned column = 0; column < COLUMN_COUNT; column++) {
		row->values[column] = "";
		row->has_column[column] = false;
	}
	row->is_zeek = json_object_get(object, "id.orig_h") != NULL;
	if (!set_cells(table, object, event || row->is_zeek) || !has_key(table, event != NULL))
		return false;
	table_row_settle_proto(row);
	return !icmp_type || !table->handler->key_options.icmp_types ||
	       (set_cell(table, KEY_SPORT, "icmp_type", icmp_type) &&
	        set_cell(table, KEY_DPORT, "icmp_code", json_object_get(object, "icmp_code")));
}

void table_json_read(struct line_reader *lines, const struct table_handler *handler)
{
	struct json_table table = {handler, lines, {lines->path}};
	unsigned problems_before = lines->problems->count;
	bool goes_on = true;
	json_t *object;

	while (goes_on && (object = json_read_next(lines, JSON_ALLOW_NUL, &table.row.line))) {
		/* Each object is its own header. */
		if (fill_row(&table, object)) {
			table.has_rows = true;
			goes_on = handler->header(handler->context, &table.row) &&
			          handler->row(handler->context, &table.row);
		}
		json_decref(object);
	}
	if (!table.has_rows && lines->problems->count == problems_before)
		warn_at(lines->problems, lines->path, 0,
		        "there is no alert about a flow among these events; only alerts are read");
}
