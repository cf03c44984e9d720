/* SPDX-License-Identifier: BSD-3-Clause */
#include "view.h"

#define INCIDENTS_SHOWN 10U
#define STOPPED_SHARE 0.9 /* with less dropped, and no mitigation, the page proposes one */
#define LAG MICROS_PER_SECOND /* by which an incident may be behind the run */

static json_t *vector_view(const json_t *vector, const json_t *incident)
{
	const char *action = text_in(vector, "action");

	/* clang-format off */
	return extended(vector, json_pack("{so sf ss sb}",
		"match", match_to_text(json_object_get(vector, "match")),
		"share", share_of(number_in(vector, "packets"), number_in(incident, "packets")),
		"limit", strncmp(action, "limit:", strlen("limit:")) ? "" : action + strlen("limit:"),
		"challenges", strcmp(action, "challenge") == 0));
	/* clang-format on */
}

static double dropped_share(const json_t *incident)
{
	return share_of(number_in(incident, "dropped"), number_in(incident, "packets"));
}

/* What a diff's old policy made of the same flood, or NULL. */
static json_t *before_view(const json_t *report, const json_t *incident)
{
	const json_t *old;
	size_t index;

	json_array_foreach(json_object_get(json_object_get(report, "before"), "incidents"), index,
	                   old) {
		if (text_is(old, "target", text_in(incident, "target")) &&
		    time_in(old, "start") <= time_in(incident, "last") &&
		    time_in(incident, "start") <= time_in(old, "last"))
			return json_pack("{sf}", "share", dropped_share(old));
	}
	return NULL;
}

static json_t *incident_view(const json_t *report, const json_t *incident)
{
	const json_t *run = json_object_get(report, "run");
	const uint64_t start = time_in(incident, "start");
	const uint64_t last = time_in(incident, "last");
	const double first = (double)time_in(run, "first");
	const double span = (double)time_in(run, "last") - first;
	const double from = 100 * share_of(fmax((double)start - first, 0), span);
	json_t *vectors = json_array();
	json_t *droppers = json_array();
	bool is_mitigated = false;
	const json_t *row;
	size_t index;

	json_array_foreach(json_object_get(incident, "vectors"), index, row)
		json_array_append_new(vectors, vector_view(row, incident));
	json_array_foreach(json_object_get(incident, "dropped_by"), index, row) {
		json_array_append_new(droppers, decider_view(row));
		is_mitigated |= text_is(row, "source", "mitigation");
	}
	/* clang-format off */
	return extended(incident, json_pack("{ss ss sf sb sb sb so so sf so? sb sb sf sf}",
		"start", word_moment(start, run).text,
		"last", word_moment(last, run).text,
		"length", (double)(last - start),
		"goes_on", !*text_in(incident, "end") && last + LAG > time_in(run, "last"),
		"has_one_source", count_in(incident, "sources") == 1,
		"has_several", json_array_size(vectors) > 1,
		"vectors", vectors,
		"dropped_by", droppers,
		"dropped_share", dropped_share(incident),
		"before", before_view(report, incident),
		"is_mitigated", is_mitigated,
		"needs_remedy", !is_mitigated && dropped_share(incident) < STOPPED_SHARE,
		"bar_from", from,
		"bar_width", fmin(100 * share_of((double)(last - start), span), 100 - from)));
	/* clang-format on */
}

json_t *incidents_view(const json_t *report)
{
	const json_t *all = json_object_get(report, "incidents");
	json_t *chosen = largest(all, "packets", INCIDENTS_SHOWN);
	json_t *shown = json_array();
	const json_t *incident;
	size_t index;

	json_array_foreach(all, index, incident) {
		if (holds(chosen, incident))
			json_array_append_new(shown, incident_view(report, incident));
	}
	json_decref(chosen);
	return json_pack("{so sI}", "shown", shown, "more",
	                 (json_int_t)(json_array_size(all) - json_array_size(shown)));
}
