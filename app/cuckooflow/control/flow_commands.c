/* SPDX-License-Identifier: BSD-3-Clause */
#include "flow_commands.h"

#include <errno.h>
#include <stdlib.h>

#include "formats/flows_file.h"

/* Returns a failure, or NULL. */
static json_t *read_settings(const struct request *request, struct cuckooflow_settings *settings)
{
	const char *ttl_text = request_text(request, "ttl");
	uint32_t seconds = 0;
	const char *problem = ttl_text ? parse_ttl(ttl_text, &seconds) : NULL;

	*settings = (struct cuckooflow_settings){sizeof(*settings), request_text(request, "action"),
	                                         request_text(request, "label"), ttl_text != NULL,
	                                         (uint64_t)seconds * MICROS_PER_SECOND};
	return problem ? failure("ttl '%s' %s", ttl_text, problem) : NULL;
}

/* Whoever adds a flow only to label or count it does not mean to let it past a rule or list. */
static bool lifts_verdict(const struct instance *instance, const struct cuckooflow_key *key)
{
	const struct cuckooflow_explanation *before;

	if (instance->options->flow_action.kind != ACTION_NONE ||
	    cuckooflow_get(instance->engine, key))
		return false;
	before = cuckooflow_explain(instance->engine, key);
	return before->source != CUCKOOFLOW_BY_DEFAULT && strcmp(before->action, "pass") != 0;
}

json_t *run_add(struct request *request)
{
	struct instance *instance = request->instance;
	struct cuckooflow_settings settings;
	struct cuckooflow_key key;
	json_t *reply = read_key(request->instance, request->fields, &key);
	char *message;
	bool warns;
	int error;

	reply = reply ? reply : read_settings(request, &settings);
	if (reply)
		return reply;
	warns = !settings.action && lifts_verdict(instance, &key);
	error = cuckooflow_add(instance->engine, &key, &settings, &message);
	if (error)
		reply = failure("%s", error == -EINVAL && message
		                              ? message
		                              : instance_explain(instance, error));
	else
		reply = success("flow",
		                flow_as_json(instance, cuckooflow_get(instance->engine, &key)));
	free(message);
	if (!error && warns)
		json_object_set_new(reply, "messages",
		                    json_pack("[s]",
		                              "warning: with no action, the flow passes, and "
		                              "outranks a rule or blocklist; give it one"));
	return reply;
}

json_t *run_del(struct request *request)
{
	const struct cuckooflow_flow *flow;
	json_t *failed = find_flow(request->instance, request->fields, &flow);

	if (failed)
		return failed;
	cuckooflow_delete(request->instance->engine, (struct cuckooflow_key[]){flow->key}, NULL);
	return json_pack("{sb}", "ok", true);
}

json_t *run_get(struct request *request)
{
	const struct cuckooflow_flow *flow;
	json_t *failed = find_flow(request->instance, request->fields, &flow);

	return failed ? failed : success("flow", flow_as_json(request->instance, flow));
}

static json_t *explanation(const char *decided_by, const char *action, const char *label)
{
	return json_pack("{ss ss ss}", "decided_by", decided_by, "action", action, "label", label);
}

static json_t *explain_miss(const struct cuckooflow_explanation *miss)
{
	static const char *const names[] = {[CUCKOOFLOW_BY_RULE] = "rule",
	                                    [CUCKOOFLOW_BY_BLOCKLIST] = "blocklist",
	                                    [CUCKOOFLOW_BY_DEFAULT] = "default"};
	json_t *object = explanation(names[miss->source], miss->action, miss->label);

	if (miss->path) {
		json_object_set_new(object, "file", json_string(miss->path));
		json_object_set_new(object, "line", json_integer(miss->line));
	}
	return object;
}

json_t *run_explain(struct request *request)
{
	struct cuckooflow *engine = request->instance->engine;
	const struct cuckooflow_flow *flow;
	struct cuckooflow_key key;
	json_t *object = read_key(request->instance, request->fields, &key);

	if (object)
		return object;
	flow = cuckooflow_get(engine, &key);
	if (!flow)
		return success("explanation", explain_miss(cuckooflow_explain(engine, &key)));
	object = explanation("flow", flow->action, flow->label);
	json_object_set_new(object, "origin", json_string(flow_origin(flow)));
	return success("explanation", object);
}
