/* SPDX-License-Identifier: BSD-3-Clause */
#include "page.h"

#include <unistd.h>

#include "view.h"

#define INPUTS_SHOWN 3U
#define NOTABLE_SHARE 0.01

/* page.html with page.css in it, from embed.py. */
extern const char page_template[];

static json_t *inputs_view(const json_t *inputs)
{
	json_t *names = json_array();

	for (size_t i = 0; i < INPUTS_SHOWN && i < json_array_size(inputs); i++)
		json_array_append_new(names, json_pack("{sO sb}", "name", json_array_get(inputs, i),
		                                       "is_first", i == 0));
	return json_pack("{so sI}", "names", names, "more",
	                 (json_int_t)(json_array_size(inputs) - json_array_size(names)));
}

static json_t *time_view(const json_t *run)
{
	const uint64_t first = time_in(run, "first");
	const uint64_t last = time_in(run, "last");

	if (!*text_in(run, "first"))
		return NULL;
	/* clang-format off */
	return json_pack("{ss ss ss sb sf}",
	                 "date", word_time("%-d %B %Y", first).text,
	                 "begin", word_moment(first, run).text,
	                 "end", word_moment(last, run).text,
	                 "is_one_day", strcmp(word_time("%F", first).text,
	                                      word_time("%F", last).text) == 0,
	                 "length", (double)(last - first));
	/* clang-format on */
}

/* Frames with no flow are in no incident, so a flood of them needs a word of its own. */
static json_t *flowless_view(const json_t *stats, const char *name)
{
	const double share = share_of(number_in(stats, name), number_in(stats, "packets"));

	return share < NOTABLE_SHARE
	               ? NULL
	               : json_pack("{sf sf}", "packets", number_in(stats, name), "share", share);
}

static json_t *page_view(const json_t *content)
{
	const json_t *run = json_object_get(content, "run");
	const json_t *stats = json_object_get(content, "stats");
	const json_t *old = json_object_get(content, "before");
	const json_t *changes = json_object_get(content, "changes");
	const bool has_timeline = json_is_object(json_object_get(content, "timeline"));

	/* clang-format off */
	return json_pack("{sO sO sO? sO? sb sb sb sb so so? so so? so? so so so so? so so so sf}",
		"run", run,
		"stats", stats,
		"old_stats", json_object_get(old, "stats"),
		"changes", changes,
		"on_ports", text_is(run, "mode", "ports"),
		"would", changes || json_is_true(json_object_get(run, "dry_run")),
		"has_timeline", has_timeline,
		"watches_all", has_timeline && json_is_false(json_object_get(run, "live")),
		"inputs", inputs_view(json_object_get(run, "inputs")),
		"time", time_view(run),
		"drops", drops_view(content),
		"non_ip", flowless_view(stats, "non_ip"),
		"malformed", flowless_view(stats, "malformed"),
		"incidents", incidents_view(content),
		"charts", charts_view(content),
		"rules", rules_view(content),
		"old_rules", old ? rules_view(old) : NULL,
		"talkers", talkers_view(json_object_get(content, "talkers")),
		"top_flows", flows_view(json_object_get(content, "top_flows")),
		"kinds", groups_view(changes),
		"changed_share", share_of(number_in(changes, "packets"), number_in(stats, "packets")));
	/* clang-format on */
}

bool report_write(FILE *out, const char *path, const json_t *content)
{
	const char *suffix = strrchr(path, '.');
	json_t *view;

	if (content && suffix && strcasecmp(suffix, ".json") == 0) {
		json_dumpf(content, out, isatty(fileno(out)) ? JSON_ENSURE_ASCII : 0);
		fputc('\n', out);
		return true;
	}
	view = page_view(content);
	if (!view) {
		report("cannot make the report: " OUT_OF_MEMORY);
		return false;
	}
	template_expand(out, page_template, view);
	json_decref(view);
	return true;
}
