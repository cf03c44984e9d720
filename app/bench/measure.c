/* SPDX-License-Identifier: BSD-3-Clause */
#include "measure.h"

#include <assert.h>
#include <stdlib.h>
#include <time.h>

bool is_tiny;

double clock_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static double time_one_run(const struct schedule *schedule, const struct contender *contender)
{
	double start;

	contender->run(contender->context, scaled(schedule->warm_up));
	start = clock_seconds();
	contender->run(contender->context, scaled(schedule->operations));
	return 1e9 * (clock_seconds() - start) / (double)scaled(schedule->operations);
}

static int compare_samples(const void *a, const void *b)
{
	double left = *(const double *)a;
	double right = *(const double *)b;

	return (left > right) - (left < right);
}

struct figure summarize(double samples[], unsigned count)
{
	double median;
	double range;

	qsort(samples, count, sizeof(*samples), compare_samples);
	median = (samples[(count - 1) / 2] + samples[count / 2]) / 2;
	range = samples[count - 1 - count / 4] - samples[count / 4];
	return (struct figure){
		.value = median,
		.spread = median > 0 ? range / median : 0,
		.runs = count,
	};
}

void measure_interleaved(const struct schedule *schedule, const struct contender contenders[],
                         unsigned count, struct figure figures[])
{
	double samples[CONTENDERS_MAX][ROUNDS_MAX];

	assert(count <= CONTENDERS_MAX && schedule->rounds > 0 && schedule->rounds <= ROUNDS_MAX);
	for (unsigned round = 0; round < schedule->rounds; round++) {
		for (unsigned turn = 0; turn < count; turn++) {
			/* Every other round runs backwards: a place in the order favours nobody. */
			unsigned i = round % 2 ? count - 1 - turn : turn;

			samples[i][round] = time_one_run(schedule, &contenders[i]);
		}
	}
	for (unsigned i = 0; i < count; i++)
		figures[i] = summarize(samples[i], schedule->rounds);
}
