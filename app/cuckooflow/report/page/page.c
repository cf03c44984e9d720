/* SPDX-License-Identifier: BSD-3-Clause */
#include "page.h"

#include <unistd.h>

#include "view.h"

#define INPUTS_SHOWN 3U
#define DROPPERS_NAMED 5U
#define DROPPERS_SHOWN 100U
#define RULES_SHOWN 25U
#define UNMATCHED_SHOWN 20U
#define TALKERS_BY_PACKETS 8U
#define TALKERS_BY_BYTES 3U
#define INCIDENTS_SHOWN 10U
#define NOTABLE_SHARE 0.01
#define STOPPED_SHARE 0.9 /* with less dropped, and no mitigation, the page proposes one */
#define LAG MICROS_PER_SECOND /* by which an incident may be behind the run */

/* page.html with page.css in it, from embed.py. */
extern const char page_template[];

static json_t *largest(const json_t *rows, const char *measure, size_t room)
{
	json_t *ranked = json_array();

	for (size_t i = 0; i < json_array_size(rows); i++)
		rank_row(ranked, json_incref(json_array_get(rows, i)), measure, room);
	return ranked;
}

/* The `first` few rows and the `room` largest, in the order that they have. */
static json_t *selection(const json_t *rows, size_t first, const char *measure, size_t room)
{
	json_auto_t *ranked = largest(rows, measure, room);
	json_t *chosen = json_array();

	for (size_t i = 0; i < json_array_size(rows); i++) {
		json_t *row = json_array_get(rows, i);
		bool is_chosen = i < first;

		for (size_t rank = 0; rank < room; rank++)
			is_chosen |= json_array_get(ranked, rank) == row;
		if (is_chosen)
			json_array_append(chosen, row);
	}
	return chosen;
}

/* Takes `shown` over. */
static json_t *excerpt(const json_t *all, json_t *shown)
{
	return json_pack("{so sI sI}", "shown", shown, "count", (json_int_t)json_array_size(all),
	                 "more", (json_int_t)(json_array_size(all) - json_array_size(shown)));
}

static bool is_from_file(const json_t *decider)
{
	static const char *const others[] = {"default",    "flows",   "ban",    "invalid",
	                                     "mitigation", "removed", "non-ip", "malformed"};

	for (size_t i = 0; i < ARRAY_SIZE(others) && count_in(decider, "line") == 0; i++) {
		if (text_is(decider, "source", others[i]))
			return false;
	}
	return true;
}

static json_t *decider_view(const json_t *decider)
{
	const bool is_plain = text_is(decider, "action", text_in(decider, "verdict")) ||
	                      text_is(decider, "source", "mitigation") ||
	                      text_is(decider, "source", "invalid");

	return json_pack("{ss sb}", "action", is_plain ? "" : text_in(decider, "action"), "is_file",
	                 is_from_file(decider));
}

static json_t *rules_view(const json_t *rules)
{
	json_auto_t *matched = json_array();
	json_auto_t *unmatched = json_array();
	json_t *rule;
	size_t index;

	json_array_foreach(rules, index, rule) {
		if (count_in(rule, "packets") > 0 || is_from_file(rule))
			json_array_append(count_in(rule, "packets") > 0 ? matched : unmatched,
			                  rule);
	}
	return json_pack("{so so}", "matched",
	                 excerpt(matched, largest(matched, "packets", RULES_SHOWN)), "unmatched",
	                 excerpt(unmatched, selection(unmatched, UNMATCHED_SHOWN, "", 0)));
}

/* A rule counts its packets and not its drops, so only the timeline knows those of a limit. */
static json_int_t drops_of(const json_t *rule, const json_t *timeline)
{
	const json_t *row;
	size_t index;

	if (text_is(rule, "action", "drop"))
		return count_in(rule, "packets");
	json_array_foreach(json_object_get(timeline, "dropped_by"), index, row) {
		if (text_is(row, "source", text_in(rule, "source")) &&
		    count_in(row, "line") == count_in(rule, "line") &&
		    text_is(row, "action", text_in(rule, "action")))
			return count_in(row, "total");
	}
	return 0;
}

/* Takes the decider over, and returns the packets. */
static json_int_t add_dropper(json_t *droppers, json_t *decider, json_int_t packets)
{
	if (packets > 0)
		json_array_append_new(droppers,
		                      json_pack("{sO sI}", "by", decider, "packets", packets));
	json_decref(decider);
	return packets;
}

static json_t *drops_view(const json_t *report, const json_t *run, const json_t *stats)
{
	const json_t *timeline = json_object_get(report, "timeline");
	json_auto_t *all = json_array();
	json_t *named;
	json_t *others;
	json_int_t traced = 0;
	json_int_t by_named = 0;
	json_t *row;
	size_t index;

	if (text_is(run, "malformed_action", "drop"))
		traced += add_dropper(all, json_pack("{ss}", "source", "malformed"),
		                      count_in(stats, "malformed"));
	if (text_is(run, "non_ip_action", "drop"))
		traced += add_dropper(all, json_pack("{ss}", "source", "non-ip"),
		                      count_in(stats, "non_ip"));
	json_array_foreach(json_object_get(report, "rules"), index, row)
		traced += add_dropper(all, json_incref(row), drops_of(row, timeline));
	named = largest(all, "packets", DROPPERS_NAMED);
	others = largest(all, "packets", DROPPERS_SHOWN);
	json_array_foreach(named, index, row) {
		by_named += count_in(row, "packets");
		json_array_remove(others, 0);
	}
	/* clang-format off */
	return json_pack("{so so sI sI sf sf}",
	                 "named", named,
	                 "others", others,
	                 "by_others", traced - by_named,
	                 "other_count", (json_int_t)(json_array_size(all) - json_array_size(named)),
	                 "left_out", fmax((double)json_array_size(all) - DROPPERS_SHOWN, 0),
	                 "rest", fmax((double)(count_in(stats, "dropped") - traced), 0));
	/* clang-format on */
}

static json_t *vector_view(const json_t *vector)
{
	const char *action = text_in(vector, "action");

	return json_pack(
		"{so ss}", "match", match_to_text(json_object_get(vector, "match")), "limit",
		strncmp(action, "limit:", strlen("limit:")) ? "" : action + strlen("limit:"));
}

/* The same flood under a diff's old policy, or NULL. */
static json_t *old_incident(const json_t *incident, const json_t *before)
{
	json_t *old;
	size_t index;

	json_array_foreach(json_object_get(before, "incidents"), index, old) {
		if (text_is(old, "target", text_in(incident, "target")) &&
		    time_in(old, "start") <= time_in(incident, "last") &&
		    time_in(incident, "start") <= time_in(old, "last"))
			return old;
	}
	return NULL;
}

static json_t *incident_view(const json_t *incident, const json_t *report)
{
	const json_t *run = json_object_get(report, "run");
	const uint64_t start = time_in(incident, "start");
	const uint64_t last = time_in(incident, "last");
	const double first = (double)time_in(run, "first");
	const double span = (double)time_in(run, "last") - first;
	const double from = share_of(fmax((double)start - first, 0), span);
	const double packets = (double)count_in(incident, "packets");
	bool is_mitigated = false;
	const json_t *row;
	size_t index;

	json_array_foreach(json_object_get(incident, "dropped_by"), index, row)
		is_mitigated |= text_is(row, "source", "mitigation");
	/* clang-format off */
	return json_pack("{ss ss sf sb sf sO? sb sb sf sf}",
		"start", word_moment(start, run).text,
		"last", word_moment(last, run).text,
		"length", (double)(last - start),
		"goes_on", !*text_in(incident, "end") && last + LAG > time_in(run, "last"),
		"all_packets", packets,
		"old_incident", old_incident(incident, json_object_get(report, "before")),
		"is_mitigated", is_mitigated,
		"needs_remedy", !is_mitigated &&
		                share_of((double)count_in(incident, "dropped"), packets) < STOPPED_SHARE,
		"bar_from", from,
		"bar_width", fmin(share_of((double)(last - start), span), 1 - from));
	/* clang-format on */
}

static json_t *apply_view(const char *name, const json_t *value, const json_t *report)
{
	if (strcmp(name, "decider") == 0)
		return decider_view(value);
	if (strcmp(name, "rules") == 0)
		return rules_view(value);
	if (strcmp(name, "talkers") == 0)
		return selection(value, TALKERS_BY_PACKETS, "bytes", TALKERS_BY_BYTES);
	if (strcmp(name, "incident") == 0)
		return incident_view(value, report);
	if (strcmp(name, "vector") == 0)
		return vector_view(value);
	if (strcmp(name, "is_notable") == 0)
		return json_boolean(json_number_value(value) >= NOTABLE_SHARE);
	return json_string(word_number(name, json_number_value(value)).text);
}

static json_t *time_view(const json_t *run)
{
	const uint64_t first = time_in(run, "first");
	const uint64_t last = time_in(run, "last");

	/* clang-format off */
	return json_pack("{ss ss ss sf}",
	                 "date", first / DAY == last / DAY ? word_time("%-d %B %Y", first).text : "",
	                 "begin", word_moment(first, run).text,
	                 "end", word_moment(last, run).text,
	                 "length", (double)(last - first));
	/* clang-format on */
}

/* What the page has beside the report's own members. */
static json_t *page_view(const json_t *report)
{
	const json_t *run = json_object_get(report, "run");
	const json_t *inputs = json_object_get(run, "inputs");
	const json_t *incidents = json_object_get(report, "incidents");

	/* clang-format off */
	return json_pack("{sb sb so so? so so so}",
		"would", json_object_get(report, "changes") || json_is_true(json_object_get(run, "dry_run")),
		"watches_all", json_is_object(json_object_get(report, "timeline")) &&
		               json_is_false(json_object_get(run, "live")),
		"inputs", excerpt(inputs, selection(inputs, INPUTS_SHOWN, "", 0)),
		"time", *text_in(run, "first") ? time_view(run) : NULL,
		"drops", drops_view(report, run, json_object_get(report, "stats")),
		"floods", excerpt(incidents, selection(incidents, 0, "packets", INCIDENTS_SHOWN)),
		"charts", charts_view(report));
	/* clang-format on */
}

bool report_write(FILE *out, const char *path, const json_t *content)
{
	const char *suffix = strrchr(path, '.');
	json_auto_t *view = NULL;

	if (content && suffix && strcasecmp(suffix, ".json") == 0) {
		json_dumpf(content, out, isatty(fileno(out)) ? JSON_ENSURE_ASCII : 0);
		fputc('\n', out);
		return true;
	}
	view = page_view(content);
	if (json_object_update_missing(view, (json_t *)content) != 0) {
		report("cannot make the report: " OUT_OF_MEMORY);
		return false;
	}
	template_expand(&(struct expansion){out, page_template, view, apply_view});
	return true;
}
