/* SPDX-License-Identifier: BSD-3-Clause */
/* The commands that go over all flows, or all rules. */
#include <stdlib.h>

#include "commands.h"
#include "instance/decider_json.h"
#include "report/talker_json.h"

#define FLOWS_A_TURN 512U
#define RULES_A_TURN 512U
#define TOP_DEFAULT 10U
#define TOP_MAX 1000U

static bool matches(const struct filter *filter, const struct cuckooflow_flow *flow)
{
	return filter_matches_key(filter, &flow->key) && filter_matches_label(filter, flow->label);
}

static void list_flow(void *context, const struct cuckooflow_flow *flow)
{
	struct session *session = context;

	if (matches(&session->filter, flow))
		send_row(session, "flow", flow_as_json(session->instance, flow));
}

static json_t *step_list(struct session *session)
{
	struct cuckooflow_walk *walk = session->state;

	*walk = (struct cuckooflow_walk){sizeof(*walk), list_flow, session, .cursor = walk->cursor};
	return cuckooflow_walk(session->instance->engine, walk, FLOWS_A_TURN)
	               ? NULL
	               : counted(session->rows);
}

static json_t *step_top(struct session *session)
{
	struct top_flows *top = session->state;

	if (top_flows_scan(top, session->instance->engine))
		return NULL;
	for (size_t i = 0; i < top->count; i++) {
		const struct flow_rate rate = top->ranks[i]->rate;
		json_t *row = flow_as_json(session->instance, &top->ranks[i]->flow);

		if (rate.is_known)
			json_object_update_new(row, json_pack("{sI sI}", "packets_per_second",
			                                      (json_int_t)rate.packets,
			                                      "bits_per_second",
			                                      (json_int_t)rate.bytes * 8));
		send_row(session, "flow", row);
	}
	return counted(top->count);
}

static json_t *send_talkers(struct session *session, const char *by, const char *sort,
                            size_t wanted)
{
	struct cuckooflow_talker talkers[TOP_MAX];
	struct cuckooflow_ranking ranking = {.size = sizeof(ranking),
	                                     .by_bytes = sort && strcmp(sort, "bytes") == 0,
	                                     .recent = true,
	                                     .talkers = talkers,
	                                     .room = wanted};

	if (!parse_talker_kind(by, &ranking))
		return failure("top cannot go by '%s'; give src, dst, sport, dport, or a prefix "
		               "length of up to 128 as in dst/24",
		               by);
	if (sort && !ranking.by_bytes && strcmp(sort, "packets") != 0)
		return failure("top cannot sort by '%s'; give packets or bytes", sort);
	if (cuckooflow_talkers(session->instance->engine, &ranking, NULL) != 0)
		return failure("this cuckooflow counts no talkers; start it with --talkers");
	for (size_t i = 0; i < ranking.count; i++)
		send_row(session, "talker", talker_rates_to_json(&talkers[i], &ranking));
	return counted(ranking.count);
}

static json_t *run_top(struct session *session)
{
	const char *count = request_text(session, "count");
	const char *by = request_text(session, "by");
	const char *sort = request_text(session, "sort");
	uint64_t wanted = TOP_DEFAULT;

	if (count && (!parse_number(count, TOP_MAX, &wanted) || wanted == 0))
		return failure("'%s' is not a count; give 1 to %u, or use list", count, TOP_MAX);
	if (by)
		return send_talkers(session, by, sort, wanted);
	if (sort && strcmp(sort, "rate") != 0)
		return failure("top cannot sort flows by '%s'; give rate, or add --by for talkers",
		               sort);
	session->state = top_flows_create(wanted);
	if (session->state && sort)
		top_flows_go_by_rate(session->state, session->instance);
	return session->state ? NULL : failure(OUT_OF_MEMORY);
}

/* As a job, it is seen through even if its client leaves, and never meets a reload half done. */
struct flush_job {
	struct job job;
	struct cuckooflow_walk walk;
	struct session *session; /* which outlasts its job */
	json_int_t removed;
};

static bool is_flushed(void *context, const struct cuckooflow_flow *flow)
{
	struct flush_job *self = context;

	if (flow->origin != CUCKOOFLOW_LEARNED || !matches(&self->session->filter, flow))
		return false;
	self->session->change = instance_note_flow(self->session->instance, flow, true);
	self->removed++;
	return true;
}

static json_t *step_flush(struct job *job, struct instance *instance)
{
	struct flush_job *self = (struct flush_job *)job;

	if (cuckooflow_walk(instance->engine, &self->walk, (size_t)4 * FLOWS_A_TURN))
		return NULL;
	return success("changes", json_pack("{sI}", "removed", self->removed));
}

static json_t *run_flush(struct session *session)
{
	struct flush_job *self;

	if (filter_is_empty(&session->filter))
		return failure("flush needs a filter; give a net, proto, port or label, such as "
		               "the net 0.0.0.0/0 for all of IPv4");
	self = malloc(sizeof(*self));
	if (self)
		*self = (struct flush_job){
			{step_flush},
			{sizeof(self->walk), .context = self, .select = is_flushed},
			session};
	return start_job(session, self ? &self->job : NULL);
}

struct rule_listing {
	uint64_t reloads; /* when it began */
	uint32_t number;
};

static json_t *step_rules(struct session *session)
{
	struct cuckooflow *engine = session->instance->engine;
	const uint64_t reloads = cuckooflow_stats(engine, NULL)->reloads;
	struct rule_listing *self = session->state;

	if (session->rows > 0 && self->reloads != reloads)
		return failure("the rules were reloaded during this listing; ask again");
	self->reloads = reloads;
	for (unsigned i = 0; i < RULES_A_TURN; i++, self->number++) {
		const struct cuckooflow_decider *decider = decider_row(engine, &self->number);

		if (!decider)
			return counted(session->rows);
		send_row(session, "rule", decider_to_json(decider));
	}
	return NULL;
}

const struct command list_commands[] = {
	{"list", FILTER_MEMBERS, NULL, step_list, sizeof(struct cuckooflow_walk)},
	{"top", "count by sort ", run_top, step_top},
	{"flush", FILTER_MEMBERS, run_flush, .is_change = true},
	{"rules", "", NULL, step_rules, sizeof(struct rule_listing)},
	{0},
};
