/* SPDX-License-Identifier: BSD-3-Clause */
#include "import_command.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "instance/restore.h"
#include "state/state_stream.h"

#define ENTRIES_A_SLICE 256U
#define BYTES_A_READ 65536U

struct state_import {
	int socket;
	struct state_stream stream;
	bool has_more; /* entries may be waiting in the stream */
	bool has_agreed; /* on what a key is */
	json_int_t entries;
	json_int_t left_out;

	/* The flows of a slice, which go to the engine together. */
	unsigned count;
	struct cuckooflow_update updates[ENTRIES_A_SLICE];
	struct cuckooflow_flow flows[ENTRIES_A_SLICE];
	char labels[ENTRIES_A_SLICE][LABEL_BYTES_MAX + 1];
};

/* The functions that return JSON return a failure, or NULL. */

static json_t *check_stream(struct state_import *self, const struct options *options)
{
	static const char *const messages[] = {
		[STATE_FOREIGN] = "is not from export-state; give what that writes",
		[STATE_NEWER] = "is from a newer cuckooflow; upgrade this one",
		[STATE_DAMAGED] =
			"is damaged, and only what came before is in force; export it again",
	};
	char difference[RESTORE_DIFFERENCE_SIZE];

	if (self->stream.flaw != STATE_SOUND)
		return failure("the stream %s", messages[self->stream.flaw]);
	if (self->has_agreed || !state_stream_has_header(&self->stream))
		return NULL;
	self->has_agreed = !restore_keys_differ(&self->stream.header, options, difference);
	return self->has_agreed
	               ? NULL
	               : failure("the stream is from an instance %s; start both the same way",
	                         difference);
}

static void add_flow(struct state_import *self, const struct instance *instance,
                     const struct saved_flow *entry, uint64_t calendar_now)
{
	struct cuckooflow_flow *flow = &self->flows[self->count];
	const bool has_ended = restore_is_gone(entry, calendar_now);

	*flow = entry->flow;
	flow->label = memcpy(self->labels[self->count], flow->label, strlen(flow->label) + 1);
	flow->ttl = entry->expires_at && !has_ended ? entry->expires_at - calendar_now : 0;
	flow->record =
		(struct cuckooflow_traffic){0}; /* that is for the other instance to report */
	restore_undate(instance, &flow->total);
	self->updates[self->count++] = (struct cuckooflow_update){flow, has_ended};
}

static json_t *merge_ban(struct request *request, struct saved_flow *entry, uint64_t calendar_now)
{
	char *message = NULL;
	json_t *failed = NULL;

	if (restore_ban(request->instance, entry, calendar_now, &message))
		request->session->change =
			journal_note(&request->instance->journal, entry, entry->is_removal);
	else
		failed = failure("cannot import a ban: %s", message ? message : OUT_OF_MEMORY);
	free(message);
	return failed;
}

static json_t *conclude_flow(struct state_import *self, struct request *request,
                             const struct cuckooflow_update *update, uint64_t calendar_now)
{
	struct instance *instance = request->instance;
	const struct cuckooflow_flow *flow = update->flow;
	const bool is_learned = flow->origin == CUCKOOFLOW_LEARNED;

	if (update->error == -EINVAL)
		return is_learned
		               ? failure("the stream has learned flows, and this instance learns "
		                         "none; start both the same way")
		               : failure("the stream has a flow with the action '%s', and such a "
		                         "port is not in use; start both with the same ports",
		                         ACTION_TEXT(&flow->action));
	if (update->error && !is_learned)
		return failure("cannot import a flow: %s",
		               instance_explain(instance, update->error));
	if (update->error && self->left_out++ == 0)
		report("warning: import-state is leaving out learned flows: %s",
		       instance_explain(instance, update->error));
	if (!is_learned)
		request->session->change = journal_note(
			&instance->journal,
			(struct saved_flow[]){instance_entry_of(instance, flow, calendar_now)},
			update->has_ended);
	return NULL;
}

static json_t *merge_slice(struct state_import *self, struct request *request)
{
	struct instance *instance = request->instance;
	const uint64_t calendar_now = system_clock(CLOCK_REALTIME);
	struct saved_flow entry;
	json_t *failed = NULL;

	self->count = 0;
	for (unsigned i = 0; i < ENTRIES_A_SLICE && !failed; i++, self->entries++) {
		self->has_more = state_stream_next(&self->stream, &entry);
		failed = check_stream(self, instance->options);
		if (failed || !self->has_more)
			break;
		if (entry.is_ban)
			failed = merge_ban(request, &entry, calendar_now);
		else
			add_flow(self, instance, &entry, calendar_now);
	}
	instance->is_importing = true;
	cuckooflow_merge(instance->engine, self->updates, self->count);
	instance->is_importing = false;
	for (unsigned i = 0; i < self->count; i++) {
		json_t *refusal = conclude_flow(self, request, &self->updates[i], calendar_now);

		if (failed)
			json_decref(refusal);
		else
			failed = refusal;
	}
	return failed;
}

static json_t *last_line(const struct state_import *self)
{
	if (self->has_more || !state_stream_may_end(&self->stream))
		return failure("the stream was cut short, and only what came before is in force; "
		               "check the other end, and export again");
	return success("imported",
	               json_pack("{sI sI}", "entries", self->entries, "left_out", self->left_out));
}

static json_t *step(struct request *request)
{
	struct state_import *self = request->session->rest.state;

	if (request->session->must_end)
		return failure("the import was stopped before the stream's end; start it again");
	if (!self->has_more) {
		uint8_t bytes[BYTES_A_READ];
		const ssize_t size = recv(self->socket, bytes, sizeof(bytes), MSG_DONTWAIT);

		if (size < 0 && (errno == EAGAIN || errno == EINTR))
			return NULL;
		if (size <= 0)
			return last_line(self);
		if (!state_stream_add(&self->stream, bytes, (size_t)size))
			return failure(OUT_OF_MEMORY);
	}
	return merge_slice(self, request);
}

static bool has_news(const void *state)
{
	const struct state_import *self = state;

	return self->has_more || poll(&(struct pollfd){self->socket, POLLIN}, 1, 0) > 0;
}

static void release(void *state)
{
	struct state_import *self = state;

	state_stream_free(&self->stream);
	close(self->socket);
}

json_t *run_import_state(struct request *request)
{
	struct state_import *self = calloc(1, sizeof(*self));
	json_t *failed = self ? request_take_socket(request, &self->socket) : NULL;

	if (!failed)
		return request_continue(request,
		                        (struct continuation){step, self, release, has_news});
	free(self);
	return failed;
}
