/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What all the commands have in common: the engine, and the outputs and long commands
 * round it. It belongs to the control thread; see control_lock.h.
 */
#ifndef APP_INSTANCE_H
#define APP_INSTANCE_H

#include "base/output_file.h"
#include "engine_options.h"
#include "export/event_log.h"
#include "export/exporter.h"
#include "followers.h"
#include "held_records.h"
#include "journal.h"
#include "stats/stats.h"
#include "top_flows.h"

/* Where the packets come from. */
struct instance_input {
	unsigned workers;
	uint32_t ports; /* the mask of those that actions may name */
	bool is_live; /* packets are stamped by live_clock(), and not by a capture */
	bool is_shared; /* another instance gets the same packets, and warns of what is in them */
	const char *side; /* in a diff, "old" or "new" */
	bool has_node;
	unsigned node; /* the workers' NUMA node */
	struct cuckooflow_rss rss;
	/* Adds the counters that the ports and workers keep. May be NULL. */
	void (*add_stats)(void *context, struct stats *stats);
	void *context;
	bool transmits; /* packets leave by ports */
	uint8_t paired[CUCKOOFLOW_PORTS_MAX]; /* for each port, where pass sends its packets */
};

struct instance {
	const struct options *options;
	struct instance_input input;
	struct engine_options engine_options;
	struct cuckooflow *engine;
	struct file_counts file_counts;
	struct jobs jobs;
	struct journal journal;
	struct followers followers;
	bool is_importing; /* what it ends is not passed on, or it might come back as an echo */
	struct tracer *tracer; /* NULL unless it runs on ports */
	struct exporter *exporter;
	struct event_log *events;
	struct event_file *event_file; /* NULL without --events */
	struct held_records held_records; /* until `started` */
	bool started;
	bool is_replaying; /* a removal, whose flow has had its last record already */
	struct output_file summary;
	struct top_flows *largest_ended;
	uint64_t ended; /* flows that had packets */
	uint64_t expired_while_down;
	uint64_t record_count;
	uint64_t next_memory_check; /* UINT64_MAX once it has warned */
	uint64_t calendar_offset; /* from the engine's clock to microseconds since 1970 */
};

struct stats instance_stats(const struct instance *instance);
/* The engine's part of that, for one worker or for all. */
struct stats stats_of_engine(struct cuckooflow *engine, const struct cuckooflow_worker *worker);

/* For the end of a run: the flows that are still there join those that have ended. */
struct top_flows *instance_largest_flows(const struct instance *instance);

void instance_follow_calendar(struct instance *instance);
/* As the state file has it. `now` is the calendar's. */
struct saved_flow instance_entry_of(const struct instance *instance,
                                    const struct cuckooflow_flow *flow, uint64_t now);
/* A command's change goes to the followers and to journal_note(). */
uint64_t instance_note_ban(struct instance *instance, const struct cuckooflow_ban *ban,
                           bool is_removal);
uint64_t instance_note_flow(struct instance *instance, const struct cuckooflow_flow *flow,
                            bool is_removal);
/* With that traffic, and calendar times. */
void instance_fill_record(const struct instance *instance, const struct cuckooflow_flow *flow,
                          const struct cuckooflow_traffic *traffic, struct flow_record *record);

/* The engine's `on_record`, `on_end` and `on_remove`. The context is the instance. */
void instance_take_record(void *context, const struct cuckooflow_flow *flow,
                          enum cuckooflow_reason reason);
uint64_t instance_note_end(void *context, const struct cuckooflow_flow *flow);
void instance_note_removal(void *context, const struct cuckooflow_flow *flow);

/* The cause and remedy, in terms of the options, for the engine's -ENOSPC or -ENOMEM. */
const char *instance_explain(const struct instance *instance, int error);

#endif
