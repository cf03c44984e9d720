/* SPDX-License-Identifier: BSD-3-Clause */
#include "flow_commands.h"

#include <errno.h>
#include <stdlib.h>

#include "instance/decider_json.h"
#include "packet/key_text.h"
#include "packet/parse.h"

#define OPENER_BYTES 60U /* a SYN as Linux sends it */

/* Returns a failure, or NULL. */
static json_t *read_settings(const struct request *request, struct cuckooflow_settings *settings)
{
	const char *action = request_text(request, "action");
	const char *problem;

	*settings = (struct cuckooflow_settings){sizeof(*settings),
	                                         .label = request_text(request, "label"),
	                                         .has_ttl = request_text(request, "ttl") != NULL};
	problem = action ? cuckooflow_action_parse(action, CUCKOOFLOW_ALL_PORTS, &settings->action)
	                 : NULL;
	return problem ? failure("action '%s' %s", action, problem)
	               : request_ttl(request, &settings->ttl);
}

/* Whoever adds a flow only to label or count it does not mean to let it past a rule or list. */
static bool lifts_verdict(const struct instance *instance, const struct cuckooflow_key *key)
{
	const struct cuckooflow_flow *flow = cuckooflow_get(instance->engine, key);
	const struct cuckooflow_packet packet = {*key, 0, OPENER_BYTES, TCP_SYN};
	const struct cuckooflow_decider *before;

	/* A learned flow hands on the action of its rule, but not that of a ban. */
	if (flow)
		return flow->origin == CUCKOOFLOW_LEARNED &&
		       cuckooflow_explain(instance->engine, &packet)->kind == CUCKOOFLOW_BY_BAN;
	before = cuckooflow_explain(instance->engine, &packet);
	return instance->options->flow_action.kind == CUCKOOFLOW_ACTION_NONE &&
	       before->kind != CUCKOOFLOW_BY_DEFAULT &&
	       (before->action.kind != CUCKOOFLOW_ACTION_PASS || before->action.bound);
}

json_t *run_add(struct request *request)
{
	struct instance *instance = request->instance;
	struct cuckooflow_settings settings;
	struct cuckooflow_key key;
	json_t *reply = read_key(request->instance, request->fields, &key);
	char *message;
	int error;

	reply = reply ? reply : read_settings(request, &settings);
	if (reply)
		return reply;
	if (!settings.action.kind && lifts_verdict(instance, &key))
		return failure(
			"a flow outranks the rule, blocklist or ban that decides this one now; "
			"give it an action");
	error = cuckooflow_add(instance->engine, &key, &settings, &message);
	if (error) {
		reply = failure("%s", error == -EINVAL && message
		                              ? message
		                              : instance_explain(instance, error));
	} else {
		const struct cuckooflow_flow *flow = cuckooflow_get(instance->engine, &key);

		request->session->change = instance_note_flow(instance, flow, false);
		reply = success("flow", flow_as_json(instance, flow));
	}
	free(message);
	return reply;
}

json_t *run_del(struct request *request)
{
	const struct cuckooflow_flow *flow;
	json_t *failed = find_flow(request->instance, request->fields, &flow);

	if (failed)
		return failed;
	request->session->change = instance_note_flow(request->instance, flow, true);
	cuckooflow_delete(request->instance->engine, (struct cuckooflow_key[]){flow->key}, NULL);
	return json_pack("{sb}", "ok", true);
}

/* Adds what a learned flow has its action from. Returns the object. */
static json_t *with_origin(json_t *object, struct cuckooflow *engine,
                           const struct cuckooflow_flow *flow)
{
	const struct cuckooflow_decider *decider;

	json_object_set_new(object, "origin", json_string(flow_origin(flow)));
	if (flow->origin != CUCKOOFLOW_LEARNED)
		return object;
	/* Only that knows a blocklist's line. It cannot know that a first packet lacked its ports.
	 */
	decider = cuckooflow_explain(
		engine, &(struct cuckooflow_packet){flow->key, flow->connection.first_port,
	                                            flow->connection.first_length,
	                                            flow->connection.first_tcp_flags,
	                                            flow->connection.first_was_fragment});
	if (decider->number != flow->decider)
		decider = cuckooflow_decider(engine, flow->decider);
	return with_decider(object, "learned_from", decider);
}

json_t *run_get(struct request *request)
{
	const struct cuckooflow_flow *found;
	json_t *failed = find_flow(request->instance, request->fields, &found);

	if (failed)
		return failed;
	return success("flow", with_origin(flow_as_json(request->instance, found),
	                                   request->instance->engine, found));
}

static json_t *explanation(const struct cuckooflow_action *action, const char *label)
{
	return json_pack("{ss ss ss}", "decided_by", "flow", "action", ACTION_TEXT(action), "label",
	                 label);
}

json_t *explain_packet(struct cuckooflow *engine, const struct cuckooflow_key *key,
                       const struct packet_texts *texts)
{
	const struct cuckooflow_flow *flow = cuckooflow_get(engine, key);
	const struct cuckooflow_decider *miss;
	uint64_t length = OPENER_BYTES;
	uint8_t flags = TCP_SYN;
	uint64_t port = 0;
	int is_fragment = texts->fragment ? read_yes_or_no(texts->fragment) : false;

	if (texts->in_port && !parse_number(texts->in_port, UINT32_MAX, &port))
		return failure("'%s' is not a port to come in on; give its number", texts->in_port);
	if (texts->tcp_flags && *read_tcp_flags(texts->tcp_flags, &flags))
		return failure(
			"'%s' are not TCP flags; give letters of FSRPAUEC, as in SA, or names",
			texts->tcp_flags);
	if (texts->length && !parse_number(texts->length, UINT16_MAX, &length))
		return failure("'%s' is not a length; give IP bytes, up to 65535", texts->length);
	if (is_fragment < 0)
		return failure("fragment '%s' is neither yes nor no; give one of those",
		               texts->fragment);
	if (flow)
		return success("explanation",
		               with_origin(explanation(&flow->action, flow->label), engine, flow));
	miss = cuckooflow_explain(
		engine, &(struct cuckooflow_packet){*key, port, length, flags, is_fragment});
	return success("explanation",
	               with_limits(with_decider(explanation(&miss->action, miss->label),
	                                        "decided_by", miss),
	                           &miss->limits));
}

json_t *run_explain(struct request *request)
{
	struct cuckooflow_key key;
	json_t *failed = read_key(request->instance, request->fields, &key);

	return failed ? failed
	              : explain_packet(request->instance->engine, &key,
	                               &(struct packet_texts){request_text(request, "in_port"),
	                                                      request_text(request, "tcp_flags"),
	                                                      request_text(request, "length"),
	                                                      request_text(request, "fragment")});
}
