/* SPDX-License-Identifier: BSD-3-Clause */
/* The parts of the suites. Each runs some cases, and has a row in the table in main.c. */
#ifndef BENCH_PARTS_H
#define BENCH_PARTS_H

void bench_ipv4(void);
void bench_burst32(void);
void bench_burst256(void);
void bench_ipv6(void);
void bench_auto(void);
void bench_prefilter(void);
void bench_library(void);
void bench_update(void);
void bench_load(void);
void bench_filter(void);
void bench_forward(void);
void bench_replay(void);
void bench_learn(void);
void bench_growth(void);
void bench_connections(void);
void bench_rules(void);

#endif
