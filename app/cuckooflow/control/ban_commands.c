/* SPDX-License-Identifier: BSD-3-Clause */
#include "ban_commands.h"

#include <stdlib.h>

#include "packet/key_text.h"

#define BANS_A_TURN 512U
#define ENTRIES_A_TURN 16384U
#define WIDEST_IPV4 8U /* without force */
#define WIDEST_IPV6 16U

/* The addresses of a request, and the search for a configured flow that outranks their bans. */
struct addresses {
	struct cuckooflow_walk walk;
	struct cuckooflow_key outranking; /* its `ip_version` is 0 until one is found */
	size_t searched;
	size_t count;
	struct cuckooflow_prefix prefixes[];
};

static const char *text_of(char text[PREFIX_TEXT_SIZE], const struct cuckooflow_prefix *given)
{
	struct prefix prefix;

	prefix_from_public(&prefix, given);
	return prefix_format(text, &prefix);
}

static json_t *add_address(struct addresses *self, const char *text, bool may_be_wide)
{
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
	if (!may_be_wide &&
	    prefix.length < (prefix.family == FAMILY_IPV4 ? WIDEST_IPV4 : WIDEST_IPV6))
		return failure(
			"'%s' is wider than /8, or /16 for IPv6; if that is meant, add --force",
			text);
	self->prefixes[self->count++] = prefix_to_public(&prefix);
	return NULL;
}

static json_t *abandon(struct addresses *self, json_t *reply)
{
	free(self);
	return reply;
}

/* Returns a failure, or NULL. All are read before any takes effect. */
static json_t *read_addresses(const struct request *request, bool may_be_wide,
                              struct addresses **made)
{
	const json_t *member = json_object_get(request->members, "address");
	size_t count = json_array_size(member) ? json_array_size(member) : 1;
	struct addresses *self = calloc(1, sizeof(*self) + count * sizeof(*self->prefixes));
	json_t *failed = NULL;

	*made = NULL;
	if (!self)
		return failure(OUT_OF_MEMORY);
	for (size_t i = 0; i < count && !failed; i++)
		failed = add_address(self,
		                     json_string_value(json_is_array(member)
		                                               ? json_array_get(member, i)
		                                               : member),
		                     may_be_wide);
	if (failed)
		return abandon(self, failed);
	*made = self;
	return NULL;
}

static json_t *reply_for(const struct addresses *self)
{
	return success("count", json_integer((json_int_t)self->count));
}

static void note_flow(void *context, const struct cuckooflow_flow *flow)
{
	((struct addresses *)context)->outranking = flow->key;
}

static json_t *continue_search(struct request *request)
{
	struct addresses *self = request->session->rest.state;
	const struct options *options = request->instance->options;
	char flow[KEY_DISPLAY_SIZE];
	char text[PREFIX_TEXT_SIZE];
	struct flow_key key;
	json_t *reply;

	for (; self->searched < self->count; self->searched++) {
		bool has_more;

		self->walk.outranking = &self->prefixes[self->searched];
		has_more = cuckooflow_walk(request->instance->engine, &self->walk, ENTRIES_A_TURN);
		if (self->outranking.ip_version)
			break;
		if (has_more)
			return NULL;
		self->walk.cursor = 0;
	}
	reply = reply_for(self);
	if (!self->outranking.ip_version)
		return reply;
	flow_key_from_public(&key, &self->outranking, options->key_options);
	json_object_set_new(
		reply, "messages",
		json_pack(
			"[o]",
			json_sprintf("warning: the configured flow %s outranks the ban of %s, and "
	                             "others may; find them with list --net, and delete them",
	                             flow_key_display(flow, &key, options->bidirectional),
	                             text_of(text, self->walk.outranking))));
	return reply;
}

json_t *run_ban(struct request *request)
{
	const char *label = request_text(request, "label");
	struct cuckooflow_ban ban = {sizeof(ban), .label = label ? label : ""};
	struct addresses *self = NULL;
	bool forced;
	json_t *failed = request_flag(request, "force", &forced);

	failed = failed ? failed : request_ttl(request, &ban.ttl);
	failed = failed ? failed : read_addresses(request, forced, &self);
	if (!self)
		return failed;
	for (size_t i = 0; i < self->count && !failed; i++) {
		char text[PREFIX_TEXT_SIZE];
		char *message;

		ban.prefix = self->prefixes[i];
		if (cuckooflow_ban(request->instance->engine, &ban, &message) != 0)
			failed = failure("cannot ban %s%s: %s", text_of(text, &ban.prefix),
			                 i + 1 < self->count ? " and those after it" : "",
			                 message ? message : OUT_OF_MEMORY);
		else
			request->session->change =
				instance_note_ban(request->instance, &ban, false);
		free(message);
	}
	if (failed)
		return abandon(self, failed);
	self->walk = (struct cuckooflow_walk){sizeof(self->walk), note_flow, self};
	return request_continue(request, (struct continuation){continue_search, self});
}

/* One that is missing does not keep the others from being lifted. */
json_t *run_unban(struct request *request)
{
	struct cuckooflow_ban ban = {sizeof(ban), .label = request_text(request, "label")};
	struct addresses *self;
	json_t *failed = read_addresses(request, true, &self);
	char text[PREFIX_TEXT_SIZE];

	if (!self)
		return failed;
	for (size_t i = 0; i < self->count; i++) {
		ban.prefix = self->prefixes[i];
		if (cuckooflow_unban(request->instance->engine, &ban.prefix, ban.label, NULL) == 0)
			request->session->change = instance_note_ban(request->instance, &ban, true);
		else if (!failed)
			failed = failure("there is no ban of just %s%s; bans shows those there are",
			                 text_of(text, &ban.prefix),
			                 ban.label ? " with that label" : "");
	}
	return abandon(self, failed ? failed : reply_for(self));
}

struct ban_cursor {
	uint64_t place;
	json_int_t count;
};

static json_t *continue_bans(struct request *request)
{
	struct ban_cursor *cursor = request->session->rest.state;

	for (unsigned i = 0; i < BANS_A_TURN; i++, cursor->count++) {
		const struct cuckooflow_ban *ban =
			cuckooflow_next_ban(request->instance->engine, &cursor->place);
		char text[PREFIX_TEXT_SIZE];

		if (!ban)
			return success("count", json_integer(cursor->count));
		send_line(request->reply,
		          json_pack("{s{ss ss so}}", "ban", "address", text_of(text, &ban->prefix),
		                    "label", ban->label, "ttl", seconds_left(ban->ttl)));
	}
	return NULL;
}

json_t *run_bans(struct request *request)
{
	return request_continue(
		request,
		(struct continuation){continue_bans, calloc(1, sizeof(struct ban_cursor))});
}
