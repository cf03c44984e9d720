/* SPDX-License-Identifier: BSD-3-Clause */
#include "overview.h"

#include "packet/key_display.h"
#include "text/text.h"

#define TOP_FLOWS DEPARTED_TOP

/* A statistic and what to call it. */
struct part {
	enum stat_id stat;
	const char *name;
};

static void print_parts(FILE *out, const char *heading, const struct stats *stats,
                        const struct part parts[], size_t count, bool with_zeros)
{
	char text[COUNT_TEXT_SIZE];
	bool started = false;

	for (size_t i = 0; i < count; i++) {
		if (!with_zeros && stats->values[parts[i].stat] == 0)
			continue;
		fprintf(out, "%s%s %s", started ? ", " : heading,
		        format_count(text, stats->values[parts[i].stat]), parts[i].name);
		started = true;
	}
	if (started)
		fputc('\n', out);
}

static void print_top(FILE *out, const struct engine *engine)
{
	struct top_flow places[TOP_FLOWS];
	struct top_flows found = {places, TOP_FLOWS, engine->table->departed.count};
	struct flow_record top[TOP_FLOWS];
	char flows[TOP_FLOWS][KEY_DISPLAY_SIZE];
	char actions[TOP_FLOWS][ACTION_TEXT_SIZE];
	size_t count;
	int flow_width = 0;
	int action_width = (int)strlen("action");

	memcpy(places, engine->table->departed.places, sizeof(places));
	top_flows_scan(&found, engine->table);
	count = found.count;
	for (size_t i = 0; i < count; i++) {
		top[i] = top_flow_record(&places[i]);
		flow_key_display(flows[i], &top[i].key, engine->options->bidirectional);
		action_format(actions[i], &top[i].action);
		flow_width = RTE_MAX(flow_width, (int)strlen(flows[i]));
		action_width = RTE_MAX(action_width, (int)strlen(actions[i]));
	}
	if (count > 0)
		fprintf(out, "\n%-*s %11s %14s  %-*s  label\n", flow_width, "top flows", "packets",
		        "bytes", action_width, "action");
	for (size_t i = 0; i < count; i++) {
		char packets[COUNT_TEXT_SIZE];
		char bytes[COUNT_TEXT_SIZE];

		fprintf(out, "%-*s %11s %14s  %-*s", flow_width, flows[i],
		        format_count(packets, top[i].packets + top[i].rev_packets),
		        format_count(bytes, top[i].bytes + top[i].rev_bytes),
		        *top[i].label ? action_width + 2 : 0, actions[i]);
		write_for_terminal(out, top[i].label);
		fputc('\n', out);
	}
}

void overview_print(FILE *out, const struct engine *engine)
{
	static const struct part traffic[] = {{STAT_PACKETS, "packets"}, {STAT_BYTES, "IP bytes"}};
	static const struct part lookups[] = {{STAT_HITS, "hits"},
	                                      {STAT_MISSES, "misses"},
	                                      {STAT_NON_IP, "non-IP"},
	                                      {STAT_MALFORMED, "malformed"}};
	static const struct part verdicts[] = {
		{STAT_PASSED, "passed"}, {STAT_FORWARDED, "forwarded"}, {STAT_DROPPED, "dropped"}};
	static const struct part flows[] = {{STAT_FLOWS, "in the table"},
	                                    {STAT_LEARNED, "learned"},
	                                    {STAT_EXPIRED, "expired"},
	                                    {STAT_RECORDS, "records"}};
	static const struct part losses[] = {{STAT_RX_MISSED, "missed by a port"},
	                                     {STAT_RX_ERRORS, "receive errors"},
	                                     {STAT_TX_FAILED, "not sent"},
	                                     {STAT_LEARN_REFUSED, "not learned"},
	                                     {STAT_RECORDS_LOST, "records"}};
	struct stats stats = engine_stats(engine);

	print_parts(out, "traffic   ", &stats, traffic, ARRAY_SIZE(traffic), true);
	print_parts(out, "lookups   ", &stats, lookups, ARRAY_SIZE(lookups), true);
	print_parts(out, "verdicts  ", &stats, verdicts, ARRAY_SIZE(verdicts), true);
	print_parts(out, "flows     ", &stats, flows, ARRAY_SIZE(flows), false);
	print_parts(out, "lost      ", &stats, losses, ARRAY_SIZE(losses), false);
	print_top(out, engine);
}

void overview_print_period(FILE *out, const struct stats *now, const struct stats *before,
                           double seconds)
{
	static const struct part totals[] = {
		{STAT_PACKETS, "packets"},     {STAT_HITS, "hits"},
		{STAT_MISSES, "misses"},       {STAT_DROPPED, "dropped"},
		{STAT_RX_MISSED, "rx_missed"}, {STAT_TX_FAILED, "tx_failed"},
		{STAT_FLOWS, "flows"}};
	double packets = (double)(now->values[STAT_PACKETS] - before->values[STAT_PACKETS]);
	double bytes = (double)(now->values[STAT_BYTES] - before->values[STAT_BYTES]);
	char text[COUNT_TEXT_SIZE];

	fprintf(out, "%s pps, %.1f Mbit/s", format_count(text, (uint64_t)(packets / seconds)),
	        bytes * 8 / 1e6 / seconds);
	print_parts(out, "; in all ", now, totals, ARRAY_SIZE(totals), true);
	fflush(out);
}
