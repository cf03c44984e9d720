/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdlib.h>

#include "view.h"

#define STEPS_MAX 400U /* as many as a timeline has buckets */
#define VERDICTS 3U
#define MOST_RATE_GAPS 4
#define NARROW_TIME_GAPS 5 /* so many clock times fit side by side on a phone */
#define WIDE_TIME_GAPS 11
#define MINUTE (60 * SECOND)

static const char *const verdicts[VERDICTS] = {"passed", "forwarded", "dropped"};

/* A bucket, cut to the time that the run lasted. A sliver at either end joins its neighbour. */
struct step {
	uint64_t begin;
	uint64_t end;
	double stacked[VERDICTS + 1]; /* the rate of all the verdicts before each */
};

struct series {
	bool has_verdict[VERDICTS];
	uint64_t first;
	uint64_t span;
	uint64_t width;
	double peak;
	unsigned count;
	struct step steps[STEPS_MAX];
};

static const json_t *buckets_of(const json_t *timeline, unsigned verdict, bool of_bits)
{
	return json_object_get(json_object_get(timeline, verdicts[verdict]),
	                       of_bits ? "bytes" : "packets");
}

/* From one bucket to before another. */
static double sum_of(const json_t *buckets, size_t from, size_t to)
{
	double sum = 0;

	for (size_t i = from; i < to; i++)
		sum += json_number_value(json_array_get(buckets, i));
	return sum;
}

static void read_series(struct series *series, const json_t *run, const json_t *timeline,
                        bool of_bits)
{
	const size_t buckets = json_array_size(buckets_of(timeline, 0, of_bits));
	const uint64_t start = time_in(timeline, "start");
	const uint64_t last = time_in(run, "last");
	const uint64_t width = (uint64_t)count_in(timeline, "bucket_milliseconds") * 1000;
	struct step step = {.begin = time_in(run, "first")};

	*series = (struct series){.first = step.begin, .width = width};
	for (size_t from = 0, to = 1; to <= buckets && to <= STEPS_MAX; to++) {
		step.end = to == buckets ? last : start + to * width;
		if (to < buckets &&
		    (step.end < step.begin + width / 2 || step.end + width / 2 > last))
			continue;
		/* A single instant has no rate, so it is shown as what came in one second. */
		if (step.end <= step.begin) {
			step.end = step.begin + SECOND;
			series->width = SECOND;
		}
		for (unsigned i = 0; i < VERDICTS; i++) {
			const double sum = sum_of(buckets_of(timeline, i, of_bits), from, to) *
			                   (of_bits ? 8 : 1);

			step.stacked[i + 1] =
				step.stacked[i] + sum * SECOND / (double)(step.end - step.begin);
			series->has_verdict[i] |= sum > 0;
		}
		series->steps[series->count++] = step;
		series->peak = fmax(series->peak, step.stacked[VERDICTS]);
		series->span = step.end - series->first;
		step.begin = step.end;
		from = to;
	}
}

/* The least of 1, 2 and 5 times a power of ten that is no less. */
static double round_up(double number)
{
	const double power = pow(10, floor(log10(number)));
	const double digit = number / power;

	return power * (digit <= 1 ? 1 : digit <= 2 ? 2 : digit <= 5 ? 5 : 10);
}

static double place_of(const struct series *series, uint64_t time)
{
	return 100 * (double)(time - series->first) / (double)series->span;
}

struct period {
	const char *name;
	double seconds;
};

/* Thin traffic is counted by the minute, hour or day, and not in thousandths a second. */
static struct period period_for(double peak)
{
	static const struct period periods[] = {
		{"a second", 1}, {"a minute", 60}, {"an hour", 3600}, {"a day", 86400}};
	size_t i = 0;

	while (i + 1 < ARRAY_SIZE(periods) && peak > 0 && peak * periods[i].seconds < 0.5)
		i++;
	return periods[i];
}

static json_t *rate_ticks(double gap, unsigned gaps)
{
	json_t *ticks = json_array();

	for (unsigned i = 0; i <= gaps; i++)
		json_array_append_new(ticks, json_pack("{sf sf}", "at", 100 - 100.0 * i / gaps,
		                                       "value", gap * i));
	return ticks;
}

/* The ticks of a brief run count from its start, since their clock times are too long. */
static bool is_brief(const struct series *series)
{
	return series->span < 4 * SECOND;
}

static uint64_t time_gap(const struct series *series, unsigned most)
{
	static const unsigned seconds[] = {1,    2,    3,    4,     5,     10,   15,  20,
	                                   30,   60,   120,  180,   300,   600,  900, 1200,
	                                   1800, 3600, 7200, 10800, 21600, 43200};
	const double least = (double)series->span / most;

	if (is_brief(series))
		return (uint64_t)round_up(fmax(least, 1));
	for (size_t i = 0; i < ARRAY_SIZE(seconds); i++) {
		if ((double)(seconds[i] * SECOND) >= least)
			return seconds[i] * SECOND;
	}
	return (uint64_t)ceil(least / DAY) * DAY;
}

static const char *tick_pattern(uint64_t time, uint64_t gap)
{
	if (gap < MINUTE)
		return "%T";
	if (time % DAY != 0)
		return "%R";
	return gap < 100 * DAY ? "%-d %b" : "%b %Y";
}

static json_t *time_axis(const struct series *series, const char *screen, unsigned most)
{
	const uint64_t gap = time_gap(series, most);
	json_t *ticks = json_array();

	for (uint64_t offset = is_brief(series) ? 0 : (gap - series->first % gap) % gap;
	     offset <= series->span; offset += gap) {
		const uint64_t time = series->first + offset;
		const struct words label = is_brief(series)
		                                   ? word_number("rate", (double)offset / 1000)
		                                   : word_time(tick_pattern(time, gap), time);

		json_array_append_new(ticks, json_pack("{sf ss}", "at", place_of(series, time),
		                                       "text", label.text));
	}
	return json_pack("{ss so}", "screen", screen, "ticks", ticks);
}

/* An SVG path along the top of the verdict's band, and back along the top of those below it. */
static json_t *band_outline(const struct series *series, unsigned verdict, double top)
{
	const struct step *const end = series->steps + series->count;
	json_t *outline = NULL;
	char *path = NULL;
	size_t size;
	FILE *out = open_memstream(&path, &size);

	if (!out)
		return NULL;
	fputs("M0 100", out);
	for (const struct step *step = series->steps; step < end; step++)
		fprintf(out, "V%.2fH%.2f", 100 - 100 * step->stacked[verdict + 1] / top,
		        place_of(series, step->end));
	for (const struct step *step = end; step > series->steps; step--)
		fprintf(out, "V%.2fH%.2f", 100 - 100 * step[-1].stacked[verdict] / top,
		        place_of(series, step[-1].begin));
	if (fclose(out) == 0)
		outline = json_string(path);
	free(path);
	return outline;
}

/* The scale reaches `peak`. */
static json_t *chart_view(const struct series *series, double peak, const char *side)
{
	const struct period period = period_for(peak);
	const double gap = peak > 0 ? round_up(peak * period.seconds / MOST_RATE_GAPS) : 1;
	const unsigned gaps = (unsigned)fmax(1, ceil(peak * period.seconds / gap));
	const double top = gap * gaps / period.seconds;
	json_t *bands;

	if (series->count == 0)
		return NULL;
	bands = json_array();
	for (unsigned i = 0; i < VERDICTS; i++) {
		if (series->has_verdict[i])
			json_array_append_new(bands,
			                      json_pack("{ss so}", "verdict", verdicts[i],
			                                "outline", band_outline(series, i, top)));
	}
	/* clang-format off */
	return json_pack("{ss ss sf sf so so s[oo] sb}",
	                 "side", side,
	                 "period", period.name,
	                 "peak", series->peak * period.seconds,
	                 "width", fmin((double)series->width, (double)series->span),
	                 "bands", bands,
	                 "rate_ticks", rate_ticks(gap, gaps),
	                 "time_axes", time_axis(series, "narrow", NARROW_TIME_GAPS),
	                              time_axis(series, "wide", WIDE_TIME_GAPS),
	                 "is_brief", is_brief(series));
	/* clang-format on */
}

/* Before and after share a scale. Without a diff, `before` is empty and has no chart. */
json_t *charts_view(const json_t *report)
{
	const json_t *run = json_object_get(report, "run");
	const json_t *old = json_object_get(report, "before");
	json_t *charts = json_array();
	struct series before;
	struct series after;

	for (unsigned of_bits = 0; of_bits < 2; of_bits++) {
		double peak;

		read_series(&before, run, json_object_get(old, "timeline"), of_bits);
		read_series(&after, run, json_object_get(report, "timeline"), of_bits);
		peak = fmax(before.peak, after.peak);
		json_array_append_new(charts, json_pack("{ss so? so?}", "unit",
		                                        of_bits ? "Bits" : "Packets", "old",
		                                        chart_view(&before, peak, "before"), "new",
		                                        chart_view(&after, peak, "after")));
	}
	return charts;
}
