/* SPDX-License-Identifier: BSD-3-Clause */
#include "formats/blocklist_file.h"

#include <errno.h>

#include "formats/feed_forms.h"

#define BLANKS " \t"
#define WORD_SIZE (ADDRESS_TEXT_SIZE + sizeof("/128"))
#define SHORTEST_USUAL_LENGTH 8U
#define MORE_THAN_AN_ADDRESS \
	"has more than an address (is this a hosts file, or a table?); give one address or " \
	"prefix a line, as a feed's plain edition does, and put # before any comment"

static void warn(struct blocklist_file *file, bool *warned, const char *text, const char *warning)
{
	warn_once_at(file->lines.problems, warned, file->lines.path, file->lines.number,
	             "'%.80s' %s", text, warning);
}

/* Only a count may follow an entry, as in ipsum. Anything else could change its meaning. */
static const char *trailer_problem(const char *trailer)
{
	if (trailer[strspn(trailer, "0123456789")] == '\0')
		return NULL;
	if (*trailer == '-')
		return PREFIX_RANGE_PROBLEM;
	return MORE_THAN_AN_ADDRESS;
}

/* As in "10.0.0.0 8". */
static bool count_may_be_length(struct prefix entry, const char *count)
{
	uint64_t length;

	return prefix_is_host(&entry) && parse_number(count, entry.length - 1U, &length) &&
	       length >= SHORTEST_USUAL_LENGTH && !prefix_shorten(&entry, (unsigned)length);
}

static const char *parse_entry(struct blocklist_file *file, char *text, struct prefix *entry)
{
	char *end = text + strcspn(text, BLANKS);
	const char *trailer = end + strspn(end, BLANKS);
	const char blank = *end;
	const char *problem;
	bool masked;

	*end = '\0';
	problem = prefix_parse(text, entry, &masked);
	*end = blank;
	if (!problem)
		problem = trailer_problem(trailer);
	else if (strchr(text, ','))
		problem = MORE_THAN_AN_ADDRESS;
	if (problem)
		return problem;
	if (masked)
		warn(file, &file->warned_of_masking, text, PREFIX_MASKED_WARNING);
	if (entry->length == 0)
		warn(file, &file->warned_of_everything, text,
		     "covers every address of its family; remove it unless that is meant");
	if (count_may_be_length(*entry, trailer))
		warn(file, &file->warned_of_count, text,
		     "is taken as one host and a count; for a prefix, put / before the length");
	if (prefix_is_mapped(entry)) {
		warn(file, &file->warned_of_mapped, text,
		     "is IPv4-mapped; taking it as IPv4, here and in lines like it");
		*entry = prefix_unmapped(entry);
	}
	return NULL;
}

/* The first word of a field, without quotes. Empty if it is too long for a prefix. */
static const char *first_word(char word[WORD_SIZE], const char *field)
{
	const char *start = field + strspn(field, BLANKS "\"");
	size_t size = strcspn(start, BLANKS "\";#");

	*(char *)mempcpy(word, start, size < WORD_SIZE ? size : 0) = '\0';
	return word;
}

/* In a table with semicolons, the other columns would pass for a comment. */
static void warn_of_columns(struct blocklist_file *file)
{
	const char *line = file->lines.text;
	const char *at = line + strcspn(line, "#;");
	struct prefix prefix;
	char word[WORD_SIZE];
	bool masked;

	if (*at != ';' || at == line)
		return;
	if (!prefix_parse(first_word(word, line), &prefix, &masked) &&
	    count_may_be_length(prefix, first_word(word, at + 1)))
		warn(file, &file->warned_of_count, line,
		     "is taken as one host and a comment; for a prefix, put / before the length");
	for (; *at == ';'; at += 1 + strcspn(at + 1, "#;")) {
		if (!prefix_parse(first_word(word, at + 1), &prefix, &masked))
			warn(file, &file->warned_of_comment, line,
			     "has an address after the semicolon, which starts a comment; "
			     "to block it, give it a line of its own");
	}
}

/* Without any comment, and without the quotes and empty columns that a spreadsheet adds. */
static char *content_of(char *line)
{
	char *end = line + strcspn(line, "#;");

	while (end > line && strchr(BLANKS ",\"", end[-1]))
		end--;
	*end = '\0';
	return trim(line + strspn(line, BLANKS "\""));
}

bool blocklist_file_next(struct blocklist_file *file, struct prefix *entry)
{
	struct line_reader *lines = &file->lines;

	while (line_reader_next(lines)) {
		const char *problem;
		char *text;

		warn_of_columns(file);
		text = feed_entry_of(content_of(lines->text));
		if (*text == '\0')
			continue;
		line_reader_found_entry(lines);
		problem = parse_entry(file, text, entry);
		if (!problem)
			return true;
		problem_at(lines->problems, lines->path, lines->number, "'%.80s' %s", text,
		           problem);
	}
	line_reader_warn_if_empty(lines);
	return false;
}

/* Returns as blocklist_add() does. */
static int read_file(struct blocklist *list, const char *path, uint32_t number,
                     struct problems *problems)
{
	struct blocklist_file file = {0};
	struct listed_prefix entry = {.file = number};
	char limit[COUNT_TEXT_SIZE];
	int error = 0;

	if (!line_reader_open(&file.lines, path, problems))
		return 0;
	while (!error && blocklist_file_next(&file, &entry.prefix)) {
		entry.line = file.lines.number;
		error = blocklist_add(list, &entry);
	}
	line_reader_close(&file.lines);
	if (error == -ENOSPC) {
		bool is_host = prefix_is_host(&entry.prefix);

		problem_at(problems, path, entry.line,
		           "the blocklists have more than %s %s of one family; load shorter lists",
		           format_count(limit, is_host ? BLOCKLIST_HOSTS_MAX : PREFIX_SET_MAX),
		           is_host ? "hosts" : "prefixes");
	}
	return error;
}

struct blocklist *blocklist_load(const char *const paths[], size_t count, int node, FILE *messages)
{
	struct problems problems = {messages};
	struct blocklist *list = blocklist_create(paths, count, node);
	const char *path = paths[0];
	int error = list ? 0 : -ENOMEM;

	for (uint32_t i = 0; !error && i < count; i++) {
		path = paths[i];
		error = read_file(list, path, i, &problems);
	}
	if (!error && problems.count == 0 && !blocklist_seal(list))
		error = -ENOMEM;
	if (error == -ENOMEM)
		problem_at(
			&problems, path, 0,
			"out of memory for the blocklists; free some (on hugepages, reserve more), "
			"or load shorter lists");
	if (problems.count == 0)
		return list;
	blocklist_free(list);
	return NULL;
}
