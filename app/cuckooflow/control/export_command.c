/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * export-state: the state file's contents, and then the changes, for a standby.
 *
 * Walks go only as fast as the reader, and changes come between their slices in the order of time.
 * So only changes can pile up, and a reader that lets too many do so is cut off.
 */
#include <errno.h>
#include <poll.h>
#include <sys/param.h>

#include "base/clock.h"
#include "commands.h"

#define SEARCHED_A_SLICE 8192U
#define SEARCH_PAUSE 250000U
#define REFRESH_PAUSE_MAX 10000000U
#define REFRESHES_A_TIMEOUT 4U
#define SILENCE_MAX 1000000U /* only a write shows a pipe that its reader has gone */
#define READER_GONE "the stream's reader has gone; start both ends again"

struct state_export {
	struct follower follower;
	struct instance *instance;
	struct snapshot table;
	bool has_table;
	bool is_whole; /* the empty block has been made */
	/* Of the busy flows, which the other end would otherwise take for idle. */
	struct snapshot refresh;
	uint64_t refreshed_at; /* when the present or the latest one began */
	bool is_refreshing;

	/* The block that is on its way. */
	uint8_t head[STATE_BLOCK_HEAD_SIZE];
	struct state_block sending;
	size_t unsent; /* of both */
	uint64_t place; /* of the next block */
	uint64_t sealed_at;
};

static void note_change(void *context, const struct cuckooflow_flow *flow)
{
	struct instance *instance = context;
	const struct state_entry entry = instance_entry_of(instance, flow, 0);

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

static bool has_all(const struct state_export *self)
{
	return self->has_table && !self->follower.lacks_configured;
}

static void add_slice(struct state_export *self)
{
	if (self->has_table && self->follower.lacks_configured) {
		self->table.walk = (struct cuckooflow_walk){.only_configured = true};
		self->has_table = self->follower.lacks_configured = false;
	}
	/* The first search throws away what it finds, so the table must be read after it. */
	if (!self->has_table && (!self->follower.stays || self->instance->followers.has_searched))
		self->has_table = !snapshot_step(&self->table);
	if (!self->is_whole || !refresh_is_due(self))
		return;
	if (!self->is_refreshing) {
		self->refresh.walk = (struct cuckooflow_walk){.active_since = self->refreshed_at};
		self->refreshed_at = live_clock();
	}
	self->is_refreshing = snapshot_step(&self->refresh);
}

static bool block_is_due(const struct state_export *self)
{
	return self->follower.waiting.size > 0 ||
	       (self->is_whole ? live_clock() - self->sealed_at >= SILENCE_MAX : has_all(self));
}

static void seal_block(struct state_export *self)
{
	self->sending = self->follower.waiting;
	self->sending.time = system_clock(CLOCK_REALTIME);
	self->follower.waiting = (struct state_block){0};
	state_encode_block_head(self->head, &self->sending, self->place);
	self->unsent = sizeof(self->head) + self->sending.size;
	self->place += self->unsent;
	self->is_whole |= self->sending.size == 0;
	self->sealed_at = live_clock();
}

/* Returns false if the reader has gone. */
static bool send_some(struct state_export *self, int socket)
{
	while (self->unsent > 0) {
		const bool in_head = self->unsent > self->sending.size;
		const size_t left = self->unsent - (in_head ? self->sending.size : 0);
		const uint8_t *end = in_head ? self->head + sizeof(self->head)
		                             : self->sending.entries + self->sending.size;
		const ssize_t size = send(socket, end - left, left, MSG_DONTWAIT | MSG_NOSIGNAL);

		if (size < 0)
			return errno == EAGAIN || errno == EINTR;
		self->unsent -= (size_t)size;
	}
	state_block_clear(&self->sending);
	return true;
}

static bool is_behind(const struct state_export *self)
{
	return self->follower.waiting.size + self->unsent > FOLLOWER_BACKLOG_MAX;
}

static json_t *step(struct session *session)
{
	struct state_export *self = session->state;

	if (search_is_due(self))
		search_for_changes(self->instance);
	if (self->unsent == 0)
		add_slice(self);
	if (is_behind(self))
		return failure("the reader fell 64 MiB behind the changes, and is cut off; start "
		               "again, with a faster reader or link");
	if (self->follower.waiting.out_of_memory)
		return failure(OUT_OF_MEMORY);
	if (self->unsent == 0 && block_is_due(self))
		seal_block(self);
	if (!send_some(self, session->file))
		return failure(READER_GONE);
	if (self->is_whole && (self->follower.stays ? session->must_end : self->unsent == 0))
		return json_pack("{sb}", "ok", true);
	return session->must_end ? failure("the export was stopped before it was whole; ask again")
	                         : NULL;
}

static bool has_news(const struct session *session)
{
	const struct state_export *self = session->state;

	if (search_is_due(self) || is_behind(self))
		return true;
	if (self->unsent > 0)
		return poll(&(struct pollfd){session->file, POLLOUT}, 1, 0) > 0;
	return !has_all(self) || block_is_due(self) || refresh_is_due(self);
}

static json_t *run(struct session *session)
{
	struct instance *instance = session->instance;
	struct followers *followers = &instance->followers;
	struct state_header header = state_header_of(instance->options);
	struct state_export *self = session->state;
	json_t *failed = need_socket(session);
	uint8_t bytes[STATE_HEADER_SIZE_MAX];
	ssize_t size;

	if (failed)
		return failed;
	header.id = header.saved_at;
	size = state_encode_header(bytes, &header) - bytes;
	/* A new socket has room for so little. */
	if (send(session->file, bytes, (size_t)size, MSG_DONTWAIT | MSG_NOSIGNAL) != size)
		return failure(READER_GONE);
	*self = (struct state_export){
		.follower = {followers->first, .stays = request_flag(session, "follow")},
		.instance = instance,
		.table = {instance, &self->follower.waiting},
		.refresh = {instance, &self->follower.waiting, .has_bans = true},
		.refreshed_at = live_clock(),
		.place = header.id + (size_t)size};
	if (followers->staying == 0)
		*followers = (struct followers){0};
	followers->first = &self->follower;
	followers->staying += request_flag(session, "follow");
	return NULL;
}

static void release(struct session *session)
{
	struct followers *followers = &session->instance->followers;
	struct state_export *self = session->state;
	struct follower **link = &followers->first;

	while (*link != &self->follower)
		link = &(*link)->next;
	*link = self->follower.next;
	followers->staying -= self->follower.stays;
	state_block_clear(&self->follower.waiting);
	state_block_clear(&self->sending);
}

const struct command export_commands[] = {
	{"export-state", "follow ", run, step, sizeof(struct state_export), .takes_file = true,
         .has_news = has_news, .release = release},
	{0},
};
