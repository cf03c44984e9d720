/* SPDX-License-Identifier: BSD-3-Clause */
#include "run_report.h"

#include <stdlib.h>

#include "base/clock.h"
#include "export/record.h"
#include "instance/decider_json.h"
#include "instance/flood_json.h"
#include "page/page.h"
#include "talker_json.h"

#define TALKERS_A_MEASURE 20U

bool run_report_watch(struct run_report *self, const struct instance *instance)
{
	const struct options *options = instance->options;

	*self = (struct run_report){.instance = instance};
	if (!options->report)
		return true;
	self->feed = timeline_feed_create(instance->engine, instance->input.is_live);
	self->inputs = json_array();
	for (size_t i = 0; i < options->operand_count; i++)
		run_report_add_input(self, options->operands[i]);
	if (!self->feed || !self->inputs)
		report(OUT_OF_MEMORY);
	return self->feed && self->inputs;
}

bool run_report_open(struct run_report *self, const struct instance *instance)
{
	return run_report_watch(self, instance) &&
	       output_open(&self->file, instance->options->report);
}

void run_report_add_input(struct run_report *self, const char *name)
{
	if (self->inputs)
		json_array_append_new(self->inputs, path_to_json(name));
}

void run_report_poll(struct run_report *self)
{
	if (self->feed && self->instance->input.is_live)
		timeline_feed_poll(self->feed, system_clock(CLOCK_REALTIME));
}

static json_t *run_to_json(const struct run_report *self)
{
	const struct report_timeline *timeline = &self->feed->timeline;
	const struct options *options = self->instance->options;
	char first[TIME_TEXT_SIZE];
	char last[TIME_TEXT_SIZE];

	/* clang-format off */
	return json_pack("{ss ss sb sb sb ss ss sO ss? ss?}",
	                 "version", CUCKOOFLOW_VERSION,
	                 "mode", mode_name(options->mode),
	                 "live", self->instance->input.is_live,
	                 "dry_run", options->dry_run,
	                 "partial", self->is_partial,
	                 "non_ip_action", ACTION_TEXT(&options->non_ip_action),
	                 "malformed_action", ACTION_TEXT(&options->malformed_action),
	                 "inputs", self->inputs,
	                 "first", timeline->count ? format_time(first, timeline->first) : NULL,
	                 "last", timeline->count ? format_time(last, timeline->last) : NULL);
	/* clang-format on */
}

static json_t *rules_to_json(struct cuckooflow *engine)
{
	const struct cuckooflow_decider *decider;
	json_t *rows = json_array();

	for (uint32_t number = 0; (decider = decider_row(engine, &number)); number++)
		json_array_append_new(rows, decider_to_json(decider));
	return rows;
}

static bool is_among(const struct cuckooflow_talker *talker, const struct cuckooflow_talker list[],
                     size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (list[i].ip_version == talker->ip_version && list[i].port == talker->port &&
		    memcmp(list[i].address, talker->address, sizeof(talker->address)) == 0)
			return true;
	}
	return false;
}

static int most_packets_first(const void *left, const void *right)
{
	const struct cuckooflow_talker *a = left;
	const struct cuckooflow_talker *b = right;

	return (a->packets < b->packets) - (a->packets > b->packets);
}

/* Those that are heavy only by bytes have no more packets than the others, and so follow them. */
static json_t *talkers_to_json(struct cuckooflow *engine, enum cuckooflow_talker_kind kind)
{
	struct cuckooflow_talker talkers[2][TALKERS_A_MEASURE];
	json_t *rows = json_array();

	for (unsigned by_bytes = 0; by_bytes < 2; by_bytes++) {
		struct cuckooflow_ranking ranking = {.size = sizeof(ranking),
		                                     .kind = kind,
		                                     .by_bytes = by_bytes,
		                                     .talkers = talkers[by_bytes],
		                                     .room = TALKERS_A_MEASURE};

		cuckooflow_talkers(engine, &ranking, NULL);
		if (by_bytes)
			qsort(ranking.talkers, ranking.count, sizeof(*ranking.talkers),
			      most_packets_first);
		for (size_t i = 0; i < ranking.count; i++) {
			if (!by_bytes || !is_among(&ranking.talkers[i], talkers[0], ranking.count))
				json_array_append_new(rows, talker_to_json(&ranking.talkers[i]));
		}
	}
	return rows;
}

static json_t *top_flows_to_json(const struct instance *instance)
{
	struct top_flows *top = instance_largest_flows(instance);
	json_t *rows = json_array();

	for (size_t i = 0; i < top->count; i++) {
		const struct cuckooflow_flow *flow = &top->ranks[i]->flow;
		struct flow_record record;

		instance_fill_record(instance, flow, &flow->total, &record);
		json_array_append_new(rows, flow_to_json(&record, instance->options));
	}
	return rows;
}

static json_t *report_to_json(const struct run_report *self)
{
	const struct instance *instance = self->instance;
	struct stats stats = instance_stats(instance);
	json_t *talkers = json_object();

	for (unsigned kind = 0; kind < TALKER_KINDS; kind++)
		json_object_set_new(talkers, talker_kind_names[kind],
		                    talkers_to_json(instance->engine, kind));
	/* clang-format off */
	return json_pack("{so so so so so so so}",
	                 "run", run_to_json(self),
	                 "stats", stats_to_json(&stats, STAT_COUNT),
	                 "incidents", incidents_to_json(instance),
	                 "rules", rules_to_json(instance->engine),
	                 "talkers", talkers,
	                 "timeline", report_timeline_to_json(&self->feed->timeline),
	                 "top_flows", top_flows_to_json(instance));
	/* clang-format on */
}

static void write_content(struct output_file *file, const json_t *content)
{
	const char *suffix = strrchr(file->path, '.');

	if (suffix && strcmp(suffix, ".json") == 0) {
		json_dumpf(content, file->stream, 0);
		fputc('\n', file->stream);
	} else if (!page_write(file->stream, content)) {
		report("cannot make the report: " OUT_OF_MEMORY);
		file->failed = true;
	}
}

json_t *run_report_content(struct run_report *self)
{
	if (self->instance->input.is_live)
		timeline_feed_sample(self->feed, system_clock(CLOCK_REALTIME));
	else
		timeline_feed_flush(self->feed);
	return report_to_json(self);
}

bool run_report_write(struct run_report *self)
{
	return !self->feed || run_report_write_content(self, run_report_content(self));
}

bool run_report_write_content(struct run_report *self, json_t *content)
{
	if (!content) {
		report("cannot make the report: " OUT_OF_MEMORY);
		return false;
	}
	output_reopen(&self->file);
	output_empty(&self->file);
	write_content(&self->file, content);
	json_decref(content);
	return output_close(&self->file);
}

void run_report_close(struct run_report *self)
{
	output_close(&self->file);
	timeline_feed_free(self->feed);
	json_decref(self->inputs);
}
