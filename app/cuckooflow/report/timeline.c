/* SPDX-License-Identifier: BSD-3-Clause */
#include "timeline.h"

#include <arpa/inet.h>
#include <string.h>
#include <sys/param.h>

#include "text/text.h"

#define DROPPERS_SHOWN 8U

const char *const timeline_verdict_names[TIMELINE_VERDICTS] = {"passed", "forwarded", "dropped"};

/* Each is a multiple of the last, so that buckets merge exactly. */
static uint64_t next_width(uint64_t width)
{
	static const uint64_t milliseconds[] = {
		5,     10,     50,     100,     500,     1000,     5000,     10000,    30000,
		60000, 300000, 600000, 1800000, 3600000, 10800000, 21600000, 43200000, 86400000};

	for (size_t i = 0; i < ARRAY_SIZE(milliseconds); i++) {
		if (milliseconds[i] * 1000 > width)
			return milliseconds[i] * 1000;
	}
	return 2 * width;
}

static void move_series(const struct report_timeline *timeline, int64_t series[TIMELINE_BUCKETS],
                        uint64_t start, uint64_t width)
{
	int64_t moved[TIMELINE_BUCKETS] = {0};

	for (unsigned i = 0; i < timeline->count; i++)
		moved[(timeline->start + i * timeline->width - start) / width] += series[i];
	memcpy(series, moved, sizeof(moved));
}

static void vote(struct timeline_leader *leader, const struct timeline_leader *other)
{
	const int64_t margin = leader->lead - other->lead;

	if (memcmp(&leader->key, &other->key, sizeof(other->key)) == 0) {
		leader->lead += other->lead;
		leader->packets += other->packets;
	} else if (margin < 0 || leader->packets == 0) {
		*leader = *other;
		leader->lead = -margin;
	} else {
		leader->lead = margin;
	}
}

static void move_leaders(const struct report_timeline *timeline,
                         struct timeline_leader leaders[TIMELINE_BUCKETS], uint64_t start,
                         uint64_t width)
{
	struct timeline_leader moved[TIMELINE_BUCKETS] = {0};

	for (unsigned i = 0; i < timeline->count; i++)
		vote(&moved[(timeline->start + i * timeline->width - start) / width], &leaders[i]);
	memcpy(leaders, moved, sizeof(moved));
}

static void cover_span(struct report_timeline *timeline)
{
	uint64_t width = timeline->width;
	uint64_t start;

	while (timeline->last / width - timeline->first / width >= TIMELINE_BUCKETS)
		width = next_width(width);
	start = timeline->first - timeline->first % width;
	if (width != timeline->width || start != timeline->start) {
		for (unsigned i = 0; i < TIMELINE_VERDICTS; i++) {
			move_series(timeline, timeline->packets[i], start, width);
			move_series(timeline, timeline->bytes[i], start, width);
		}
		for (unsigned i = 0; i < timeline->dropper_count; i++)
			move_series(timeline, timeline->droppers[i].packets, start, width);
		move_leaders(timeline, timeline->busiest_dst, start, width);
		move_leaders(timeline, timeline->busiest_rule, start, width);
	}
	timeline->width = width;
	timeline->start = start;
	timeline->count = (unsigned)((timeline->last - start) / width) + 1;
}

static size_t bucket_of(struct report_timeline *timeline, uint64_t time)
{
	timeline->first = timeline->count ? MIN(timeline->first, time) : time;
	timeline->last = MAX(timeline->last, time);
	if (time < timeline->start || time - timeline->start >= timeline->count * timeline->width)
		cover_span(timeline);
	return (time - timeline->start) / timeline->width;
}

void report_timeline_add(struct report_timeline *timeline, uint64_t time,
                         enum timeline_verdict verdict, int64_t packets, int64_t bytes)
{
	size_t bucket = bucket_of(timeline, time);
	int64_t *series = timeline->bytes[verdict];

	timeline->packets[verdict][bucket] += packets;
	for (series[bucket] += bytes; bucket > 0 && series[bucket] < 0; bucket--) {
		series[bucket - 1] += series[bucket];
		series[bucket] = 0;
	}
}

void report_timeline_vote(struct report_timeline *timeline, uint64_t time, uint8_t ip_version,
                          const uint8_t dst[16], uint32_t decider)
{
	const size_t bucket = bucket_of(timeline, time);
	struct timeline_leader one = {.key.number = decider, .lead = 1, .packets = 1};

	vote(&timeline->busiest_rule[bucket], &one);
	one.key.number = ip_version;
	memcpy(one.key.address, dst, ip_version == 4 ? 4 : sizeof(one.key.address));
	vote(&timeline->busiest_dst[bucket], &one);
}

void report_timeline_forget_busiest_rules(struct report_timeline *timeline)
{
	memset(timeline->busiest_rule, 0, sizeof(timeline->busiest_rule));
}

bool report_timeline_add_drops(struct report_timeline *timeline, uint64_t time, uint64_t id,
                               int64_t packets)
{
	for (unsigned i = 0; i < timeline->dropper_count; i++) {
		struct timeline_dropper *dropper = &timeline->droppers[i];

		if (dropper->id == id) {
			dropper->packets[bucket_of(timeline, time)] += packets;
			dropper->total += packets;
			return true;
		}
	}
	return false;
}

static struct timeline_dropper *least_dropper(struct report_timeline *timeline)
{
	struct timeline_dropper *least = timeline->droppers;

	for (unsigned i = 1; i < timeline->dropper_count; i++) {
		if (timeline->droppers[i].total < least->total)
			least = &timeline->droppers[i];
	}
	return least;
}

/* A decider that drops much is the likeliest to be the one that tips the balance. */
bool report_timeline_has_place(struct report_timeline *timeline, int64_t packets)
{
	if (timeline->dropper_count < TIMELINE_DROPPERS)
		return true;
	timeline->unplaced += packets;
	return timeline->unplaced > least_dropper(timeline)->total;
}

void report_timeline_place(struct report_timeline *timeline, uint64_t id, json_t *decider)
{
	struct timeline_dropper *dropper;

	for (unsigned i = 0; i < timeline->dropper_count; i++) {
		if (json_equal(timeline->droppers[i].decider, decider)) {
			timeline->droppers[i].id = id;
			json_decref(decider);
			return;
		}
	}
	dropper = timeline->dropper_count < TIMELINE_DROPPERS
	                  ? &timeline->droppers[timeline->dropper_count++]
	                  : least_dropper(timeline);
	json_decref(dropper->decider);
	*dropper = (struct timeline_dropper){id, decider};
	timeline->unplaced = 0;
}

static json_t *series_to_json(const struct report_timeline *timeline, const int64_t series[])
{
	json_t *array = json_array();

	for (unsigned i = 0; i < timeline->count; i++)
		json_array_append_new(array, json_integer(series[i]));
	return array;
}

static json_t *droppers_to_json(const struct report_timeline *timeline)
{
	bool shown[TIMELINE_DROPPERS] = {0};
	json_t *array = json_array();

	for (unsigned rank = 0; rank < MIN(timeline->dropper_count, DROPPERS_SHOWN); rank++) {
		unsigned most = 0;
		json_t *row;

		for (unsigned i = 1; i < timeline->dropper_count; i++) {
			if (shown[most] || (!shown[i] && timeline->droppers[i].total >
			                                         timeline->droppers[most].total))
				most = i;
		}
		shown[most] = true;
		row = json_copy(timeline->droppers[most].decider);
		json_object_set_new(row, "packets",
		                    series_to_json(timeline, timeline->droppers[most].packets));
		json_array_append_new(array, row);
	}
	return array;
}

static json_t *destination_to_json(const struct timeline_leader *leader)
{
	char text[INET6_ADDRSTRLEN];

	return json_string(inet_ntop(leader->key.number == 4 ? AF_INET : AF_INET6,
	                             leader->key.address, text, sizeof(text)));
}

static json_t *rule_to_json(const struct timeline_leader *leader)
{
	return json_integer(leader->key.number);
}

static json_t *leaders_to_json(const struct report_timeline *timeline,
                               const struct timeline_leader leaders[],
                               json_t *(*key_to_json)(const struct timeline_leader *))
{
	json_t *array = json_array();

	for (const struct timeline_leader *each = leaders; each < leaders + timeline->count;
	     each++) {
		if (each->packets == 0)
			json_array_append_new(array, json_null());
		else
			json_array_append_new(array,
			                      json_pack("{so sI}", "key", key_to_json(each),
			                                "packets", (json_int_t)each->packets));
	}
	return array;
}

json_t *report_timeline_to_json(const struct report_timeline *timeline)
{
	char start[TIME_TEXT_SIZE];
	json_t *object = json_pack("{ss? sI}", "start",
	                           timeline->count ? format_time(start, timeline->start) : NULL,
	                           "bucket_milliseconds", (json_int_t)(timeline->width / 1000));

	for (unsigned i = 0; i < TIMELINE_VERDICTS; i++)
		json_object_set_new(object, timeline_verdict_names[i],
		                    json_pack("{so so}", "packets",
		                              series_to_json(timeline, timeline->packets[i]),
		                              "bytes",
		                              series_to_json(timeline, timeline->bytes[i])));
	json_object_set_new(object, "dropped_by", droppers_to_json(timeline));
	json_object_set_new(object, "busiest_dst",
	                    leaders_to_json(timeline, timeline->busiest_dst, destination_to_json));
	json_object_set_new(object, "busiest_rule",
	                    leaders_to_json(timeline, timeline->busiest_rule, rule_to_json));
	return object;
}

void report_timeline_free(struct report_timeline *timeline)
{
	for (unsigned i = 0; i < timeline->dropper_count; i++)
		json_decref(timeline->droppers[i].decider);
}
