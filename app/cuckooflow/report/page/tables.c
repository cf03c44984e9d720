/* SPDX-License-Identifier: BSD-3-Clause */
#include "tables.h"

#include <netinet/in.h>
#include <string.h>

#include "figures.h"
#include "packet/key_text.h"
#include "text/text.h"

#define RULES_SHOWN 25U
#define UNMATCHED_SHOWN 20U
#define TALKERS_BY_PACKETS 8U
#define TALKERS_BY_BYTES 3U
#define INPUTS_SHOWN 3U

/* jansson's copy changes nothing, but does not say so in its type. */
static json_t *copy_of(const json_t *row)
{
	return json_copy((json_t *)row);
}

static json_t *with_number(json_t *row, const char *name, double number)
{
	json_object_set_new(row, name, json_real(number));
	return row;
}

static bool is_from_file(const json_t *row)
{
	static const char *const others[] = {"default", "flows",  "ban",
	                                     "removed", "non-ip", "malformed"};

	for (size_t i = 0; i < ARRAY_SIZE(others) && number_in(row, "line") == 0; i++) {
		if (strcmp(text_in(row, "source"), others[i]) == 0)
			return false;
	}
	return true;
}

json_t *decider_view(const json_t *row)
{
	json_t *view = copy_of(row);

	if (strcmp(text_in(row, "action"), text_in(row, "verdict")) == 0)
		json_object_set_new(view, "action", json_string(""));
	json_object_set_new(
		view, "by",
		json_pack("{sb}", is_from_file(row) ? "file" : text_in(row, "source"), true));
	return view;
}

/* Keeps the `room` rows with the most of `measure`, most first, and the earlier of equals. */
static void rank(json_t *ranked, json_t *row, const char *measure, size_t room)
{
	size_t at = json_array_size(ranked);

	while (at > 0 &&
	       number_in(json_array_get(ranked, at - 1), measure) < number_in(row, measure))
		at--;
	json_array_insert(ranked, at, row);
	json_array_remove(ranked, room);
}

json_t *droppers_view(const json_t *timeline, const struct step *span, size_t room, double least)
{
	json_t *ranked = json_array();
	const json_t *row;
	size_t index;

	json_array_foreach(json_object_get(timeline, "dropped_by"), index, row) {
		const double packets = sum_in(row, "packets", span->first_bucket, span->end_bucket);
		json_t *view = with_number(decider_view(row), "packets", packets);

		if (packets > least)
			rank(ranked, view, "packets", room);
		json_decref(view);
	}
	return ranked;
}

json_t *rules_view(const json_t *policy)
{
	const double total = number_in(json_object_get(policy, "stats"), "packets");
	json_t *busiest = json_array();
	json_t *unmatched = json_array();
	json_int_t matched_count = 0;
	json_int_t unmatched_count = 0;
	json_t *row;
	size_t index;

	json_array_foreach(json_object_get(policy, "rules"), index, row) {
		if (number_in(row, "packets") > 0) {
			matched_count++;
			rank(busiest, row, "packets", RULES_SHOWN);
		} else if (is_from_file(row) && ++unmatched_count <= UNMATCHED_SHOWN) {
			json_array_append_new(unmatched, decider_view(row));
		}
	}
	json_array_foreach(busiest, index, row) {
		const double share = share_of(number_in(row, "packets"), total);
		json_t *view = with_number(decider_view(row), "share", share);

		json_array_set_new(busiest, index, with_number(view, "bar", 100 * share));
	}
	/* clang-format off */
	return json_pack("{so sI so sI sI}",
	                 "busiest", busiest,
	                 "more_matched", matched_count - (json_int_t)json_array_size(busiest),
	                 "unmatched", unmatched,
	                 "unmatched_count", unmatched_count,
	                 "more_unmatched", unmatched_count - (json_int_t)json_array_size(unmatched));
	/* clang-format on */
}

static bool holds(const json_t *array, const json_t *row)
{
	for (size_t i = 0; i < json_array_size(array); i++) {
		if (json_array_get(array, i) == row)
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
		json_t *by_bytes = json_array();
		json_t *shown = json_array();
		json_t *row;
		size_t index;

		json_array_foreach(rows, index, row) {
			rank(by_bytes, row, "bytes", TALKERS_BY_BYTES);
		}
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
		json_t *row = copy_of(flow);

		/* clang-format off */
		json_object_update_new(row, json_pack("{ss? sb sb sb sb sf sf}",
			"proto_name", proto_name(proto),
			"has_ports", has_numbers && !is_icmp,
			"has_type", has_numbers && is_icmp,
			"has_brackets", has_numbers && !is_icmp && strchr(text_in(flow, "src"), ':'),
			"is_two_way", json_object_get(flow, "rev_packets") != NULL,
			"packets", number_in(flow, "packets") + number_in(flow, "rev_packets"),
			"bytes", number_in(flow, "bytes") + number_in(flow, "rev_bytes")));
		/* clang-format on */
		json_array_append_new(rows, row);
	}
	return rows;
}

json_t *inputs_view(const json_t *inputs)
{
	json_t *names = json_array();

	for (size_t i = 0; i < INPUTS_SHOWN && i < json_array_size(inputs); i++)
		json_array_append_new(names, json_pack("{sO sb}", "name", json_array_get(inputs, i),
		                                       "is_first", i == 0));
	return json_pack("{so sI}", "names", names, "more",
	                 (json_int_t)(json_array_size(inputs) - json_array_size(names)));
}

json_t *groups_view(const json_t *changes)
{
	json_t *kinds = json_object();
	const json_t *group;
	size_t index;

	json_array_foreach(json_object_get(changes, "groups"), index, group) {
		const char *kind = text_in(group, "kind");
		json_t *view = copy_of(group);

		json_object_set_new(view, "old", decider_view(json_object_get(group, "old")));
		json_object_set_new(view, "new", decider_view(json_object_get(group, "new")));
		if (!json_object_get(kinds, kind))
			json_object_set_new(kinds, kind, json_array());
		json_array_append_new(json_object_get(kinds, kind), view);
	}
	return kinds;
}
