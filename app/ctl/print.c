/* SPDX-License-Identifier: BSD-3-Clause */
#include "ctl.h"

static const char *destination = "to stdout";

static void check_output(bool went_well)
{
	if (!went_well)
		fail("cannot write %s: %s; check where it leads, its permissions and the free "
		     "space",
		     destination, strerror(errno));
}

void print_to(const char *path)
{
	if (strcmp(path, "-") != 0) {
		destination = path;
		check_output(freopen(path, "w", stdout));
	}
}

void print_flush(void)
{
	check_output(fflush(stdout) == 0 && !ferror(stdout));
}

static void print_incident(const json_t *incident)
{
	static const char *const names[] = {"dropped", "packets", "sources", "peak_pps",
	                                    "peak_bps"};
	char counts[ARRAY_SIZE(names)][COUNT_TEXT_SIZE];
	const char *end = text_in(incident, "end");
	json_t *vector;
	size_t i;

	for (i = 0; i < ARRAY_SIZE(names); i++)
		format_count(counts[i], (uint64_t)count_in(incident, names[i]));
	write_line(stdout, "incident %lld at %s, %s %s%s%s", count_in(incident, "id"),
	           text_in(incident, "target"), *end ? "from" : "since", text_in(incident, "start"),
	           *end ? " to " : "", end);
	write_line(stdout, "  %s of %s packets dropped; sources: %s; up to %s pps and %s bit/s",
	           counts[0], counts[1], counts[2], counts[3], counts[4]);
	json_array_foreach(json_object_get(incident, "vectors"), i, vector) {
		json_auto_t *match = match_to_text(json_object_get(vector, "match"));
		char state[COUNT_TEXT_SIZE + sizeof("mitigation ")] = "not in force";

		if (count_in(vector, "mitigation"))
			snprintf(state, sizeof(state), "mitigation %lld",
			         count_in(vector, "mitigation"));
		write_line(stdout, "  %s: %s %s (%s)", text_in(vector, "name"),
		           text_in(vector, "action"), match ? json_string_value(match) : "", state);
	}
}

static const struct table {
	const char *kind;
	size_t always; /* the columns after so many are there only if the rows have them */
	const char *columns[15];
} tables[] = {
	{"flow",
         10,
         {"proto", "src", "sport", "dst", "dport", "action", "label", "ttl", "packets", "bytes",
          "rev_packets", "rev_bytes", "zone", "state"}},
	{"talker", 4, {"key", "packets_per_second", "bits_per_second", "peers"}},
	{"ban", 3, {"address", "label", "ttl"}},
	{"mitigation",
         8,
         {"id", "match", "action", "label", "ttl", "packets", "bytes", "incident"}},
	{"rule", 6, {"source", "line", "action", "label", "packets", "bytes"}},
};

static bool to_terminal(void)
{
	static int answer = -1;

	if (answer < 0)
		answer = isatty(STDOUT_FILENO);
	return answer;
}

void print_json(const json_t *object)
{
	/* JSON lets control characters above ASCII stand as they are, and a terminal obeys them. */
	json_dumpf(object, stdout, to_terminal() ? JSON_ENSURE_ASCII : 0);
	putchar('\n');
}

static void print_cell(json_t *value)
{
	json_auto_t *text = json_is_object(value) ? match_to_text(value) : json_incref(value);

	if (json_is_integer(value))
		printf("%" JSON_INTEGER_FORMAT, json_integer_value(value));
	else if (json_is_string(text))
		write_csv_field(stdout, json_string_value(text), to_terminal());
}

static void print_csv(const struct table *table, const json_t *row, bool is_header)
{
	for (size_t i = 0; table->columns[i]; i++) {
		json_t *value = json_object_get(row, table->columns[i]);

		if (i > 0 && (value || i < table->always))
			putchar(',');
		if (!is_header)
			print_cell(value);
		else if (value || i < table->always)
			fputs(table->columns[i], stdout);
	}
	putchar('\n');
}

void print_row(const char *kind, const json_t *row, bool is_header)
{
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		if (strcmp(tables[i].kind, kind) == 0)
			print_csv(&tables[i], row, is_header);
	}
	if (!is_header && strcmp(kind, "incident") == 0)
		print_incident(row);
	if (!is_header && strcmp(kind, "route") == 0)
		write_line(stdout, "%s", text_in(row, "command"));
}
