/* SPDX-License-Identifier: BSD-3-Clause */
/* A request on the control socket, and what its client keeps between turns. */
#ifndef APP_REQUEST_H
#define APP_REQUEST_H

#include <sys/socket.h>

#include "instance/filter.h"
#include "queries.h"

struct request;

/* A long reply, which goes on in later turns so that it holds nothing else up. */
struct continuation {
	/* Does a bounded share. Returns the reply's last line, or NULL if there is more. */
	json_t *(*step)(struct request *request);
	void *state; /* from malloc(); freed at the end */
	void (*release)(void *state); /* for what that holds; may be NULL */
	/*
	 * Only for a reply that has no end of its own: whether a step would have anything to do. It
	 * is asked every tick, without the control lock.
	 */
	bool (*has_news)(const void *state);
};

struct session {
	struct continuation rest; /* call command_continue() until its step is NULL */
	bool has_job; /* its reply comes to `job_reply`; then call command_continue() */
	json_t *job_reply;
	uint64_t change; /* the journal's number of the present command's latest change, or 0 */
	bool must_end; /* the next step of a reply that has no end of its own is to be the last */
	int file; /* the descriptor that came with the request, or -1 */
	struct ucred client;
	json_t *command; /* the present request, until it has been answered */
	bool is_change; /* it gives an event even if it succeeds */
	struct event_log *events;
};

/* In a continuation, only the first three are set. */
struct request {
	struct instance *instance;
	struct session *session;
	FILE *reply;
	json_t *members; /* by the time a command runs, numbers have become strings */
	const char *fields[KEY_FIELDS];
};

/* NULL if the member is absent or null. */
static inline const char *request_text(const struct request *request, const char *name)
{
	return json_string_value(json_object_get(request->members, name));
}

/* Takes the line over. */
void send_line(FILE *reply, json_t *line);

/* A command returns what these return. Their argument may be NULL, for want of memory. */
json_t *request_continue(struct request *request, struct continuation rest);
json_t *request_start_job(struct request *request, struct job *job);

/* The one that came with the request, which the caller closes. Returns a failure, or NULL. */
json_t *request_take_socket(struct request *request, int *socket);

/* Returns a failure, or NULL. `*ttl` is in microseconds. */
json_t *request_ttl(const struct request *request, uint64_t *ttl);
/* The same for a boolean. */
json_t *request_flag(const struct request *request, const char *name, bool *is_set);

#endif
