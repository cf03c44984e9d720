/* SPDX-License-Identifier: BSD-3-Clause */
#include "formats/feed_lines.h"

#include <stdlib.h>

#include "formats/feed_forms.h"
#include "formats/feed_table.h"

#define HEADER_SIZE 1024U
#define MORE_THAN_AN_ADDRESS \
	"has more than an address (is this a hosts file, or a table with no header?); give one " \
	"address, prefix or range a line, and put # before any comment"

/* Only a count may follow an entry, as in ipsum. Anything else could change its meaning. */
static const char *add_line(struct feed *feed, char *text)
{
	char *end = text + strcspn(text, BLANKS);
	const char *trailer = end + strspn(end, BLANKS);
	const char blank = *end;
	struct feed_entry entry;
	const char *problem;

	if (strchr(text, '-') && !feed_entry_parse(text, &entry)) {
		feed_add(feed, &entry, text);
		return NULL;
	}
	if (*trailer == '-')
		return feed_entry_parse(text, &entry);
	*end = '\0';
	problem = feed_entry_parse(text, &entry);
	if (problem ? strchr(text, ',') != NULL : trailer[strspn(trailer, "0123456789")] != '\0')
		problem = MORE_THAN_AN_ADDRESS;
	if (!problem) {
		feed_doubt_number(feed, text, trailer, "count");
		feed_add(feed, &entry, text);
	}
	*end = blank;
	return problem;
}

/* The first word of a field, without quotes. Empty if it is too long for a prefix. */
static const char *first_word(char word[PREFIX_TEXT_SIZE], const char *field)
{
	const char *start = field + strspn(field, BLANKS "\"");
	size_t size = strcspn(start, BLANKS "\";#");

	*(char *)mempcpy(word, start, size < PREFIX_TEXT_SIZE ? size : 0) = '\0';
	return word;
}

/* In a table with semicolons, the other columns would pass for a comment. */
static void warn_of_columns(struct feed *feed)
{
	const char *line = feed->lines.text;
	const char *at = line + strcspn(line, "#;");
	char words[2][PREFIX_TEXT_SIZE];
	struct prefix prefix;
	bool masked;

	if (*at != ';' || at == line)
		return;
	feed_doubt_number(feed, first_word(words[0], line), first_word(words[1], at + 1),
	                  "comment");
	for (; *at == ';'; at += 1 + strcspn(at + 1, "#;")) {
		if (!prefix_parse(first_word(words[0], at + 1), &prefix, &masked))
			warn_once_at(feed->lines.problems, &feed->warned_of_comment,
			             feed->lines.path, feed->line,
			             "'%.80s' has an address after the semicolon, which starts a "
			             "comment; to block it, give it a line of its own",
			             line);
	}
}

/* Without any comment, and without the quotes and empty columns that a spreadsheet adds. */
static char *content_of(char *copy, const char *line)
{
	char *end = mempcpy(copy, line, strcspn(line, "#;"));

	while (end > copy && strchr(BLANKS ",\"", end[-1]))
		end--;
	*end = '\0';
	return trim(copy + strspn(copy, BLANKS "\""));
}

static void read_lines(struct feed *feed, char *copy)
{
	struct line_reader *lines = &feed->lines;
	char comment[HEADER_SIZE] = "";
	bool is_first = true;

	while (line_reader_next(lines)) {
		char *text = feed_entry_of(content_of(copy, lines->text));
		const char *problem;

		feed->line = lines->number;
		if (is_first && *lines->text == '#' && strpbrk(lines->text, ",;\t"))
			snprintf(comment, sizeof(comment), "%s", lines->text + 1);
		problem = *text ? add_line(feed, text) : NULL;
		if (!problem)
			warn_of_columns(feed);
		else if (is_first && feed_read_table(feed, comment))
			return;
		else
			problem_at(lines->problems, lines->path, lines->number, "'%.80s' %s", text,
			           problem);
		if (*text) {
			line_reader_found_entry(lines);
			is_first = false;
		}
	}
}

void feed_read_lines(struct feed *feed)
{
	char *copy = malloc(LINE_BYTES_MAX + 1);

	if (copy)
		read_lines(feed, copy);
	else
		problem_no_memory(feed->lines.problems, feed->lines.path);
	free(copy);
}
