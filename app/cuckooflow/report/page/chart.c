/* SPDX-License-Identifier: BSD-3-Clause */
#include "chart.h"

#include <math.h>
#include <stdlib.h>

#include "text/text.h"
#include "words.h"

#define MOST_RATE_GAPS 4
#define MOST_TIME_GAPS 4 /* five clock times fit side by side on a phone */
#define SECOND ((uint64_t)MICROS_PER_SECOND)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

static double rate_of(double count, const struct step *step, enum measure measure)
{
	return count * (measure == MEASURE_BYTES ? 8 : 1) / step_seconds(step);
}

double chart_peak(const struct series *series, enum measure measure)
{
	double peak = 0;

	for (const struct step *step = series->steps; step < series->steps + series->count; step++)
		peak = fmax(peak, rate_of(step_total(step, measure), step, measure));
	return peak;
}

/* The least of 1, 2 and 5 times a power of ten that is no less. */
static double round_up(double number)
{
	const double power = pow(10, floor(log10(number)));
	const double digit = number / power;

	return power * (digit <= 1 ? 1 : digit <= 2 ? 2 : digit <= 5 ? 5 : 10);
}

static uint64_t span_of(const struct series *series)
{
	return series->steps[series->count - 1].end - series->first;
}

static double place_of(const struct series *series, uint64_t time)
{
	return 100 * (double)(time - series->first) / (double)span_of(series);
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

static uint64_t time_gap(uint64_t span)
{
	static const uint64_t gaps[] = {
		SECOND,  2 * SECOND, 5 * SECOND, 10 * SECOND, 15 * SECOND, 30 * SECOND,
		MINUTE,  2 * MINUTE, 5 * MINUTE, 10 * MINUTE, 15 * MINUTE, 30 * MINUTE,
		HOUR,    2 * HOUR,   3 * HOUR,   6 * HOUR,    12 * HOUR,   DAY,
		2 * DAY, 4 * DAY,    7 * DAY};
	const double least = (double)span / (MOST_TIME_GAPS + 0.5);

	if (least <= SECOND / 2.0)
		return (uint64_t)round_up(fmax(least, 1));
	for (size_t i = 0; i < ARRAY_SIZE(gaps); i++) {
		if ((double)gaps[i] >= least)
			return gaps[i];
	}
	return (uint64_t)round_up(least / DAY) * DAY;
}

static const char *tick_pattern(uint64_t time, uint64_t gap)
{
	if (gap < MINUTE)
		return "%T";
	if (time % DAY != 0)
		return "%R";
	return gap < 100 * DAY ? "%-d %b" : "%b %Y";
}

/* Ticks less than a second apart count from the start, since their clock times are too long. */
static json_t *time_ticks(const struct series *series, uint64_t gap)
{
	json_t *ticks = json_array();

	for (uint64_t offset = gap < SECOND ? 0 : (gap - series->first % gap) % gap;
	     offset <= span_of(series); offset += gap) {
		const uint64_t time = series->first + offset;
		const struct words label = gap < SECOND ? word_number("rate", (double)offset / 1000)
		                                        : word_time(tick_pattern(time, gap), time);

		json_array_append_new(ticks, json_pack("{sf ss}", "at", place_of(series, time),
		                                       "text", label.text));
	}
	return ticks;
}

static double height_of(const struct step *step, enum measure measure, unsigned verdicts,
                        double top)
{
	double count = 0;

	for (unsigned i = 0; i < verdicts; i++)
		count += step->counts[measure][i];
	return 100 - 100 * rate_of(count, step, measure) / top;
}

/* An SVG path along the top of the verdict's band, and back along the top of those below it. */
static json_t *band_outline(const struct series *series, enum measure measure, unsigned verdict,
                            double top)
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
		fprintf(out, "V%.2fH%.2f", height_of(step, measure, verdict + 1, top),
		        place_of(series, step->end));
	for (const struct step *step = end; step > series->steps; step--)
		fprintf(out, "V%.2fH%.2f", height_of(step - 1, measure, verdict, top),
		        place_of(series, step[-1].begin));
	if (fclose(out) == 0)
		outline = json_string(path);
	free(path);
	return outline;
}

static json_t *surge_mark(const struct series *series, struct surge surge)
{
	uint64_t begin;
	double from;
	double to;

	if (surge.from == surge.to || surge.to > series->count)
		return NULL;
	begin = series->steps[surge.from].begin;
	from = place_of(series, begin);
	to = place_of(series, series->steps[surge.to - 1].end);
	/* Near an edge, the label runs inwards. */
	return json_pack("{sf sf sf ss ss}", "from", from, "to", to, "at", from < 70 ? from : to,
	                 "anchor",
	                 from < 35   ? "start"
	                 : from < 70 ? "middle"
	                             : "end",
	                 "text", word_moment(begin, series->first, series->last).text);
}

json_t *chart_view(const struct series *series, enum measure measure, double peak,
                   struct surge surge, const char *side)
{
	const struct period period = period_for(peak);
	const double gap = peak > 0 ? round_up(peak * period.seconds / MOST_RATE_GAPS) : 1;
	const unsigned gaps = (unsigned)fmax(1, ceil(peak * period.seconds / gap));
	const double top = gap * gaps / period.seconds;
	struct step whole;
	json_t *bands;

	if (series->count == 0)
		return NULL;
	whole = series_join(series, 0, series->count);
	bands = json_array();
	for (unsigned i = 0; i < TIMELINE_VERDICTS; i++) {
		if (whole.counts[MEASURE_PACKETS][i] > 0)
			json_array_append_new(
				bands, json_pack("{ss so}", "verdict", timeline_verdict_names[i],
			                         "outline", band_outline(series, measure, i, top)));
	}
	/* clang-format off */
	return json_pack("{ss ss ss sf sf so so so sb so?}",
	                 "side", side,
	                 "unit", measure == MEASURE_BYTES ? "Bits" : "Packets",
	                 "period", period.name,
	                 "peak", chart_peak(series, measure) * period.seconds,
	                 "width", fmin((double)series->width, (double)span_of(series)),
	                 "bands", bands,
	                 "rate_ticks", rate_ticks(gap, gaps),
	                 "time_ticks", time_ticks(series, time_gap(span_of(series))),
	                 "is_brief", time_gap(span_of(series)) < SECOND,
	                 "mark", surge_mark(series, surge));
	/* clang-format on */
}
