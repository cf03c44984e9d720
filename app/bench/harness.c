/* SPDX-License-Identifier: BSD-3-Clause */
#include "harness.h"

#include <assert.h>
#include <jansson.h>
#include <math.h>
#include <time.h>

#define ROUNDS_MAX 31U
#define SIGNIFICANT_DIGITS 5

enum figure {
	OURS,
	THEIRS,
	RATIO, /* above 1 where we are ahead */
	FIGURES,
};

/* What it lacks is NAN. */
struct result {
	const char *unit;
	const char *peer;
	double values[FIGURES];
	double spreads[FIGURES];
};

struct bench_options bench;

static struct result logarithms; /* their sums, over the races of a mean */
static unsigned races;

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

static uint64_t clock_micros(void)
{
	return (uint64_t)(clock_seconds() * MICROS_PER_SECOND);
}

struct cuckooflow *start_engine(struct cuckooflow_config config, struct cuckooflow_policy *policy)
{
	struct cuckooflow *engine = NULL;
	char *message = NULL;

	config.size = sizeof(config);
	config.clock = config.clock ? config.clock : clock_micros;
	require(cuckooflow_create(&config, policy, &engine, &message) == 0 &&
	                cuckooflow_start(engine, &message) == 0,
	        "%s", message ? message : OUT_OF_MEMORY);
	report_lines(message);
	return engine;
}

double nanos_each(void (*run)(void *side, size_t count), void *side, size_t count)
{
	double start;

	run(side, count / 2);
	start = clock_seconds();
	run(side, count);
	return 1e9 * (clock_seconds() - start) / (double)count;
}

const char *named(const char *format, ...)
{
	static char name[128];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(name, sizeof(name), format, arguments);
	va_end(arguments);
	return name;
}

/* json_real() makes NULL of NAN, and a star leaves such a member out. */
static void print_json(const char *name, const struct result *result)
{
	json_t *line = json_pack(
		"{ss ss ss so* so* ss* so* so* so*}", "suite", bench.suite, "case", name, "unit",
		result->unit, "value", json_real(result->values[OURS]), "spread",
		json_real(result->spreads[OURS]), "peer", result->peer, "peer_value",
		json_real(result->values[THEIRS]), "peer_spread",
		json_real(result->spreads[THEIRS]), "ratio", json_real(result->values[RATIO]));

	json_dumpf(line, stdout, JSON_REAL_PRECISION(SIGNIFICANT_DIGITS));
	json_decref(line);
}

static void print_figure(double value, double spread)
{
	/* Shares need more than two decimals. */
	printf(value < 1 ? " %10.4g" : " %10.2f", value);
	printf(isnan(spread) ? "      -" : " %5.0f%%", 100 * spread);
}

static void print_row(const char *name, const struct result *result)
{
	static bool has_heading;

	if (!has_heading)
		printf("%-40s %-10s %10s %6s  %-17s %10s %6s %6s\n", "case", "unit", "cuckooflow",
		       "spread", "peer", "value", "spread", "ratio");
	has_heading = true;
	printf("%-40s %-10s", name, result->unit);
	print_figure(result->values[OURS], result->spreads[OURS]);
	if (result->peer) {
		printf("  %-17s", result->peer);
		print_figure(result->values[THEIRS], result->spreads[THEIRS]);
		printf(" %6.2f", result->values[RATIO]);
	}
}

static void print_line(const char *name, struct result result)
{
	if (!result.peer)
		result.values[THEIRS] = result.values[RATIO] = result.spreads[THEIRS] = NAN;
	(bench.json ? print_json : print_row)(name, &result);
	putchar('\n');
	fflush(stdout); /* a suite runs for long, and its reader may be a pipe */
}

static double ratio_of(const char *unit, double ours, double theirs)
{
	const char *per = strrchr(unit, '/');

	return per && strcmp(per, "/s") == 0 ? ours / theirs : theirs / ours;
}

void print_result(const char *name, const char *unit, double ours, const char *peer, double theirs)
{
	const double ratio = ratio_of(unit, ours, theirs);

	print_line(name, (struct result){unit, peer, {ours, theirs, ratio}, {NAN, NAN}});
}

static int compare_samples(const void *a, const void *b)
{
	const double left = *(const double *)a;
	const double right = *(const double *)b;

	return (left > right) - (left < right);
}

/* `spread` gets the interquartile range over the median. */
static double median_of(double samples[], unsigned count, double *spread)
{
	double median;

	qsort(samples, count, sizeof(*samples), compare_samples);
	median = (samples[(count - 1) / 2] + samples[count / 2]) / 2;
	*spread = count > 1 ? (samples[count - 1 - count / 4] - samples[count / 4]) / median : NAN;
	return median;
}

void race(const char *name, const char *unit, unsigned rounds, double (*turn)(void *side),
          void *ours, const char *peer, void *theirs)
{
	struct result result = {logarithms.unit = unit, logarithms.peer = peer};
	double samples[FIGURES][ROUNDS_MAX];

	assert(rounds > 0 && rounds <= ROUNDS_MAX);
	rounds = bench.tiny ? 1 : bench.quick ? (rounds + 2) / 3 : rounds;
	for (unsigned round = 0; round < rounds; round++) {
		/* Every other round runs backwards, so that going first favours nobody. */
		for (unsigned side = round; side < round + 2; side++)
			samples[side % 2][round] = side % 2 == OURS ? turn(ours)
			                           : peer           ? turn(theirs)
			                                            : 1;
		samples[RATIO][round] =
			ratio_of(unit, samples[OURS][round], samples[THEIRS][round]);
	}
	for (unsigned i = 0; i < FIGURES; i++) {
		result.values[i] = median_of(samples[i], rounds, &result.spreads[i]);
		logarithms.values[i] += log(result.values[i]);
	}
	races++;
	print_line(name, result);
}

void begin_mean(void)
{
	logarithms = (struct result){.spreads = {NAN, NAN}};
	races = 0;
}

void print_mean(const char *name)
{
	struct result mean = logarithms;

	for (unsigned i = 0; i < FIGURES; i++)
		mean.values[i] = exp(mean.values[i] / races);
	if (races > 0)
		print_line(name, mean);
}
