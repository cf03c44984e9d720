/* SPDX-License-Identifier: BSD-3-Clause */
#include "timeline.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "capture/clock_steps.h"
#include "instance/decider_json.h"

#define BUCKETS 400U
#define DROPPERS 64U
#define DROPPERS_SHOWN 8U
#define SAMPLE_PERIOD (MICROS_PER_SECOND / 10)
#define SAMPLE_MICROS_A_DECIDER 10U /* so that very many rules do not fill the control thread */
#define YEAR ((uint64_t)365 * 86400 * MICROS_PER_SECOND)

enum verdict {
	PASSED,
	FORWARDED,
	DROPPED,
	VERDICTS
};

/* The winner of a Boyer-Moore vote, which whatever has most of a bucket's packets is. */
struct leader {
	struct {
		uint32_t number; /* a destination's IP version, or a decider's number */
		uint8_t address[16];
	} key;
	int64_t lead;
	int64_t packets; /* since it took the lead, and so no more than it got */
};

struct dropper {
	uint64_t id;
	json_t *decider;
	int64_t total;
	int64_t packets[BUCKETS];
};

struct timeline {
	struct cuckooflow *engine;
	bool is_live;
	uint64_t reloads; /* the statistic, as it was when the deciders got their numbers */

	uint64_t width;
	uint64_t start; /* a multiple of the width */
	unsigned count; /* of buckets; the two times mean nothing while it is 0 */
	uint64_t first;
	uint64_t last;
	int64_t packets[VERDICTS][BUCKETS];
	int64_t bytes[VERDICTS][BUCKETS];
	struct leader busiest_dst[BUCKETS];
	struct leader busiest_rule[BUCKETS];
	struct dropper droppers[DROPPERS];
	unsigned dropper_count;
	int64_t unplaced; /* drops of deciders that found no place, since one last did */

	/* Offline, a packet waits for the next, which tells whether its time is a stray. */
	struct cuckooflow_detail waiting;
	uint64_t waiting_time;
	uint64_t previous_time;
	bool has_waiting;

	/* Live: what the last sample saw. */
	uint64_t sampled_at;
	uint64_t sampled_packets[VERDICTS];
	uint64_t sampled_bytes[VERDICTS];
	uint64_t *decided; /* packets by decider */
	uint32_t decider_count;
};

struct timeline *timeline_create(struct cuckooflow *engine, bool is_live)
{
	struct timeline *self = calloc(1, sizeof(*self));

	if (self) {
		self->engine = engine;
		self->is_live = is_live;
		self->width = is_live ? MICROS_PER_SECOND : MICROS_PER_SECOND / 1000;
	}
	return self;
}

void timeline_free(struct timeline *self)
{
	if (!self)
		return;
	for (unsigned i = 0; i < self->dropper_count; i++)
		json_decref(self->droppers[i].decider);
	free(self->decided);
	free(self);
}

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

static void move_series(const struct timeline *self, int64_t series[BUCKETS], uint64_t start,
                        uint64_t width)
{
	int64_t moved[BUCKETS] = {0};

	for (unsigned i = 0; i < self->count; i++)
		moved[(self->start + i * self->width - start) / width] += series[i];
	memcpy(series, moved, sizeof(moved));
}

static void vote(struct leader *leader, const struct leader *other)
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

static void move_leaders(const struct timeline *self, struct leader leaders[BUCKETS],
                         uint64_t start, uint64_t width)
{
	struct leader moved[BUCKETS] = {0};

	for (unsigned i = 0; i < self->count; i++)
		vote(&moved[(self->start + i * self->width - start) / width], &leaders[i]);
	memcpy(leaders, moved, sizeof(moved));
}

static void cover_span(struct timeline *self)
{
	uint64_t width = self->width;
	uint64_t start;

	while (self->last / width - self->first / width >= BUCKETS)
		width = next_width(width);
	start = self->first - self->first % width;
	if (width != self->width || start != self->start) {
		for (unsigned i = 0; i < VERDICTS; i++) {
			move_series(self, self->packets[i], start, width);
			move_series(self, self->bytes[i], start, width);
		}
		for (unsigned i = 0; i < self->dropper_count; i++)
			move_series(self, self->droppers[i].packets, start, width);
		move_leaders(self, self->busiest_dst, start, width);
		move_leaders(self, self->busiest_rule, start, width);
	}
	self->width = width;
	self->start = start;
	self->count = (unsigned)((self->last - start) / width) + 1;
}

static size_t bucket_of(struct timeline *self, uint64_t time)
{
	self->first = self->count ? MIN(self->first, time) : time;
	self->last = MAX(self->last, time);
	if (time < self->start || time - self->start >= self->count * self->width)
		cover_span(self);
	return (time - self->start) / self->width;
}

/* `bytes` may be negative, to take back what an earlier call added. */
static void add_traffic(struct timeline *self, size_t bucket, enum verdict verdict, int64_t packets,
                        int64_t bytes)
{
	int64_t *series = self->bytes[verdict];

	self->packets[verdict][bucket] += packets;
	for (series[bucket] += bytes; bucket > 0 && series[bucket] < 0; bucket--) {
		series[bucket - 1] += series[bucket];
		series[bucket] = 0;
	}
}

/* The place of the decider of that `id`, or NULL if it does not deserve one yet. */
static struct dropper *place_of(struct timeline *self, uint64_t id, int64_t packets)
{
	struct dropper *const end = self->droppers + self->dropper_count;
	struct dropper *least = self->droppers;
	json_t *decider;

	for (struct dropper *each = self->droppers; each < end; each++) {
		if (each->id == id)
			return each;
		least = each->total < least->total ? each : least;
	}
	/* A decider that drops much is the likeliest to be the one that tips the balance. */
	self->unplaced += packets;
	if ((self->dropper_count == DROPPERS && self->unplaced <= least->total) ||
	    cuckooflow_stats(self->engine, NULL)->reloads != id >> 32)
		return NULL;
	self->unplaced = 0;
	decider = decider_name_to_json(cuckooflow_decider(self->engine, (uint32_t)id));
	for (struct dropper *each = self->droppers; each < end; each++) {
		if (json_equal(each->decider, decider)) { /* as it was before a reload */
			json_decref(decider);
			each->id = id;
			return each;
		}
	}
	if (self->dropper_count < DROPPERS)
		least = &self->droppers[self->dropper_count++];
	json_decref(least->decider);
	*least = (struct dropper){id, decider};
	return least;
}

static void add_drops(struct timeline *self, size_t bucket, uint32_t decider, int64_t packets)
{
	struct dropper *dropper = place_of(self, self->reloads << 32 | decider, packets);

	if (dropper) {
		dropper->packets[bucket] += packets;
		dropper->total += packets;
	}
}

/*
 * The capture's clock has dealt with strays in the future. One in the past is far behind both its
 * neighbours. The first packet has only one, and must be further still.
 */
static uint64_t time_of_waiting(const struct timeline *self, uint64_t next)
{
	const uint64_t time = self->waiting_time;

	if (self->count == 0)
		return next != CLOCK_NO_NEXT && next > time && next - time > YEAR ? next : time;
	return is_step_ahead(self->previous_time, time) && is_step_ahead(next, time)
	               ? self->previous_time
	               : time;
}

static void follow_reloads(struct timeline *self, uint64_t reloads)
{
	if (reloads != self->reloads)
		memset(self->busiest_rule, 0, sizeof(self->busiest_rule));
	self->reloads = reloads;
}

static void add_waiting(struct timeline *self, uint64_t next)
{
	const struct cuckooflow_detail *packet = &self->waiting;
	const enum verdict verdict = packet->verdict == CUCKOOFLOW_PASS   ? PASSED
	                             : packet->verdict == CUCKOOFLOW_DROP ? DROPPED
	                                                                  : FORWARDED;
	struct leader one = {.key.number = packet->decider, .lead = 1, .packets = 1};
	size_t bucket;

	if (!self->has_waiting)
		return;
	self->has_waiting = false;
	self->previous_time = time_of_waiting(self, next);
	bucket = bucket_of(self, self->previous_time);
	add_traffic(self, bucket, verdict, 1, packet->bytes);
	if (!packet->key.ip_version)
		return;
	follow_reloads(self, packet->reloads);
	vote(&self->busiest_rule[bucket], &one);
	one.key.number = packet->key.ip_version;
	memcpy(one.key.address, packet->key.dst, one.key.number == 4 ? 4 : sizeof(one.key.address));
	vote(&self->busiest_dst[bucket], &one);
	if (verdict == DROPPED)
		add_drops(self, bucket, packet->decider, 1);
}

void timeline_add_burst(struct timeline *self, const struct cuckooflow_burst *burst)
{
	const uint64_t *times = burst->clock_times ? burst->clock_times : burst->times;

	for (unsigned i = 0; i < burst->count; i++) {
		if (burst->details[i].verdict == CUCKOOFLOW_WAIT)
			continue;
		add_waiting(self, times[i]);
		self->waiting = burst->details[i];
		self->waiting_time = times[i];
		self->has_waiting = true;
	}
}

static bool renumber_deciders(struct timeline *self)
{
	uint32_t count = 1; /* the configured flows are always there */

	while (cuckooflow_decider(self->engine, count))
		count++;
	free(self->decided);
	self->decided = calloc(count, sizeof(*self->decided));
	self->decider_count = self->decided ? count : 0;
	return self->decided != NULL;
}

/* The engine counts a decider's packets and not its drops, so only those that drop all can tell. */
static void sample_deciders(struct timeline *self, size_t bucket, uint64_t reloads)
{
	const bool is_renumbered = reloads != self->reloads;

	if ((is_renumbered || !self->decided) && !renumber_deciders(self))
		return;
	self->reloads = reloads;
	for (uint32_t number = 0; number < self->decider_count; number++) {
		const struct cuckooflow_decider *decider = cuckooflow_decider(self->engine, number);
		int64_t rise = (int64_t)(decider->packets - self->decided[number]);

		self->decided[number] = decider->packets;
		if (rise > 0 && !is_renumbered && decider->action.kind == CUCKOOFLOW_ACTION_DROP)
			add_drops(self, bucket, number, rise);
	}
}

static void sample(struct timeline *self, uint64_t now)
{
	const struct cuckooflow_stats *stats = cuckooflow_stats(self->engine, NULL);
	const uint64_t packets[VERDICTS] = {stats->passed, stats->forwarded, stats->dropped};
	/* The first can be a burst off while workers run, which the next sample puts right. */
	const uint64_t bytes[VERDICTS] = {
		stats->bytes - MIN(stats->bytes, stats->forwarded_bytes + stats->dropped_bytes),
		stats->forwarded_bytes, stats->dropped_bytes};
	const size_t bucket = bucket_of(self, now);

	for (unsigned i = 0; i < VERDICTS; i++) {
		add_traffic(self, bucket, i, (int64_t)(packets[i] - self->sampled_packets[i]),
		            (int64_t)(bytes[i] - self->sampled_bytes[i]));
		self->sampled_packets[i] = packets[i];
		self->sampled_bytes[i] = bytes[i];
	}
	self->sampled_at = now;
	sample_deciders(self, bucket, stats->reloads);
}

/* A calendar that steps back wraps the difference round, and so gets a sample too. */
void timeline_poll(struct timeline *self)
{
	const uint64_t now = system_clock(CLOCK_REALTIME);

	if (self->is_live &&
	    now - self->sampled_at >=
	            SAMPLE_PERIOD + (uint64_t)self->decider_count * SAMPLE_MICROS_A_DECIDER)
		sample(self, now);
}

static json_t *series_to_json(const struct timeline *self, const int64_t series[])
{
	json_t *array = json_array();

	for (unsigned i = 0; i < self->count; i++)
		json_array_append_new(array, json_integer(series[i]));
	return array;
}

static int most_drops_first(const void *left, const void *right)
{
	const struct dropper *a = left;
	const struct dropper *b = right;

	return a->total != b->total ? (a->total < b->total ? 1 : -1)
	                            : (a->id > b->id) - (a->id < b->id);
}

static json_t *droppers_to_json(struct timeline *self)
{
	json_t *array = json_array();

	qsort(self->droppers, self->dropper_count, sizeof(*self->droppers), most_drops_first);
	for (unsigned i = 0; i < MIN(self->dropper_count, DROPPERS_SHOWN); i++) {
		json_t *row = json_copy(self->droppers[i].decider);

		json_object_set_new(row, "packets",
		                    series_to_json(self, self->droppers[i].packets));
		json_array_append_new(array, row);
	}
	return array;
}

static json_t *leader_to_json(const struct leader *leader, bool is_destination)
{
	const int family = leader->key.number == 4 ? AF_INET : AF_INET6;
	char text[INET6_ADDRSTRLEN];

	if (leader->packets == 0)
		return json_null();
	return json_pack("{so sI}", "key",
	                 is_destination ? json_string(inet_ntop(family, leader->key.address, text,
	                                                        sizeof(text)))
	                                : json_integer(leader->key.number),
	                 "packets", (json_int_t)leader->packets);
}

static json_t *leaders_to_json(const struct timeline *self, const struct leader leaders[])
{
	json_t *array = json_array();

	for (unsigned i = 0; i < self->count; i++)
		json_array_append_new(array,
		                      leader_to_json(&leaders[i], leaders == self->busiest_dst));
	return array;
}

static json_t *time_to_json(const struct timeline *self, uint64_t time)
{
	char text[TIME_TEXT_SIZE];

	return self->count ? json_string(format_time(text, time)) : json_null();
}

json_t *timeline_to_json(struct timeline *self, json_t *run)
{
	static const char *const names[VERDICTS] = {"passed", "forwarded", "dropped"};
	json_t *object;

	if (self->is_live) {
		sample(self, system_clock(CLOCK_REALTIME));
	} else {
		add_waiting(self, CLOCK_NO_NEXT);
		follow_reloads(self, cuckooflow_stats(self->engine, NULL)->reloads);
	}
	json_object_set_new(run, "first", time_to_json(self, self->first));
	json_object_set_new(run, "last", time_to_json(self, self->last));
	object = json_pack("{so sI}", "start", time_to_json(self, self->start),
	                   "bucket_milliseconds", (json_int_t)(self->width / 1000));
	for (unsigned i = 0; i < VERDICTS; i++)
		json_object_set_new(object, names[i],
		                    json_pack("{so so}", "packets",
		                              series_to_json(self, self->packets[i]), "bytes",
		                              series_to_json(self, self->bytes[i])));
	json_object_set_new(object, "dropped_by", droppers_to_json(self));
	json_object_set_new(object, "busiest_dst", leaders_to_json(self, self->busiest_dst));
	json_object_set_new(object, "busiest_rule", leaders_to_json(self, self->busiest_rule));
	return object;
}
