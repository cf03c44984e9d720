/* SPDX-License-Identifier: BSD-3-Clause */
#include "formats/feed_table.h"

#include <limits.h>
#include <stdlib.h>
#include <strings.h>

#include "formats/feed_lengths.h"
#include "formats/row_splitter.h"

#define NAME_SIZE 41U
#define LIST_SIZE 512U
#define NO_COLUMN UINT_MAX
#define NO_ADDRESS "this row has no address; mend it, or put # before it"

struct feed_table {
	struct feed *feed;
	struct row_splitter splitter;
	unsigned width; /* of the header, or of the first row if there is none */
	unsigned address_column;
	bool names_address;
	struct length_doubt doubts[ROW_FIELDS_MAX];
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

static bool names_address(const struct feed_table *table)
{
	const struct row_splitter *row = &table->splitter;
	const struct feed *feed = table->feed;

	for (unsigned i = 0; i < row->count; i++) {
		enum field_role role = field_role(row->fields[i]);

		if (role == FIELD_ADDRESS || role == FIELD_PREFIX ||
		    (feed->choice_count > 0 && strcasecmp(row->fields[i], feed->choices[0]) == 0))
			return !has_address(row);
	}
	return false;
}

static void take_header(struct feed_table *table)
{
	const struct row_splitter *row = &table->splitter;

	table->width = row->count;
	table->names_address = names_address(table);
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
 * Leaves the separator in the splitter, and tells whether the line is a header. Without one, or
 * chosen columns, only commas make a table, since a hosts file has tabs.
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
	if (!split(table, line, best) && table->feed->choice_count == 0)
		return false;
	*is_header = names_address(table);
	if (!*is_header && split(table, comment, best) && row->count == widest && widest > 1 &&
	    names_address(table)) {
		take_header(table);
		return true;
	}
	split(table, line, best);
	*is_header = *is_header || (widest > 1 && !has_address(row));
	if (*is_header)
		take_header(table);
	table->width = widest;
	return *is_header || table->feed->choice_count > 0 ||
	       (best == ',' && widest > 1 && !memchr(line, '#', strcspn(line, ",")));
}

static bool holds_address(const struct feed_table *table, unsigned column)
{
	const char *field = table->splitter.fields[column];
	enum field_role role = table->roles[column];

	return column == table->address_column ||
	       (role != FIELD_REMARK && role != FIELD_LENGTH && resembles_address(field) &&
	        (column == 0 || !is_netmask(field)));
}

/* Those that hold an address in this row. */
static const char *list_columns(const struct feed_table *table, char list[LIST_SIZE])
{
	*list = '\0';
	for (unsigned i = 0; i < table->splitter.count; i++) {
		size_t used = strlen(list);
		char number[NAME_SIZE];

		snprintf(number, sizeof(number), "column %u", i + 1);
		if (holds_address(table, i))
			snprintf(list + used, LIST_SIZE - used, "%s%s", used ? ", " : "",
			         *table->names[i] ? table->names[i] : number);
	}
	return *list ? list : "there are none";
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

static void add_cell(struct feed_table *table, unsigned column)
{
	const struct row_splitter *row = &table->splitter;
	struct feed *feed = table->feed;
	struct feed_entry entry;

	if (!feed_parse_field(feed, row->fields[column], &entry))
		return;
	for (unsigned i = 0; i < row->count || i < table->width; i++) {
		const char *beside = i < row->count ? trim(row->fields[i]) : "";

		if (i != column && !feed_take_length(feed, &entry, table->roles[i], beside))
			return;
	}
	for (unsigned i = 0; i < row->count; i++) {
		if (table->roles[i] != FIELD_REMARK)
			feed_weigh_number(feed, &table->doubts[i], &entry, row->fields[i]);
	}
	feed_add(feed, &entry, row->fields[column]);
}

/* By its name, or else its number from 1. */
static unsigned find_column(const struct feed_table *table, const char *choice)
{
	uint64_t number;

	for (unsigned i = 0; i < table->width; i++) {
		if (strncasecmp(table->names[i], choice, NAME_SIZE - 1) == 0)
			return i;
	}
	return parse_number(choice, table->width, &number) && number > 0 ? (unsigned)number - 1
	                                                                 : NO_COLUMN;
}

static void take_chosen(struct feed_table *table)
{
	const struct row_splitter *row = &table->splitter;
	struct feed *feed = table->feed;
	char list[LIST_SIZE];

	for (unsigned i = 0; i < feed->choice_count; i++) {
		unsigned column = find_column(table, feed->choices[i]);

		if (column == NO_COLUMN)
			feed_refuse(feed,
			            "there is no column '%.80s'; after the #, give the name or "
			            "number of "
			            "one that holds addresses: %s",
			            feed->choices[i], list_columns(table, list));
		else if (column >= row->count)
			problem_at(feed->lines.problems, feed->lines.path, feed->line, NO_ADDRESS);
		else if (*row->fields[column])
			add_cell(table, column);
	}
}

static void take_only_address(struct feed_table *table)
{
	struct feed *feed = table->feed;
	char list[LIST_SIZE];
	unsigned column = 0;
	unsigned found = 0;

	for (unsigned i = 0; i < table->splitter.count; i++) {
		if (holds_address(table, i)) {
			column = i;
			found++;
		}
	}
	if (found > 1) {
		feed_refuse(feed,
		            "there are addresses in several columns: %s; choose by name or number, "
		            "as in FILE#%u",
		            list_columns(table, list), column + 1);
	} else if (found == 1) {
		table->address_column = column;
		add_cell(table, column);
	} else {
		problem_at(feed->lines.problems, feed->lines.path, feed->line, NO_ADDRESS);
	}
}

static void take_row(struct feed_table *table)
{
	const char *other_type = other_type_of(table);
	struct feed *feed = table->feed;

	if (*feed->lines.ending == '\0' && table->splitter.count < table->width)
		problem_at(feed->lines.problems, feed->lines.path, feed->line,
		           "the file ends in the middle of this row; fetch the whole file again");
	else if (other_type)
		feed_skip_other_type(feed, other_type);
	else if (!table->names_address && feed->entries == 0 &&
	         (feed->choice_count > 0 ? !has_address(&table->splitter) : names_address(table)))
		take_header(table); /* what came before was a title */
	else if (feed->choice_count > 0)
		take_chosen(table);
	else
		take_only_address(table);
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
	for (unsigned i = 0; i < ROW_FIELDS_MAX; i++)
		feed_settle_doubt(feed, &table->doubts[i]);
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
