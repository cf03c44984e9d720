/* SPDX-License-Identifier: BSD-3-Clause */
/* Feeds with an entry a line, and those that have more: DShield's, Tor's and dataplane.org's. */
#include "formats/feed.h"

#define TOR_ADDRESS "ExitAddress "
#define OCTETS "%3[0-9].%3[0-9].%3[0-9].%3[0-9]%*1[\t]"
#define HEADER_SIZE 1024U
#define MORE_THAN_AN_ADDRESS \
	"has more than an address (is this a hosts file, or a table with no header?); give one " \
	"address, prefix or range a line, and put # before any comment"

/*
 * A row starts with the first address, the last and the length, which must all agree. DShield has
 * padded its octets with zeros, and means them as decimal.
 */
static void shorten_dshield_row(char *line)
{
	struct prefix ends[2] = {0};
	char digits[9][4];
	uint64_t number;

	if (!strchr(strchrnul(line, '\t'), '.') ||
	    sscanf(line, OCTETS OCTETS "%3[^\t]", digits[0], digits[1], digits[2], digits[3],
	           digits[4], digits[5], digits[6], digits[7], digits[8]) != 9)
		return;
	for (unsigned i = 0; i < 8; i++) {
		if (!parse_number(digits[i], UINT8_MAX, &number))
			return;
		ends[i / 4].bytes[i % 4] = (uint8_t)number;
	}
	if (parse_number(digits[8], 32, &number) && !prefix_shorten(&ends[0], (unsigned)number) &&
	    address_word(ends[1].bytes) ==
	            (address_word(ends[0].bytes) | (uint64_t)UINT32_MAX >> number))
		prefix_format(line, &ends[0]);
}

/* As in "64496 | NAME | 192.0.2.1 | 2026-01-01 10:00:00 | sshpwauth". The number may be NA. */
static char *dataplane_entry(char *copy, const char *line)
{
	const char *bar = line + strspn(line, "0123456789NA ");

	for (bar = *bar == '|' ? bar : NULL; bar; bar = strchr(bar + 1, '|')) {
		int size = 0;

		if (sscanf(bar, "| %63[^| ] | %*4[0-9]-%*2[0-9]-%n", copy, &size) == 1 && size > 0)
			return copy;
	}
	return NULL;
}

/* Drops any comment, a spreadsheet's quotes and empty columns, and what DShield and Tor add. */
static char *entry_of(char *copy, const char *line)
{
	static const char *const others[] = {"ExitNode ",       "Published ",  "LastStatus ",
	                                     "@type tordnsel ", "Downloaded ", "Start\tEnd\t"};
	char *text = mempcpy(copy, line, strcspn(line, "#;"));

	while (text > copy && strchr(BLANKS ",\"", text[-1]))
		text--;
	*text = '\0';
	text = trim(copy + strspn(copy, BLANKS "\""));
	if (*text >= '0' && *text <= '9') {
		shorten_dshield_row(text);
		return text;
	}
	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		if (strncmp(text, others[i], strlen(others[i])) == 0)
			*text = '\0';
	}
	if (strncmp(text, TOR_ADDRESS, strlen(TOR_ADDRESS)) != 0)
		return text;
	text = trim(text + strlen(TOR_ADDRESS));
	return strsep(&text, " ");
}

/* Only a count may follow an entry, as in ipsum. Anything else could change its meaning. */
static const char *parse_line(char *text, struct address_range *range, const char **count)
{
	char *end = text + strcspn(text, BLANKS);
	const char *trailer = end + strspn(end, BLANKS);
	const char blank = *end;
	const char *problem;

	*count = "";
	if (*trailer == '-' || (strchr(text, '-') && !address_range_parse(text, range)))
		return address_range_parse(text, range);
	*end = '\0';
	problem = address_range_parse(text, range);
	if (problem ? strchr(text, ',') != NULL : trailer[strspn(trailer, "0123456789")] != '\0')
		problem = MORE_THAN_AN_ADDRESS;
	*end = blank;
	*count = trailer;
	return problem;
}

/* In a table with semicolons, the other columns would pass for a comment. Splits the line. */
static void take_columns(struct feed *feed, char *line)
{
	struct address_range range;

	*strchrnul(line, '#') = '\0';
	for (strsep(&line, ";"); line;) {
		char *field = strsep(&line, ";");

		field += strspn(field, BLANKS "\"/");
		field = trim(strsep(&field, "\""));
		if (feed->field_count == 1)
			feed->fields[feed->field_count++] = field;
		if (!address_range_parse(field, &range))
			give_up_at(
				feed->source->at,
				"'%.80s' is an address after the semicolon; choose columns, as in "
				"FILE#1 or FILE#1,2, or put # before a comment",
				field);
	}
}

/* It hands over to feed_read_table() if columns are chosen, or the first line is a table's. */
void feed_read_lines(struct feed *feed)
{
	struct source *source = feed->source;
	char *line = source->lines.text;
	char comment[HEADER_SIZE] = "";
	bool is_first = true;

	while (line_reader_next(&source->lines)) {
		/* Its names may have # and ; in them. */
		char *of_dataplane = dataplane_entry(source->scratch, line);
		char *text = of_dataplane ? of_dataplane : entry_of(source->scratch, line);
		struct address_range range;
		const char *problem;

		if (is_first && *line == '#' && strpbrk(line, SEPARATORS))
			snprintf(comment, sizeof(comment), "%s", line + 1);
		if (!*text)
			continue;
		problem = parse_line(text, &range, feed->fields);
		if (is_first && (problem || feed->choice_count > 0) &&
		    feed_read_table(feed, comment))
			return;
		line_reader_found_entry(&source->lines);
		is_first = false;
		feed->field_count = 1;
		if (problem) {
			refuse_at(source->at, "'%.80s' %s", text, problem);
			continue;
		}
		if (!of_dataplane)
			take_columns(feed, line);
		feed_add(feed, &range, text);
	}
}
