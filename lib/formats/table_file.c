/* SPDX-License-Identifier: BSD-3-Clause */
#include "formats/table_file.h"

#include <ctype.h>
#include <stdlib.h>

#include "formats/json_reader.h"
#include "formats/table_acl.h"
#include "formats/table_json.h"

struct table_file {
	const struct table_handler *handler;
	struct line_reader lines;
	struct row_splitter splitter;
	struct table_header header;
	struct table_row row;
	bool warned_of_hash;
	bool refused_columns[ROW_FIELDS_MAX];
	bool warned_of_nameless;
};

void table_row_problem(struct problems *problems, const struct table_row *row, unsigned column,
                       const char *problem)
{
	problem_at(problems, row->path, row->line, "%s '%.80s' %s", column_name(column),
	           row->values[column], problem);
}

static bool announce_header(struct table_file *file)
{
	const bool *has_column = file->header.has_column;
	struct table_row *row = &file->row;

	row->line = file->lines.number;
	row->is_zeek = file->header.is_zeek;
	memcpy(row->has_column, has_column, sizeof(row->has_column));
	if (has_column[COLUMN_REASON] && !has_column[COLUMN_OF_RECORDS])
		warn_at(file->lines.problems, row->path, row->line,
		        "a reason column marks a records file, where a flow's last row wins; "
		        "if this is none, rename the column to label");
	return !file->handler->header || file->handler->header(file->handler->context, row);
}

/* Whether the text has enough separators to be a row. */
static bool could_be_row(struct table_file *file, const char *text)
{
	char separator = (char)csv_get_delim(&file->splitter.parser);
	unsigned fields = 1;

	for (; *text; text++)
		fields += *text == separator;
	return fields > 1 && fields >= file->header.key_width;
}

/* Returns false to stop. */
static bool pass_comment(struct table_file *file)
{
	struct line_reader *lines = &file->lines;
	const char *text = lines->text;
	unsigned first = file->header.columns[0];

	/* Logs that were joined with cat may differ in their columns. */
	if (file->header.is_zeek && is_zeek_header(text))
		return table_header_take_zeek(&file->header, lines, &file->splitter) &&
		       announce_header(file);
	if (!file->header.is_zeek && (first == COLUMN_LABEL || first >= COLUMN_NOTE) &&
	    could_be_row(file, text))
		warn_once_at(lines->problems, &file->warned_of_hash, lines->path, lines->number,
		             "taking this line, and lines like it, for a comment; "
		             "put quotes round a value that starts with #");
	return true;
}

static bool next_row(struct table_file *file)
{
	while (row_splitter_next(&file->splitter, &file->lines, &file->row.line)) {
		if (!file->splitter.is_comment)
			return true;
		if (!pass_comment(file))
			return false;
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

static bool is_unset(const struct table_header *header, const char *field)
{
	return *field == '\0' ||
	       (header->is_zeek && (strcmp(field, "-") == 0 || strcmp(field, "(empty)") == 0));
}

/* Without that condition, the rule would match more than it says. Once for a column is enough. */
static void refuse_column(struct table_file *file, unsigned place, const char *field)
{
	if (cell_is_any(field) || file->refused_columns[place])
		return;
	file->refused_columns[place] = true;
	problem_at(
		file->lines.problems, file->row.path, file->row.line,
		"'%.80s' is in column %u, '%s', which rules do not have; name it note if it is for "
		"people, or else one of " CONDITIONS ", or of " LIMITS,
		field, place + 1, file->header.names[place]);
}

/* Returns false for a row that holds no flow, or that it has reported. */
static bool fill_row(struct table_file *file)
{
	const struct table_header *header = &file->header;
	struct table_row *row = &file->row;
	bool in_comment = false;
	bool empty = true;
	unsigned i;

	for (unsigned column = 0; column < COLUMN_COUNT; column++)
		row->values[column] = "";
	for (i = 0; i < file->splitter.count && !in_comment; i++) {
		unsigned column = i < header->width ? header->columns[i] : COLUMN_FOREIGN;
		char *field = file->splitter.fields[i];

		if (*field && column != COLUMN_LABEL &&
		    (column < COLUMN_COUNT || i >= header->width)) {
			field = trim(field);
			in_comment = cut_comment(field, i < header->width);
			field = in_comment ? trim(field) : field;
		}
		if (is_unset(header, field))
			continue;
		if (i >= header->width) {
			problem_at(file->lines.problems, row->path, row->line,
			           "'%.80s' lies beyond the header's %u columns; "
			           "name its column, or put quotes round a value that contains the "
			           "separator",
			           field, header->width);
			return false;
		}
		if (column >= COLUMN_FOREIGN && header->is_of_rules)
			refuse_column(file, i, field);
		else if (column == COLUMN_NAMELESS)
			warn_once_at(file->lines.problems, &file->warned_of_nameless, row->path,
			             row->line,
			             "ignoring '%.80s' and other values in a column with no name",
			             field);
		if (column < COLUMN_COUNT)
			row->values[column] = field;
		empty = false;
	}
	row->lacks_key_column = i < header->key_width;
	row->values[COLUMN_LABEL] = strip_formula_guard(row->values[COLUMN_LABEL]);
	table_row_settle_proto(row);
	return !empty;
}

/* These are valid CSV, but would lose rows or cells that the user can see. Reports them. */
static bool is_damaged(struct table_file *file)
{
	const struct row_splitter *splitter = &file->splitter;
	const struct line_reader *lines = &file->lines;
	const uint32_t line = file->row.line;

	/* Records hold whatever labels there were. */
	for (unsigned i = 0; line != lines->number && !file->header.has_column[COLUMN_OF_RECORDS] &&
	                     i < splitter->count;
	     i++) {
		const char *rest = strpbrk(splitter->fields[i], "\r\n");

		if (rest && could_be_row(file, rest)) {
			problem_at(lines->problems, lines->path, line,
			           "quotes make one row of the lines from here to %u; remove the "
			           "quotes, or "
			           "if that is one value, the separators in it",
			           lines->number);
			return true;
		}
	}
	if (*lines->ending != '\0' || splitter->count >= file->header.meaningful_width)
		return false;
	problem_at(
		lines->problems, lines->path, line,
		"the file ends in the middle of this row, as if cut short; fetch it again, or end "
		"the line if it is whole");
	return true;
}

static bool row_is_only(const struct row_splitter *splitter, const char *text)
{
	if (splitter->count == 0 || strcmp(splitter->fields[0], text) != 0)
		return false;
	for (unsigned i = 1; i < splitter->count; i++) {
		if (*splitter->fields[i])
			return false;
	}
	return true;
}

/* nfdump may end with a remark, and with a summary of two rows in columns of its own. */
static bool skip_nfdump_trailer(struct table_file *file)
{
	const struct row_splitter *splitter = &file->splitter;
	uint32_t line = file->row.line;

	if (!row_is_only(splitter, "Summary"))
		return row_is_only(splitter, "No matching flows");
	if (!next_row(file) || splitter->count == 0 || strcmp(splitter->fields[0], "flows") != 0)
		problem_at(file->lines.problems, file->row.path, line,
		           "'Summary' is not a row of the table; remove it");
	else
		next_row(file);
	return true;
}

static void read_rows(struct table_file *file)
{
	while (next_row(file)) {
		if (table_header_recurs(&file->header, &file->splitter)) {
			if (!table_header_take_again(&file->header, &file->lines,
			                             &file->splitter) ||
			    !announce_header(file))
				return;
			continue;
		}
		if (skip_nfdump_trailer(file) || !fill_row(file) || is_damaged(file))
			continue;
		line_reader_found_entry(&file->lines);
		if (!file->handler->row(file->handler->context, &file->row))
			return;
	}
}

static void read_table(struct table_file *file)
{
	struct line_reader *lines = &file->lines;

	if (!file->handler->reads_rules && json_opening(lines) == '{')
		table_json_read(lines, file->handler);
	else if (file->handler->reads_rules && table_acl_opens(lines))
		table_acl_read(lines, file->handler);
	else if (table_header_find(&file->header, lines, &file->splitter) && announce_header(file))
		read_rows(file);
}

void table_file_read(const char *path, const struct table_handler *handler,
                     struct problems *problems)
{
	struct line_reader lines;
	struct table_file *file;

	if (handler->stream ? !line_reader_adopt(&lines, handler->stream, path, problems)
	                    : !line_reader_open(&lines, path, problems))
		return;
	file = calloc(1, sizeof(*file));
	if (file) {
		file->handler = handler;
		file->lines = lines;
		file->row.path = path;
		file->header.is_of_rules = handler->reads_rules;
		row_splitter_init(&file->splitter);
		read_table(file);
		row_splitter_free(&file->splitter);
	} else {
		problem_no_memory(problems, path);
	}
	free(file);
	line_reader_close(&lines);
}
