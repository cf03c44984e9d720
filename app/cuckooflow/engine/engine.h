/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What replay and a run on ports have in common: the policy, the flow table, a classifier for each
 * worker, and the outputs. It belongs to the control thread; each worker uses only its classifier.
 */
#ifndef APP_ENGINE_H
#define APP_ENGINE_H

#include "base/output_file.h"
#include "classifier.h"
#include "export/exporter.h"
#include "held_records.h"
#include "jobs.h"
#include "policy_files.h"

/* Where the packets come from. */
struct engine_input {
	unsigned workers;
	uint32_t ports; /* the mask of those that actions may name */
	bool is_live; /* packets are stamped by live_clock(), and not by a capture */
	/* Adds the counters that the ports keep. May be NULL. */
	void (*add_stats)(const void *context, struct stats *stats);
	const void *context;
};

struct engine {
	struct keeper keeper;
	const struct options *options;
	struct engine_input input;
	struct flow_table *table;
	struct classifier *classifiers;
	struct filled_files filled_files;
	struct jobs jobs;
	struct exporter *exporter;
	struct held_records held_records; /* until `started` */
	bool started;
	struct output_file summary;
	uint64_t record_count;
	uint64_t calendar_offset; /* from the workers' clock to microseconds since 1970 */
};

/* Loads state and policy and opens the outputs, or reports why not. Close the engine either way. */
bool engine_open(struct engine *engine, const struct options *options,
                 const struct engine_input *input);
/* From here on, outputs are overwritten. */
void engine_start(struct engine *engine);
/* The control thread's regular chores. Returns whether more are waiting already. */
bool engine_tend(struct engine *engine);
/* Once the workers have stopped, writes the last records, state and summary. False on failure. */
bool engine_finish(struct engine *engine);
void engine_close(struct engine *engine);

struct stats engine_stats(const struct engine *engine);
/* Turns a record's times into calendar times. */
struct flow_record engine_dated(const struct engine *engine, struct flow_record record);
/* The cause and remedy for a failure of flow_table_set(). */
const char *engine_explain(const struct engine *engine, int error);

#endif
