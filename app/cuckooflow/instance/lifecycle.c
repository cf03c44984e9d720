/* SPDX-License-Identifier: BSD-3-Clause */
#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"
#include "flood_json.h"
#include "instance.h"

#define LARGEST_FLOWS 10U
#define TUNNELLED_ONE_IN 10U

static bool configure(struct instance *instance)
{
	const struct options *options = instance->options;
	struct cuckooflow_config *config = &instance->engine_options.config;

	if (!engine_options_init(&instance->engine_options, options, instance->input.ports))
		return false;
	config->clock = instance->input.is_live ? live_clock : NULL;
	config->workers = instance->input.workers;
	config->has_numa_node = instance->input.has_node;
	config->numa_node = instance->input.node;
	config->rss = instance->input.rss;
	config->on_record = options->records || options->ipfix ? instance_take_record : NULL;
	config->on_end = instance_note_end;
	config->on_remove = instance_note_removal;
	config->context = instance;
	config->samples_drops = options->mode == MODE_PORTS;
	config->floods.on_incident = options->mode == MODE_PORTS ? instance_note_incident : NULL;
	config->floods.watches_all = options->report && !instance->input.is_live;
	return true;
}

static bool went_well(const struct instance *instance, int error)
{
	if (error)
		report("cannot set up the flow table: %s", instance_explain(instance, error));
	return !error;
}

static bool create_engine(struct instance *instance, uint64_t saved_flows)
{
	struct cuckooflow_config *config = &instance->engine_options.config;
	struct cuckooflow_files files = policy_files_of(instance->options);
	struct cuckooflow_policy *policy;
	char *messages;
	int error;

	files.entries = instance->file_counts.entries;
	config->saved_flows = saved_flows;
	error = cuckooflow_policy_read(config, &files, &policy, &messages);
	report_lines(messages);
	return !error &&
	       went_well(instance, cuckooflow_create(config, policy, &instance->engine, NULL));
}

static bool load(struct instance *instance)
{
	struct saved_state saved = {0};
	bool good = restore_open(&saved, instance) && configure(instance) &&
	            create_engine(instance, saved.state.count + saved.journal.count) &&
	            restore_entries(instance, &saved) &&
	            went_well(instance, cuckooflow_start(instance->engine, NULL)) &&
	            went_well(instance, instance->lost_held_record ? -ENOMEM : 0);

	state_reader_close(&saved.state);
	state_reader_close(&saved.journal);
	return good;
}

bool instance_open(struct instance *instance, const struct options *options,
                   const struct instance_input *input)
{
	*instance = (struct instance){.options = options,
	                              .input = *input,
	                              .events = calloc(1, sizeof(*instance->events)),
	                              .largest_ended = top_flows_create(LARGEST_FLOWS)};
	instance_follow_calendar(instance);
	if (!went_well(instance, instance->largest_ended && instance->events ? 0 : -ENOMEM) ||
	    !load(instance))
		return false;
	instance->exporter = instance->events->exporter = exporter_open(options, !input->is_live);
	return instance->exporter && output_open(&instance->summary, options->summary);
}

void instance_start(struct instance *instance)
{
	exporter_start(instance->exporter);
	restore_set_stray_aside(&instance->journal);
	instance->started = true;
	instance_release_records(instance);
	output_empty(&instance->summary);
	instance_poll(instance);
}

/* On files, the end of the run says it. */
static void warn_of_memory(struct instance *instance)
{
	const struct cuckooflow_stats *stats;
	char count[COUNT_TEXT_SIZE];

	if (!instance->input.is_live || !instance->options->learn ||
	    live_clock() < instance->next_memory_check)
		return;
	stats = cuckooflow_stats(instance->engine, NULL);
	instance->next_memory_check = live_clock() + MICROS_PER_SECOND;
	if (stats->learn_refused_memory == 0)
		return;
	report("warning: new flows get no entry past %s: %s", format_count(count, stats->flows),
	       instance_explain(instance, -ENOMEM));
	instance->next_memory_check = UINT64_MAX;
}

bool instance_poll(struct instance *instance)
{
	bool more;

	instance_follow_calendar(instance);
	more = cuckooflow_control(instance->engine);
	exporter_poll(instance->exporter);
	warn_of_memory(instance);
	return more;
}

/* From files nothing need be lost, so a loss is a failure. */
static bool learned_all(const struct instance *instance)
{
	const struct cuckooflow_stats *stats = cuckooflow_stats(instance->engine, NULL);
	char count[COUNT_TEXT_SIZE];
	char rest[32] = ", and no record";

	if (stats->learn_refused == 0 || instance->input.is_live)
		return true;
	if (instance->input.side)
		snprintf(rest, sizeof(rest), " under the %s policy", instance->input.side);
	report("%s packet%s got no flow entry%s: %s", format_count(count, stats->learn_refused),
	       plural(stats->learn_refused), rest,
	       instance_explain(instance, stats->learn_refused_full ? -ENOSPC : -ENOMEM));
	return false;
}

/* One tunnel is one flow, and hides however many it carries. */
static void warn_of_tunnels(const struct instance *instance)
{
	const struct cuckooflow_stats *stats = cuckooflow_stats(instance->engine, NULL);
	char count[COUNT_TEXT_SIZE];

	if (!instance->input.is_shared && stats->tunnels_unasked > 0 &&
	    stats->tunnels_unasked >= stats->packets / TUNNELLED_ONE_IN)
		report("warning: %s packet%s came in tunnels, and went by the outer header; to see "
		       "the flows inside, use --decap %s",
		       format_count(count, stats->tunnels_unasked), plural(stats->tunnels_unasked),
		       stats->fuller_decap);
}

bool instance_finish(struct instance *instance)
{
	bool good;

	exporter_set_blocking(instance->exporter);
	cuckooflow_finish(instance->engine);
	good = exporter_finish(instance->exporter);
	if (instance->options->state) {
		control_lock();
		good = save_or_report(instance) && good;
		control_unlock();
	}
	good = learned_all(instance) && good;
	warn_of_tunnels(instance);
	/* If that fails, the file that has been moved away is still better than none. */
	output_reopen(&instance->summary);
	if (instance->summary.stream) {
		struct stats stats = instance_stats(instance);
		json_t *summary = stats_to_json(&stats, STAT_COUNT);

		json_dumpf(summary, instance->summary.stream, 0);
		fputc('\n', instance->summary.stream);
		json_decref(summary);
	}
	return output_close(&instance->summary) && good;
}

void instance_close(struct instance *instance)
{
	output_close(&instance->summary);
	instance_release_records(instance);
	state_block_clear(&instance->journal.waiting);
	state_block_clear(&instance->journal.slice);
	state_writer_close(&instance->journal.writer);
	exporter_free(instance->exporter);
	event_log_free(instance->events);
	cuckooflow_destroy(instance->engine);
	free(instance->largest_ended);
	free(instance->message);
}
