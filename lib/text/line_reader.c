/* SPDX-License-Identifier: BSD-3-Clause */
#include "text/line_reader.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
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

bool line_reader_adopt(struct line_reader *reader, FILE *file, const char *path,
                       struct problems *problems)
{
	struct stat status;

	*reader = (struct line_reader){.path = path, .problems = problems, .file = file};
	if (fstat(fileno(file), &status) == 0 && S_ISREG(status.st_mode) &&
	    (uint64_t)status.st_size > FILE_BYTES_MAX)
		problem_at(problems, path, 0, FILE_TOO_LARGE);
	else if (!(reader->text = malloc(LINE_BYTES_MAX + 1)) ||
	         !(reader->input = input_create((struct byte_source){read_stream, file})))
		problem_no_memory(problems, path);
	else if (input_starts_tar(reader->input))
		problem_at(problems, path, 0, "this is a tar archive; unpack it with tar -xf");
	else if (is_blank(reader->input))
		problem_at(problems, path, 0,
		           "the file is empty, as after a failed download or export; if that is "
		           "meant, put a header or a # comment in it");
	else
		return true;
	line_reader_close(reader);
	return false;
}

bool line_reader_open(struct line_reader *reader, const char *path, struct problems *problems)
{
	FILE *file = fopen(path, "re");

	if (!file)
		problem_at(problems, path, 0,
		           "cannot open it: %s; check the path and its permissions",
		           strerror(errno));
	return file && line_reader_adopt(reader, file, path, problems);
}

void line_reader_close(struct line_reader *reader)
{
	input_free(reader->input);
	fclose(reader->file);
	free(reader->text);
}

static const char *read_ending(struct input *input, int first)
{
	if (first != '\r')
		return first == EOF ? "" : "\n";
	if (!input_need(input, 1) || *input->at != '\n')
		return "\r";
	input->at++;
	return "\r\n";
}

const char *line_reader_size_problem(const struct line_reader *reader)
{
	if (reader->bytes > FILE_BYTES_MAX)
		return FILE_TOO_LARGE;
	if (reader->number > FILE_LINES_MAX)
		return "the file has more than 100,000,000 lines; split it, or remove repeats";
	if (reader->bytes - reader->bytes_at_entry > BYTES_BETWEEN_ENTRIES_MAX)
		return "more than 64 MiB in a row are only comments and empty lines; remove them";
	return NULL;
}

/* `stop` is the byte that the line's text ended at. */
static const char *line_problem(const struct line_reader *reader, int stop)
{
	if (stop == '\0')
		return "this is not UTF-8 text, but has NUL bytes, as UTF-16 (\"Unicode text\") "
		       "and binary files do; " SAVE_AS_UTF8;
	if (stop != EOF && stop != '\n' && stop != '\r')
		return "the line is longer than 65,536 bytes; give a text file with one entry a "
		       "line";
	if (!is_utf8(reader->text, reader->length))
		return "this is not UTF-8 text, but in another encoding, such as "
		       "Windows-1252; " SAVE_AS_UTF8;
	return line_reader_size_problem(reader);
}

/* Returns the byte after the line's text, or EOF. */
static int read_text(struct line_reader *reader)
{
	struct input *input = reader->input;
	char *text = reader->text;
	size_t length = 0;
	int byte;

	while ((byte = input_need(input, 1) ? *input->at++ : EOF) > 0 && byte != '\n' &&
	       byte != '\r' && length < LINE_BYTES_MAX)
		text[length++] = (char)byte;
	text[length] = '\0';
	reader->bytes += length + (byte != EOF);
	/* Not only on the first line: files get joined with cat. */
	if (strncmp(text, BYTE_ORDER_MARK, 3) == 0) {
		length -= 3;
		memmove(text, text + 3, length + 1);
	}
	reader->length = length;
	return byte;
}

bool line_reader_report_failure(const struct line_reader *reader)
{
	const struct read_failure *failure = &reader->input->failure;

	if (failure->remedy)
		problem_at(reader->problems, reader->path, 0, "cannot read it: %s; %s",
		           failure->cause, failure->remedy);
	return failure->remedy != NULL;
}

static bool is_acceptable(struct line_reader *reader, int stop)
{
	const char *problem;

	if (line_reader_report_failure(reader))
		return false;
	if (!reader->past_opening) {
		const char *opening = reader->text + strspn(reader->text, " \t");

		reader->past_opening = *opening != '\0';
		problem = foreign_problem(opening);
		if (problem) {
			problem_at(reader->problems, reader->path, 0, "%s", problem);
			return false;
		}
	}
	problem = line_problem(reader, stop);
	if (problem)
		problem_at(reader->problems, reader->path, reader->number, "%s", problem);
	return !problem;
}

bool line_reader_next(struct line_reader *reader)
{
	int stop;

	if (line_reader_has_given_up(reader))
		return false;
	if (reader->repeats) {
		reader->repeats = false;
		return true;
	}
	stop = read_text(reader);
	if (stop == EOF && reader->length == 0 && !reader->input->failure.remedy)
		return false;
	reader->number++;
	reader->gave_up = !is_acceptable(reader, stop);
	if (reader->gave_up)
		return false;
	reader->ending = read_ending(reader->input, stop);
	return true;
}
