/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Times contenders against each other. They take turns, so that a change in clock speed or in
 * the machine's other load falls on all of them, and the median sets aside the runs it spoiled.
 */
#ifndef BENCH_MEASURE_H
#define BENCH_MEASURE_H

#include <stdbool.h>
#include <stddef.h>

#define MEBI ((size_t)1 << 20)
#define CONTENDERS_MAX 8U
#define ROUNDS_MAX 32U

/* Of two contenders, ours comes first. */
enum {
	OURS,
	PEER,
	PAIR
};

struct figure {
	double value;
	double spread; /* the interquartile range over the median */
	unsigned runs; /* with fewer than two, there is no spread */
};

struct contender {
	void (*run)(void *context, size_t operations);
	void *context;
};

struct schedule {
	unsigned rounds; /* up to ROUNDS_MAX */
	size_t warm_up; /* operations before each timed run, to win the caches back */
	size_t operations; /* in a timed run */
};

/* Under --tiny, which checks the answers and makes the times meaningless. Set before a suite runs.
 */
extern bool is_tiny;

/* A size or a count, which --tiny divides by 256. */
static inline size_t scaled(size_t size)
{
	return is_tiny ? size / 256 : size;
}

/* Since some fixed moment. */
double clock_seconds(void);

/* The median and spread of one or more samples, which it sorts. */
struct figure summarize(double samples[], unsigned count);

/* Gives each of up to CONTENDERS_MAX contenders its median nanoseconds for one operation. */
void measure_interleaved(const struct schedule *schedule, const struct contender contenders[],
                         unsigned count, struct figure figures[]);

#endif
