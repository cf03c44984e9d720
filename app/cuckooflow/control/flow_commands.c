/* SPDX-License-Identifier: BSD-3-Clause */
/* The commands that change one flow, or ask about it. */
#include <errno.h>
#include <stdlib.h>

#include "commands.h"
#include "instance/decider_json.h"
#include "instance/flood_json.h"
#include "packet/key_text.h"
#include "packet/parse.h"

#define OPENER_BYTES 60U /* a SYN as Linux sends it */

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

static json_t *run_add(struct session *session)
{
	struct instance *instance = session->instance;
	const struct cuckooflow_flow *flow;
	int error;

	if (!session->settings.action.kind && lifts_verdict(instance, &session->key))
		return failure("a flow outranks the rule, blocklist or ban that decides this one "
		               "now; give it an action");
	free(instance->message);
	error = cuckooflow_add(instance->engine, &session->key, &session->settings,
	                       &instance->message);
	if (error)
		return failure("%s", error == -EINVAL && instance->message
		                             ? instance->message
		                             : instance_explain(instance, error));
	flow = cuckooflow_get(instance->engine, &session->key);
	instance_note_flow(instance, flow, false);
	return success("flow", flow_as_json(instance, flow));
}

static json_t *run_del(struct session *session)
{
	const struct cuckooflow_flow *flow;
	json_t *failed = find_flow(session->instance, &session->key, &flow);

	if (failed)
		return failed;
	instance_note_flow(session->instance, flow, true);
	cuckooflow_delete(session->instance->engine, &session->key, NULL);
	return json_pack("{sb}", "ok", true);
}

static struct cuckooflow_packet first_packet(const struct cuckooflow_flow *flow)
{
	return (struct cuckooflow_packet){
		flow->key, flow->connection.first_port, flow->connection.first_length,
		flow->connection.first_tcp_flags, flow->connection.first_was_fragment};
}

/* Adds what a learned flow has its action from. Returns the object. */
static json_t *with_origin(json_t *object, struct cuckooflow *engine,
                           const struct cuckooflow_flow *flow)
{
	const struct cuckooflow_decider *decider;

	json_object_set_new(object, "origin", json_string(flow_origin(flow)));
	if (flow->origin != CUCKOOFLOW_LEARNED)
		return object;
	/* Only that knows a blocklist's line, but not that a first packet lacked its ports. */
	decider = cuckooflow_explain(engine, (struct cuckooflow_packet[]){first_packet(flow)});
	if (decider->number != flow->decider)
		decider = cuckooflow_decider(engine, flow->decider);
	return with_decider(object, "learned_from", decider);
}

/* A connection that has been answered has its SYN behind it. */
static uint8_t next_flags(const struct cuckooflow_flow *flow)
{
	return flow && (flow->connection.state & CUCKOOFLOW_ANSWERED || flow->total.rev_packets > 0)
	               ? TCP_ACK
	               : TCP_SYN;
}

/* Adds the mitigation that the packet meets first. Returns whether that drops all such packets. */
static bool add_mitigation(json_t *object, struct cuckooflow *engine,
                           const struct cuckooflow_packet *packet)
{
	const struct cuckooflow_mitigation *met = cuckooflow_explain_mitigation(engine, packet);

	if (met)
		json_object_set_new(object, "mitigation", mitigation_to_json(met));
	return met && !met->challenges && !met->action.bound;
}

static json_t *run_get(struct session *session)
{
	struct cuckooflow_packet packet;
	json_t *shown;
	const struct cuckooflow_flow *found;
	json_t *failed = find_flow(session->instance, &session->key, &found);

	if (failed)
		return failed;
	packet = first_packet(found);
	packet.key = session->key;
	packet.tcp_flags = next_flags(found);
	shown = with_origin(flow_as_json(session->instance, found), session->instance->engine,
	                    found);
	add_mitigation(shown, session->instance->engine, &packet);
	return success("flow", shown);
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
	struct cuckooflow_packet packet;
	json_t *shown;
	uint64_t length = OPENER_BYTES;
	uint8_t flags = next_flags(flow);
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
	packet = (struct cuckooflow_packet){*key, port, length, flags, is_fragment};
	if (flow) {
		shown = with_origin(explanation(&flow->action, flow->label), engine, flow);
	} else {
		const struct cuckooflow_decider *miss = cuckooflow_explain(engine, &packet);

		shown = with_limits(
			with_decider(explanation(&miss->action, miss->label), "decided_by", miss),
			&miss->limits);
	}
	if (add_mitigation(shown, engine, &packet)) {
		json_t *mitigation = json_object_get(shown, "mitigation");
		json_t *dropped =
			json_pack("{ss ss ss sO}", "decided_by", "mitigation", "action", "drop",
		                  "label", text_in(mitigation, "label"), "mitigation", mitigation);

		json_decref(shown);
		shown = dropped;
	}
	return success("explanation", shown);
}

static json_t *run_explain(struct session *session)
{
	const struct packet_texts texts = {
		request_text(session, "in_port"), request_text(session, "tcp_flags"),
		request_text(session, "length"), request_text(session, "fragment")};

	return explain_packet(session->instance->engine, &session->key, &texts);
}

const struct command flow_commands[] = {
	{"add", KEY_MEMBERS "action label ttl ", run_add, .is_change = true},
	{"del", KEY_MEMBERS, run_del, .is_change = true},
	{"get", KEY_MEMBERS, run_get},
	{"explain", KEY_MEMBERS "in_port tcp_flags length fragment ", run_explain},
	{0},
};
