/* SPDX-License-Identifier: BSD-3-Clause */
#include "commands.h"

#define BANS_A_TURN 512U
#define ENTRIES_A_TURN 16384U
#define WIDEST_IPV4 8U /* without force */
#define WIDEST_IPV6 16U

static const char *text_of(char text[PREFIX_TEXT_SIZE], const struct cuckooflow_prefix *given)
{
	struct prefix prefix;

	prefix_from_public(&prefix, given);
	return prefix_format(text, &prefix);
}

/* Returns a failure, or NULL. */
static json_t *read_address(const struct session *session, size_t i,
                            struct cuckooflow_prefix *given)
{
	const char *text = request_item(session, "address", i);
	char whole[PREFIX_TEXT_SIZE];
	struct prefix prefix;
	const char *problem;
	bool masked;

	if (!text)
		return failure("the request names no address; give \"address\" as a string, or an "
		               "array of them");
	problem = prefix_parse(text, &prefix, &masked);
	if (problem)
		return failure("address '%s' %s", text, problem);
	if (masked)
		return failure("'%s' has host bits set; give %s for the whole prefix, or leave out "
		               "the length for one host",
		               text, prefix_format(whole, &prefix));
	/* Dual-stack servers log their IPv4 clients in this form. */
	prefix_unmap(&prefix);
	/* A ban of any width may be lifted. */
	if (strcmp(session->command->name, "ban") == 0 && !request_flag(session, "force") &&
	    prefix.length < (prefix.family == FAMILY_IPV4 ? WIDEST_IPV4 : WIDEST_IPV6))
		return failure(
			"'%s' is wider than /8, or /16 for IPv6; if that is meant, add --force",
			text);
	*given = prefix_to_public(&prefix);
	return NULL;
}

/* All are read before any takes effect. */
static json_t *check_addresses(const struct session *session)
{
	json_t *failed = NULL;

	for (size_t i = 0; i < request_items(session, "address") && !failed; i++)
		failed = read_address(session, i, &(struct cuckooflow_prefix){0});
	return failed;
}

static void note_flow(void *found, const struct cuckooflow_flow *flow)
{
	*(struct cuckooflow_key *)found = flow->key;
}

/* Of a configured flow that the ban does not stop. NULL if there is none. */
static json_t *warning_for(const struct instance *instance, const struct cuckooflow_prefix *prefix)
{
	struct cuckooflow_key found = {0};
	struct cuckooflow_walk walk = {sizeof(walk), note_flow, &found, .outranking = prefix};
	char flow[KEY_DISPLAY_SIZE];
	char text[PREFIX_TEXT_SIZE];
	struct flow_key key;

	while (cuckooflow_walk(instance->engine, &walk, ENTRIES_A_TURN) && !found.ip_version)
		control_yield();
	if (!found.ip_version)
		return NULL;
	flow_key_from_public(&key, &found, instance->options->key_options);
	return json_sprintf("warning: the configured flow %s outranks the ban of %s, and others "
	                    "may; find them with list --net, and delete them",
	                    flow_key_display(flow, &key, instance->options->bidirectional),
	                    text_of(text, prefix));
}

static json_t *run_ban(struct session *session)
{
	struct cuckooflow_ban ban = {sizeof(ban), .label = text_in(session->members, "label"),
	                             .ttl = session->settings.ttl};
	const size_t count = request_items(session, "address");
	json_t *failed = check_addresses(session);
	char text[PREFIX_TEXT_SIZE];
	json_t *warning = NULL;

	if (failed)
		return failed;
	for (size_t i = 0; i < count; i++) {
		const char *problem;

		read_address(session, i, &ban.prefix);
		problem = instance_put_ban(session->instance, &ban);
		if (problem)
			return failure("cannot ban %s%s: %s", text_of(text, &ban.prefix),
			               i + 1 < count ? " and those after it" : "", problem);
		instance_note_ban(session->instance, &ban, false);
	}
	for (size_t i = 0; i < count && !warning; i++) {
		read_address(session, i, &ban.prefix);
		warning = warning_for(session->instance, &ban.prefix);
	}
	return json_pack("{sb sI so*}", "ok", true, "count", (json_int_t)count, "messages",
	                 warning ? json_pack("[o]", warning) : NULL);
}

/* One that is missing does not keep the others from being lifted. */
static json_t *run_unban(struct session *session)
{
	struct cuckooflow_ban ban = {sizeof(ban), .label = session->settings.label};
	char text[PREFIX_TEXT_SIZE];
	json_t *failed = check_addresses(session);

	if (failed)
		return failed;
	for (size_t i = 0; i < request_items(session, "address"); i++) {
		read_address(session, i, &ban.prefix);
		if (cuckooflow_unban(session->instance->engine, &ban.prefix, ban.label, NULL) == 0)
			instance_note_ban(session->instance, &ban, true);
		else if (!failed)
			failed = failure("there is no ban of just %s%s; bans shows those there are",
			                 text_of(text, &ban.prefix),
			                 ban.label ? " with that label" : "");
	}
	return failed ? failed : counted(request_items(session, "address"));
}

static json_t *run_bans(struct session *session)
{
	const struct cuckooflow_ban *ban;
	char text[PREFIX_TEXT_SIZE];
	uint64_t cursor = 0;

	while ((ban = cuckooflow_next_ban(session->instance->engine, &cursor))) {
		send_row(session, "ban",
		         json_pack("{ss ss so}", "address", text_of(text, &ban->prefix), "label",
		                   ban->label, "ttl", seconds_left(ban->ttl)));
		if (session->rows % BANS_A_TURN == 0 && !session_pause(session))
			break;
	}
	return counted(session->rows);
}

const struct command ban_commands[] = {
	{"ban", "address ttl label force ", run_ban, .is_change = true},
	{"unban", "address label ", run_unban, .is_change = true},
	{"bans", "", run_bans},
	{0},
};
