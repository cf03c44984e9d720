/* SPDX-License-Identifier: BSD-3-Clause */
/* The parts of the pipeline suite. Each returns false, having said why, as a suite does. */
#ifndef BENCH_PIPELINE_H
#define BENCH_PIPELINE_H

#include <limits.h>

#include "results.h"
#include "scratch.h"

struct pipeline {
	struct results *results;
	bool quick;
	char cuckooflow[PATH_MAX];
	const char *other_build; /* of that, to compare with in place of the usual peers; or NULL */
	struct scratch scratch;
};

/* These run the real programs. */
bool pipeline_forward(const struct pipeline *pipeline);
bool pipeline_replay(const struct pipeline *pipeline);
bool pipeline_bans(const struct pipeline *pipeline); /* and also an engine in this process */

/* These run in this process. */
bool pipeline_parse(const struct pipeline *pipeline);
bool pipeline_latency(const struct pipeline *pipeline);
bool pipeline_growth(const struct pipeline *pipeline);
bool pipeline_connections(const struct pipeline *pipeline);
bool pipeline_learn(const struct pipeline *pipeline);
bool pipeline_rules(const struct pipeline *pipeline);

#endif
