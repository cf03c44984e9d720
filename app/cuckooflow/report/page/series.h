/* SPDX-License-Identifier: BSD-3-Clause */
/* The timeline of a report as steps from which rates can be taken. */
#ifndef APP_PAGE_SERIES_H
#define APP_PAGE_SERIES_H

#include "report/timeline.h"

enum measure {
	MEASURE_PACKETS,
	MEASURE_BYTES,
	MEASURES
};

/* A bucket, cut to the time that the run lasted. A sliver at either end joins its neighbour. */
struct step {
	uint64_t begin;
	uint64_t end;
	unsigned first_bucket;
	unsigned end_bucket;
	double counts[MEASURES][TIMELINE_VERDICTS];
};

struct series {
	const json_t *timeline;
	uint64_t first; /* of the run */
	uint64_t last;
	uint64_t width;
	unsigned count;
	struct step steps[TIMELINE_BUCKETS];
};

void series_read(struct series *series, const json_t *run, const json_t *timeline);
/* Of all verdicts. */
double step_total(const struct step *step, enum measure measure);
double step_seconds(const struct step *step);
/* The steps from `from` to before `to`, as one. */
struct step series_join(const struct series *series, unsigned from, unsigned to);

#endif
