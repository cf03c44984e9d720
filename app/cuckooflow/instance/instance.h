/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What all the commands have in common: the engine, and the outputs and saved state
 * round it. It belongs to the control thread; see control_lock.h.
 */
#ifndef APP_INSTANCE_H
#define APP_INSTANCE_H

#include "base/options.h"
#include "base/output_file.h"
#include "control_lock.h"
#include "export/event_log.h"
#include "export/exporter.h"
#include "state/state.h"
#include "stats/stats.h"

#define SNAPSHOT_SLICE 1024U /* entries */
#define FOLLOWER_BACKLOG_MAX (64U << 20)
#define KEYS_DIFFERENCE_SIZE (DECAP_TEXT_SIZE + 32U)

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

/* It points into itself, so it must not be copied. */
struct engine_options {
	struct cuckooflow_config config;
	char decap[DECAP_TEXT_SIZE];
};

/* As in struct cuckooflow_files. */
struct file_counts {
	uint64_t entries[2 * PATH_LIST_MAX + NAMED_LISTS_MAX + 1];
};

/* Both ways, in a second. */
struct flow_rate {
	uint64_t packets;
	uint64_t bytes;
	bool is_known;
};

/* A copy that owns its label. */
struct kept_flow {
	struct cuckooflow_flow flow;
	char label[LABEL_BYTES_MAX + 1];
	struct flow_rate rate; /* only among top flows */
};

/* The flows that carried the most bytes, or that carry the most just now. */
struct top_flows {
	struct cuckooflow_walk walk; /* its `min_bytes` is what a flow needs to get a place */
	size_t room;
	size_t count;
	bool by_rate;
	uint64_t active_since; /* by rate, flows with no packet since then are left out */
	struct kept_flow **ranks; /* the highest first */
	struct kept_flow places[];
};

/* An export that is under way, with the changes that it has yet to send. */
struct follower {
	struct follower *next;
	struct state_block waiting; /* it takes no more once it is over the limit */
	bool stays; /* after the saved state. Only then does it get what traffic changes */
	bool lacks_configured; /* a step has added or changed any number of flows */
};

struct followers {
	struct follower *first;
	unsigned staying;

	/* They share one search, since the engine shows each change only once. */
	uint64_t cursor;
	uint64_t found; /* by the present one */
	uint64_t search_at;
	bool has_searched; /* so that what it finds now is news */
};

/* All zero is the journal of a run without --state, which never has a change. */
struct journal {
	const char *state_path;
	char path[PATH_MAX + sizeof(JOURNAL_SUFFIX)];
	struct state_header header; /* with this run's options, and the id of the state file */
	bool is_stray; /* the file that the start found goes on from another state file */

	/* The number of the latest change that is so. */
	uint64_t noted;
	uint64_t durable;
	uint64_t failed; /* unless it has become durable since */
	int error; /* why */

	struct state_block waiting;
	bool needs_save; /* it lacks a change, or cannot be added to */
	uint64_t state_size;
	bool is_overgrown;

	bool is_saving;
	struct state_block copy; /* gets each change too, during a save */
	struct state_block slice; /* of the table, for every save in turn */

	struct fair_lock disk;
	struct state_writer writer; /* belongs to the holder of `disk` */
};

struct instance {
	const struct options *options;
	struct instance_input input;
	struct engine_options engine_options;
	struct cuckooflow *engine;
	struct file_counts file_counts;
	struct fair_lock job_lock; /* so that no load, reload, flush or save meets another */
	struct journal journal;
	struct followers followers;
	bool is_importing; /* what it ends is not passed on, or it might come back as an echo */
	struct tracer *tracer; /* NULL unless it runs on ports */
	struct exporter *exporter;
	struct event_log *events;
	struct held_record *held_records; /* until `started` */
	bool lost_held_record; /* for want of memory */
	char *message; /* the engine's latest, which the next replaces */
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

/* lifecycle.c: from loading its files to writing its last outputs. */

/* Loads state and policy and opens the outputs, or reports why not. Close it either way. */
bool instance_open(struct instance *instance, const struct options *options,
                   const struct instance_input *input);
/* From here on, outputs are overwritten. */
void instance_start(struct instance *instance);
/* The control thread's regular work. Returns whether more is waiting already. */
bool instance_poll(struct instance *instance);
/* Once the workers have stopped, writes the last records, state and summary. False on failure. */
bool instance_finish(struct instance *instance);
void instance_close(struct instance *instance);

/* instance.c */

struct stats instance_stats(const struct instance *instance);
/* The engine's part of that, for one worker or for all. */
struct stats stats_of_engine(struct cuckooflow *engine, const struct cuckooflow_worker *worker);

/* For the end of a run: the flows that are still there join those that have ended. */
struct top_flows *instance_largest_flows(const struct instance *instance);

void instance_follow_calendar(struct instance *instance);
/* Turns the times into calendar times. */
struct cuckooflow_traffic instance_dated(const struct instance *instance,
                                         struct cuckooflow_traffic traffic);
/* The cause and remedy, in terms of the options, for the engine's -ENOSPC or -ENOMEM. */
const char *instance_explain(const struct instance *instance, int error);

/* engine_options.c: from the options to the engine's configuration and the files of its policy. */

/* `ports` is the mask of those that actions may name. Reports an action that names another. */
bool engine_options_init(struct engine_options *engine, const struct options *options,
                         uint32_t ports);
struct cuckooflow_files policy_files_of(const struct options *options);
/* A pipe that both name, or NULL. */
const char *policy_files_shared_pipe(const struct options *one, const struct options *other);
/* One that cannot be read again, such as a pipe, or NULL. */
const char *policy_files_irregular(const struct options *options);

/* flow_rates.c */

#define FLOW_RECENT ((uint64_t)5 * MICROS_PER_SECOND)

/* Since it was last measured, a second or more ago. At first only a recent flow's is known. */
struct flow_rate flow_rate_measure(const struct cuckooflow_flow *flow, uint64_t now);

/* top_flows.c */

void keep_flow(struct kept_flow *kept, const struct cuckooflow_flow *flow);
/* NULL when out of memory. Release it with free(). */
struct top_flows *top_flows_create(size_t room);
/* Before any flow is offered. */
void top_flows_go_by_rate(struct top_flows *top, const struct instance *instance);
void top_flows_offer(struct top_flows *top, const struct cuckooflow_flow *flow);
/* Offers the next slice of the engine's flows. Returns whether there are more. */
bool top_flows_scan(struct top_flows *top, struct cuckooflow *engine);

/* records.c */

/* With that traffic, and calendar times. */
void instance_fill_record(const struct instance *instance, const struct cuckooflow_flow *flow,
                          const struct cuckooflow_traffic *traffic, struct flow_record *record);
/* The engine's `on_record`. The context is the instance. */
void instance_take_record(void *context, const struct cuckooflow_flow *flow,
                          enum cuckooflow_reason reason);
/* Exports the records that came before the start, or drops them if the run has not started. */
void instance_release_records(struct instance *instance);

/* entries.c: between the engine and the entries of a state. `now` is the calendar's. */

struct state_entry instance_entry_of(const struct instance *instance,
                                     const struct cuckooflow_flow *flow, uint64_t now);
/* Gives the entry a ttl and the engine's times. Returns false if it is a removal or has expired. */
bool instance_undate(const struct instance *instance, struct state_entry *entry, uint64_t now);
/* These return NULL, or why the engine refused. */
const char *instance_put_ban(struct instance *instance, const struct cuckooflow_ban *ban);
/* `match` is an object of strings, and gives the cells. It sets the id. */
const char *instance_put_mitigation(struct instance *instance,
                                    struct cuckooflow_mitigation *mitigation, json_t *match);
/* For a ban or a mitigation. */
const char *instance_restore_entry(struct instance *instance, struct state_entry *entry,
                                   uint64_t now);
/* NULL if none has that id. */
const struct cuckooflow_mitigation *find_mitigation(struct cuckooflow *engine, uint32_t id);

/* A command's change goes to the followers and to journal_note(). */
void instance_note_ban(struct instance *instance, const struct cuckooflow_ban *ban,
                       bool is_removal);
void instance_note_mitigation(struct instance *instance,
                              const struct cuckooflow_mitigation *mitigation, bool is_removal);
void instance_note_flow(struct instance *instance, const struct cuckooflow_flow *flow,
                        bool is_removal);
void followers_note(struct followers *followers, const struct state_entry *entry, bool by_traffic);
/* The engine's `on_end` and `on_remove`. The context is the instance. */
uint64_t instance_note_end(void *context, const struct cuckooflow_flow *flow);
void instance_note_removal(void *context, const struct cuckooflow_flow *flow);

/* A walk over all that a state holds. Begin with `instance` and `block`, and all else zero. */
struct snapshot {
	const struct instance *instance;
	struct state_block *block; /* gets the entries */
	bool has_bans; /* and the mitigations */
	uint64_t ban_cursor;
	struct cuckooflow_walk walk; /* may be narrowed to some flows */
	uint64_t flows;
	uint64_t now; /* at the start of the slice */
};

/* Adds a slice, and returns whether there is more. */
bool snapshot_step(struct snapshot *snapshot);

/* restore.c: reading the --state file and its journal. A start that fails changes neither. */

/* Without --state, or at a first start, these hold no entries. */
struct saved_state {
	struct state_reader state;
	struct state_reader journal;
};

/* These two report why they fail. The first sets up the journal. Close the readers anyway. */
bool restore_open(struct saved_state *saved, struct instance *instance);
bool restore_entries(struct instance *instance, struct saved_state *saved);
/* Once the run is sure to start: renames a journal that belongs to another state file. */
void restore_set_stray_aside(const struct journal *journal);
/* With the present time, and no ids. */
struct state_header state_header_of(const struct options *options);
/* If they do, the text is as in "with --zone vlan", of the saved side. */
bool keys_differ(const struct state_header *saved, const struct options *options,
                 char text[KEYS_DIFFERENCE_SIZE]);

/*
 * journal.c: makes commands outlast a crash. Each change gets a number, and is durable once it is
 * in the journal beside the --state file, or in a save. Changes that come during a write share the
 * next. The calls that take the instance let go of the control lock while they wait for the disk.
 */

/* These take a change that is in force. A step has any number of flows, and takes a save. */
void journal_note(struct journal *journal, const struct state_entry *entry);
void journal_note_step(struct journal *journal);
/* The number of the latest change that this thread has noted since it last asked, or 0. */
uint64_t journal_own_change(void);

/* Without the job lock. Returns NULL once the change is durable, or else the failure. */
json_t *journal_sync(struct instance *instance, uint64_t change);
/* Likewise. Syncs the changes that nobody waits for, and saves if the journal has grown long. */
void journal_keep(struct instance *instance);

/* With the job lock. Writes the state file, and returns the reply of `save`. */
json_t *save_state(struct instance *instance);
/* The same, but it reports why it fails. */
bool save_or_report(struct instance *instance);

/* The failure with its cause and remedy, after the words of `lead`. */
json_t *cannot_save(const char *lead, const char *path, int error);

#endif
