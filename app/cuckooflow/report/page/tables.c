/* SPDX-License-Identifier: BSD-3-Clause */
#include <netinet/in.h>

#include "packet/key_text.h"
#include "view.h"

#define DROPPERS_NAMED 5U
#define DROPPERS_SHOWN 100U
#define RULES_SHOWN 25U
#define UNMATCHED_SHOWN 20U
#define TALKERS_BY_PACKETS 8U
#define TALKERS_BY_BYTES 3U

json_t *largest(const json_t *rows, const char *measure, size_t room)
{
	json_t *ranked = json_array();
	json_t *row;
	size_t index;

	json_array_foreach(rows, index, row) {
		size_t at = json_array_size(ranked);

		while (at > 0 &&
		       number_in(json_array_get(ranked, at - 1), measure) < number_in(row, measure))
			at--;
		json_array_insert(ranked, at, row);
		json_array_remove(ranked, room);
	}
	return ranked;
}

json_t *extended(const json_t *row, json_t *more)
{
	json_t *copy = json_copy((json_t *)row); /* which changes nothing, but does not say so */

	json_object_update_new(copy, more);
	return copy;
}

static bool is_from_file(const json_t *row)
{
	static const char *const others[] = {"default",    "flows",   "ban",    "invalid",
	                                     "mitigation", "removed", "non-ip", "malformed"};

	for (size_t i = 0; i < ARRAY_SIZE(others) && number_in(row, "line") == 0; i++) {
		if (text_is(row, "source", others[i]))
			return false;
	}
	return true;
}

json_t *decider_view(const json_t *row)
{
	const bool is_plain = text_is(row, "action", text_in(row, "verdict")) ||
	                      text_is(row, "source", "mitigation") ||
	                      text_is(row, "source", "invalid");

	return extended(row,
	                json_pack("{ss s{sb}}", "action", is_plain ? "" : text_in(row, "action"),
	                          "by", is_from_file(row) ? "file" : text_in(row, "source"), true));
}

/* A rule counts its packets and not its drops, so only the timeline knows those of a limit. */
static double drops_of(const json_t *rule, const json_t *timeline)
{
	const json_t *row;
	size_t index;

	if (text_is(rule, "action", "drop"))
		return number_in(rule, "packets");
	json_array_foreach(json_object_get(timeline, "dropped_by"), index, row) {
		if (text_is(row, "source", text_in(rule, "source")) &&
		    count_in(row, "line") == count_in(rule, "line") &&
		    text_is(row, "action", text_in(rule, "action")))
			return sum_of(json_object_get(row, "packets"), 0, SIZE_MAX);
	}
	return 0;
}

/* Returns the packets. */
static double add_dropper(json_t *droppers, const json_t *row, double packets)
{
	if (packets > 0)
		json_array_append_new(droppers,
		                      extended(row, json_pack("{sf}", "packets", packets)));
	return packets;
}

static double add_flowless(json_t *droppers, const char *source, const char *action, double packets)
{
	json_t *row = json_pack("{ss}", "source", source);

	packets = add_dropper(droppers, row, strcmp(action, "drop") == 0 ? packets : 0);
	json_decref(row);
	return packets;
}

json_t *drops_view(const json_t *report)
{
	const json_t *run = json_object_get(report, "run");
	const json_t *stats = json_object_get(report, "stats");
	const double dropped = number_in(stats, "dropped");
	json_t *all = json_array();
	json_t *named = json_array();
	json_t *others = json_array();
	double traced = 0;
	double by_named = 0;
	json_t *ranked;
	json_t *view;
	const json_t *row;
	size_t index;

	traced += add_flowless(all, "malformed", text_in(run, "malformed_action"),
	                       number_in(stats, "malformed"));
	traced += add_flowless(all, "non-ip", text_in(run, "non_ip_action"),
	                       number_in(stats, "non_ip"));
	json_array_foreach(json_object_get(report, "rules"), index, row)
		traced += add_dropper(all, row, drops_of(row, json_object_get(report, "timeline")));
	ranked = largest(all, "packets", DROPPERS_SHOWN);
	json_array_foreach(ranked, index, row) {
		json_array_append_new(index < DROPPERS_NAMED ? named : others, decider_view(row));
		by_named += index < DROPPERS_NAMED ? number_in(row, "packets") : 0;
	}
	/* clang-format off */
	view = json_pack("{sf sb so so sf sI sI sf}",
	                 "share", share_of(dropped, number_in(stats, "packets")),
	                 "is_one", dropped == 1,
	                 "named", named,
	                 "others", others,
	                 "by_others", traced - by_named,
	                 "other_count", (json_int_t)(json_array_size(all) - json_array_size(named)),
	                 "left_out", (json_int_t)(json_array_size(all) - json_array_size(ranked)),
	                 "rest", fmax(dropped - traced, 0));
	/* clang-format on */
	json_decref(ranked);
	json_decref(all);
	return view;
}

json_t *rules_view(const json_t *policy)
{
	const double total = number_in(json_object_get(policy, "stats"), "packets");
	json_t *ranked = largest(json_object_get(policy, "rules"), "packets", RULES_SHOWN);
	json_t *busiest = json_array();
	json_t *unmatched = json_array();
	json_int_t matched_count = 0;
	json_int_t unmatched_count = 0;
	const json_t *row;
	size_t index;

	json_array_foreach(json_object_get(policy, "rules"), index, row) {
		if (number_in(row, "packets") > 0)
			matched_count++;
		else if (is_from_file(row) && ++unmatched_count <= UNMATCHED_SHOWN)
			json_array_append_new(unmatched, decider_view(row));
	}
	json_array_foreach(ranked, index, row) {
		const double share = share_of(number_in(row, "packets"), total);

		if (share > 0)
			json_array_append_new(busiest,
			                      json_pack("{so sf sf}", "row", decider_view(row),
			                                "share", share, "bar", 100 * share));
	}
	json_decref(ranked);
	/* clang-format off */
	return json_pack("{so sI so sI sI}",
	                 "busiest", busiest,
	                 "more_matched", matched_count - (json_int_t)json_array_size(busiest),
	                 "unmatched", unmatched,
	                 "unmatched_count", unmatched_count,
	                 "more_unmatched", unmatched_count - (json_int_t)json_array_size(unmatched));
	/* clang-format on */
}

bool holds(const json_t *rows, const json_t *row)
{
	for (size_t i = 0; i < json_array_size(rows); i++) {
		if (json_array_get(rows, i) == row)
			return true;
	}
	return false;
}

json_t *talkers_view(const json_t *talkers)
{
	json_t *view = json_object();
	const char *kind;
	json_t *rows;

	json_object_foreach((json_t *)talkers, kind, rows) {
		json_t *by_bytes = largest(rows, "bytes", TALKERS_BY_BYTES);
		json_t *shown = json_array();
		json_t *row;
		size_t index;

		json_array_foreach(rows, index, row) {
			if (index < TALKERS_BY_PACKETS || holds(by_bytes, row))
				json_array_append(shown, row);
		}
		json_decref(by_bytes);
		json_object_set_new(view, kind, shown);
	}
	return view;
}

json_t *flows_view(const json_t *flows)
{
	json_t *rows = json_array();
	const json_t *flow;
	size_t index;

	json_array_foreach(flows, index, flow) {
		const uint8_t proto = (uint8_t)number_in(flow, "proto");
		const bool has_numbers = number_in(flow, "sport") + number_in(flow, "dport") > 0;
		const bool is_icmp = proto == IPPROTO_ICMP || proto == IPPROTO_ICMPV6;

		/* clang-format off */
		json_array_append_new(rows, extended(flow, json_pack("{ss? sb sb sb sb sf sf}",
			"proto_name", proto_name(proto),
			"has_ports", has_numbers && !is_icmp,
			"has_type", has_numbers && is_icmp,
			"has_brackets", has_numbers && !is_icmp && strchr(text_in(flow, "src"), ':'),
			"is_two_way", json_object_get(flow, "rev_packets") != NULL,
			"packets", number_in(flow, "packets") + number_in(flow, "rev_packets"),
			"bytes", number_in(flow, "bytes") + number_in(flow, "rev_bytes"))));
		/* clang-format on */
	}
	return rows;
}

json_t *groups_view(const json_t *changes)
{
	json_t *kinds = json_object();
	const json_t *group;
	size_t index;

	json_array_foreach(json_object_get(changes, "groups"), index, group) {
		const char *kind = text_in(group, "kind");
		json_t *sides =
			json_pack("{so so}", "old", decider_view(json_object_get(group, "old")),
		                  "new", decider_view(json_object_get(group, "new")));

		if (!json_object_get(kinds, kind))
			json_object_set_new(kinds, kind, json_array());
		json_array_append_new(json_object_get(kinds, kind), extended(group, sides));
	}
	return kinds;
}
