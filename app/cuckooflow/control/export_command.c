/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Walks go only as fast as the reader, and changes come between their slices in the order of time.
 * So only changes can pile up, and a reader that lets too many do so is cut off.
 */
#include "export_command.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "instance/restore.h"

#define ENTRIES_A_SLICE 1024U
#define SEARCHED_A_SLICE 8192U
#define SEARCH_PAUSE 250000U
#define REFRESH_PAUSE_MAX 10000000U
#define REFRESHES_A_TIMEOUT 4U
#define SILENCE_MAX 1000000U /* only a write shows a pipe that its reader has gone */

struct state_export {
	struct follower follower;
	struct instance *instance;
	int socket;
	uint64_t calendar_now; /* at the start of the slice */

	uint64_t ban_cursor;
	bool has_bans;
	struct cuckooflow_walk table;
	bool has_table;
	bool is_whole; /* the empty block has been made */
	/* Of the busy flows, which the other end would otherwise take for idle. */
	struct cuckooflow_walk refresh;
	uint64_t refreshed_at; /* when the present or the latest one began */
	bool is_refreshing;

	/* What is on its way: the header or a block's head, and then the entries. */
	uint8_t head[STATE_HEADER_SIZE_MAX];
	size_t head_size;
	struct state_block sending;
	size_t sent;
	uint64_t id;
	uint64_t offset;
	uint64_t sealed_at;
};

static void add_flow(void *context, const struct cuckooflow_flow *flow)
{
	struct state_export *self = context;
	const struct saved_flow entry = instance_entry_of(self->instance, flow, self->calendar_now);

	state_block_add(&self->follower.waiting, &entry);
}

static void note_change(void *context, const struct cuckooflow_flow *flow)
{
	struct instance *instance = context;
	const struct saved_flow entry = instance_entry_of(instance, flow, 0);

	if (instance->followers.has_searched)
		followers_note(&instance->followers, &entry, true);
}

static void search_for_changes(struct instance *instance)
{
	struct followers *followers = &instance->followers;

	followers->search =
		(struct cuckooflow_walk){sizeof(followers->search), note_change, instance,
	                                 .cursor = followers->search.cursor, .only_changed = true};
	if (cuckooflow_walk(instance->engine, &followers->search, SEARCHED_A_SLICE))
		return;
	followers->search.cursor = 0;
	followers->search_at = live_clock() + SEARCH_PAUSE;
	followers->has_searched = true;
}

static bool search_is_due(const struct state_export *self)
{
	return self->follower.stays && live_clock() >= self->instance->followers.search_at;
}

static bool refresh_is_due(const struct state_export *self)
{
	const struct cuckooflow_config *config = &self->instance->engine_options.config;
	const uint64_t timeouts[] = {config->idle_timeout, config->answered_timeout,
	                             config->established_timeout};
	uint64_t pause = REFRESH_PAUSE_MAX;

	for (size_t i = 0; i < ARRAY_SIZE(timeouts); i++)
		pause = timeouts[i] ? MIN(pause, timeouts[i] / REFRESHES_A_TIMEOUT) : pause;
	return self->is_refreshing || live_clock() - self->refreshed_at >= pause;
}

static void refresh(struct state_export *self)
{
	if (!self->is_refreshing) {
		self->refresh = (struct cuckooflow_walk){sizeof(self->refresh), add_flow, self,
		                                         .active_since = self->refreshed_at};
		self->refreshed_at = live_clock();
	}
	self->is_refreshing =
		cuckooflow_walk(self->instance->engine, &self->refresh, ENTRIES_A_SLICE);
}

static void add_bans(struct state_export *self)
{
	for (unsigned i = 0; i < ENTRIES_A_SLICE && !self->has_bans; i++) {
		const struct cuckooflow_ban *ban =
			cuckooflow_next_ban(self->instance->engine, &self->ban_cursor);

		self->has_bans = !ban;
		if (ban)
			state_block_add(&self->follower.waiting, (struct saved_flow[]){entry_of_ban(
									 ban, self->calendar_now)});
	}
}

static bool has_all(const struct state_export *self)
{
	return self->has_table && !self->follower.lacks_configured;
}

static void add_slice(struct state_export *self)
{
	if (self->has_table && self->follower.lacks_configured) {
		self->table.cursor = 0;
		self->table.only_configured = true;
		self->has_table = self->follower.lacks_configured = false;
	}
	if (!self->has_bans)
		add_bans(self);
	/* The first search throws away what it finds, so the table must be read after it. */
	else if (!self->has_table &&
	         (!self->follower.stays || self->instance->followers.has_searched))
		self->has_table =
			!cuckooflow_walk(self->instance->engine, &self->table, ENTRIES_A_SLICE);
	if (self->is_whole && refresh_is_due(self))
		refresh(self);
}

static bool block_is_due(const struct state_export *self)
{
	return self->follower.waiting.size > 0 ||
	       (self->is_whole ? live_clock() - self->sealed_at >= SILENCE_MAX : has_all(self));
}

static void seal_block(struct state_export *self)
{
	self->sending = self->follower.waiting;
	self->sending.time = self->calendar_now;
	self->follower.waiting = (struct state_block){0};
	state_encode_block_head(self->head, &self->sending, self->id + self->offset);
	self->head_size = STATE_BLOCK_HEAD_SIZE;
	self->is_whole |= self->sending.size == 0;
	self->sealed_at = live_clock();
}

/* Returns false if the reader has gone. */
static bool send_some(struct state_export *self)
{
	while (self->sent < self->head_size + self->sending.size) {
		const bool in_head = self->sent < self->head_size;
		const ssize_t size =
			send(self->socket,
		             in_head ? self->head + self->sent
		                     : self->sending.entries + (self->sent - self->head_size),
		             self->head_size + (in_head ? 0 : self->sending.size) - self->sent,
		             MSG_DONTWAIT | MSG_NOSIGNAL);

		if (size < 0)
			return errno == EAGAIN || errno == EINTR;
		self->sent += (size_t)size;
	}
	self->offset += self->sent;
	self->head_size = self->sent = 0;
	state_block_clear(&self->sending);
	return true;
}

static bool is_behind(const struct state_export *self)
{
	return self->follower.waiting.size + self->head_size + self->sending.size - self->sent >
	       FOLLOWER_BACKLOG_MAX;
}

static json_t *step(struct request *request)
{
	struct state_export *self = request->session->rest.state;

	self->calendar_now = system_clock(CLOCK_REALTIME);
	if (search_is_due(self))
		search_for_changes(self->instance);
	if (self->head_size == 0)
		add_slice(self);
	if (is_behind(self))
		return failure("the reader fell 64 MiB behind the changes, and is cut off; start "
		               "again, with a faster reader or link");
	if (self->follower.waiting.out_of_memory)
		return failure(OUT_OF_MEMORY);
	if (self->head_size == 0 && block_is_due(self))
		seal_block(self);
	if (!send_some(self))
		return failure("the stream's reader has gone; start both ends again");
	if (!self->follower.stays && self->is_whole && self->head_size == 0)
		return json_pack("{sb}", "ok", true);
	if (!request->session->must_end)
		return NULL;
	return self->follower.stays && self->is_whole
	               ? json_pack("{sb}", "ok", true)
	               : failure("the export was stopped before it was whole; ask again");
}

static bool has_news(const void *state)
{
	const struct state_export *self = state;

	if (search_is_due(self) || is_behind(self))
		return true;
	if (self->head_size > 0)
		return poll(&(struct pollfd){self->socket, POLLOUT}, 1, 0) > 0;
	return !has_all(self) || block_is_due(self) || refresh_is_due(self);
}

static void release(void *state)
{
	struct state_export *self = state;

	followers_remove(&self->instance->followers, &self->follower);
	state_block_clear(&self->sending);
	close(self->socket);
}

json_t *run_export_state(struct request *request)
{
	struct state_header header = restore_header_of(request->instance->options);
	struct state_export *self;
	bool follows;
	int socket;
	json_t *failed = request_flag(request, "follow", &follows);

	failed = failed ? failed : request_take_socket(request, &socket);
	if (failed)
		return failed;
	self = malloc(sizeof(*self));
	if (!self) {
		close(socket);
		return failure(OUT_OF_MEMORY);
	}
	header.id = header.saved_at;
	*self = (struct state_export){{.stays = follows},
	                              request->instance,
	                              socket,
	                              .table = {sizeof(self->table), add_flow, self},
	                              .refreshed_at = live_clock(),
	                              .id = header.id};
	self->head_size = (size_t)(state_encode_header(self->head, &header) - self->head);
	followers_add(&request->instance->followers, &self->follower);
	return request_continue(request, (struct continuation){step, self, release, has_news});
}
