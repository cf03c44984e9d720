/* SPDX-License-Identifier: BSD-3-Clause */
#include "stats/members.h"

#include "text/text.h"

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

void report_reply(const json_t *reply)
{
	const json_t *messages = json_object_get(reply, "messages");
	const json_t *error = json_object_get(reply, "error");

	for (size_t i = 0; i < json_array_size(messages); i++)
		report("%s", json_string_value(json_array_get(messages, i)));
	if (error)
		report("%s", json_string_value(error));
}

json_t *match_to_text(json_t *match)
{
	json_t *text = json_string("");
	const char *column;
	json_t *value;

	json_object_foreach(match, column, value) {
		const char *cell = text_in(match, column);
		const char *quote = strpbrk(cell, BLANKS "!|{") ? "'" : "";
		json_t *longer = text ? json_sprintf("%s%s%s=%s%s%s", json_string_value(text),
		                                     json_string_length(text) > 0 ? " " : "",
		                                     column, quote, cell, quote)
		                      : NULL;

		json_decref(text);
		text = longer;
	}
	return text;
}
