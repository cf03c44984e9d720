/* SPDX-License-Identifier: BSD-3-Clause */
/* Statistics for people to read. */
#include <sys/param.h>

#include "instance/decider_json.h"
#include "instance/flood_json.h"
#include "modes.h"
#include "report/rows.h"
#include "report/run_report.h"
#include "report/talker_json.h"

#define TOP_DECIDERS 10U
#define TOP_TALKERS 5U
#define UNMATCHED_RANGES 50U
#define BANS_DECIDER 1U

/* A statistic and what to call it. */
struct part {
	enum stat_id stat;
	const char *name;
};

struct line {
	const char *heading;
	bool shows_zeros;
	struct part parts[8]; /* up to the first with no name */
};

static const struct line totals[] = {
	{"traffic   ", true, {{STAT_PACKETS, "packets"}, {STAT_BYTES, "IP bytes"}}},
	{"lookups   ",
         true,
         {{STAT_HITS, "hits"},
          {STAT_MISSES, "misses"},
          {STAT_NON_IP, "non-IP"},
          {STAT_MALFORMED, "malformed"}}},
	{"verdicts  ",
         true,
         {{STAT_PASSED, "passed"}, {STAT_FORWARDED, "forwarded"}, {STAT_DROPPED, "dropped"}}},
	{"limits    ", false, {{STAT_RATE_LIMITED, "packets were over their rate"}}},
	{"floods    ",
         false,
         {{STAT_MITIGATED, "mitigated"}, {STAT_CHALLENGED, "of them challenged"}}},
	{"tunnels   ", false, {{STAT_TUNNELS_OPENED, "opened"}, {STAT_TUNNELS_SHUT, "left shut"}}},
	{"flows     ",
         false,
         {{STAT_FLOWS, "in the table"},
          {STAT_LEARNED, "learned"},
          {STAT_EXPIRED, "expired"},
          {STAT_EVICTED, "evicted"},
          {STAT_RECORDS, "records"}}},
	{"lost      ",
         false,
         {{STAT_RX_MISSED, "missed by a port"},
          {STAT_RX_ERRORS, "receive errors"},
          {STAT_HANDOVER_LOST, "between workers"},
          {STAT_TX_FAILED, "not sent"},
          {STAT_LEARN_REFUSED, "not learned"},
          {STAT_RECORDS_LOST, "records"}}}};

static void print_line(FILE *out, const struct line *line, const struct stats *stats)
{
	char text[COUNT_TEXT_SIZE];
	bool started = false;

	for (const struct part *part = line->parts; part->name; part++) {
		if (!line->shows_zeros && stats->values[part->stat] == 0)
			continue;
		fprintf(out, "%s%s %s", started ? ", " : line->heading,
		        format_count(text, stats->values[part->stat]), part->name);
		started = true;
	}
	if (started)
		fputc('\n', out);
}

/* Takes over the rows, of flows, deciders or talkers, whose first column is the member `name`. */
static void print_table(FILE *out, const char *heading, const char *name, json_t *rows)
{
	const bool has_peers = json_object_get(json_array_get(rows, 0), "peers");
	int name_width = (int)strlen(has_peers ? "top destinations" : heading);
	int action_width = (int)strlen("action");
	char counts[3][COUNT_TEXT_SIZE];
	const json_t *row;
	size_t i;

	json_array_foreach(rows, i, row) {
		name_width = MAX(name_width, (int)strlen(text_in(row, name)));
		action_width = MAX(action_width, (int)strlen(text_in(row, "action")));
	}
	if (json_array_size(rows) > 0)
		fprintf(out, "\n%-*s %11s %14s  %-*s%s\n", name_width, heading, "packets", "bytes",
		        action_width, has_peers ? "     peers" : "action",
		        has_peers ? "" : "  label");
	json_array_foreach(rows, i, row) {
		const char *action = text_in(row, "action");
		const char *label = text_in(row, "label");

		format_count(counts[0], count_in(row, "packets") + count_in(row, "rev_packets"));
		format_count(counts[1], count_in(row, "bytes") + count_in(row, "rev_bytes"));
		if (has_peers)
			write_line(out, "%-*s %11s %14s %11s", name_width, text_in(row, name),
			           counts[0], counts[1],
			           format_count(counts[2], count_in(row, "peers")));
		else
			write_line(out, "%-*s %11s %14s%s%-*s%s", name_width, text_in(row, name),
			           counts[0], counts[1], *action ? "  " : "",
			           *label ? action_width + 2 : 0, action, label);
	}
	json_decref(rows);
}

static void print_deciders(FILE *out, struct cuckooflow *engine)
{
	const struct cuckooflow_decider *decider;
	json_t *rows = json_array();
	char place[PLACE_SIZE];

	for (uint32_t number = 0; (decider = cuckooflow_decider(engine, number)); number++) {
		json_t *row;

		if ((json_int_t)decider->packets <= rank_to_beat(rows, "packets", TOP_DECIDERS))
			continue;
		row = decider_to_json(decider);
		json_object_set_new(row, "place", path_to_json(decider_place(place, decider)));
		rank_row(rows, row, "packets", TOP_DECIDERS);
	}
	print_table(out, "decided by", "place", rows);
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

static void print_talkers(FILE *out, struct cuckooflow *engine)
{
	static const char *const headings[] = {[CUCKOOFLOW_TALKER_SRC] = "top sources",
	                                       [CUCKOOFLOW_TALKER_DST] = "top destinations",
	                                       [CUCKOOFLOW_TALKER_DPORT] = "top ports"};

	for (unsigned kind = 0; kind < ARRAY_SIZE(headings); kind++) {
		json_t *rows = talkers_to_json(engine, kind);

		while (json_array_size(rows) > TOP_TALKERS)
			json_array_remove(rows, TOP_TALKERS);
		print_table(out, headings[kind], "key", rows);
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
	const struct stats stats = instance_stats(instance);

	for (size_t i = 0; i < ARRAY_SIZE(totals); i++)
		print_line(out, &totals[i], &stats);
	print_incidents(out, instance);
	if (instance->options->rules || instance->options->blocklists.count > 0 ||
	    stats.values[STAT_MITIGATED] > 0 ||
	    cuckooflow_decider(instance->engine, BANS_DECIDER)->packets > 0)
		print_deciders(out, instance->engine);
	if (!instance->input.is_live)
		print_unmatched(out, instance->engine, instance->options->rules);
	if (instance->options->talkers)
		print_talkers(out, instance->engine);
	print_table(out, "top flows", "flow",
	            top_flows_to_json(instance, instance_largest_flows(instance)));
}

void overview_print_period(FILE *out, const struct stats *now, const struct stats *before,
                           double seconds)
{
	static const struct line so_far = {"; in all ",
	                                   true,
	                                   {{STAT_PACKETS, "packets"},
	                                    {STAT_HITS, "hits"},
	                                    {STAT_MISSES, "misses"},
	                                    {STAT_DROPPED, "dropped"},
	                                    {STAT_RX_MISSED, "rx_missed"},
	                                    {STAT_TX_FAILED, "tx_failed"},
	                                    {STAT_FLOWS, "flows"}}};
	double packets = (double)(now->values[STAT_PACKETS] - before->values[STAT_PACKETS]);
	double bytes = (double)(now->values[STAT_BYTES] - before->values[STAT_BYTES]);
	char text[COUNT_TEXT_SIZE];

	fprintf(out, "%s pps, %.1f Mbit/s", format_count(text, (uint64_t)(packets / seconds)),
	        bytes * 8 / 1e6 / seconds);
	print_line(out, &so_far, now);
	fflush(out);
}
