/* SPDX-License-Identifier: BSD-3-Clause */
#include "harness.h"

#include <assert.h>
#include <cuckooflow.h>
#include <jansson.h>
#include <math.h>
#include <string.h>
#include <time.h>

#include "memory/huge_pages.h"

#define NAME_SIZE 128
#define SIGNIFICANT_DIGITS 5

struct bench_options bench;

void *bench_allocate(size_t size)
{
	void *memory = transparent_page_allocator.allocate(NULL, size);

	require(memory, OUT_OF_MEMORY);
	return memory;
}

void bench_release(void *memory, size_t size)
{
	transparent_page_allocator.release(NULL, memory, size);
}

void need_dpdk(void)
{
	const struct cuckooflow_config config = {sizeof(config), .table = CUCKOOFLOW_TABLE_RTE_HASH,
	                                         .max_flows = bench.flows};
	char *message = NULL;

	require(cuckooflow_start_dpdk(&config, &message) == 0, "%s",
	        message ? message : OUT_OF_MEMORY);
	report_lines(message);
}

double clock_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

double nanos_each(void (*run)(void *context, size_t count), void *context, size_t count)
{
	double start;

	run(context, count / 2);
	start = clock_seconds();
	run(context, count);
	return 1e9 * (clock_seconds() - start) / (double)count;
}

/* Above 1 where we are ahead. */
static double ratio_of(const char *unit, double ours, double theirs)
{
	const char *per = strrchr(unit, '/');

	return per && strcmp(per, "/s") == 0 ? ours / theirs : theirs / ours;
}

static void print_json(const char *name, const struct result *result)
{
	json_t *line = json_pack("{ss ss ss sf}", "suite", bench.suite, "case", name, "unit",
	                         result->unit, "value", result->ours);

	if (result->has_spreads)
		json_object_set_new(line, "spread", json_real(result->spreads[0]));
	if (result->peer) {
		json_object_set_new(line, "peer", json_string(result->peer));
		json_object_set_new(line, "peer_value", json_real(result->theirs));
		if (result->has_spreads)
			json_object_set_new(line, "peer_spread", json_real(result->spreads[1]));
		json_object_set_new(line, "ratio", json_real(result->ratio));
	}
	json_dumpf(line, stdout, JSON_REAL_PRECISION(SIGNIFICANT_DIGITS));
	json_decref(line);
}

static void print_figure(double value, bool has_spread, double spread)
{
	/* Shares need more than two decimals. */
	printf(value < 1 ? " %10.4g" : " %10.2f", value);
	if (has_spread)
		printf(" %5.0f%%", 100 * spread);
	else
		printf(" %6s", "-");
}

static void print_row(const char *name, const struct result *result)
{
	static bool has_heading;

	if (!has_heading)
		printf("%-40s %-10s %10s %6s  %-17s %10s %6s %6s\n", "case", "unit", "cuckooflow",
		       "spread", "peer", "value", "spread", "ratio");
	has_heading = true;
	printf("%-40s %-10s", name, result->unit);
	print_figure(result->ours, result->has_spreads, result->spreads[0]);
	if (result->peer) {
		printf("  %-17s", result->peer);
		print_figure(result->theirs, result->has_spreads, result->spreads[1]);
		printf(" %6.2f", result->ratio);
	}
}

static void print_line(struct result result, const char *format, va_list arguments)
{
	char name[NAME_SIZE];

	vsnprintf(name, sizeof(name), format, arguments);
	if (result.peer && result.ratio == 0)
		result.ratio = ratio_of(result.unit, result.ours, result.theirs);
	(bench.json ? print_json : print_row)(name, &result);
	putchar('\n');
	fflush(stdout); /* a suite runs for long, and its reader may be a pipe */
}

void print_result(struct result result, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	print_line(result, format, arguments);
	va_end(arguments);
}

static int compare_samples(const void *a, const void *b)
{
	double left = *(const double *)a;
	double right = *(const double *)b;

	return (left > right) - (left < right);
}

/* `spread` gets the interquartile range over the median. */
static double median_of(double samples[], unsigned count, double *spread)
{
	double median;

	qsort(samples, count, sizeof(*samples), compare_samples);
	median = (samples[(count - 1) / 2] + samples[count / 2]) / 2;
	*spread = median > 0 ? (samples[count - 1 - count / 4] - samples[count / 4]) / median : 0;
	return median;
}

struct result race(const char *unit, unsigned rounds, struct contender ours, struct contender peer,
                   const char *format, ...)
{
	const struct contender pair[] = {ours, peer};
	struct result result = {unit, .peer = peer.turn ? peer.name : NULL};
	double samples[2][ROUNDS_MAX];
	double ratios[ROUNDS_MAX];
	va_list arguments;

	assert(rounds > 0 && rounds <= ROUNDS_MAX);
	rounds = bench.tiny ? 1 : bench.quick ? (rounds + 2) / 3 : rounds;
	for (unsigned round = 0; round < rounds; round++) {
		/* Every other round runs backwards, so that going first favours nobody. */
		for (unsigned turn = round; turn < round + 2; turn++) {
			const struct contender *next = &pair[turn % 2];

			samples[turn % 2][round] = next->turn ? next->turn(next->context) : 1;
		}
		ratios[round] = ratio_of(unit, samples[0][round], samples[1][round]);
	}
	result.has_spreads = rounds > 1;
	result.ours = median_of(samples[0], rounds, &result.spreads[0]);
	result.theirs = median_of(samples[1], rounds, &result.spreads[1]);
	result.ratio = median_of(ratios, rounds, &(double){0});
	va_start(arguments, format);
	print_line(result, format, arguments);
	va_end(arguments);
	return result;
}

void mean_add(struct mean *mean, struct result result)
{
	const struct result *sums = &mean->logarithms;

	mean->logarithms =
		(struct result){result.unit, sums->ours + log(result.ours), result.peer,
	                        sums->theirs + log(result.theirs), sums->ratio + log(result.ratio)};
	mean->count++;
}

void print_mean(const struct mean *mean, const char *name)
{
	const struct result *sums = &mean->logarithms;

	if (mean->count > 0)
		print_result((struct result){sums->unit, exp(sums->ours / mean->count), sums->peer,
		                             exp(sums->theirs / mean->count),
		                             exp(sums->ratio / mean->count)},
		             "geometric mean %s", name);
}
