/* SPDX-License-Identifier: BSD-3-Clause */
#include "formats/table.h"

#include <ctype.h>

bool cell_is_good(const struct table_row *row, unsigned column, const char *problem)
{
	return !problem || refuse_at(row->at, "%s '%.80s' %s", column_name(column),
	                             row->values[column], problem);
}

void table_hand_over(struct table *table)
{
	const char **values = table->row.values;

	/* Zeek names few protocols, and gives the number of the others in a column of its own. */
	if (*values[COLUMN_IP_PROTO] && strcmp(values[KEY_PROTO], ZEEK_OTHER_PROTO) == 0)
		values[KEY_PROTO] = values[COLUMN_IP_PROTO];
	line_reader_found_entry(&table->source->lines);
	table->take(table->context, &table->row);
}

/* Whether the text has enough separators to be a row. */
static bool could_be_row(const struct table *table, const char *text)
{
	char separator = (char)csv_get_delim(&table->source->parser);
	unsigned fields = 1;

	for (; *text; text++)
		fields += *text == separator;
	return fields > 1 && fields >= table->key_width;
}

/* Reads past comments. Zeek's logs that were joined with cat may differ in their columns. */
static bool next_row(struct table *table)
{
	const char *text = table->source->lines.text;

	while (source_next_row(table->source)) {
		if (!table->source->is_comment)
			return true;
		if (table->row.is_zeek && is_zeek_header(text))
			table_take_header(table, true);
		if (!table->row.is_zeek &&
		    (*table->columns == COLUMN_LABEL || *table->columns >= COLUMN_NOTE) &&
		    could_be_row(table, text))
			warn_once(table->row.at,
			          "taking this line, and lines like it, for a comment; put quotes "
			          "round a value that starts with #");
	}
	return false;
}

/*
 * Cuts a comment off a value that cannot contain '#'. The rest of the row is then comment too.
 * A word that fills a column, such as #REF!, is a value: as an empty one it would mean "any".
 */
static bool cut_comment(char *field, bool in_column)
{
	char *hash = strchr(field, '#');

	if (!hash)
		return false;
	if (hash > field ? !isblank((unsigned char)hash[-1])
	                 : in_column && !isblank((unsigned char)hash[1]))
		return false;
	*hash = '\0';
	return true;
}

/* Without that condition, the rule would match more than it says. Once for a column is enough. */
static void refuse_column(struct table *table, unsigned place, const char *field)
{
	if (cell_is_any(field) || table->refused_columns[place])
		return;
	table->refused_columns[place] = true;
	refuse_at(table->row.at,
	          "'%.80s' is in column %u, '%s', which rules do not have; name it note if it is "
	          "for people, or else one of " CONDITIONS ", or of " LIMITS,
	          field, place + 1, table->names[place]);
}

/* Returns false for a row that holds no flow, or that it has reported. */
static bool fill_row(struct table *table)
{
	struct table_row *row = &table->row;
	const bool has_hash = memchr(table->source->text, '#', table->source->used);
	bool in_comment = false;
	bool empty = true;
	unsigned i;

	table_row_clear(row);
	for (i = 0; i < table->source->count && !in_comment; i++) {
		unsigned column = i < table->width ? table->columns[i] : COLUMN_FOREIGN;
		char *field = table->source->fields[i];

		if (*field && column != COLUMN_LABEL &&
		    (column < COLUMN_COUNT || i >= table->width)) {
			field = trim(field);
			in_comment = has_hash && cut_comment(field, i < table->width);
			field = in_comment ? trim(field) : field;
		}
		if (!*field ||
		    (row->is_zeek && (strcmp(field, "-") == 0 || strcmp(field, "(empty)") == 0)))
			continue;
		if (i >= table->width)
			return refuse_at(
				row->at,
				"'%.80s' lies beyond the header's %u columns; name its column, or "
				"put quotes round a value that contains the separator",
				field, table->width);
		if (column < COLUMN_COUNT)
			row->values[column] = field;
		else if (column >= COLUMN_FOREIGN && table->is_of_rules)
			refuse_column(table, i, field);
		else if (column == COLUMN_NAMELESS)
			warn_once(row->at,
			          "ignoring '%.80s' and other values in a column with no name",
			          field);
		empty = false;
	}
	row->lacks_key_column = i < table->key_width;
	row->values[COLUMN_LABEL] = strip_formula_guard(row->values[COLUMN_LABEL]);
	return !empty;
}

/* Refuses what is valid CSV, but would lose rows or cells that the user can see. */
static bool is_whole(const struct table *table)
{
	const struct source *source = table->source;
	/* Records hold whatever labels there were. */
	const bool may_hide_rows = source->at->line != source->lines.number &&
	                           !table->row.has_column[COLUMN_OF_RECORDS];

	for (unsigned i = 0; may_hide_rows && i < source->count; i++) {
		const char *rest = strpbrk(source->fields[i], "\r\n");

		if (rest && could_be_row(table, rest))
			return refuse_at(
				source->at,
				"quotes make one row of the lines from here to %u; remove the "
				"quotes, or if that is one value, the separators in it",
				source->lines.number);
	}
	return !line_is_unended(&source->lines) || source->count >= table->meaningful_width ||
	       refuse_at(source->at, "the file ends in the middle of this row, as if cut short; "
	                             "fetch it again, or end the line if it is whole");
}

static bool row_starts(const struct source *source, const char *text)
{
	return source->count > 0 && strcmp(source->fields[0], text) == 0;
}

/* nfdump may end with a remark, and with a summary of two rows in columns of its own. */
static bool skip_nfdump_trailer(struct table *table)
{
	const struct source *source = table->source;
	const uint32_t line = source->at->line;

	if (!source_row_is_empty_from(source, 1))
		return false;
	if (!row_starts(source, "Summary"))
		return row_starts(source, "No matching flows");
	if (next_row(table) && row_starts(source, "flows"))
		next_row(table);
	else
		problem_at(source->at->problems, source->at->path, line,
		           "'Summary' is not a row of the table; remove it");
	return true;
}

static void read_rows(struct table *table)
{
	table_find_header(table);
	while (next_row(table)) {
		if (table_header_recurs(table))
			table_take_header(table, false);
		else if (!skip_nfdump_trailer(table) && fill_row(table) && is_whole(table))
			table_hand_over(table);
	}
}

void table_read(struct table *table, const char *path, FILE *stream, struct problems *problems)
{
	table->source = source_open(path, stream, problems);
	if (!table->source)
		return;
	table->row.at = table->source->at;
	if (!table->is_of_rules && source_json_opening(table->source) == '{')
		table_read_json(table);
	else if (table->is_of_rules && table_is_acl(table->source))
		table_read_acl(table);
	else
		read_rows(table);
	source_close(table->source);
}
