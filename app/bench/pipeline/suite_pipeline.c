/* SPDX-License-Identifier: BSD-3-Clause */
/* The whole program beside the programs that it would replace, and what a packet meets in it. */
#include "child.h"
#include "pipeline.h"
#include "suite.h"

bool suite_pipeline(struct results *results, bool quick)
{
	struct pipeline pipeline = {.results = results, .quick = quick};
	bool done;

	if (!find_cuckooflow(pipeline.cuckooflow)) {
		report("cannot find cuckooflow; build it, or put it on PATH");
		return false;
	}
	if (!scratch_create(&pipeline.scratch))
		return false;
	done = pipeline_forward(&pipeline) && pipeline_replay(&pipeline) &&
	       pipeline_latency(&pipeline) && pipeline_bans(&pipeline) &&
	       pipeline_parse(&pipeline) && pipeline_growth(&pipeline) &&
	       pipeline_learn(&pipeline) && pipeline_rules(&pipeline);
	scratch_destroy(&pipeline.scratch);
	return done;
}
