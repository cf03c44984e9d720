/* SPDX-License-Identifier: BSD-3-Clause */
/* Statistics for people to read. */
#include <sys/param.h>

#include "instance/decider_json.h"
#include "instance/flood_json.h"
#include "modes.h"
#include "packet/key_text.h"
#include "report/talker_json.h"
#include "text/text.h"

#define ROWS_MAX 10U
#define TOP_TALKERS 5U
#define UNMATCHED_RANGES 50U
#define BANS_DECIDER 1U

/* A statistic and what to call it. */
struct part {
	enum stat_id stat;
	const char *name;
};

/* Of a table of flows or deciders. */
struct row {
	uint64_t packets;
	uint64_t bytes;
	struct cuckooflow_action action;
	char label[LABEL_BYTES_MAX + 1];
	char name[PLACE_SIZE];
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

static void print_table(FILE *out, const char *heading, const struct row rows[], size_t count)
{
	int name_width = (int)strlen(heading);
	int action_width = (int)strlen("action");
	char counts[2][COUNT_TEXT_SIZE];

	for (const struct row *row = rows; row < rows + count; row++) {
		name_width = MAX(name_width, (int)strlen(row->name));
		action_width = MAX(action_width, (int)strlen(ACTION_TEXT(&row->action)));
	}
	if (count > 0)
		fprintf(out, "\n%-*s %11s %14s  %-*s  label\n", name_width, heading, "packets",
		        "bytes", action_width, "action");
	for (const struct row *row = rows; row < rows + count; row++)
		write_line(out, "%-*s %11s %14s%s%-*s%s", name_width, row->name,
		           format_count(counts[0], row->packets),
		           format_count(counts[1], row->bytes), row->action.kind ? "  " : "",
		           *row->label ? action_width + 2 : 0, ACTION_TEXT(&row->action),
		           row->label);
}

static void print_top(FILE *out, const struct instance *instance)
{
	const struct top_flows *top = instance_largest_flows(instance);
	struct row rows[ROWS_MAX];
	size_t count = 0;

	for (; count < top->count && count < ROWS_MAX; count++) {
		const struct cuckooflow_flow *flow = &top->ranks[count]->flow;
		struct flow_key key;

		rows[count] = (struct row){flow->total.packets + flow->total.rev_packets,
		                           flow->total.bytes + flow->total.rev_bytes, flow->action};
		snprintf(rows[count].label, sizeof(rows->label), "%s", flow->label);
		flow_key_from_public(&key, &flow->key, instance->options->key_options);
		flow_key_display(rows[count].name, &key, instance->options->bidirectional);
	}
	print_table(out, "top flows", rows, count);
}

/* Those with the most packets, most first. */
static void print_deciders(FILE *out, struct cuckooflow *engine)
{
	const struct cuckooflow_decider *decider;
	struct row rows[ROWS_MAX + 1]; /* the last place is for the one that leaves */
	size_t count = 0;

	for (uint32_t number = 0; (decider = decider_row(engine, &number)); number++) {
		size_t at = count;

		for (; at > 0 && rows[at - 1].packets < decider->packets; at--)
			rows[at] = rows[at - 1];
		if (at == ROWS_MAX || decider->packets == 0)
			continue;
		rows[at] = (struct row){decider->packets, decider->bytes, decider->action};
		snprintf(rows[at].label, sizeof(rows->label), "%s", decider->label);
		decider_place(rows[at].name, decider);
		count += count < ROWS_MAX;
	}
	print_table(out, "decided by", rows, count);
}

/* Rules that follow each other are named as one range of lines. */
static void print_unmatched(FILE *out, struct cuckooflow *engine, const char *path)
{
	const struct cuckooflow_decider *decider;
	char count[COUNT_TEXT_SIZE];
	char lines[UNMATCHED_RANGES * sizeof(", 4294967295-4294967295") + 1];
	char *end = lines;
	char *range_end = NULL; /* where the last line of the present range goes */
	unsigned ranges = 0;
	uint64_t unmatched = 0;

	for (uint32_t number = 0; (decider = cuckooflow_decider(engine, number)); number++) {
		if (decider->kind != CUCKOOFLOW_BY_RULE || decider->packets > 0) {
			range_end = NULL;
			continue;
		}
		unmatched++;
		if (range_end)
			end = range_end + sprintf(range_end, "-%u", decider->line);
		else if (++ranges <= UNMATCHED_RANGES)
			range_end = end +=
				sprintf(end, "%s%u", ranges > 1 ? ", " : "", decider->line);
	}
	if (unmatched == 0)
		return;
	fputc('\n', out);
	write_line(out, "%s rule%s matched nothing: %s:%s%s", format_count(count, unmatched),
	           plural(unmatched), path, lines,
	           ranges > UNMATCHED_RANGES ? " and more; --report FILE.json has them all" : "");
}

static void print_talkers(FILE *out, struct cuckooflow *engine, enum cuckooflow_talker_kind kind)
{
	static const char *const headings[TALKER_KINDS] = {"top sources", "top destinations",
	                                                   "top ports"};
	struct cuckooflow_talker talkers[TOP_TALKERS];
	struct cuckooflow_ranking ranking = {sizeof(ranking), kind, .talkers = talkers,
	                                     .room = TOP_TALKERS};
	int width = (int)strlen(headings[CUCKOOFLOW_TALKER_DST]);
	char key[ADDRESS_TEXT_SIZE];

	if (cuckooflow_talkers(engine, &ranking, NULL) != 0 || ranking.count == 0)
		return;
	for (size_t i = 0; i < ranking.count; i++)
		width = MAX(width, (int)strlen(format_talker(key, &talkers[i])));
	fprintf(out, "\n%-*s %11s %14s %11s\n", width, headings[kind], "packets", "bytes", "peers");
	for (size_t i = 0; i < ranking.count; i++) {
		char counts[3][COUNT_TEXT_SIZE];

		fprintf(out, "%-*s %11s %14s %11s\n", width, format_talker(key, &talkers[i]),
		        format_count(counts[0], talkers[i].packets),
		        format_count(counts[1], talkers[i].bytes),
		        format_count(counts[2], talkers[i].peers));
	}
}

static void print_incidents(FILE *out, const struct instance *instance)
{
	const struct cuckooflow_incident *incident;

	for (uint32_t id = 0; (incident = cuckooflow_next_incident(instance->engine, id));
	     id = incident->id) {
		json_t *line = incident_to_line(instance, incident);

		if (line)
			fprintf(out, "%s%s\n", id == 0 ? "\n" : "", json_string_value(line));
		json_decref(line);
	}
}

void overview_print(FILE *out, const struct instance *instance)
{
	static const struct part traffic[] = {{STAT_PACKETS, "packets"}, {STAT_BYTES, "IP bytes"}};
	static const struct part lookups[] = {{STAT_HITS, "hits"},
	                                      {STAT_MISSES, "misses"},
	                                      {STAT_NON_IP, "non-IP"},
	                                      {STAT_MALFORMED, "malformed"}};
	static const struct part verdicts[] = {
		{STAT_PASSED, "passed"}, {STAT_FORWARDED, "forwarded"}, {STAT_DROPPED, "dropped"}};
	static const struct part limits[] = {{STAT_RATE_LIMITED, "packets were over their rate"}};
	static const struct part floods[] = {{STAT_MITIGATED, "mitigated"},
	                                     {STAT_CHALLENGED, "of them challenged"}};
	static const struct part tunnels[] = {{STAT_TUNNELS_OPENED, "opened"},
	                                      {STAT_TUNNELS_SHUT, "left shut"}};
	static const struct part flows[] = {{STAT_FLOWS, "in the table"},
	                                    {STAT_LEARNED, "learned"},
	                                    {STAT_EXPIRED, "expired"},
	                                    {STAT_EVICTED, "evicted"},
	                                    {STAT_RECORDS, "records"}};
	static const struct part losses[] = {
		{STAT_RX_MISSED, "missed by a port"},    {STAT_RX_ERRORS, "receive errors"},
		{STAT_HANDOVER_LOST, "between workers"}, {STAT_TX_FAILED, "not sent"},
		{STAT_LEARN_REFUSED, "not learned"},     {STAT_RECORDS_LOST, "records"}};
	struct stats stats = instance_stats(instance);

	print_parts(out, "traffic   ", &stats, traffic, ARRAY_SIZE(traffic), true);
	print_parts(out, "lookups   ", &stats, lookups, ARRAY_SIZE(lookups), true);
	print_parts(out, "verdicts  ", &stats, verdicts, ARRAY_SIZE(verdicts), true);
	print_parts(out, "limits    ", &stats, limits, ARRAY_SIZE(limits), false);
	print_parts(out, "floods    ", &stats, floods, ARRAY_SIZE(floods), false);
	print_parts(out, "tunnels   ", &stats, tunnels, ARRAY_SIZE(tunnels), false);
	print_parts(out, "flows     ", &stats, flows, ARRAY_SIZE(flows), false);
	print_parts(out, "lost      ", &stats, losses, ARRAY_SIZE(losses), false);
	print_incidents(out, instance);
	if (instance->options->rules || instance->options->blocklists.count > 0 ||
	    stats.values[STAT_MITIGATED] > 0 ||
	    cuckooflow_decider(instance->engine, BANS_DECIDER)->packets > 0)
		print_deciders(out, instance->engine);
	if (!instance->input.is_live)
		print_unmatched(out, instance->engine, instance->options->rules);
	for (unsigned kind = 0; instance->options->talkers && kind < TALKER_KINDS; kind++)
		print_talkers(out, instance->engine, kind);
	print_top(out, instance);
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
