/* SPDX-License-Identifier: BSD-3-Clause */
#include "commands.h"

#define BANS_A_TURN 512U
#define ENTRIES_A_TURN 16384U
#define WIDEST_IPV4 8U /* without force */
#define WIDEST_IPV6 16U

/* For a configured flow that outranks one of the new bans. */
struct search {
	struct cuckooflow_walk walk;
	size_t address; /* the number of the one in hand */
	struct cuckooflow_prefix prefix;
	struct cuckooflow_key found; /* its `ip_version` is 0 until then */
};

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

static void note_flow(void *search, const struct cuckooflow_flow *flow)
{
	((struct search *)search)->found = flow->key;
}

static json_t *run_ban(struct session *session)
{
	struct cuckooflow_ban ban = {sizeof(ban), .label = text_in(session->members, "label"),
	                             .ttl = session->settings.ttl};
	const size_t count = request_items(session, "address");
	json_t *failed = check_addresses(session);
	struct search *self = session->state;
	char text[PREFIX_TEXT_SIZE];

	for (size_t i = 0; i < count && !failed; i++) {
		const char *problem;

		read_address(session, i, &ban.prefix);
		problem = instance_put_ban(session->instance, &ban);
		if (problem)
			return failure("cannot ban %s%s: %s", text_of(text, &ban.prefix),
			               i + 1 < count ? " and those after it" : "", problem);
		session->change = instance_note_ban(session->instance, &ban, false);
	}
	self->walk = (struct cuckooflow_walk){sizeof(self->walk), note_flow, self,
	                                      .outranking = &self->prefix};
	return failed;
}

static json_t *with_warning(json_t *reply, const struct search *self, const struct options *options)
{
	char flow[KEY_DISPLAY_SIZE];
	char text[PREFIX_TEXT_SIZE];
	struct flow_key key;
	json_t *warning;

	flow_key_from_public(&key, &self->found, options->key_options);
	warning = json_sprintf("warning: the configured flow %s outranks the ban of %s, and others "
	                       "may; find them with list --net, and delete them",
	                       flow_key_display(flow, &key, options->bidirectional),
	                       text_of(text, &self->prefix));
	json_object_set_new(reply, "messages", json_pack("[o]", warning));
	return reply;
}

static json_t *step_ban(struct session *session)
{
	const size_t count = request_items(session, "address");
	struct search *self = session->state;

	for (; self->address < count; self->address++, self->walk.cursor = 0) {
		bool has_more;

		read_address(session, self->address, &self->prefix);
		has_more = cuckooflow_walk(session->instance->engine, &self->walk, ENTRIES_A_TURN);
		if (self->found.ip_version)
			return with_warning(counted(count), self, session->instance->options);
		if (has_more)
			return NULL;
	}
	return counted(count);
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
			session->change = instance_note_ban(session->instance, &ban, true);
		else if (!failed)
			failed = failure("there is no ban of just %s%s; bans shows those there are",
			                 text_of(text, &ban.prefix),
			                 ban.label ? " with that label" : "");
	}
	return failed ? failed : counted(request_items(session, "address"));
}

/* Its state is the engine's cursor. */
static json_t *step_bans(struct session *session)
{
	for (unsigned i = 0; i < BANS_A_TURN; i++) {
		const struct cuckooflow_ban *ban =
			cuckooflow_next_ban(session->instance->engine, session->state);
		char text[PREFIX_TEXT_SIZE];

		if (!ban)
			return counted(session->rows);
		send_row(session, "ban",
		         json_pack("{ss ss so}", "address", text_of(text, &ban->prefix), "label",
		                   ban->label, "ttl", seconds_left(ban->ttl)));
	}
	return NULL;
}

const struct command ban_commands[] = {
	{"ban", "address ttl label force ", run_ban, step_ban, sizeof(struct search),
         .is_change = true},
	{"unban", "address label ", run_unban, .is_change = true},
	{"bans", "", NULL, step_bans, sizeof(uint64_t)},
	{0},
};
