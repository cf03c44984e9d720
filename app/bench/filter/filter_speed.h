/* SPDX-License-Identifier: BSD-3-Clause */
/* Burst lookups in a large filter, beside the bulk lookups of rte_member's table mode. */
#ifndef BENCH_FILTER_SPEED_H
#define BENCH_FILTER_SPEED_H

#include "results.h"

/* Needs the EAL. Returns false, having said why, if it could not run or a filter lost a key. */
bool measure_filter_speed(struct results *results, bool quick);

#endif
