/* SPDX-License-Identifier: BSD-3-Clause */
/* Feeds as CSV with one column of addresses, or with columns that the user chose. */
#include <limits.h>

#include "formats/feed.h"

#define NAME_SIZE 41U
#define NO_COLUMN UINT_MAX
#define NO_ADDRESS "this row has no address; mend it, or put # before it"

struct feed_table {
	struct feed *feed;
	struct source *row;
	unsigned address_column;
	unsigned width; /* of the header, or of the first row if there is none */
	bool names_address;
	struct length_doubt doubts[ROW_FIELDS_MAX];
	enum field_role roles[ROW_FIELDS_MAX];
	char names[ROW_FIELDS_MAX][NAME_SIZE];
};

static bool has_address(const struct source *row)
{
	for (unsigned i = 0; i < row->count; i++) {
		if (resembles_address(row->fields[i]))
			return true;
	}
	return false;
}

static bool names_address(const struct feed *feed)
{
	const struct source *row = feed->source;

	for (unsigned i = 0; i < row->count; i++) {
		enum field_role role = field_role(row->fields[i]);

		if (role == ROLE_ADDRESS || role == ROLE_PREFIX ||
		    (feed->choice_count > 0 && strcasecmp(row->fields[i], feed->choices[0]) == 0))
			return !has_address(row);
	}
	return false;
}

static void take_header(struct feed_table *table)
{
	table->width = table->row->count;
	table->names_address = names_address(table->feed);
	for (unsigned i = 0; i < table->width; i++) {
		table->roles[i] = field_role(table->row->fields[i]);
		snprintf(table->names[i], NAME_SIZE, "%s", table->row->fields[i]);
	}
}

/* As in files that were joined with cat. */
static bool header_recurs(const struct feed_table *table)
{
	for (unsigned i = 0; i < table->row->count; i++) {
		if (strncmp(table->row->fields[i], table->names[i], NAME_SIZE - 1) != 0)
			return false;
	}
	return true;
}

/* Without a header or chosen columns, only commas make a table, since a hosts file has tabs. */
static bool find_layout(struct feed_table *table, const char *comment)
{
	struct source *row = table->row;
	const char *line = row->lines.text;
	const bool has_choices = table->feed->choice_count > 0;
	bool is_header;
	char best = ',';

	for (const char *separator = SEPARATORS; *separator; separator++) {
		if (source_split(row, line, *separator) && row->count > table->width) {
			table->width = row->count;
			best = *separator;
		}
	}
	if (!source_split(row, line, best) && !has_choices)
		return false;
	if (!names_address(table->feed) && source_split(row, comment, best) &&
	    row->count == table->width && row->count > 1 && names_address(table->feed)) {
		take_header(table);
		row->lines.repeats = true;
		return true;
	}
	source_split(row, line, best);
	is_header = names_address(table->feed) || (table->width > 1 && !has_address(row));
	if (is_header)
		take_header(table);
	else
		row->lines.repeats = has_choices || (best == ',' && table->width > 1 &&
		                                     !memchr(line, '#', strcspn(line, ",")));
	return is_header || row->lines.repeats;
}

static bool holds_address(const struct feed_table *table, unsigned column)
{
	const char *field = table->row->fields[column];
	enum field_role role = table->roles[column];

	return column == table->address_column ||
	       (role != ROLE_REMARK && role != ROLE_LENGTH && resembles_address(field) &&
	        (column == 0 || !is_netmask(field)));
}

/* Those that hold an address in this row. */
static const char *list_columns(const struct feed_table *table, char list[LIST_TEXT_SIZE])
{
	char number[NAME_SIZE];

	*list = '\0';
	for (unsigned i = 0; i < table->row->count; i++) {
		snprintf(number, sizeof(number), "column %u", i + 1);
		if (holds_address(table, i))
			list_text_add(list, *table->names[i] ? table->names[i] : number);
	}
	return *list ? list : "there are none";
}

static const char *other_type_of(const struct feed_table *table)
{
	char *const *fields = table->row->fields;
	const char *type = NULL;

	for (unsigned i = 0; i < table->row->count; i++) {
		if (table->roles[i] == ROLE_TYPE && is_other_type(fields[i]))
			type = fields[i];
		else if (table->roles[i] != ROLE_REMARK && resembles_address(fields[i]))
			return NULL;
	}
	return type;
}

static void add_cell(struct feed_table *table, unsigned column)
{
	struct source *row = table->row;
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
		if (table->roles[i] != ROLE_REMARK)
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
	struct source *row = table->row;
	struct feed *feed = table->feed;
	char list[LIST_TEXT_SIZE];

	for (unsigned i = 0; i < feed->choice_count; i++) {
		unsigned column = find_column(table, feed->choices[i]);

		if (column == NO_COLUMN)
			source_give_up(table->row,
			               "there is no column '%.80s'; after the #, give the name or "
			               "number of one that holds addresses: %s",
			               feed->choices[i], list_columns(table, list));
		else if (column >= row->count)
			refuse_at(&table->row->at, NO_ADDRESS);
		else if (*row->fields[column])
			add_cell(table, column);
	}
}

static void take_only_address(struct feed_table *table)
{
	char list[LIST_TEXT_SIZE];
	unsigned column = 0;
	unsigned found = 0;

	for (unsigned i = 0; i < table->row->count; i++) {
		if (holds_address(table, i)) {
			column = i;
			found++;
		}
	}
	if (found > 1) {
		source_give_up(table->row,
		               "there are addresses in several columns: %s; choose by name or "
		               "number, as in FILE#%u",
		               list_columns(table, list), column + 1);
	} else if (found == 1) {
		table->address_column = column;
		add_cell(table, column);
	} else {
		refuse_at(&table->row->at, NO_ADDRESS);
	}
}

static void take_row(struct feed_table *table)
{
	const char *other_type = other_type_of(table);
	struct feed *feed = table->feed;

	if (source_line_is_unended(table->row) && table->row->count < table->width)
		refuse_at(&table->row->at,
		          "the file ends in the middle of this row; fetch the whole file again");
	else if (other_type)
		feed_skip_other_type(feed, other_type);
	else if (!table->names_address && feed->entries == 0 &&
	         (feed->choice_count > 0 ? !has_address(table->row) : names_address(feed)))
		take_header(table); /* what came before was a title */
	else if (feed->choice_count > 0)
		take_chosen(table);
	else
		take_only_address(table);
}

bool feed_read_table(struct feed *feed, const char *comment)
{
	struct source *row = feed->source;
	struct feed_table table = {feed, row, NO_COLUMN};
	const struct place start = row->at;
	const unsigned problems_before = start.problems->count;

	if (!find_layout(&table, comment))
		return false;
	while (source_next_row(row)) {
		if (row->is_comment || source_row_is_empty_from(row, 0) || header_recurs(&table))
			continue;
		line_reader_found_entry(&row->lines);
		take_row(&table);
	}
	for (unsigned i = 0; i < ROW_FIELDS_MAX; i++)
		feed_settle_doubt(feed, &table.doubts[i]);
	if (!table.names_address && feed->entries == 0 && start.problems->count == problems_before)
		refuse_at(&start, "there is no address here, nor a column named for one; if this "
		                  "is a server's error message, fetch the file again");
	return true;
}
