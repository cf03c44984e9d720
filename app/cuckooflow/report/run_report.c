/* SPDX-License-Identifier: BSD-3-Clause */
#include "run_report.h"

#include "export/record.h"
#include "instance/decider_json.h"
#include "instance/flood_json.h"
#include "packet/key_text.h"
#include "page/page.h"
#include "talker_json.h"

bool run_report_open(struct run_report *self, const struct instance *instance)
{
	const char *path = instance->options->report;
	const bool has_timeline = path || instance->input.is_live;

	*self = (struct run_report){.instance = instance, .inputs = json_array()};
	if (has_timeline)
		self->timeline = timeline_create(instance->engine, instance->input.is_live);
	if (self->inputs && (self->timeline || !has_timeline))
		return output_open(&self->file, instance->input.is_shared ? NULL : path);
	report(OUT_OF_MEMORY);
	return false;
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

json_t *top_flows_to_json(const struct instance *instance, const struct top_flows *top)
{
	json_t *rows = json_array();

	for (size_t i = 0; i < top->count; i++) {
		const struct cuckooflow_flow *flow = &top->ranks[i]->flow;
		char text[KEY_DISPLAY_SIZE];
		struct flow_record record;

		instance_fill_record(instance, flow, &flow->total, &record);
		json_array_append_new(rows, flow_to_json(&record, instance->options));
		flow_key_display(text, &record.key, instance->options->bidirectional);
		json_object_set_new(json_array_get(rows, i), "flow", json_string(text));
	}
	return rows;
}

json_t *run_report_so_far(struct run_report *self, const struct top_flows *largest)
{
	const struct instance *instance = self->instance;
	json_t *run = run_to_json(self);
	json_t *timeline = self->timeline ? timeline_to_json(self->timeline, run) : json_null();
	struct stats stats = instance_stats(instance);

	/* clang-format off */
	return json_pack("{so so so s{so so so} so so}",
	                 "run", run,
	                 "stats", stats_to_json(&stats, STAT_COUNT),
	                 "incidents", incidents_to_json(instance),
	                 "talkers", "src", talkers_to_json(instance->engine, CUCKOOFLOW_TALKER_SRC),
	                            "dst", talkers_to_json(instance->engine, CUCKOOFLOW_TALKER_DST),
	                            "dport", talkers_to_json(instance->engine, CUCKOOFLOW_TALKER_DPORT),
	                 "timeline", timeline,
	                 "top_flows", top_flows_to_json(instance, largest));
	/* clang-format on */
}

json_t *run_report_content(struct run_report *self)
{
	json_t *content = run_report_so_far(self, instance_largest_flows(self->instance));
	const struct cuckooflow_decider *decider;
	json_t *rules = json_array();

	for (uint32_t number = 0; (decider = decider_row(self->instance->engine, &number));
	     number++)
		json_array_append_new(rules, decider_to_json(decider));
	json_object_set_new(content, "rules", rules);
	json_object_update(content, self->more);
	return content;
}

bool run_report_write(struct run_report *self)
{
	json_auto_t *content = self->file.path ? run_report_content(self) : NULL;

	output_reopen(&self->file);
	output_empty(&self->file);
	if (self->file.path && !report_write(self->file.stream, self->file.path, content))
		self->file.failed = true;
	return output_close(&self->file);
}

void run_report_close(struct run_report *self)
{
	output_close(&self->file);
	timeline_free(self->timeline);
	json_decref(self->inputs);
	json_decref(self->more);
}
