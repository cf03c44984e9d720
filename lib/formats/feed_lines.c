/* SPDX-License-Identifier: BSD-3-Clause */
#include "formats/feed_lines.h"

#include <stdlib.h>

#include "formats/feed_forms.h"
#include "formats/feed_lengths.h"
#include "formats/feed_table.h"

#define HEADER_SIZE 1024U
#define MORE_THAN_AN_ADDRESS \
	"has more than an address (is this a hosts file, or a table with no header?); give one " \
	"address, prefix or range a line, and put # before any comment"

/* Only a count may follow an entry, as in ipsum. Anything else could change its meaning. */
static const char *parse_line(char *text, struct feed_entry *entry, const char **count)
{
	char *end = text + strcspn(text, BLANKS);
	const char *trailer = end + strspn(end, BLANKS);
	const char blank = *end;
	const char *problem;

	*count = "";
	if (strchr(text, '-') && !feed_entry_parse(text, entry))
		return NULL;
	if (*trailer == '-')
		return feed_entry_parse(text, entry);
	*end = '\0';
	problem = feed_entry_parse(text, entry);
	if (problem ? strchr(text, ',') != NULL : trailer[strspn(trailer, "0123456789")] != '\0')
		problem = MORE_THAN_AN_ADDRESS;
	*end = blank;
	*count = trailer;
	return problem;
}

/* In a table with semicolons, the other columns would pass for a comment. */
static void check_columns(struct feed *feed, struct length_doubt *doubt,
                          const struct feed_entry *entry)
{
	const char *line = feed->lines.text;
	const char *first = line + strcspn(line, "#;");

	for (const char *at = first; *at == ';'; at += 1 + strcspn(at + 1, "#;")) {
		const char *start = at + 1 + strspn(at + 1, BLANKS "\"/");
		char field[2 * PREFIX_TEXT_SIZE];
		struct feed_entry other;

		snprintf(field, sizeof(field), "%.*s", (int)strcspn(start, "\";#"), start);
		if (at == first)
			feed_weigh_number(feed, doubt, entry, trim(field));
		if (!feed_entry_parse(trim(field), &other))
			feed_refuse(
				feed,
				"'%.80s' has an address after the semicolon; choose columns, as "
				"in FILE#1 or FILE#1,2, or put # before a comment",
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
	struct length_doubt doubt = {0};
	bool is_first = true;

	while (line_reader_next(lines)) {
		char *listed = feed_dataplane_entry(copy, lines->text);
		char *text = listed ? listed : feed_entry_of(content_of(copy, lines->text));
		struct feed_entry entry;
		const char *problem;
		const char *count;

		feed->line = lines->number;
		if (is_first && *lines->text == '#' && strpbrk(lines->text, ",;\t"))
			snprintf(comment, sizeof(comment), "%s", lines->text + 1);
		if (!*text)
			continue;
		problem = parse_line(text, &entry, &count);
		if (is_first && (problem || feed->choice_count > 0) &&
		    feed_read_table(feed, comment))
			return;
		line_reader_found_entry(lines);
		is_first = false;
		if (problem) {
			problem_at(lines->problems, lines->path, lines->number, "'%.80s' %s", text,
			           problem);
			continue;
		}
		feed_weigh_number(feed, &doubt, &entry, count);
		if (!listed)
			check_columns(feed, &doubt, &entry);
		feed_add(feed, &entry, text);
	}
	feed_settle_doubt(feed, &doubt);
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
