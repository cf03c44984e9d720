/* SPDX-License-Identifier: BSD-3-Clause */
#include "surge.h"

#include <math.h>

#include "figures.h"
#include "tables.h"
#include "text/text.h"
#include "words.h"

/* Less than these is ordinary unevenness, or too little to be worth a headline. */
#define LEAST_FACTOR 3
#define LEAST_PACKETS 500
#define LEAST_SHARE 0.01
#define LEAST_RATE 20
#define LEAST_QUIET_SHARE 0.02
#define LEAST_TARGET_SHARE 0.3
#define LEAST_STEADY_RATE 100
#define LEAST_STEADY_PEERS 100
#define DROPPERS_NAMED 3U

static double log_likelihood(double packets, double seconds)
{
	return packets > 0 ? packets * log(packets / seconds) : 0;
}

static bool stands_out(double packets, double seconds, double rest, double quiet)
{
	return packets >= fmax(LEAST_PACKETS, LEAST_SHARE * (packets + rest)) &&
	       packets / seconds >= fmax(LEAST_RATE, LEAST_FACTOR * rest / quiet);
}

/* Of the stretches that stand out, takes the one that a rate inside and one outside fit best. */
struct surge surge_find(const struct series *series)
{
	struct surge best = {0};
	double best_fit = -INFINITY;
	struct step whole;

	if (series->count == 0)
		return best;
	whole = series_join(series, 0, series->count);
	for (unsigned from = 0; from < series->count; from++) {
		double packets = 0;
		double seconds = 0;

		for (unsigned to = from + 1; to <= series->count; to++) {
			double rest;
			double quiet;
			double fit;

			packets += step_total(&series->steps[to - 1], MEASURE_PACKETS);
			seconds += step_seconds(&series->steps[to - 1]);
			rest = step_total(&whole, MEASURE_PACKETS) - packets;
			quiet = step_seconds(&whole) - seconds;
			if (quiet < LEAST_QUIET_SHARE * step_seconds(&whole) ||
			    !stands_out(packets, seconds, rest, quiet))
				continue;
			fit = log_likelihood(packets, seconds) + log_likelihood(rest, quiet);
			if (fit <= best_fit)
				continue;
			best_fit = fit;
			best = (struct surge){from, to};
		}
	}
	return best;
}

static double step_rate(const struct step *step)
{
	return step_total(step, MEASURE_PACKETS) / step_seconds(step);
}

static const json_t *destinations(const json_t *report)
{
	return json_object_get(json_object_get(report, "talkers"), "dst");
}

/* An address, or the index of a row of `rules`, and the packets that it had at least. */
struct leader {
	const json_t *key;
	double packets;
};

/* Of the keys that were the busiest in some bucket of the span, the one that had most. */
static struct leader leader_in(const json_t *report, const char *member, const struct step *span)
{
	const json_t *buckets = json_object_get(json_object_get(report, "timeline"), member);
	struct leader best = {0};

	for (unsigned i = span->first_bucket; i < span->end_bucket; i++) {
		struct leader each = {json_object_get(json_array_get(buckets, i), "key")};

		for (unsigned later = i; later < span->end_bucket; later++) {
			const json_t *bucket = json_array_get(buckets, later);

			if (json_equal(json_object_get(bucket, "key"), each.key))
				each.packets += number_in(bucket, "packets");
		}
		if (each.packets > best.packets)
			best = each;
	}
	return best;
}

/*
 * Two lower bounds tell whom it hit. One is from each bucket's busiest destination, which live
 * ports lack. The other is what a talker got beyond all the packets `outside` the span.
 */
static json_t *target_view(const json_t *report, const struct step *span, double outside)
{
	const json_t *talker = json_array_get(destinations(report), 0);
	struct leader target = leader_in(report, "busiest_dst", span);
	double peers = 0;
	double share;
	size_t index;

	if (number_in(talker, "packets") - outside > target.packets)
		target = (struct leader){json_object_get(talker, "key"),
		                         number_in(talker, "packets") - outside};
	json_array_foreach(destinations(report), index, talker) {
		if (json_equal(json_object_get(talker, "key"), target.key))
			peers = number_in(talker, "peers");
	}
	share = fmin(1, share_of(target.packets, step_total(span, MEASURE_PACKETS)));
	if (share < LEAST_TARGET_SHARE)
		return NULL;
	return json_pack("{sO sf sb sf sb}", "key", target.key, "share", floor(share * 100) / 100,
	                 "is_all", share == 1, "peers", peers, "has_many_peers", peers > 1);
}

/* What decided most of the span, by the same two bounds. */
static json_t *main_decider_view(const json_t *report, const struct step *span, double outside)
{
	const double inside = step_total(span, MEASURE_PACKETS);
	const struct leader leader = leader_in(report, "busiest_rule", span);
	const json_t *rules = json_object_get(report, "rules");
	const json_t *row;
	size_t index;

	if (leader.packets > inside / 2)
		return decider_view(json_array_get(rules, (size_t)json_integer_value(leader.key)));
	json_array_foreach(rules, index, row) {
		if (number_in(row, "packets") - outside > inside / 2)
			return decider_view(row);
	}
	return NULL;
}

static bool is_steady_load(const json_t *report, const struct step *whole)
{
	const json_t *talker = json_array_get(destinations(report), 0);
	const double packets = step_total(whole, MEASURE_PACKETS);

	return packets >= LEAST_PACKETS && step_rate(whole) >= LEAST_STEADY_RATE &&
	       number_in(talker, "packets") > packets / 2 &&
	       (number_in(talker, "peers") >= LEAST_STEADY_PEERS ||
	        whole->counts[MEASURE_PACKETS][TIMELINE_DROPPED] > packets / 2);
}

static bool has_other_peaks(const struct series *series, struct surge surge, double rate)
{
	for (unsigned i = 0; i < series->count; i++) {
		/* The steps next to it hold its own rise and fall. */
		if ((i + 1 < surge.from || i > surge.to) && step_rate(&series->steps[i]) > rate / 2)
			return true;
	}
	return false;
}

json_t *surge_view(const json_t *report, const struct series *series, struct surge surge)
{
	const bool is_steady = surge.from == surge.to;
	const json_t *before = json_object_get(json_object_get(report, "before"), "timeline");
	struct step whole;
	struct step span;
	double inside;
	double outside;
	double dropped;

	if (series->count == 0)
		return NULL;
	whole = series_join(series, 0, series->count);
	if (is_steady && !is_steady_load(report, &whole))
		return NULL;
	if (is_steady)
		surge.to = series->count;
	span = series_join(series, surge.from, surge.to);
	inside = step_total(&span, MEASURE_PACKETS);
	outside = step_total(&whole, MEASURE_PACKETS) - inside;
	dropped = span.counts[MEASURE_PACKETS][TIMELINE_DROPPED];
	/* clang-format off */
	return json_pack("{sb ss ss sf sf sf sb sb sf sf sf sf sf sf so? so so? sb}",
		"is_steady", is_steady,
		"begin", word_moment(span.begin, series->first, series->last).text,
		"end", word_moment(span.end, series->first, series->last).text,
		"offset", (double)(span.begin - series->first),
		"length", (double)(span.end - span.begin),
		"coarse_step", series->width > MICROS_PER_SECOND ? (double)series->width : 0.0,
		"from_start", surge.from == 0,
		"to_end", surge.to == series->count,
		"rate", step_rate(&span),
		"usual_rate", share_of(outside, step_seconds(&whole) - step_seconds(&span)),
		"packets", inside,
		"dropped", dropped,
		"dropped_share", dropped / inside,
		"dropped_before", sum_in(json_object_get(before, "dropped"), "packets",
		                         span.first_bucket, span.end_bucket),
		"target", target_view(report, &span, outside),
		"droppers", droppers_view(series->timeline, &span, DROPPERS_NAMED, dropped / 20),
		"main_decider", dropped < inside / 2 ? main_decider_view(report, &span, outside)
		                                     : NULL,
		"has_other_peaks", has_other_peaks(series, surge, step_rate(&span)));
	/* clang-format on */
}
