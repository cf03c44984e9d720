/* SPDX-License-Identifier: BSD-3-Clause */
/* The benchmark suites. Each has a directory of its own, and a row in the table in main.c. */
#ifndef BENCH_SUITE_H
#define BENCH_SUITE_H

#include "results.h"

#define QUICK_SECONDS 40 /* a suite ends within this under --quick */

/* A suite returns false, having said why, if it could not run or got a wrong answer. */
typedef bool suite_fn(struct results *results, bool quick);

suite_fn suite_filter;
suite_fn suite_load;
suite_fn suite_lookup;
suite_fn suite_pipeline;
suite_fn suite_update;

/* Limits a suite to the parts so named. False if there is no such part. */
typedef bool choose_fn(const char *name);

choose_fn suite_lookup_choose;
choose_fn suite_pipeline_choose;

#endif
