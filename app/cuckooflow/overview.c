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

/* A statistic, the line that it is in, and what to call it there. */
struct part {
	const char *heading;
	enum stat_id stat;
	const char *name;
	bool shows_zero;
};

static const struct part totals[] = {
	{"traffic", STAT_PACKETS, "packets", true},
	{"traffic", STAT_BYTES, "IP bytes", true},
	{"lookups", STAT_HITS, "hits", true},
	{"lookups", STAT_MISSES, "misses", true},
	{"lookups", STAT_NON_IP, "non-IP", true},
	{"lookups", STAT_MALFORMED, "malformed", true},
	{"verdicts", STAT_PASSED, "passed", true},
	{"verdicts", STAT_FORWARDED, "forwarded", true},
	{"verdicts", STAT_DROPPED, "dropped", true},
	{"limits", STAT_RATE_LIMITED, "packets were over their rate"},
	{"floods", STAT_MITIGATED, "mitigated"},
	{"floods", STAT_CHALLENGED, "of them challenged"},
	{"tunnels", STAT_TUNNELS_OPENED, "opened"},
	{"tunnels", STAT_TUNNELS_SHUT, "left shut"},
	{"flows", STAT_FLOWS, "in the table"},
	{"flows", STAT_LEARNED, "learned"},
	{"flows", STAT_EXPIRED, "expired"},
	{"flows", STAT_EVICTED, "evicted"},
	{"flows", STAT_RECORDS, "records"},
	{"lost", STAT_RX_MISSED, "missed by a port"},
	{"lost", STAT_RX_ERRORS, "receive errors"},
	{"lost", STAT_HANDOVER_LOST, "between workers"},
	{"lost", STAT_TX_FAILED, "not sent"},
	{"lost", STAT_LEARN_REFUSED, "not learned"},
	{"lost", STAT_RECORDS_LOST, "records"},
};

static void print_totals(FILE *out, const struct stats *stats)
{
	const char *heading = NULL;
	char text[COUNT_TEXT_SIZE];

	for (const struct part *part = totals; part < totals + ARRAY_SIZE(totals); part++) {
		if (!part->shows_zero && stats->values[part->stat] == 0)
			continue;
		if (heading && strcmp(heading, part->heading) == 0)
			fputs(", ", out);
		else
			fprintf(out, "%s%-10s", heading ? "\n" : "", part->heading);
		fprintf(out, "%s %s", format_count(text, stats->values[part->stat]), part->name);
		heading = part->heading;
	}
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

	print_totals(out, &stats);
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
	static const enum stat_id so_far[] = {STAT_PACKETS, STAT_HITS,      STAT_MISSES,
	                                      STAT_DROPPED, STAT_RX_MISSED, STAT_TX_FAILED,
	                                      STAT_FLOWS};
	double packets = (double)(now->values[STAT_PACKETS] - before->values[STAT_PACKETS]);
	double bytes = (double)(now->values[STAT_BYTES] - before->values[STAT_BYTES]);
	char text[COUNT_TEXT_SIZE];

	fprintf(out, "%s pps, %.1f Mbit/s", format_count(text, (uint64_t)(packets / seconds)),
	        bytes * 8 / 1e6 / seconds);
	for (size_t i = 0; i < ARRAY_SIZE(so_far); i++)
		fprintf(out, "%s %s %s", i == 0 ? "; in all" : ",",
		        format_count(text, now->values[so_far[i]]), statistics[so_far[i]].name);
	fputc('\n', out);
	fflush(out);
}
