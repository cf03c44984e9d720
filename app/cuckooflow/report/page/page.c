/* SPDX-License-Identifier: BSD-3-Clause */
#include "page.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "chart.h"
#include "figures.h"
#include "tables.h"
#include "template.h"
#include "words.h"

#define DROPPERS_NAMED 5U

/* page.html with page.css in it, from embed.py. */
extern const char page_template[];

/* The timeline follows only the packets that have a flow. */
static void add_flowless(json_t *droppers, const char *source, const char *action, double packets)
{
	json_t *row = json_pack("{ss ss sf}", "source", source, "action", "", "packets", packets);

	if (packets > 0 && strcmp(action, "drop") == 0)
		json_array_append_new(droppers, decider_view(row));
	json_decref(row);
}

static json_t *drops_view(const json_t *run, const json_t *stats, const struct series *series)
{
	const struct step whole = {.end_bucket = TIMELINE_BUCKETS};
	const double dropped = number_in(stats, "dropped");
	json_t *droppers = droppers_view(series->timeline, &whole, DROPPERS_NAMED, 0);
	double rest = dropped;

	add_flowless(droppers, "malformed", text_in(run, "malformed_action"),
	             number_in(stats, "malformed"));
	add_flowless(droppers, "non-ip", text_in(run, "non_ip_action"), number_in(stats, "non_ip"));
	for (size_t i = 0; i < json_array_size(droppers); i++)
		rest -= number_in(json_array_get(droppers, i), "packets");
	return json_pack("{sf sb so sf}", "share", share_of(dropped, number_in(stats, "packets")),
	                 "is_one", dropped == 1, "droppers", droppers, "rest", fmax(rest, 0));
}

static json_t *time_view(const struct series *series)
{
	if (series->count == 0)
		return NULL;
	/* clang-format off */
	return json_pack("{ss ss ss sb sf}",
	                 "date", word_time("%-d %B %Y", series->first).text,
	                 "begin", word_moment(series->first, series->first, series->last).text,
	                 "end", word_moment(series->last, series->first, series->last).text,
	                 "is_one_day", strcmp(word_time("%F", series->first).text,
	                                      word_time("%F", series->last).text) == 0,
	                 "length", (double)(series->last - series->first));
	/* clang-format on */
}

/* Before and after share a scale. Without a diff, `before` is empty and has no chart. */
static json_t *charts_view(const struct series *after, const struct series *before,
                           struct surge surge)
{
	json_t *charts = json_array();

	for (unsigned i = 0; i < MEASURES && after->count > 0; i++) {
		const double peak = fmax(chart_peak(after, i), chart_peak(before, i));

		json_array_append_new(charts,
		                      json_pack("{so? so}", "old",
		                                chart_view(before, i, peak, surge, "before"), "new",
		                                chart_view(after, i, peak, surge, "after")));
	}
	return charts;
}

static json_t *page_view(const json_t *report, struct series *after, struct series *before)
{
	const json_t *run = json_object_get(report, "run");
	const json_t *stats = json_object_get(report, "stats");
	const json_t *old = json_object_get(report, "before");
	const json_t *changes = json_object_get(report, "changes");
	struct surge surge;

	series_read(after, run, json_object_get(report, "timeline"));
	series_read(before, run, json_object_get(old, "timeline"));
	surge = surge_find(after);
	/* clang-format off */
	return json_pack("{sO sO sO? sO? sb sb so so? so so? so so so? so so so sf}",
		"run", run,
		"stats", stats,
		"old_stats", json_object_get(old, "stats"),
		"changes", changes,
		"on_ports", strcmp(text_in(run, "mode"), "ports") == 0,
		"would", changes || json_is_true(json_object_get(run, "dry_run")),
		"inputs", inputs_view(json_object_get(run, "inputs")),
		"time", time_view(after),
		"drops", drops_view(run, stats, after),
		"surge", surge_view(report, after, surge),
		"charts", charts_view(after, before, surge),
		"rules", rules_view(report),
		"old_rules", old ? rules_view(old) : NULL,
		"talkers", talkers_view(json_object_get(report, "talkers")),
		"top_flows", flows_view(json_object_get(report, "top_flows")),
		"kinds", groups_view(changes),
		"changed_share", share_of(number_in(changes, "packets"), number_in(stats, "packets")));
	/* clang-format on */
}

bool page_write(FILE *out, const json_t *report)
{
	struct series *series = calloc(2, sizeof(*series));
	json_t *view = series ? page_view(report, &series[0], &series[1]) : NULL;

	free(series);
	if (!view)
		return false;
	template_expand(out, page_template, view);
	json_decref(view);
	return true;
}
