/* SPDX-License-Identifier: BSD-3-Clause */
#include "formats/source.h"

#include <stdlib.h>

struct source *source_open(const char *path, FILE *stream, struct problems *problems)
{
	struct source *source = calloc(1, sizeof(*source));

	if (!source) {
		problem_at(problems, path, 0, NO_MEMORY_FOR_FILE);
		if (stream)
			fclose(stream);
	} else if (line_reader_open(&source->lines, path, stream, problems)) {
		source->at = &source->lines.at;
		csv_init(&source->parser, CSV_STRICT | CSV_REPALL_NL);
		return source;
	}
	free(source);
	return NULL;
}

void source_close(struct source *source)
{
	csv_free(&source->parser);
	line_reader_close(&source->lines);
	free(source);
}

/* libcsv would otherwise trim tabs, even where they are the separator. */
static int is_space(unsigned char byte)
{
	return byte == ' ';
}

static void on_field(void *bytes, size_t size, void *context)
{
	struct source *source = context;
	char *field = source->text + source->used;

	if (source->count == ROW_FIELDS_MAX) {
		/* A spreadsheet may pad every row to its own width. */
		if (size > 0)
			source->problem =
				"the row has more than 1,024 columns; remove those not needed";
		return;
	}
	if (size > 0)
		memcpy(field, bytes, size);
	field[size] = '\0';
	source->used += size + 1;
	source->fields[source->count++] = field;
}

static void on_row(int terminator, void *context)
{
	struct source *source = context;

	(void)terminator;
	source->in_row = false;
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

static void parse(struct source *source, const char *text, size_t size)
{
	source->fed += size;
	if (source->problem)
		return;
	if (source->fed > LINE_BYTES_MAX + 1) /* with its ending */
		source->problem = "the row is longer than 65,536 bytes; is a quote left open?";
	else if (csv_parse(&source->parser, text, size, on_field, on_row, source) != size)
		source->problem = csv_error(&source->parser) != CSV_EPARSE
		                          ? OUT_OF_MEMORY
		                          : "a quote is out of place; put quotes round the whole "
		                            "value, and double those inside it";
}

static void forget_row(struct source *source)
{
	csv_fini(&source->parser, NULL, NULL, NULL);
	source->in_row = false;
}

/* Tells whether the line has completed a good row. */
static bool feed_line(struct source *source, const char *line, const char *ending)
{
	if (!source->in_row) {
		/* A quote inside a bare value, as in 19" rack, is just a character. */
		const bool is_quoted =
			!source->never_quoted &&
			some_field_is_quoted(line, (char)csv_get_delim(&source->parser));

		csv_set_quote(&source->parser, is_quoted ? '"' : 0);
		source->fed = source->used = source->count = 0;
		source->problem = NULL;
		source->in_row = true;
	}
	parse(source, line, strlen(line));
	parse(source, *ending ? ending : "\n", 1);
	/* Inside quotes, both bytes of a CRLF belong to the value. */
	if (source->in_row && strlen(ending) == 2)
		parse(source, ending + 1, 1);
	return !source->in_row && !source->problem;
}

bool source_split(struct source *source, const char *line, char separator)
{
	bool is_whole;

	csv_set_delim(&source->parser, (unsigned char)separator);
	csv_set_space_func(&source->parser, separator == '\t' ? is_space : NULL);
	is_whole = feed_line(source, line, "\n");
	forget_row(source);
	return is_whole;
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

bool source_next_row(struct source *source)
{
	struct line_reader *lines = &source->lines;
	uint32_t first_line = 0;

	while (line_reader_next(lines)) {
		first_line = source->in_row ? first_line : lines->number;
		source->at->line = first_line;
		if (!source->in_row && lines->length == 0)
			continue;
		source->is_comment = !source->in_row && starts_comment(lines->text);
		if (source->is_comment || feed_line(source, lines->text, lines->ending))
			return true;
		if (source->problem) {
			refuse_at(source->at, "%s", source->problem);
			forget_row(source);
		}
	}
	source->at->line = first_line;
	if (source->in_row)
		give_up_at(source->at,
		           "a quote that opens here is never closed; close it, or remove it");
	return false;
}

bool source_row_is_empty_from(const struct source *source, unsigned first)
{
	while (first < source->count && !*source->fields[first])
		first++;
	return first >= source->count;
}
