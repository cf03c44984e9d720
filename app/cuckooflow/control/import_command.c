/* SPDX-License-Identifier: BSD-3-Clause */
/* import-state: merges what export-state has written into the running instance. */
#include <errno.h>
#include <poll.h>

#include "base/clock.h"
#include "commands.h"

#define ENTRIES_A_SLICE 256U
#define BYTES_A_READ 65536U

struct state_import {
	struct instance *instance;
	struct state_reader stream;
	bool has_more; /* entries may be waiting in the stream */
	bool has_agreed; /* on what a key is */
	json_int_t entries;
	json_int_t left_out;

	/* The flows of a slice, which go to the engine together. */
	unsigned count;
	struct cuckooflow_update updates[ENTRIES_A_SLICE];
	struct kept_flow flows[ENTRIES_A_SLICE];
};

/* The functions that return JSON return a failure, or NULL. */

static json_t *check_stream(struct state_import *self)
{
	static const char *const messages[] = {
		[STATE_FOREIGN] = "is not from export-state; give what that writes",
		[STATE_NEWER] = "is from a newer cuckooflow; upgrade this one",
		[STATE_DAMAGED] =
			"is damaged, and only what came before is in force; export it again",
	};
	char difference[KEYS_DIFFERENCE_SIZE];

	if (self->stream.flaw != STATE_SOUND)
		return failure("the stream %s", messages[self->stream.flaw]);
	if (self->has_agreed || !state_reader_has_header(&self->stream))
		return NULL;
	self->has_agreed = !keys_differ(&self->stream.header, self->instance->options, difference);
	return self->has_agreed
	               ? NULL
	               : failure("the stream is from an instance %s; start both the same way",
	                         difference);
}

static json_t *take_entry(struct state_import *self, struct state_entry *entry, uint64_t now)
{
	struct kept_flow *kept = &self->flows[self->count];
	const char *problem;

	if (entry->kind == STATE_FLOW) {
		self->updates[self->count++] = (struct cuckooflow_update){
			&kept->flow, !instance_undate(self->instance, entry, now)};
		keep_flow(kept, &entry->flow);
		/* That is for the other instance to report. */
		kept->flow.record = (struct cuckooflow_traffic){0};
		return NULL;
	}
	problem = instance_restore_entry(self->instance, entry, now);
	if (problem)
		return failure("cannot import a %s: %s",
		               entry->kind == STATE_BAN ? "ban" : "mitigation", problem);
	journal_note(&self->instance->journal, entry);
	return NULL;
}

static json_t *conclude_flow(struct state_import *self, const struct cuckooflow_update *update,
                             uint64_t now)
{
	struct instance *instance = self->instance;
	const struct cuckooflow_flow *flow = update->flow;
	const bool is_learned = flow->origin == CUCKOOFLOW_LEARNED;

	if (update->error == -EINVAL && is_learned)
		return failure("the stream has learned flows, and this instance learns none; start "
		               "both the same way");
	if (update->error == -EINVAL)
		return failure("the stream has a flow with the action '%s', and such a port is not "
		               "in use; start both with the same ports",
		               ACTION_TEXT(&flow->action));
	if (update->error && !is_learned)
		return failure("cannot import a flow: %s",
		               instance_explain(instance, update->error));
	if (update->error && self->left_out++ == 0)
		report("warning: import-state is leaving out learned flows: %s",
		       instance_explain(instance, update->error));
	if (!is_learned) {
		struct state_entry entry = instance_entry_of(instance, flow, now);

		entry.is_removal = update->has_ended;
		journal_note(&instance->journal, &entry);
	}
	return NULL;
}

static json_t *merge_slice(struct state_import *self)
{
	const uint64_t now = system_clock(CLOCK_REALTIME);
	struct state_entry entry;
	json_t *failed = NULL;

	self->count = 0;
	for (unsigned i = 0; i < ENTRIES_A_SLICE && !failed; i++, self->entries++) {
		self->has_more = state_reader_next(&self->stream, &entry);
		failed = check_stream(self);
		if (failed || !self->has_more)
			break;
		failed = take_entry(self, &entry, now);
	}
	self->instance->is_importing = true;
	cuckooflow_merge(self->instance->engine, self->updates, self->count);
	self->instance->is_importing = false;
	for (unsigned i = 0; i < self->count; i++)
		failed = first_failure(failed, conclude_flow(self, &self->updates[i], now));
	return failed;
}

static json_t *merge_stream(struct state_import *self, struct session *session)
{
	json_t *failed = NULL;

	while (!failed) {
		uint8_t bytes[BYTES_A_READ];
		ssize_t size;

		if (!session_wait(session, POLLIN, STREAM_TICK))
			return failure(
				"the import was stopped before the stream's end; start it again");
		size = recv(session->file, bytes, sizeof(bytes), MSG_DONTWAIT);
		if (size == 0 || (size < 0 && errno != EAGAIN))
			break;
		if (size > 0 && !state_reader_add(&self->stream, bytes, (size_t)size))
			return failure(OUT_OF_MEMORY);
		while (!(failed = merge_slice(self)) && self->has_more)
			control_yield();
	}
	if (!failed && (!self->stream.is_whole || self->stream.taken < self->stream.size))
		return failure("the stream was cut short, and only what came before is in force; "
		               "check the other end, and export again");
	return failed;
}

static json_t *run(struct session *session)
{
	struct state_import self = {session->instance};
	json_t *failed = need_socket(session);

	failed = failed ? failed : merge_stream(&self, session);
	state_reader_close(&self.stream);
	return failed ? failed
	              : success("imported", json_pack("{sI sI}", "entries", self.entries,
	                                              "left_out", self.left_out));
}

const struct command import_commands[] = {
	{"import-state", "", run, .is_change = true, .takes_file = true},
	{0},
};
