/* SPDX-License-Identifier: BSD-3-Clause */
#include "series.h"

#include <stdlib.h>
#include <sys/param.h>
#include <time.h>

#include "figures.h"
#include "text/text.h"

static uint64_t time_in(const json_t *object, const char *name)
{
	struct tm parts = {0};
	const char *rest = strptime(text_in(object, name), "%Y-%m-%dT%T.", &parts);

	return rest ? (uint64_t)timegm(&parts) * MICROS_PER_SECOND + strtoul(rest, NULL, 10) : 0;
}

static void count_buckets(struct step *step, const json_t *timeline)
{
	static const char *const measures[MEASURES] = {"packets", "bytes"};

	for (unsigned measure = 0; measure < MEASURES; measure++) {
		for (unsigned i = 0; i < TIMELINE_VERDICTS; i++)
			step->counts[measure][i] =
				sum_in(json_object_get(timeline, timeline_verdict_names[i]),
			               measures[measure], step->first_bucket, step->end_bucket);
	}
}

void series_read(struct series *series, const json_t *run, const json_t *timeline)
{
	const size_t size =
		json_array_size(json_object_get(json_object_get(timeline, "passed"), "packets"));
	const unsigned buckets = (unsigned)MIN(size, TIMELINE_BUCKETS);
	const uint64_t start = time_in(timeline, "start");
	const uint64_t width = (uint64_t)number_in(timeline, "bucket_milliseconds") * 1000;
	struct step step = {.begin = time_in(run, "first")};

	*series = (struct series){timeline, step.begin, time_in(run, "last"), width};
	for (step.end_bucket = 1; step.end_bucket <= buckets; step.end_bucket++) {
		step.end = start + step.end_bucket * width;
		if (step.end_bucket == buckets)
			step.end = series->last;
		else if (step.end < step.begin + width / 2 || step.end + width / 2 > series->last)
			continue;
		/* A single instant has no rate, so it is shown as what came in one second. */
		if (step.end <= step.begin) {
			step.end = step.begin + MICROS_PER_SECOND;
			series->width = MICROS_PER_SECOND;
		}
		count_buckets(&step, timeline);
		series->steps[series->count++] = step;
		step.begin = step.end;
		step.first_bucket = step.end_bucket;
	}
}

double step_total(const struct step *step, enum measure measure)
{
	const double *counts = step->counts[measure];

	return counts[TIMELINE_PASSED] + counts[TIMELINE_FORWARDED] + counts[TIMELINE_DROPPED];
}

double step_seconds(const struct step *step)
{
	return (double)(step->end - step->begin) / MICROS_PER_SECOND;
}

struct step series_join(const struct series *series, unsigned from, unsigned to)
{
	struct step joined = series->steps[from];

	joined.end = series->steps[to - 1].end;
	joined.end_bucket = series->steps[to - 1].end_bucket;
	count_buckets(&joined, series->timeline);
	return joined;
}
