/* SPDX-License-Identifier: BSD-3-Clause */
#include "timeline.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "capture/clock_steps.h"
#include "instance/decider_json.h"
#include "packet/key_text.h"
#include "rows.h"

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

/* Where a bucket has the counts of each verdict, and of each place for a decider that drops. */
#define PACKETS_OF 0U
#define BYTES_OF (PACKETS_OF + VERDICTS)
#define DROPS_OF (BYTES_OF + VERDICTS)
#define SERIES (DROPS_OF + DROPPERS)

/* The winner of a Boyer-Moore vote, which whatever has most of a bucket's packets is. */
struct leader {
	uint64_t address[2];
	uint32_t number; /* a destination's IP version, or a decider's number */
	int64_t lead;
	int64_t packets; /* since it took the lead, and so no more than it got */
};

struct bucket {
	struct leader destination;
	struct leader rule;
	int64_t counts[SERIES];
};

struct dropper {
	uint64_t id; /* the reloads, above the decider's number */
	json_t *decider;
	int64_t total;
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
	struct bucket buckets[BUCKETS];
	struct bucket moved[BUCKETS]; /* room to work in */
	struct dropper droppers[DROPPERS];
	unsigned dropper_count;
	int64_t unplaced; /* drops of deciders that found no place, since one last did */

	/* Offline, a packet whose time may be a stray waits for the next, which tells. */
	struct cuckooflow_detail suspect;
	uint64_t suspect_time;
	uint64_t previous_time;
	bool has_suspect;

	/* Live: what the last sample saw. */
	uint64_t sampled_at;
	uint64_t sampled[DROPS_OF];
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

static inline void vote(struct leader *leader, struct leader other)
{
	const int64_t margin = leader->lead - other.lead;

	if (leader->number == other.number && leader->address[0] == other.address[0] &&
	    leader->address[1] == other.address[1]) {
		leader->lead += other.lead;
		leader->packets += other.packets;
	} else if (margin < 0 || leader->packets == 0) {
		*leader = (struct leader){
			{other.address[0], other.address[1]}, other.number, -margin, other.packets};
	} else {
		leader->lead = margin;
	}
}

static void move_buckets(struct timeline *self, uint64_t start, uint64_t width)
{
	memset(self->moved, 0, sizeof(self->moved));
	for (unsigned i = 0; i < self->count; i++) {
		struct bucket *to = &self->moved[(self->start + i * self->width - start) / width];

		vote(&to->destination, self->buckets[i].destination);
		vote(&to->rule, self->buckets[i].rule);
		for (unsigned series = 0; series < SERIES; series++)
			to->counts[series] += self->buckets[i].counts[series];
	}
	memcpy(self->buckets, self->moved, sizeof(self->moved));
	self->width = width;
	self->start = start;
}

static void cover_span(struct timeline *self)
{
	uint64_t width = self->width;

	while (self->last / width - self->first / width >= BUCKETS)
		width = next_width(width);
	if (width != self->width || self->first / width * width != self->start)
		move_buckets(self, self->first / width * width, width);
	self->count = (unsigned)((self->last - self->start) / width) + 1;
}

static inline struct bucket *bucket_of(struct timeline *self, uint64_t time)
{
	self->first = self->count ? MIN(self->first, time) : time;
	self->last = MAX(self->last, time);
	if (time < self->start || time - self->start >= self->count * self->width)
		cover_span(self);
	return &self->buckets[(time - self->start) / self->width];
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
	for (unsigned i = 0; i < self->count; i++)
		self->buckets[i].counts[DROPS_OF + (least - self->droppers)] = 0;
	return least;
}

static void add_drops(struct timeline *self, struct bucket *bucket, uint32_t decider,
                      int64_t packets)
{
	struct dropper *dropper = place_of(self, self->reloads << 32 | decider, packets);

	if (dropper) {
		bucket->counts[DROPS_OF + (dropper - self->droppers)] += packets;
		dropper->total += packets;
	}
}

static void follow_reloads(struct timeline *self, uint64_t reloads)
{
	for (unsigned i = 0; reloads != self->reloads && i < self->count; i++)
		self->buckets[i].rule = (struct leader){0};
	self->reloads = reloads;
}

static inline void add_packet(struct timeline *self, const struct cuckooflow_detail *packet,
                              uint64_t time)
{
	const enum verdict verdict = packet->verdict == CUCKOOFLOW_PASS   ? PASSED
	                             : packet->verdict == CUCKOOFLOW_DROP ? DROPPED
	                                                                  : FORWARDED;
	struct bucket *bucket = bucket_of(self, time);
	struct leader destination = {.number = packet->key.ip_version, .lead = 1, .packets = 1};

	self->previous_time = time;
	bucket->counts[PACKETS_OF + verdict]++;
	bucket->counts[BYTES_OF + verdict] += packet->bytes;
	if (!packet->key.ip_version)
		return;
	follow_reloads(self, packet->reloads);
	memcpy(destination.address, packet->key.dst, sizeof(destination.address));
	vote(&bucket->destination, destination);
	vote(&bucket->rule, (struct leader){.number = packet->decider, .lead = 1, .packets = 1});
	if (verdict == DROPPED)
		add_drops(self, bucket, packet->decider, 1);
}

/*
 * The capture's clock has dealt with strays in the future. One in the past is far behind both its
 * neighbours. The first packet has only one, and must be further still.
 */
static void add_suspect(struct timeline *self, uint64_t next)
{
	uint64_t time = self->suspect_time;

	if (self->count > 0 && is_step_ahead(next, time))
		time = self->previous_time;
	else if (self->count == 0 && next != CLOCK_NO_NEXT && next > time + YEAR)
		time = next;
	add_packet(self, &self->suspect, time);
}

void timeline_add_burst(struct timeline *self, const struct cuckooflow_burst *burst)
{
	const uint64_t *times = burst->clock_times ? burst->clock_times : burst->times;

	for (unsigned i = 0; i < burst->count; i++) {
		if (burst->details[i].verdict == CUCKOOFLOW_WAIT)
			continue;
		if (self->has_suspect)
			add_suspect(self, times[i]);
		self->has_suspect =
			self->count == 0 || is_step_ahead(self->previous_time, times[i]);
		if (self->has_suspect) {
			self->suspect = burst->details[i];
			self->suspect_time = times[i];
		} else {
			add_packet(self, &burst->details[i], times[i]);
		}
	}
}

/* The engine counts a decider's packets and not its drops, so only those that drop all can tell. */
static void sample_deciders(struct timeline *self, struct bucket *bucket, uint64_t reloads)
{
	const bool is_renumbered = reloads != self->reloads;

	if (is_renumbered || !self->decided) {
		for (self->decider_count = 1;
		     cuckooflow_decider(self->engine, self->decider_count);)
			self->decider_count++;
		free(self->decided);
		self->decided = calloc(self->decider_count, sizeof(*self->decided));
	}
	if (!self->decided)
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
	const uint64_t totals[DROPS_OF] = {
		stats->passed,
		stats->forwarded,
		stats->dropped,
		stats->bytes - MIN(stats->bytes, stats->forwarded_bytes + stats->dropped_bytes),
		stats->forwarded_bytes,
		stats->dropped_bytes};
	struct bucket *const bucket = bucket_of(self, now);

	for (unsigned series = 0; series < DROPS_OF; series++) {
		bucket->counts[series] += (int64_t)(totals[series] - self->sampled[series]);
		self->sampled[series] = totals[series];
		/* While workers run, the passed bytes can be a burst off, and are taken back. */
		for (struct bucket *at = bucket; at > self->buckets && at->counts[series] < 0;
		     at--) {
			at[-1].counts[series] += at->counts[series];
			at->counts[series] = 0;
		}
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

static json_t *series_to_json(const struct timeline *self, unsigned series)
{
	json_t *array = json_array();

	for (unsigned i = 0; i < self->count; i++)
		json_array_append_new(array, json_integer(self->buckets[i].counts[series]));
	return array;
}

static json_t *droppers_to_json(const struct timeline *self)
{
	json_t *rows = json_array();

	for (unsigned i = 0; i < self->dropper_count; i++) {
		json_t *row = json_pack("{sI so}", "total", (json_int_t)self->droppers[i].total,
		                        "packets", series_to_json(self, DROPS_OF + i));

		json_object_update(row, self->droppers[i].decider);
		rank_row(rows, row, "total", DROPPERS_SHOWN);
	}
	return rows;
}

static json_t *leaders_to_json(const struct timeline *self, bool of_rules)
{
	json_t *array = json_array();
	char text[ADDRESS_TEXT_SIZE];

	for (const struct bucket *bucket = self->buckets; bucket < self->buckets + self->count;
	     bucket++) {
		const struct leader *leader = of_rules ? &bucket->rule : &bucket->destination;
		json_t *entry = json_null();

		format_address(text, leader->number == 4 ? FAMILY_IPV4 : FAMILY_IPV6,
		               (const uint8_t *)leader->address);
		if (leader->packets > 0)
			entry = json_pack("{so sI}", "key",
			                  of_rules ? json_integer(leader->number)
			                           : json_string(text),
			                  "packets", (json_int_t)leader->packets);
		json_array_append_new(array, entry);
	}
	return array;
}

static json_t *time_to_json(const struct timeline *self, uint64_t time)
{
	char text[TIME_TEXT_SIZE];

	return self->count ? json_string(format_time(text, time)) : json_null();
}

static json_t *traffic_to_json(const struct timeline *self, enum verdict verdict)
{
	return json_pack("{so so}", "packets", series_to_json(self, PACKETS_OF + verdict), "bytes",
	                 series_to_json(self, BYTES_OF + verdict));
}

json_t *timeline_to_json(struct timeline *self, json_t *run)
{
	if (self->is_live)
		sample(self, system_clock(CLOCK_REALTIME));
	if (self->has_suspect)
		add_suspect(self, CLOCK_NO_NEXT);
	self->has_suspect = false;
	if (!self->is_live)
		follow_reloads(self, cuckooflow_stats(self->engine, NULL)->reloads);
	json_object_set_new(run, "first", time_to_json(self, self->first));
	json_object_set_new(run, "last", time_to_json(self, self->last));
	/* clang-format off */
	return json_pack("{so sI so so so so so so}",
	                 "start", time_to_json(self, self->start),
	                 "bucket_milliseconds", (json_int_t)(self->width / 1000),
	                 "passed", traffic_to_json(self, PASSED),
	                 "forwarded", traffic_to_json(self, FORWARDED),
	                 "dropped", traffic_to_json(self, DROPPED),
	                 "dropped_by", droppers_to_json(self),
	                 "busiest_dst", leaders_to_json(self, false),
	                 "busiest_rule", leaders_to_json(self, true));
	/* clang-format on */
}
