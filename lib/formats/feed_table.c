/* SPDX-License-Identifier: BSD-3-Clause */
#include "formats/feed_table.h"

#include <limits.h>
#include <stdlib.h>

#include "formats/feed_fields.h"
#include "formats/row_splitter.h"

#define NAME_SIZE 41U
#define NO_COLUMN UINT_MAX

struct feed_table {
	struct feed *feed;
	struct row_splitter splitter;
	unsigned width; /* of the header, or of the first row if there is none */
	unsigned address_column;
	bool names_address;
	enum field_role roles[ROW_FIELDS_MAX];
	char names[ROW_FIELDS_MAX][NAME_SIZE];
};

static bool split(struct feed_table *table, const char *line, char separator)
{
	row_splitter_reset(&table->splitter, separator);
	return row_splitter_feed(&table->splitter, line, "\n") == ROW_COMPLETE;
}

static bool has_address(const struct row_splitter *row)
{
	for (unsigned i = 0; i < row->count; i++) {
		if (resembles_address(row->fields[i]))
			return true;
	}
	return false;
}

static bool names_address(const struct row_splitter *row)
{
	for (unsigned i = 0; i < row->count; i++) {
		if (field_role(row->fields[i]) == FIELD_ADDRESS)
			return !has_address(row);
	}
	return false;
}

static void take_header(struct feed_table *table)
{
	const struct row_splitter *row = &table->splitter;

	table->width = row->count;
	table->names_address = names_address(row);
	for (unsigned i = 0; i < row->count; i++) {
		table->roles[i] = field_role(row->fields[i]);
		snprintf(table->names[i], NAME_SIZE, "%s", row->fields[i]);
	}
}

/* As in files that were joined with cat. */
static bool header_recurs(const struct feed_table *table)
{
	const struct row_splitter *row = &table->splitter;

	for (unsigned i = 0; i < row->count; i++) {
		if (strncmp(row->fields[i], table->names[i], NAME_SIZE - 1) != 0)
			return false;
	}
	return true;
}

/*
 * Leaves the separator in the splitter, and tells whether the line is a header. Without one only
 * commas make a table, since a hosts file has tabs.
 */
static bool find_layout(struct feed_table *table, const char *comment, bool *is_header)
{
	const struct row_splitter *row = &table->splitter;
	const char *line = table->feed->lines.text;
	unsigned widest = 0;
	char best = ',';

	for (const char *separator = SEPARATORS; *separator; separator++) {
		if (split(table, line, *separator) && row->count > widest) {
			widest = row->count;
			best = *separator;
		}
	}
	if (!split(table, line, best))
		return false;
	*is_header = names_address(row);
	if (!*is_header && split(table, comment, best) && row->count == widest && widest > 1 &&
	    names_address(row)) {
		take_header(table);
		return true;
	}
	split(table, line, best);
	*is_header = *is_header || (widest > 1 && !has_address(row));
	if (*is_header)
		take_header(table);
	table->width = widest;
	return *is_header || (best == ',' && widest > 1 && !memchr(line, '#', strcspn(line, ",")));
}

static bool holds_address(const struct feed_table *table, unsigned column)
{
	return column == table->address_column ||
	       (table->roles[column] != FIELD_REMARK &&
	        resembles_address(table->splitter.fields[column]));
}

static void report_columns(const struct feed_table *table)
{
	char names[512] = "";

	for (unsigned i = 0; i < table->splitter.count; i++) {
		size_t used = strlen(names);
		char number[NAME_SIZE];

		snprintf(number, sizeof(number), "column %u", i + 1);
		if (holds_address(table, i))
			snprintf(names + used, sizeof(names) - used, "%s%s", used ? ", " : "",
			         *table->names[i] ? table->names[i] : number);
	}
	feed_report_several(table->feed, "columns", names, "cut or csvcut");
}

static const char *other_type_of(const struct feed_table *table)
{
	const struct row_splitter *row = &table->splitter;
	const char *type = NULL;

	for (unsigned i = 0; i < row->count; i++) {
		if (table->roles[i] == FIELD_TYPE && is_other_type(row->fields[i]))
			type = row->fields[i];
		else if (table->roles[i] != FIELD_REMARK && resembles_address(row->fields[i]))
			return NULL;
	}
	return type;
}

static void take_row(struct feed_table *table)
{
	const struct row_splitter *row = &table->splitter;
	const char *other_type = other_type_of(table);
	struct feed *feed = table->feed;
	unsigned column = 0;
	unsigned found = 0;

	for (unsigned i = 0; i < row->count; i++) {
		if (holds_address(table, i)) {
			column = i;
			found++;
		}
	}
	if (*feed->lines.ending == '\0' && row->count < table->width) {
		problem_at(feed->lines.problems, feed->lines.path, feed->line,
		           "the file ends in the middle of this row; fetch the whole file again");
	} else if (other_type) {
		feed_skip_other_type(feed, other_type);
	} else if (found > 1) {
		report_columns(table);
	} else if (found == 1) {
		table->address_column = column;
		feed_add_field(feed, row->fields[column]);
		if (column + 1 < row->count)
			feed_doubt_number(feed, row->fields[column], row->fields[column + 1],
			                  "column of its own");
	} else if (!table->names_address && table->address_column == NO_COLUMN &&
	           names_address(row)) {
		take_header(table); /* what came before was a title */
	} else {
		problem_at(feed->lines.problems, feed->lines.path, feed->line,
		           "this row has no address; mend it, or put # before it");
	}
}

static bool is_empty(const struct row_splitter *row)
{
	for (unsigned i = 0; i < row->count; i++) {
		if (*row->fields[i])
			return false;
	}
	return true;
}

static void read_rows(struct feed_table *table)
{
	struct feed *feed = table->feed;
	struct line_reader *lines = &feed->lines;
	struct row_splitter *row = &table->splitter;

	while (row_splitter_next(row, lines, &feed->line)) {
		if (row->is_comment || is_empty(row) || header_recurs(table))
			continue;
		line_reader_found_entry(lines);
		take_row(table);
	}
}

bool feed_read_table(struct feed *feed, const char *comment)
{
	struct feed_table *table = calloc(1, sizeof(*table));
	struct problems *problems = feed->lines.problems;
	unsigned problems_before = problems->count;
	uint32_t first_line = feed->line;
	bool is_header;
	bool is_table;

	if (!table)
		return !problem_no_memory(problems, feed->lines.path);
	table->feed = feed;
	table->address_column = NO_COLUMN;
	row_splitter_init(&table->splitter);
	is_table = find_layout(table, comment, &is_header);
	if (is_table) {
		feed->lines.repeats = !is_header;
		read_rows(table);
		if (!table->names_address && feed->entries == 0 &&
		    problems->count == problems_before)
			problem_at(
				problems, feed->lines.path, first_line,
				"there is no address here, nor a column named for one; if this is "
				"a server's error message, fetch the file again");
	}
	row_splitter_free(&table->splitter);
	free(table);
	return is_table;
}
