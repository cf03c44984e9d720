/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The commands of the control socket, from request to reply. docs/control.md is the protocol. A new
 * one is a row in the table of its file, and a row in that of cuckooflow-ctl.
 *
 * Contract: each client has a thread, which runs its commands under the control lock. That lock
 * also guards what other threads see of a session. Sending a line only queues it. The calls that
 * send the queue let go of the lock, so a callback of the engine must not make them.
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

#define HELD_LINES_MAX 1024U
#define STREAM_TICK 5 /* milliseconds, for which a stream with no news sleeps */

/* A client. Begin with the first five members, and all else zero. */
struct session {
	struct instance *instance;
	int fd;
	FILE *out; /* of `fd` */
	int received; /* a descriptor that it has sent, and that no command has taken yet, or -1 */
	struct ucred client;

	struct session *next; /* in the list of clients */
	bool is_idle; /* it has all its replies, and is waited for */
	bool has_spoken;
	bool must_end; /* set by another thread: it is to run no further request */
	bool has_next; /* a further request has come, which ends a stream */

	json_t *lines; /* that are yet to be sent */
	bool confirms[HELD_LINES_MAX]; /* which of those hold only if `change` becomes durable */
	uint64_t change; /* the journal's number, or 0 */

	/* The rest is about the present request. */
	json_t *members; /* by the time a command runs, numbers have become strings */
	const struct command *command;
	int file; /* only if the command takes one, and then -1 if none came; closed at the end */
	uint64_t rows; /* sent so far */
	bool was_cut; /* so whatever the command returns is not its reply */

	/* The members that several commands take. */
	struct cuckooflow_key key;
	struct filter filter;
	struct cuckooflow_settings settings; /* action, label and ttl */
};

struct command {
	const char *name;
	const char *members; /* each followed by a space */
	json_t *(*run)(struct session *session); /* returns the reply's last line */
	bool is_change; /* it gives an event even if it succeeds */
	bool is_job; /* it runs under the job lock, and is seen through whatever happens */
	bool takes_file;
};

/* Each ends with a row that has no name. */
extern const struct command ban_commands[], change_commands[], event_commands[], export_commands[],
	flood_commands[], flow_commands[], import_commands[], list_commands[], trace_commands[];

/* Answers requests until the client has no more, or must end. */
void session_serve(struct session *session);
void session_run(struct session *session, const char *line, size_t length);
void session_close(struct session *session);

/* These take the JSON over. A row is {KIND: VALUE}, and is counted. */
void send_line(struct session *session, json_t *line);
void send_row(struct session *session, const char *kind, json_t *value);
/* It also sends the queue, unless that has to wait for the journal. */
void send_last_line(struct session *session, json_t *line);

/* Sends the queue, once the changes that it confirms are durable. False if the reader has gone. */
bool session_flush(struct session *session);
/* That, between the slices of a listing. Returns false if the listing is to be cut short. */
bool session_pause(struct session *session);
/* That, in a stream. It then sleeps unless `file` has such events. False if it is to end. */
bool session_wait(struct session *session, short events, int milliseconds);

/* For commands. This is NULL if the member is absent or null. */
static inline const char *request_text(const struct session *session, const char *name)
{
	return json_string_value(json_object_get(session->members, name));
}

static inline bool request_flag(const struct session *session, const char *name)
{
	return json_is_true(json_object_get(session->members, name));
}

/* For a member that is a value or an array of them. There is always a first, perhaps NULL. */
size_t request_items(const struct session *session, const char *name);
const char *request_item(const struct session *session, const char *name, size_t i);

/* The last line after rows. */
json_t *counted(uint64_t count);
/* Of two failures, either of which may be NULL. The other is freed. */
json_t *first_failure(json_t *first, json_t *second);
/* Returns a failure unless the request came with a socket. */
json_t *need_socket(struct session *session);
/* `client` is NULL for a signal, and `request` if it was not JSON. */
void note_command(struct event_log *log, const struct ucred *client, json_t *request,
                  const json_t *reply);
/* As the command does, but with its messages on stderr. */
void reload_on_signal(struct instance *instance);
/* A row "route" for each vector, or for each of its sources. Returns false when out of memory. */
bool flowspec_send(struct session *session, const struct cuckooflow_incident *incident);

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
