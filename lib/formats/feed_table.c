/* SPDX-License-Identifier: BSD-3-Clause */
/* Feeds as CSV with one column of addresses, or with columns that the user chose. */
#include "formats/feed.h"

#define NAME_SIZE 41U
#define NO_COLUMN ROW_FIELDS_MAX
#define NO_ADDRESS "this row has no address; mend it, or put # before it"

struct feed_table {
	struct feed *feed;
	struct source *row;
	unsigned address_column;
	unsigned width; /* of the header, or of the first row if there is none */
	bool names_address;
	char names[ROW_FIELDS_MAX][NAME_SIZE];
};

static bool has_address(const struct feed *feed, bool even_in_remarks)
{
	for (unsigned i = 0; i < feed->source->count; i++) {
		if ((even_in_remarks || feed->roles[i] != ROLE_REMARK) &&
		    resembles_address(feed->source->fields[i]))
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
			return !has_address(feed, true);
	}
	return false;
}

static void take_header(struct feed_table *table)
{
	table->width = table->row->count;
	table->names_address = names_address(table->feed);
	for (unsigned i = 0; i < table->width; i++) {
		table->feed->roles[i] = field_role(table->row->fields[i]);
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
	is_header =
		names_address(table->feed) || (table->width > 1 && !has_address(table->feed, true));
	if (is_header)
		take_header(table);
	else
		row->lines.repeats = has_choices || (best == ',' && table->width > 1 &&
		                                     !memchr(line, '#', strcspn(line, ",")));
	return is_header || row->lines.repeats;
}

/* Returns how many columns hold an address in this row. Gives their names, and the last. */
static unsigned find_addresses(const struct feed_table *table, char *names, unsigned *last)
{
	const struct feed *feed = table->feed;
	char number[NAME_SIZE];
	unsigned count = 0;

	for (unsigned i = 0; i < table->row->count; i++) {
		if (i != table->address_column &&
		    (feed->roles[i] == ROLE_REMARK || feed->roles[i] == ROLE_LENGTH ||
		     !resembles_address(feed->fields[i]) || (i > 0 && is_netmask(feed->fields[i]))))
			continue;
		*last = i;
		count++;
		if (names) {
			snprintf(number, sizeof(number), "column %u", i + 1);
			list_text_add(names, *table->names[i] ? table->names[i] : number);
		}
	}
	return count;
}

/* By its name, or else its number from 1. */
static unsigned find_column(const struct feed_table *table, const char *choice)
{
	char names[LIST_TEXT_SIZE];
	uint64_t number;

	for (unsigned i = 0; i < table->width; i++) {
		if (strncasecmp(table->names[i], choice, NAME_SIZE - 1) == 0)
			return i;
	}
	if (parse_number(choice, table->width, &number) && number > 0)
		return (unsigned)number - 1;
	*names = '\0';
	give_up_at(table->row->at,
	           "there is no column '%.80s'; after the #, give the name or number of one that "
	           "holds addresses: %s",
	           choice, find_addresses(table, names, &(unsigned){0}) ? names : "there are none");
	return NO_COLUMN;
}

static void take_chosen(const struct feed_table *table, const char *choice)
{
	const unsigned column = find_column(table, choice);

	if (column == NO_COLUMN)
		return;
	if (column >= table->row->count)
		refuse_at(table->row->at, NO_ADDRESS);
	else if (*table->feed->fields[column])
		feed_add_field(table->feed, table->feed->fields[column]);
}

static void take_only_address(struct feed_table *table)
{
	unsigned column;
	const unsigned count = find_addresses(table, NULL, &column);

	if (count == 0) {
		refuse_at(table->row->at, NO_ADDRESS);
	} else if (count == 1) {
		table->address_column = column;
		feed_add_field(table->feed, table->feed->fields[column]);
	} else {
		char names[LIST_TEXT_SIZE] = "";

		find_addresses(table, names, &column);
		give_up_at(
			table->row->at,
			"there are addresses in several columns: %s; choose by name or number, as "
			"in FILE#%u",
			names, column + 1);
	}
}

static void take_row(struct feed_table *table)
{
	struct source *row = table->row;
	struct feed *feed = table->feed;

	feed->field_count = row->count > table->width ? row->count : table->width;
	for (unsigned i = 0; i < feed->field_count; i++)
		feed->fields[i] = i < row->count ? trim(row->fields[i]) : "";
	if (line_is_unended(&row->lines) && row->count < table->width) {
		refuse_at(row->at,
		          "the file ends in the middle of this row; fetch the whole file again");
	} else if (!has_address(feed, false) && feed_has_other_type(feed)) {
		return;
	} else if (!table->names_address && feed->entries == 0 &&
	           (feed->choice_count > 0 ? !has_address(feed, true) : names_address(feed))) {
		take_header(table); /* what came before was a title */
	} else if (feed->choice_count == 0) {
		take_only_address(table);
	} else {
		for (unsigned i = 0; i < feed->choice_count; i++)
			take_chosen(table, feed->choices[i]);
	}
}

bool feed_read_table(struct feed *feed, const char *comment)
{
	struct source *row = feed->source;
	struct feed_table table = {feed, row, NO_COLUMN};
	const struct place start = *row->at;
	const unsigned problems_before = start.problems->count;

	if (!find_layout(&table, comment))
		return false;
	while (source_next_row(row)) {
		if (row->is_comment || source_row_is_empty_from(row, 0) || header_recurs(&table))
			continue;
		line_reader_found_entry(&row->lines);
		take_row(&table);
	}
	if (!table.names_address && feed->entries == 0 && start.problems->count == problems_before)
		refuse_at(&start, "there is no address here, nor a column named for one; if this "
		                  "is a server's error message, fetch the file again");
	return true;
}
