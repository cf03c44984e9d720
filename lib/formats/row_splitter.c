/* SPDX-License-Identifier: BSD-3-Clause */
#include "formats/row_splitter.h"

#include <string.h>

/* libcsv would otherwise trim tabs, even where they are the separator. */
static int is_space(unsigned char byte)
{
	return byte == ' ';
}

void row_splitter_init(struct row_splitter *splitter)
{
	csv_init(&splitter->parser, CSV_STRICT | CSV_REPALL_NL);
	splitter->state = ROW_COMPLETE;
}

void row_splitter_free(struct row_splitter *splitter)
{
	csv_free(&splitter->parser);
}

void row_splitter_reset(struct row_splitter *splitter, char separator)
{
	csv_fini(&splitter->parser, NULL, NULL, NULL);
	csv_set_delim(&splitter->parser, (unsigned char)separator);
	csv_set_space_func(&splitter->parser, separator == '\t' ? is_space : NULL);
	splitter->state = ROW_COMPLETE;
}

static void on_field(void *bytes, size_t size, void *context)
{
	struct row_splitter *splitter = context;
	char *field = splitter->text + splitter->used;

	if (splitter->count == ROW_FIELDS_MAX) {
		/* A spreadsheet may pad every row to its own width. */
		if (size > 0)
			splitter->problem =
				"the row has more than 1,024 columns; remove those not needed";
		return;
	}
	if (size > 0)
		memcpy(field, bytes, size);
	field[size] = '\0';
	splitter->used += size + 1;
	splitter->fields[splitter->count++] = field;
}

static void on_row(int terminator, void *context)
{
	struct row_splitter *splitter = context;

	(void)terminator;
	splitter->state = ROW_COMPLETE;
}

static bool some_field_is_quoted(const char *line, char separator)
{
	for (const char *quote = strchr(line, '"'); quote; quote = strchr(quote + 1, '"')) {
		const char *before = quote;

		while (before > line && before[-1] != separator &&
		       (before[-1] == ' ' || before[-1] == '\t'))
			before--;
		if (before == line || before[-1] == separator)
			return true;
	}
	return false;
}

static void parse(struct row_splitter *splitter, const char *text, size_t size)
{
	splitter->fed += size;
	if (splitter->problem)
		return;
	if (splitter->fed > LINE_BYTES_MAX + 1) /* with its ending */
		splitter->problem = "the row is longer than 65,536 bytes; is a quote left open?";
	else if (csv_parse(&splitter->parser, text, size, on_field, on_row, splitter) != size)
		splitter->problem =
			csv_error(&splitter->parser) != CSV_EPARSE
				? OUT_OF_MEMORY
				: "a quote is out of place; put quotes round the whole value, "
				  "and double those inside it";
}

enum row_state row_splitter_feed(struct row_splitter *splitter, const char *line,
                                 const char *ending)
{
	char separator = (char)csv_get_delim(&splitter->parser);

	if (splitter->state != ROW_OPEN) {
		splitter->count = 0;
		splitter->used = 0;
		splitter->fed = 0;
		splitter->problem = NULL;
		splitter->state = ROW_OPEN;
		/* A quote inside a bare value, as in 19" rack, is just a character. */
		csv_set_quote(&splitter->parser,
		              !splitter->never_quoted && some_field_is_quoted(line, separator) ? '"'
		                                                                               : 0);
	}
	parse(splitter, line, strlen(line));
	parse(splitter, *ending ? ending : "\n", 1);
	/* Inside quotes, both bytes of a CRLF belong to the value. */
	if (splitter->state == ROW_OPEN && strlen(ending) == 2)
		parse(splitter, ending + 1, 1);
	if (!splitter->problem)
		return splitter->state;
	row_splitter_reset(splitter, separator);
	return ROW_BAD;
}

/* Errors are #N/A (#NV in German), or like #REF!, #DIV/0! and #NAME? in any language. */
bool starts_comment(const char *text)
{
	const char *end;

	text += strspn(text, " \t");
	if (*text++ != '#')
		return false;
	end = text + strspn(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ/0");
	if (end > text && (*end == '!' || *end == '?'))
		end++;
	else if (strncmp(text, "N/A", 3) != 0 && strncmp(text, "NV", 2) != 0)
		return true;
	return strspn(end, SEPARATORS) == 0;
}

bool row_splitter_next(struct row_splitter *splitter, struct line_reader *lines, uint32_t *line)
{
	enum row_state state = ROW_COMPLETE;

	while (line_reader_next(lines)) {
		if (state != ROW_OPEN) {
			splitter->is_comment = starts_comment(lines->text);
			if (splitter->is_comment)
				return true;
			if (lines->length == 0)
				continue;
			*line = lines->number;
		}
		state = row_splitter_feed(splitter, lines->text, lines->ending);
		if (state == ROW_COMPLETE)
			return true;
		if (state == ROW_BAD)
			problem_at(lines->problems, lines->path, *line, "%s", splitter->problem);
	}
	if (state == ROW_OPEN && !lines->gave_up)
		problem_at(lines->problems, lines->path, *line,
		           "a quote that opens here is never closed; close it, or remove it");
	return false;
}
