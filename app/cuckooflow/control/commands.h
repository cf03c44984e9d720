/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The commands of the control socket, from request to reply. docs/control.md is the protocol. A new
 * one is a row in the table of its file, and a row in that of cuckooflow-ctl. Control thread only.
 */
#ifndef APP_COMMANDS_H
#define APP_COMMANDS_H

#include <sys/socket.h>

#include "instance/filter.h"
#include "instance/instance.h"
#include "instance/reply.h"
#include "packet/key_text.h"

#define KEY_MEMBERS "proto src sport dst dport zone "
#define FILTER_MEMBERS "net proto port label "

/* A client. Begin with the first three members, and all else zero. */
struct session {
	struct instance *instance;
	int received; /* a descriptor that it has sent, and that no command has taken yet, or -1 */
	struct ucred client;
	FILE *reply; /* gets the whole lines of the present turn */
	uint64_t change; /* the journal's number of the present command's latest change, or 0 */

	/* The rest is about the present request, and zero between requests. */
	json_t *members; /* by the time a command runs, numbers have become strings */
	const struct command *command;
	void *state; /* the command's own, which is freed at the end */
	int file; /* only if the command takes one, and then -1 if none came; closed at the end */
	uint64_t rows; /* sent so far */
	bool has_job; /* whose reply comes to `job_reply` */
	json_t *job_reply;
	bool is_stream; /* the reply has no end of its own */
	bool must_end; /* the stream's next step is to be its last */

	/* The members that several commands take. */
	struct cuckooflow_key key;
	struct filter filter;
	struct cuckooflow_settings settings; /* action, label and ttl */
};

struct command {
	const char *name;
	const char *members; /* each followed by a space */
	/*
	 * These return the reply's last line, or NULL if there is more. `run` comes first, and then
	 * `step` does a bounded share in each turn, so that it holds nothing else up. A command
	 * needs only one of them.
	 */
	json_t *(*run)(struct session *session);
	json_t *(*step)(struct session *session);
	size_t state_size;
	bool is_change; /* it gives an event even if it succeeds */
	bool takes_file;
	/* For a stream: whether a step has work. It is asked every tick, without the control lock.
	 */
	bool (*has_news)(const struct session *session);
	void (*release)(struct session *session); /* undoes a `run` that returned NULL */
};

/* Each ends with a row that has no name. */
extern const struct command ban_commands[], event_commands[], export_commands[], flood_commands[],
	flow_commands[], import_commands[], instance_commands[], list_commands[], trace_commands[];

/* For the socket. While `command` is set, continue the reply and run no other request. */
void session_run(struct session *session, const char *line, size_t length);
void session_continue(struct session *session);
/* For when nobody reads it any more. A job is seen through. */
void session_stop_reply(struct session *session);
void session_end(struct session *session);

/* For commands. This is NULL if the member is absent or null. */
static inline const char *request_text(const struct session *session, const char *name)
{
	return json_string_value(json_object_get(session->members, name));
}

static inline bool request_flag(const struct session *session, const char *name)
{
	return json_is_true(json_object_get(session->members, name));
}

/* For a member that is one value or an array of them. There is always a first, which may be NULL.
 */
size_t request_items(const struct session *session, const char *name);
const char *request_item(const struct session *session, const char *name, size_t i);

/* These two take the JSON over. A row is {KIND: VALUE}, and is counted. */
void send_line(struct session *session, json_t *line);
void send_row(struct session *session, const char *kind, json_t *value);
/* The last line after rows. */
json_t *counted(uint64_t count);
/* A command returns what this returns. The job may be NULL, for want of memory. */
json_t *start_job(struct session *session, struct job *job);
/* Returns a failure unless the request came with a socket. */
json_t *need_socket(struct session *session);
/* `client` is NULL for a signal, `request` if it was not JSON, and `reply` if the client left. */
void note_command(struct event_log *log, const struct ucred *client, json_t *request,
                  const json_t *reply);

/* Also for telemetry and the explain of files. These two return a failure, or NULL. */
json_t *read_key(const struct instance *instance, const char *const fields[KEY_FIELDS],
                 struct cuckooflow_key *key);
json_t *find_flow(const struct instance *instance, const struct cuckooflow_key *key,
                  const struct cuckooflow_flow **flow);
const char *flow_origin(const struct cuckooflow_flow *flow);
json_t *flow_as_json(const struct instance *instance, const struct cuckooflow_flow *flow);
/* The reply of explain. Without the texts, it is about a whole SYN on port 0. */
json_t *explain_packet(struct cuckooflow *engine, const struct cuckooflow_key *key,
                       const struct packet_texts *texts);

#endif
