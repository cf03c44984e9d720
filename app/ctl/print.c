/* SPDX-License-Identifier: BSD-3-Clause */
#include "print.h"

#include <stdlib.h>
#include <unistd.h>

#include "text/text.h"

#define COLUMNS_OF_EVERY_FLOW 10U

static const char *const flow_columns[] = {"proto",       "src",       "sport", "dst",     "dport",
                                           "action",      "label",     "ttl",   "packets", "bytes",
                                           "rev_packets", "rev_bytes", "zone"};

static bool has_column(const json_t *flow, size_t column)
{
	return column < COLUMNS_OF_EVERY_FLOW || json_object_get(flow, flow_columns[column]);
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

/* Nested members are named by their path, as in "ports.0.rx_packets". */
/* NOLINTNEXTLINE(misc-no-recursion): a reply nests only a few levels deep */
static void print_members_of(json_t *object, const char *prefix)
{
	char path[128];
	const char *name;
	json_t *value;

	json_object_foreach(object, name, value) {
		snprintf(path, sizeof(path), "%s%s%s", prefix, *prefix ? "." : "", name);
		if (json_is_object(value)) {
			print_members_of(value, path);
		} else if (json_is_integer(value)) {
			printf("%-26s %" JSON_INTEGER_FORMAT "\n", path, json_integer_value(value));
		} else if (json_string_length(value) > 0) {
			printf("%-26s ", path);
			write_for_terminal(stdout, json_string_value(value));
			putchar('\n');
		}
	}
}

void print_members(json_t *object)
{
	print_members_of(object, "");
}

void print_flows_header(const json_t *flow)
{
	for (size_t i = 0; i < ARRAY_SIZE(flow_columns); i++) {
		if (has_column(flow, i))
			printf("%s%s", i > 0 ? "," : "", flow_columns[i]);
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

void print_flows_row(const json_t *flow)
{
	for (size_t i = 0; i < ARRAY_SIZE(flow_columns); i++) {
		const json_t *value = json_object_get(flow, flow_columns[i]);

		if (i > 0 && has_column(flow, i))
			putchar(',');
		if (json_is_integer(value))
			printf("%" JSON_INTEGER_FORMAT, json_integer_value(value));
		else if (json_is_string(value))
			print_field(json_string_value(value));
	}
	putchar('\n');
}
