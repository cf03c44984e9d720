/* SPDX-License-Identifier: BSD-3-Clause */
/* What a diff found, for a terminal. */
#include <string.h>
#include <sys/param.h>

#include "changes.h"
#include "stats/members.h"
#include "text/text.h"

static void print_amount(FILE *out, const char *before, uint64_t count, const char *unit)
{
	char text[COUNT_TEXT_SIZE];

	fprintf(out, "%s%s %s%s", before, format_count(text, count), unit, plural(count));
}

static void print_side(FILE *out, const char *heading, const json_t *side)
{
	fprintf(out, "  %s  %s by ", heading, text_in(side, "verdict"));
	write_for_terminal(out, text_in(side, "source"));
	if (count_in(side, "line"))
		fprintf(out, ":%u", (unsigned)count_in(side, "line"));
	if (strcmp(text_in(side, "action"), text_in(side, "verdict")) != 0)
		fprintf(out, " (%s)", text_in(side, "action"));
	write_line(out, "%s%s", *text_in(side, "label") ? ", label " : "", text_in(side, "label"));
}

static void print_group(FILE *out, const json_t *group)
{
	const json_t *flows = json_object_get(group, "top_flows");
	const json_t *flow;
	size_t width = 0;
	size_t i;

	fputc('\n', out);
	for (const char *at = text_in(group, "kind"); *at; at++)
		fputc(*at == '_' ? ' ' : *at, out);
	print_amount(out, ": ", count_in(group, "packets"), "packet");
	if (json_array_size(flows) > 0) {
		print_amount(out, ", ", count_in(group, "bytes"), "byte");
		print_amount(out, ", ", count_in(group, "flows"), "flow");
	}
	fputc('\n', out);
	print_side(out, "was", json_object_get(group, "old"));
	print_side(out, "now", json_object_get(group, "new"));
	json_array_foreach(flows, i, flow)
		width = MAX(width, strlen(text_in(flow, "flow")));
	json_array_foreach(flows, i, flow) {
		fprintf(out, "    %-*s", (int)width, text_in(flow, "flow"));
		print_amount(out, "  ", count_in(flow, "packets"), "packet");
		print_amount(out, ", ", count_in(flow, "bytes"), "byte");
		fputc('\n', out);
	}
}

void changes_print(FILE *out, const json_t *changes, uint64_t packets)
{
	char counts[3][COUNT_TEXT_SIZE];
	const json_t *group;
	size_t i;

	print_amount(out, "traffic   ", packets, "packet");
	if (count_in(changes, "packets") == 0) {
		fputs("\nchanged   nothing: every packet fares the same under both policies\n",
		      out);
		return;
	}
	print_amount(out, "\nchanged   ", count_in(changes, "packets"), "packet");
	print_amount(out, " in ", count_in(changes, "flows"), "flow");
	fprintf(out, ": %s newly dropped, %s newly let through, %s sent elsewhere\n",
	        format_count(counts[0], count_in(changes, "newly_dropped")),
	        format_count(counts[1], count_in(changes, "newly_let_through")),
	        format_count(counts[2], count_in(changes, "sent_elsewhere")));
	json_array_foreach(json_object_get(changes, "groups"), i, group)
		print_group(out, group);
	if (count_in(changes, "more_groups") > 0) {
		print_amount(out, "\nand ", count_in(changes, "more_groups"), "smaller group");
		fputs("; --changes FILE gets every flow\n", out);
	}
}
