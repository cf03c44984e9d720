/* SPDX-License-Identifier: BSD-3-Clause */
#include "flow_commands.h"

#include <errno.h>

#include "engine/policy_files.h"
#include "flow/ledger.h"

/* Returns a failure, or NULL. */
static json_t *read_settings(const struct request *request, struct flow_settings *settings,
                             struct action *action, uint32_t *ttl)
{
	const char *action_text = request_text(request, "action");
	const char *ttl_text = request_text(request, "ttl");
	const char *problem;

	settings->label = request_text(request, "label");
	problem = settings->label ? label_problem(settings->label) : NULL;
	if (problem)
		return failure("the label %s", problem);
	problem = ttl_text ? parse_ttl(ttl_text, ttl) : NULL;
	if (problem)
		return failure("ttl '%s' %s", ttl_text, problem);
	if (!action_text)
		return NULL;
	problem = action_parse(action_text, request->engine->input.ports, action);
	settings->action = action;
	return problem ? failure("action '%s' %s", action_text, problem) : NULL;
}

/* Whoever adds a flow only to label or count it does not mean to let it past a rule or list. */
static bool lifts_verdict(const struct engine *engine, const struct flow_key *key,
                          const struct action *action)
{
	const struct miss_policy *policy = &keeper_regime(&engine->keeper)->policy;
	const struct rule *rule = miss_policy_judge_key(policy, key);

	return engine->options->flow_action.kind == ACTION_NONE && rule != &policy->fallback &&
	       !action_equal(&rule->action, action);
}

json_t *run_add(struct request *request)
{
	struct engine *engine = request->engine;
	struct action action = default_flow_action(engine->options);
	struct flow_settings settings = {.commanded = true};
	struct flow_key key;
	json_t *failed = read_key(request->fields, &key);
	struct flow *flow;
	bool by_default;
	uint32_t ttl = 0;
	json_t *reply;
	int error;

	if (!failed)
		failed = read_settings(request, &settings, &action, &ttl);
	if (failed)
		return failed;
	by_default = !settings.action && !flow_table_find(engine->table, &key);
	if (by_default)
		settings.action = &action;
	error = flow_table_set(engine->table, &key, &settings);
	flow = flow_table_find(engine->table, &key);
	if (!error && request_text(request, "ttl") && !keeper_set_ttl(&engine->keeper, flow, ttl))
		error = -ENOMEM;
	flow_table_settle(engine->table);
	if (error)
		return failure("%s", engine_explain(engine, error));
	reply = success("flow", describe_flow(engine, flow));
	if (by_default && lifts_verdict(engine, &key, &action))
		json_object_set_new(reply, "messages",
		                    json_pack("[s]",
		                              "warning: with no action, the flow passes, and "
		                              "outranks a rule or blocklist; give it one"));
	return reply;
}

json_t *run_del(struct request *request)
{
	struct flow *flow;
	json_t *failed = find_flow(request->engine, request->fields, &flow);

	if (failed)
		return failed;
	flow_table_remove(request->engine->table, flow, REASON_DELETED);
	flow_table_settle(request->engine->table);
	return json_pack("{sb}", "ok", true);
}

json_t *run_get(struct request *request)
{
	struct flow *flow;
	json_t *failed = find_flow(request->engine, request->fields, &flow);

	return failed ? failed : success("flow", describe_flow(request->engine, flow));
}

static json_t *explanation(const char *decided_by, const struct rule *rule, const char *path)
{
	char action[ACTION_TEXT_SIZE];
	json_t *object = json_pack("{ss ss ss}", "decided_by", decided_by, "action",
	                           action_format(action, &rule->action), "label", rule->label);

	if (path) {
		json_object_set_new(object, "file", json_string(path));
		json_object_set_new(object, "line", json_integer(rule->line));
	}
	return object;
}

static json_t *explain_miss(const struct engine *engine, const struct flow_key *key)
{
	const struct miss_policy *policy = &keeper_regime(&engine->keeper)->policy;
	const struct rule *rule = miss_policy_judge_key(policy, key);
	struct blocklist_source source = {0};

	if (rule == &policy->fallback)
		return explanation("default", rule, NULL);
	if (rule != &blocklist_rule)
		return explanation("rule", rule, engine->options->rules);
	blocklist_find(policy->blocklist, key, &source);
	return explanation("blocklist", &(struct rule){rule->action, "", source.line}, source.path);
}

json_t *run_explain(struct request *request)
{
	const struct engine *engine = request->engine;
	struct flow_key key;
	json_t *failed = read_key(request->fields, &key);
	const struct flow *flow = failed ? NULL : flow_table_find(engine->table, &key);
	struct flow_record record;
	json_t *object;

	if (!flow)
		return failed ? failed : success("explanation", explain_miss(engine, &key));
	record = ledger_totals(engine->table, flow);
	object = explanation("flow", &(struct rule){record.action, record.label}, NULL);
	json_object_set_new(object, "origin", json_string(flow_origin(flow)));
	return success("explanation", object);
}
