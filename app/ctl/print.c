/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdlib.h>

#include "ctl.h"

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
	{"rule", 6, {"source", "line", "action", "label", "packets", "bytes"}},
};

static const struct table *table_of(const char *kind)
{
	const struct table *table = tables;

	while (table + 1 < tables + ARRAY_SIZE(tables) && strcmp(table->kind, kind) != 0)
		table++;
	return table;
}

static bool has_column(const struct table *table, const json_t *row, size_t column)
{
	return column < table->always || json_object_get(row, table->columns[column]);
}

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

void print_header(const char *kind, const json_t *row)
{
	const struct table *table = table_of(kind);

	for (size_t i = 0; table->columns[i]; i++) {
		if (has_column(table, row, i))
			printf("%s%s", i > 0 ? "," : "", table->columns[i]);
	}
	putchar('\n');
}

/* A file gets the exact text, so that it loads again. A terminal gets no control characters. */
static void print_field(const char *text)
{
	char *field = NULL;
	size_t size;
	FILE *buffer;

	if (!to_terminal()) {
		write_for_csv(stdout, text);
		return;
	}
	buffer = open_memstream(&field, &size);
	if (!buffer)
		return;
	write_for_csv(buffer, text);
	if (fclose(buffer) == 0)
		write_for_terminal(stdout, field);
	free(field);
}

void print_row(const char *kind, const json_t *row)
{
	const struct table *table = table_of(kind);

	for (size_t i = 0; table->columns[i]; i++) {
		const json_t *value = json_object_get(row, table->columns[i]);

		if (i > 0 && has_column(table, row, i))
			putchar(',');
		if (json_is_integer(value))
			printf("%" JSON_INTEGER_FORMAT, json_integer_value(value));
		else if (json_is_string(value))
			print_field(json_string_value(value));
	}
	putchar('\n');
}
