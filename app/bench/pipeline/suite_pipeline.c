/* SPDX-License-Identifier: BSD-3-Clause */
/* The whole program beside the programs that it would replace, and what a packet meets in it. */
#include <stdlib.h>
#include <string.h>

#include "child.h"
#include "pipeline.h"
#include "suite.h"

static struct {
	const char *name;
	bool (*run)(const struct pipeline *pipeline);
	bool is_chosen;
} parts[] = {{"forward", pipeline_forward}, {"replay", pipeline_replay},
             {"latency", pipeline_latency}, {"bans", pipeline_bans},
             {"parse", pipeline_parse},     {"growth", pipeline_growth},
             {"learn", pipeline_learn},     {"connections", pipeline_connections},
             {"rules", pipeline_rules}};
static bool has_choice;

bool suite_pipeline_choose(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		if (strcmp(name, parts[i].name) == 0) {
			parts[i].is_chosen = has_choice = true;
			return true;
		}
	}
	return false;
}

bool suite_pipeline(struct results *results, bool quick)
{
	struct pipeline pipeline = {.results = results,
	                            .quick = quick,
	                            .other_build = getenv("CUCKOOFLOW_OTHER_BUILD")};
	bool done = true;

	if (!find_cuckooflow(pipeline.cuckooflow)) {
		report("cannot find cuckooflow; build it, or put it on PATH");
		return false;
	}
	if (!scratch_create(&pipeline.scratch))
		return false;
	for (size_t i = 0; done && i < ARRAY_SIZE(parts); i++) {
		if (parts[i].is_chosen || !has_choice)
			done = parts[i].run(&pipeline);
	}
	scratch_destroy(&pipeline.scratch);
	return done;
}
