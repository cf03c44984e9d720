/* SPDX-License-Identifier: BSD-3-Clause */
/* The commands that show all flows, all rules, or the instance as a whole. */
#include <stdlib.h>

#include "control.h"
#include "instance/decider_json.h"
#include "report/talker_json.h"

#define FLOWS_A_TURN 256U
#define RULES_A_TURN 512U
#define TOP_DEFAULT 10U
#define TOP_MAX 1000U

static void list_flow(void *context, const struct cuckooflow_flow *flow)
{
	struct session *session = context;

	if (filter_matches(&session->filter, flow))
		send_row(session, "flow", flow_as_json(session->instance, flow));
}

static json_t *run_list(struct session *session)
{
	struct cuckooflow_walk walk = {sizeof(walk), list_flow, session};

	while (cuckooflow_walk(session->instance->engine, &walk, FLOWS_A_TURN) &&
	       session_pause(session))
		;
	return counted(session->rows);
}

static json_t *send_top(struct session *session, size_t wanted, bool by_rate)
{
	struct top_flows *top = top_flows_create(wanted);

	if (!top)
		return failure(OUT_OF_MEMORY);
	if (by_rate)
		top_flows_go_by_rate(top, session->instance);
	while (top_flows_scan(top, session->instance->engine))
		control_yield();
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
	free(top);
	return counted(session->rows);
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
	return send_top(session, wanted, sort != NULL);
}

static json_t *run_rules(struct session *session)
{
	struct cuckooflow *engine = session->instance->engine;
	const uint64_t reloads = cuckooflow_stats(engine, NULL)->reloads;
	const struct cuckooflow_decider *decider;

	for (uint32_t number = 0; (decider = decider_row(engine, &number)); number++) {
		send_row(session, "rule", decider_to_json(decider));
		if (session->rows % RULES_A_TURN != 0)
			continue;
		if (!session_pause(session))
			break;
		if (cuckooflow_stats(engine, NULL)->reloads != reloads)
			return failure("the rules were reloaded during this listing; ask again");
	}
	return counted(session->rows);
}

static json_t *run_stats(struct session *session)
{
	struct stats stats = instance_stats(session->instance);

	return success("stats", stats_to_json(&stats, STAT_COUNT));
}

static json_t *run_ports(struct session *session)
{
	(void)session;
	return success("stats", json_pack("{so so}", "ports", ports_to_json(), "workers",
	                                  workers_to_json()));
}

static json_t *run_report(struct session *session)
{
	const struct top_flows *ended = session->instance->largest_ended;
	struct top_flows *top = top_flows_create(ended->room);
	json_t *content;

	if (!top)
		return failure(OUT_OF_MEMORY);
	for (size_t i = 0; i < ended->count; i++)
		top_flows_offer(top, &ended->ranks[i]->flow);
	while (top_flows_scan(top, session->instance->engine))
		control_yield();
	content = run_report_so_far(running.report, top);
	free(top);
	return content ? success("report", content) : failure(OUT_OF_MEMORY);
}

const struct command list_commands[] = {
	{"list", FILTER_MEMBERS, run_list},
	{"top", "count by sort ", run_top},
	{"rules", "", run_rules},
	{"stats", "", run_stats},
	{"ports", "", run_ports},
	{"report", "", run_report},
	{0},
};
