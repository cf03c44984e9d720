/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A case is a race between two sides. They take turns, so that a change in clock speed or in the
 * machine's other load falls on both, and the median sets aside the rounds that it spoiled.
 *
 * Whatever goes wrong, a wrong answer included, ends the program through require().
 */
#ifndef BENCH_HARNESS_H
#define BENCH_HARNESS_H

#include <cuckooflow.h>
#include <stdlib.h>

#include "sketch/scramble.h"
#include "text/text.h"

#define MEBI ((size_t)1 << 20)

#define require(condition, ...) ((condition) ? (void)0 : (report(__VA_ARGS__), exit(EXIT_FAILED)))

/* Set before a part runs. */
extern struct bench_options {
	const char *suite;
	const char *part;
	bool json;
	bool quick;
	bool tiny; /* implies `quick` */
	uint32_t flows; /* or 0 for the usual sizes */
} bench;

/* A size or a count, which --tiny divides by 256. */
static inline uint32_t scaled(size_t size)
{
	return (uint32_t)(bench.tiny ? size / 256 : size);
}

/* Uniform, and the same in every run. Any value seeds `state`. */
static inline uint32_t random_below(uint64_t *state, uint32_t bound)
{
	return (uint32_t)((scramble(*state += GOLDEN_RATIO) >> 32) * bound >> 32);
}

/* Starts the EAL if it does not run yet. */
void need_dpdk(void);
/* A live engine, started. It takes over the policy, which may be NULL. */
struct cuckooflow *start_engine(struct cuckooflow_config config, struct cuckooflow_policy *policy);

/* Since some fixed moment. */
double clock_seconds(void);
/* The usual turn: nanoseconds for each of `count`, after half as many to win the caches back. */
double nanos_each(void (*run)(void *side, size_t count), void *side, size_t count);

/* The text is valid until the next call. */
const char *named(const char *format, ...) PRINTF_LIKE(1, 2);

/*
 * These two print a line, with no peer if `peer` is NULL. Less is better, except in a unit that
 * ends in "/s". A `turn` returns one side's figure, and --quick cuts `rounds` to a third.
 */
void print_result(const char *name, const char *unit, double ours, const char *peer, double theirs);
void race(const char *name, const char *unit, unsigned rounds, double (*turn)(void *side),
          void *ours, const char *peer, void *theirs);

/* The second prints the geometric mean of the races since the first. */
void begin_mean(void);
void print_mean(const char *name);

/* The parts of the suites, which main.c lists. */
void bench_lookup(void);
void bench_library(void);
void bench_update(void);
void bench_load(void);
void bench_filter(void);
void bench_forward(void);
void bench_open(void);
void bench_replay(void);
void bench_learn(void);
void bench_growth(void);
void bench_connections(void);
void bench_rules(void);

#endif
