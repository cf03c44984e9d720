/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A case is a race between two contenders. They take turns, so that a change in clock speed or in
 * the machine's other load falls on both, and the median sets aside the rounds that it spoiled.
 *
 * Whatever goes wrong, a wrong answer included, ends the program through require().
 */
#ifndef BENCH_HARNESS_H
#define BENCH_HARNESS_H

#include <stdlib.h>

#include "text/text.h"

#define MEBI ((size_t)1 << 20)
#define ROUNDS_MAX 31U

#define require(condition, ...) ((condition) ? (void)0 : (report(__VA_ARGS__), exit(EXIT_FAILED)))

/* Set before a part runs. */
extern struct bench_options {
	const char *suite;
	bool json;
	bool quick;
	bool tiny; /* implies `quick` */
	uint32_t flows; /* or 0 for the usual sizes */
} bench;

/* Ours needs no name. A peer with no `turn` is absent. */
struct contender {
	double (*turn)(void *context); /* returns its figure, in the case's unit */
	void *context;
	const char *name;
};

/* Less is better, except in a unit that ends in "/s". */
struct result {
	const char *unit;
	double ours;
	const char *peer; /* or NULL */
	double theirs;

	/* print_result() fills in the ratio if it is 0. Only a race has spreads. */
	double ratio;
	bool has_spreads;
	double spreads[2];
};

/* The geometric mean of some races. It starts zeroed. */
struct mean {
	struct result logarithms;
	unsigned count;
};

/* A size or a count, which --tiny divides by 256. */
static inline size_t scaled(size_t size)
{
	return bench.tiny ? size / 256 : size;
}

/* Zeroed, and on huge pages. Release it with the same size. */
void *bench_allocate(size_t size);
void bench_release(void *memory, size_t size);
/* Starts the EAL if it does not run yet. */
void need_dpdk(void);

/* Since some fixed moment. */
double clock_seconds(void);
/* The usual turn: nanoseconds for each of `count`, after half as many to win the caches back. */
double nanos_each(void (*run)(void *context, size_t count), void *context, size_t count);

/* These three print a line for the case so named. --quick cuts `rounds` to a third. */
struct result race(const char *unit, unsigned rounds, struct contender ours, struct contender peer,
                   const char *format, ...) PRINTF_LIKE(5, 6);
void print_result(struct result result, const char *format, ...) PRINTF_LIKE(2, 3);
void print_mean(const struct mean *mean, const char *name);

void mean_add(struct mean *mean, struct result result);

#endif
