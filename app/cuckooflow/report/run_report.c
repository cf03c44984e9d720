/* SPDX-License-Identifier: BSD-3-Clause */
#include "run_report.h"

#include <stdlib.h>

#include "export/record.h"
#include "instance/decider_json.h"
#include "instance/flood_json.h"
#include "page/page.h"
#include "talker_json.h"

#define TALKERS_A_MEASURE 20U

bool run_report_watch(struct run_report *self, const struct instance *instance)
{
	const struct options *options = instance->options;
	const bool has_timeline = options->report || instance->input.is_live;

	*self = (struct run_report){.instance = instance, .inputs = json_array()};
	if (has_timeline)
		self->timeline = timeline_create(instance->engine, instance->input.is_live);
	for (size_t i = 0; i < options->operand_count; i++)
		run_report_add_input(self, options->operands[i]);
	if (self->inputs && (self->timeline || !has_timeline))
		return true;
	report(OUT_OF_MEMORY);
	return false;
}

bool run_report_open(struct run_report *self, const struct instance *instance)
{
	return run_report_watch(self, instance) &&
	       output_open(&self->file, instance->options->report);
}

void run_report_add_input(struct run_report *self, const char *name)
{
	json_array_append_new(self->inputs, path_to_json(name));
}

static json_t *run_to_json(const struct run_report *self)
{
	const struct options *options = self->instance->options;

	/* clang-format off */
	return json_pack("{ss ss sb sb sb sb sb ss ss sO sn sn}",
	                 "version", CUCKOOFLOW_VERSION,
	                 "mode", mode_name(options->mode),
	                 "live", self->instance->input.is_live,
	                 "dry_run", options->dry_run,
	                 "protect", options->protect.count > 0,
	                 "talkers", options->talkers,
	                 "partial", self->is_partial,
	                 "non_ip_action", ACTION_TEXT(&options->non_ip_action),
	                 "malformed_action", ACTION_TEXT(&options->malformed_action),
	                 "inputs", self->inputs,
	                 "first", "last");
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

static json_t *top_flows_to_json(const struct instance *instance, const struct top_flows *top)
{
	json_t *rows = json_array();

	for (size_t i = 0; i < top->count; i++) {
		const struct cuckooflow_flow *flow = &top->ranks[i]->flow;
		struct flow_record record;

		instance_fill_record(instance, flow, &flow->total, &record);
		json_array_append_new(rows, flow_to_json(&record, instance->options));
	}
	return rows;
}

json_t *run_report_so_far(struct run_report *self, const struct top_flows *largest)
{
	const struct instance *instance = self->instance;
	json_t *run = run_to_json(self);
	json_t *timeline = self->timeline ? timeline_to_json(self->timeline, run) : json_null();
	struct stats stats = instance_stats(instance);
	json_t *talkers = json_object();

	for (unsigned kind = 0; kind < TALKER_KINDS; kind++)
		json_object_set_new(talkers, talker_kind_names[kind],
		                    talkers_to_json(instance->engine, kind));
	/* clang-format off */
	return json_pack("{so so so so so so}",
	                 "run", run,
	                 "stats", stats_to_json(&stats, STAT_COUNT),
	                 "incidents", incidents_to_json(instance),
	                 "talkers", talkers,
	                 "timeline", timeline,
	                 "top_flows", top_flows_to_json(instance, largest));
	/* clang-format on */
}

json_t *run_report_content(struct run_report *self)
{
	json_t *content = run_report_so_far(self, instance_largest_flows(self->instance));

	json_object_set_new(content, "rules", rules_to_json(self->instance->engine));
	return content;
}

bool run_report_write(struct run_report *self)
{
	return !self->file.path || run_report_write_content(self, run_report_content(self));
}

bool run_report_write_content(struct run_report *self, json_t *content)
{
	output_reopen(&self->file);
	output_empty(&self->file);
	if (!report_write(self->file.stream, self->file.path, content))
		self->file.failed = true;
	json_decref(content);
	return output_close(&self->file);
}

void run_report_close(struct run_report *self)
{
	output_close(&self->file);
	timeline_free(self->timeline);
	json_decref(self->inputs);
}
