/* SPDX-License-Identifier: BSD-3-Clause */
#include "timeline_feed.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "capture/clock_steps.h"
#include "instance/decider_json.h"

#define SAMPLE_PERIOD (MICROS_PER_SECOND / 10)
#define SAMPLE_MICROS_A_DECIDER 10U /* so that very many rules do not fill the control thread */
#define YEAR ((uint64_t)365 * 86400 * MICROS_PER_SECOND)

struct timeline_feed *timeline_feed_create(struct cuckooflow *engine, bool is_live)
{
	struct timeline_feed *feed = calloc(1, sizeof(*feed));

	if (feed) {
		feed->engine = engine;
		feed->timeline.width = is_live ? MICROS_PER_SECOND : MICROS_PER_SECOND / 1000;
	}
	return feed;
}

void timeline_feed_free(struct timeline_feed *feed)
{
	if (feed) {
		report_timeline_free(&feed->timeline);
		free(feed->decided);
	}
	free(feed);
}

static void add_drops(struct timeline_feed *feed, uint64_t time, uint32_t number, uint64_t reloads,
                      int64_t packets)
{
	const uint64_t id = reloads << 32 | number;
	json_t *decider;

	if (report_timeline_add_drops(&feed->timeline, time, id, packets) ||
	    !report_timeline_has_place(&feed->timeline, packets) ||
	    cuckooflow_stats(feed->engine, NULL)->reloads != reloads)
		return;
	decider = decider_name_to_json(cuckooflow_decider(feed->engine, number));
	report_timeline_place(&feed->timeline, id, decider);
	report_timeline_add_drops(&feed->timeline, time, id, packets);
}

/*
 * The capture's clock has dealt with strays in the future. One in the past is far behind both its
 * neighbours. The first packet has only one, and must be further still.
 */
static uint64_t time_of_waiting(const struct timeline_feed *feed, uint64_t next)
{
	const uint64_t time = feed->waiting_time;

	if (feed->timeline.count == 0)
		return next != CLOCK_NO_NEXT && next > time && next - time > YEAR ? next : time;
	return is_step_ahead(feed->previous_time, time) && is_step_ahead(next, time)
	               ? feed->previous_time
	               : time;
}

static void follow_reloads(struct timeline_feed *feed, uint64_t reloads)
{
	if (reloads != feed->reloads)
		report_timeline_forget_busiest_rules(&feed->timeline);
	feed->reloads = reloads;
}

static void add_waiting(struct timeline_feed *feed, uint64_t next)
{
	const struct cuckooflow_detail *packet = &feed->waiting;
	const enum timeline_verdict verdict = packet->verdict == CUCKOOFLOW_PASS ? TIMELINE_PASSED
	                                      : packet->verdict == CUCKOOFLOW_DROP
	                                              ? TIMELINE_DROPPED
	                                              : TIMELINE_FORWARDED;

	if (!feed->has_waiting)
		return;
	feed->has_waiting = false;
	feed->previous_time = time_of_waiting(feed, next);
	report_timeline_add(&feed->timeline, feed->previous_time, verdict, 1, packet->bytes);
	if (!packet->key.ip_version)
		return;
	follow_reloads(feed, packet->reloads);
	report_timeline_vote(&feed->timeline, feed->previous_time, packet->key.ip_version,
	                     packet->key.dst, packet->decider);
	if (verdict == TIMELINE_DROPPED)
		add_drops(feed, feed->previous_time, packet->decider, packet->reloads, 1);
}

void timeline_feed_burst(struct timeline_feed *feed, const struct cuckooflow_burst *burst)
{
	const uint64_t *times = burst->clock_times ? burst->clock_times : burst->times;

	for (unsigned i = 0; i < burst->count; i++) {
		if (burst->details[i].verdict == CUCKOOFLOW_WAIT)
			continue;
		add_waiting(feed, times[i]);
		feed->waiting = burst->details[i];
		feed->waiting_time = times[i];
		feed->has_waiting = true;
	}
}

void timeline_feed_flush(struct timeline_feed *feed)
{
	add_waiting(feed, CLOCK_NO_NEXT);
	follow_reloads(feed, cuckooflow_stats(feed->engine, NULL)->reloads);
}

static bool renumber_deciders(struct timeline_feed *feed)
{
	uint32_t count = 1; /* the configured flows are always there */

	while (cuckooflow_decider(feed->engine, count))
		count++;
	free(feed->decided);
	feed->decided = calloc(count, sizeof(*feed->decided));
	feed->decider_count = feed->decided ? count : 0;
	return feed->decided != NULL;
}

/* The engine counts a decider's packets and not its drops, so only those that drop all can tell. */
static void sample_deciders(struct timeline_feed *feed, uint64_t time, uint64_t reloads)
{
	const bool is_renumbered = reloads != feed->reloads;

	if ((is_renumbered || !feed->decided) && !renumber_deciders(feed))
		return;
	feed->reloads = reloads;
	for (uint32_t number = 0; number < feed->decider_count; number++) {
		const struct cuckooflow_decider *decider = cuckooflow_decider(feed->engine, number);
		int64_t rise = (int64_t)(decider->packets - feed->decided[number]);

		feed->decided[number] = decider->packets;
		if (rise > 0 && !is_renumbered && decider->action.kind == CUCKOOFLOW_ACTION_DROP)
			add_drops(feed, time, number, reloads, rise);
	}
}

void timeline_feed_sample(struct timeline_feed *feed, uint64_t calendar_time)
{
	const struct cuckooflow_stats *stats = cuckooflow_stats(feed->engine, NULL);
	const uint64_t packets[TIMELINE_VERDICTS] = {stats->passed, stats->forwarded,
	                                             stats->dropped};
	/* The first can be a burst off while workers run, which the next sample puts right. */
	const uint64_t bytes[TIMELINE_VERDICTS] = {
		stats->bytes - MIN(stats->bytes, stats->forwarded_bytes + stats->dropped_bytes),
		stats->forwarded_bytes, stats->dropped_bytes};

	for (unsigned i = 0; i < TIMELINE_VERDICTS; i++) {
		report_timeline_add(&feed->timeline, calendar_time, i,
		                    (int64_t)(packets[i] - feed->packets[i]),
		                    (int64_t)(bytes[i] - feed->bytes[i]));
		feed->packets[i] = packets[i];
		feed->bytes[i] = bytes[i];
	}
	feed->sampled_at = calendar_time;
	sample_deciders(feed, calendar_time, stats->reloads);
}

/* A calendar that steps back wraps the difference round, and so gets a sample too. */
void timeline_feed_poll(struct timeline_feed *feed, uint64_t calendar_time)
{
	if (calendar_time - feed->sampled_at >=
	    SAMPLE_PERIOD + (uint64_t)feed->decider_count * SAMPLE_MICROS_A_DECIDER)
		timeline_feed_sample(feed, calendar_time);
}
