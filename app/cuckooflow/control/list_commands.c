/* SPDX-License-Identifier: BSD-3-Clause */
#include "list_commands.h"

#include <stdlib.h>

#include "instance/decider_json.h"
#include "report/talker_json.h"

#define FLOWS_A_TURN 512U
#define RULES_A_TURN 512U
#define TOP_DEFAULT 10U
#define TOP_MAX 1000U

struct selection {
	struct cuckooflow_walk walk;
	struct filter filter;
	struct request *request; /* of the present turn */
	uint64_t count;
};

struct flush_job {
	struct job job;
	struct selection selection;
	struct instance *instance;
};

static json_t *counted(uint64_t count)
{
	return success("count", json_integer((json_int_t)count));
}

static void send_flow(struct request *request, const struct cuckooflow_flow *flow)
{
	send_line(request->reply, json_pack("{so}", "flow", flow_as_json(request->instance, flow)));
}

static bool selects(struct selection *self, const struct cuckooflow_flow *flow)
{
	bool matches = filter_matches_key(&self->filter, &flow->key) &&
	               filter_matches_label(&self->filter, flow->label);

	self->count += matches;
	return matches;
}

static void list_flow(void *context, const struct cuckooflow_flow *flow)
{
	struct selection *self = context;

	if (selects(self, flow))
		send_flow(self->request, flow);
}

static json_t *continue_list(struct request *request)
{
	struct selection *self = request->session->rest.state;

	self->request = request;
	return cuckooflow_walk(request->instance->engine, &self->walk, FLOWS_A_TURN)
	               ? NULL
	               : counted(self->count);
}

json_t *run_list(struct request *request)
{
	struct filter filter;
	json_t *failed = filter_read(&filter, request->members);
	struct selection *self = failed ? NULL : malloc(sizeof(*self));

	if (self)
		*self = (struct selection){{sizeof(self->walk), list_flow, self}, filter};
	return failed ? failed
	              : request_continue(request, (struct continuation){continue_list, self});
}

static json_t *continue_top(struct request *request)
{
	struct top_flows *top = request->session->rest.state;

	if (top_flows_scan(top, request->instance->engine))
		return NULL;
	for (size_t i = 0; i < top->count; i++)
		send_flow(request, &top->ranks[i]->flow);
	return counted(top->count);
}

static json_t *send_talkers(struct request *request, const char *by, size_t wanted)
{
	const char *sort = request_text(request, "sort");
	struct cuckooflow_talker talkers[TOP_MAX];
	struct cuckooflow_ranking ranking = {.size = sizeof(ranking),
	                                     .by_bytes = sort && strcmp(sort, "bytes") == 0,
	                                     .recent = true,
	                                     .talkers = talkers,
	                                     .room = wanted};

	while (strcmp(by, talker_kind_names[ranking.kind]) != 0) {
		if (++ranking.kind == TALKER_KINDS)
			return failure("top cannot go by '%s'; give src, dst or dport", by);
	}
	if (sort && !ranking.by_bytes && strcmp(sort, "packets") != 0)
		return failure("top cannot sort by '%s'; give packets or bytes", sort);
	if (cuckooflow_talkers(request->instance->engine, &ranking, NULL) != 0)
		return failure("this cuckooflow counts no talkers; start it with --talkers");
	for (size_t i = 0; i < ranking.count; i++)
		send_line(request->reply,
		          json_pack("{so}", "talker",
		                    talker_rates_to_json(&talkers[i], ranking.duration)));
	return counted(ranking.count);
}

json_t *run_top(struct request *request)
{
	const char *count = request_text(request, "count");
	const char *by = request_text(request, "by");
	uint64_t wanted = TOP_DEFAULT;

	if (count && (!parse_number(count, TOP_MAX, &wanted) || wanted == 0))
		return failure("'%s' is not a count; give 1 to %u, or use list", count, TOP_MAX);
	if (by)
		return send_talkers(request, by, wanted);
	if (request_text(request, "sort"))
		return failure("only talkers can be sorted; add --by src, dst or dport");
	return request_continue(request,
	                        (struct continuation){continue_top, top_flows_create(wanted)});
}

static bool is_flushed(void *context, const struct cuckooflow_flow *flow)
{
	struct flush_job *self = context;

	if (flow->origin != CUCKOOFLOW_LEARNED || !selects(&self->selection, flow))
		return false;
	*self->job.change = instance_note_flow(self->instance, flow, true);
	return true;
}

static json_t *step_flush(struct job *job, struct instance *instance)
{
	struct selection *self = &((struct flush_job *)job)->selection;

	if (cuckooflow_walk(instance->engine, &self->walk, (size_t)4 * FLOWS_A_TURN))
		return NULL;
	return success("changes", json_pack("{sI}", "removed", (json_int_t)self->count));
}

/* As a job, it is seen through even if its client leaves, and never meets a reload half done. */
json_t *run_flush(struct request *request)
{
	struct filter filter;
	json_t *failed = filter_read(&filter, request->members);
	struct flush_job *self;

	if (failed)
		return failed;
	if (filter_is_empty(&filter))
		return failure("flush needs a filter; give a net, proto, port or label, such as "
		               "the net 0.0.0.0/0 for all of IPv4");
	self = malloc(sizeof(*self));
	if (self)
		*self = (struct flush_job){
			{.step = step_flush},
			{{sizeof(self->selection.walk), .context = self, .select = is_flushed},
		         filter},
			request->instance};
	return request_start_job(request, self ? &self->job : NULL);
}

struct rule_cursor {
	uint32_t number;
	uint64_t reloads;
};

static json_t *continue_rules(struct request *request)
{
	struct cuckooflow *engine = request->instance->engine;
	struct rule_cursor *cursor = request->session->rest.state;
	uint64_t reloads = cuckooflow_stats(engine, NULL)->reloads;

	if (cursor->number > 0 && cursor->reloads != reloads)
		return failure("the rules were reloaded during this listing; ask again");
	cursor->reloads = reloads;
	for (unsigned i = 0; i < RULES_A_TURN; i++, cursor->number++) {
		const struct cuckooflow_decider *decider = decider_row(engine, cursor->number);

		if (!decider)
			return counted(cursor->number);
		send_line(request->reply, json_pack("{so}", "rule", decider_to_json(decider)));
	}
	return NULL;
}

json_t *run_rules(struct request *request)
{
	return request_continue(
		request,
		(struct continuation){continue_rules, calloc(1, sizeof(struct rule_cursor))});
}
