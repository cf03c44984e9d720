/* SPDX-License-Identifier: BSD-3-Clause */
#include "formats/line_reader.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "formats/foreign_file.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define FILE_BYTES_MAX ((uint64_t)8 << 30)
#define FILE_LINES_MAX 100000000U
/* Above the million empty rows that a spreadsheet may add. */
#define BYTES_BETWEEN_ENTRIES_MAX ((uint64_t)64 << 20)

#define FILE_TOO_LARGE "the file is larger than 8 GiB; split it, or remove unused columns"
#define SAVE_AS_UTF8 "save it as UTF-8 (\"CSV UTF-8\" in a spreadsheet, or with iconv -t UTF-8)"

bool line_reader_adopt(struct line_reader *reader, FILE *file, const char *path,
                       struct problems *problems)
{
	struct stat status;

	*reader = (struct line_reader){.path = path, .problems = problems, .file = file};
	if (fstat(fileno(file), &status) == 0 && S_ISREG(status.st_mode) &&
	    (uint64_t)status.st_size > FILE_BYTES_MAX)
		problem_at(problems, path, 0, FILE_TOO_LARGE);
	else if ((reader->text = malloc(LINE_BYTES_MAX + 1)))
		return true;
	else
		problem_no_memory(problems, path);
	fclose(file);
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
	fclose(reader->file);
	free(reader->text);
}

void line_reader_warn_if_empty(const struct line_reader *reader)
{
	if (!reader->past_opening && !reader->gave_up)
		warn_at(reader->problems, reader->path, 0,
		        "the file is empty, so it has no effect; did its download or export fail?");
}

static const char *read_ending(FILE *file, int first)
{
	int second;

	if (first != '\r')
		return first == EOF ? "" : "\n";
	second = getc_unlocked(file);
	if (second == '\n')
		return "\r\n";
	ungetc(second, file);
	return "\r";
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
	if (reader->bytes > FILE_BYTES_MAX)
		return FILE_TOO_LARGE;
	if (reader->number > FILE_LINES_MAX)
		return "the file has more than 100,000,000 lines; split it, or remove repeats";
	if (reader->bytes - reader->bytes_at_entry > BYTES_BETWEEN_ENTRIES_MAX)
		return "more than 64 MiB in a row are only comments and empty lines; remove them";
	return NULL;
}

/* Returns the byte after the line's text, or EOF. */
static int read_text(struct line_reader *reader)
{
	FILE *file = reader->file;
	char *text = reader->text;
	size_t length = 0;
	int byte;

	while ((byte = getc_unlocked(file)) > 0 && byte != '\n' && byte != '\r' &&
	       length < LINE_BYTES_MAX)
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

static bool is_acceptable(struct line_reader *reader, int stop)
{
	const char *problem;

	if (stop == EOF && ferror(reader->file)) {
		problem_at(reader->problems, reader->path, 0,
		           "cannot read it: %s; give the path of a text file", strerror(errno));
		return false;
	}
	if (!reader->past_opening) {
		const char *opening = reader->text + strspn(reader->text, " \t");

		reader->past_opening = *opening != '\0';
		if (report_foreign_file(reader->problems, reader->path, opening))
			return false;
	}
	problem = line_problem(reader, stop);
	if (problem)
		problem_at(reader->problems, reader->path, reader->number, "%s", problem);
	return !problem;
}

bool line_reader_next(struct line_reader *reader)
{
	int stop;

	reader->gave_up |= reader->problems->count > REPORTED_LINES_MAX;
	if (reader->gave_up)
		return false;
	stop = read_text(reader);
	if (stop == EOF && reader->length == 0 && !ferror(reader->file))
		return false;
	reader->number++;
	reader->gave_up = !is_acceptable(reader, stop);
	if (reader->gave_up)
		return false;
	reader->ending = read_ending(reader->file, stop);
	return true;
}
