/* SPDX-License-Identifier: BSD-3-Clause */
/* The parts of the lookup suite. Each returns false, having said why, if it failed. */
#ifndef BENCH_LOOKUP_PARTS_H
#define BENCH_LOOKUP_PARTS_H

#include "lookup_bench.h"

/* These measure the IPv4 cell that has been drawn. */
bool measure_headline(struct lookup_bench *bench, struct geometric_mean *mean);
bool measure_two_readers(struct lookup_bench *bench);
bool measure_cache_lines(struct lookup_bench *bench);

/* These draw their own cells for the filled IPv4 tables. */
bool measure_flips(struct lookup_bench *bench);
bool measure_churn(struct lookup_bench *bench);
bool measure_libcuckoo(struct lookup_bench *bench);
/* It leaves other flows in the tables, so it must come last. */
bool measure_updates(struct lookup_bench *bench, struct geometric_mean *mean);

/* These fill their own tables. */
bool measure_prefilter(struct lookup_bench *bench);
bool measure_scale(struct lookup_bench *bench);
bool measure_memory(struct lookup_bench *bench);

#endif
