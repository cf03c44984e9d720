/* SPDX-License-Identifier: BSD-3-Clause */
#include "text/line_reader.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "text/input.h"

#define FILE_BYTES_MAX ((uint64_t)8 << 30)
#define FILE_LINES_MAX 100000000U
/* Above the million empty rows that a spreadsheet may add. */
#define BYTES_BETWEEN_ENTRIES_MAX ((uint64_t)64 << 20)

#define FILE_TOO_LARGE "the file is larger than 8 GiB; split it, or remove unused columns"
#define SAVE_AS_UTF8 "save it as UTF-8 (\"CSV UTF-8\" in a spreadsheet, or with iconv -t UTF-8)"
#define SAVE_SHEET "save the sheet as \"CSV UTF-8\""
#define WEB_PAGE \
	"this is a web page or XML, as a failed download leaves; fetch the raw file again, with " \
	"curl -fL"
#define JSON \
	"this JSON is not read here; give flows as one object a line (jq -c '.[]' makes that of " \
	"an array), and rules as CSV"

/* Files that get given by mistake, which would fail on every line. */
static const struct {
	const char *start;
	const char *problem;
} foreign_kinds[] = {
	{"PK\x03\x04",
         "this is a workbook (.xlsx, .ods) or a zip archive; " SAVE_SHEET ", or unzip it"},
	{"\xd0\xcf\x11\xe0", "this is a workbook (.xls); " SAVE_SHEET},
	{"<!", WEB_PAGE},
	{"<?xml", WEB_PAGE},
	{"<html", WEB_PAGE},
	{"<head", WEB_PAGE},
	{"{\"", JSON},
	{"[{", JSON},
	{"[\"", JSON},
};

static const char *foreign_problem(const char *opening)
{
	for (size_t i = 0; i < ARRAY_SIZE(foreign_kinds); i++) {
		if (strncasecmp(opening, foreign_kinds[i].start, strlen(foreign_kinds[i].start)) ==
		    0)
			return foreign_kinds[i].problem;
	}
	return strcmp(opening, "{") == 0 || strcmp(opening, "[") == 0 ? JSON : NULL;
}

static ssize_t read_stream(void *stream, void *buffer, size_t size)
{
	size_t count = fread(buffer, 1, size, stream);

	return ferror(stream) ? -1 : (ssize_t)count;
}

/* A line end counts as nothing, since echo writes one after a command that failed. */
static bool is_blank(struct input *input)
{
	if (input_need(input, sizeof("\r\n")) || input->failure.remedy)
		return false;
	for (const uint8_t *at = input->at; at < input->end; at++) {
		if (*at != '\r' && *at != '\n')
			return false;
	}
	return true;
}

bool line_reader_open(struct line_reader *reader, const char *path, FILE *stream,
                      struct problems *problems)
{
	struct place *at = &reader->at;
	struct stat status;

	*reader = (struct line_reader){{problems, path}, stream ? stream : fopen(path, "re")};
	if (!reader->file)
		return refuse_at(at, "cannot open it: %s; check the path and its permissions",
		                 strerror(errno));
	if (fstat(fileno(reader->file), &status) == 0 && S_ISREG(status.st_mode) &&
	    (uint64_t)status.st_size > FILE_BYTES_MAX)
		refuse_at(at, FILE_TOO_LARGE);
	else if (!(reader->input = input_create((struct byte_source){read_stream, reader->file})))
		refuse_at(at, NO_MEMORY_FOR_FILE);
	else if (input_starts_tar(reader->input))
		refuse_at(at, "this is a tar archive; unpack it with tar -xf");
	else if (is_blank(reader->input))
		refuse_at(at, "the file is empty, as after a failed download or export; if that is "
		              "meant, put a header or a # comment in it");
	else
		return true;
	line_reader_close(reader);
	return false;
}

void line_reader_close(struct line_reader *reader)
{
	input_free(reader->input);
	fclose(reader->file);
}

bool line_reader_may_go_on(struct line_reader *reader)
{
	const struct read_failure *failure = &reader->input->failure;
	struct place *at = &reader->at;

	at->gave_up |= at->problems->count > REPORTED_LINES_MAX;
	if (failure->remedy) {
		at->line = 0;
		give_up_at(at, "cannot read it: %s; %s", failure->cause, failure->remedy);
	}
	if (reader->bytes > FILE_BYTES_MAX)
		give_up_at(at, FILE_TOO_LARGE);
	if (reader->number > FILE_LINES_MAX)
		give_up_at(at,
		           "the file has more than 100,000,000 lines; split it, or remove repeats");
	if (reader->bytes - reader->bytes_at_entry > BYTES_BETWEEN_ENTRIES_MAX)
		give_up_at(
			at,
			"more than 64 MiB in a row are only comments and empty lines; remove them");
	return !at->gave_up;
}

/* Returns the byte after the line's text, or EOF. */
static int read_line(struct line_reader *reader)
{
	struct input *input = reader->input;
	const uint8_t *line;
	size_t length = 0;
	size_t left;
	int stop;

	if (input_left(input) < LINE_BYTES_MAX + strlen("\r\n"))
		input_need(input, (size_t)2 * LINE_BYTES_MAX);
	line = input->at;
	left = input_left(input);
	while (length < MIN(left, LINE_BYTES_MAX) && line[length] && line[length] != '\n' &&
	       line[length] != '\r')
		length++;
	stop = length < left ? line[length] : EOF;
	if (stop == '\r')
		reader->ending = length + 1 < left && line[length + 1] == '\n' ? "\r\n" : "\r";
	else
		reader->ending = stop == EOF ? "" : "\n";
	input->at += length + strlen(reader->ending);
	reader->bytes += length + (stop != EOF);
	/* Not only on the first line: files get joined with cat. */
	if (length >= 3 && memcmp(line, BYTE_ORDER_MARK, 3) == 0) {
		line += 3;
		length -= 3;
	}
	*(char *)mempcpy(reader->text, line, length) = '\0';
	reader->length = length;
	return stop;
}

/* `stop` is the byte that the line's text ended at. */
static const char *line_problem(struct line_reader *reader, int stop)
{
	if (!reader->past_opening) {
		const char *opening = reader->text + strspn(reader->text, BLANKS);

		reader->past_opening = *opening != '\0';
		if (foreign_problem(opening))
			return foreign_problem(opening);
	}
	if (stop == '\0')
		return "this is not UTF-8 text, but has NUL bytes, as UTF-16 (\"Unicode text\") "
		       "and binary files do; " SAVE_AS_UTF8;
	if (stop != EOF && stop != '\n' && stop != '\r')
		return "the line is longer than 65,536 bytes; give a text file with one entry a "
		       "line";
	if (!is_utf8(reader->text, reader->length))
		return "this is not UTF-8 text, but in another encoding, such as "
		       "Windows-1252; " SAVE_AS_UTF8;
	return NULL;
}

bool line_reader_next(struct line_reader *reader)
{
	const char *problem;
	bool is_line;
	int stop;

	if (reader->at.gave_up || reader->repeats) {
		reader->repeats = false;
		return !reader->at.gave_up;
	}
	stop = read_line(reader);
	is_line = stop != EOF || reader->length > 0;
	reader->number += is_line;
	reader->at.line = reader->number;
	if (!line_reader_may_go_on(reader) || !is_line)
		return false;
	problem = line_problem(reader, stop);
	if (problem)
		give_up_at(&reader->at, "%s", problem);
	return !problem;
}
