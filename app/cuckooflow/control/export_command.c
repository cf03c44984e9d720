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
#define BURST_OF_CHANGES 16384U /* a search that finds so many has no pause after it */
#define REFRESH_PAUSE_MAX 10000000U
#define REFRESHES_A_TIMEOUT 4U
#define SILENCE_MAX 1000000U /* only a write shows a pipe that its reader has gone */

/* The functions that take this return whether it goes on. */
struct state_export {
	struct session *session;
	struct follower follower;
	uint64_t place; /* of the next block */
	uint64_t sent_at;
	const char *problem; /* NULL if it was only told to end */
};

static void note_change(void *context, const struct cuckooflow_flow *flow)
{
	struct instance *instance = context;
	const struct state_entry entry = instance_entry_of(instance, flow, 0);

	instance->followers.found++;
	if (instance->followers.has_searched)
		followers_note(&instance->followers, &entry, true);
}

static void search_for_changes(struct instance *instance)
{
	struct followers *followers = &instance->followers;
	struct cuckooflow_walk walk = {sizeof(walk), note_change, instance,
	                               .cursor = followers->cursor, .only_changed = true};
	const bool has_more = cuckooflow_walk(instance->engine, &walk, SEARCHED_A_SLICE);

	followers->cursor = has_more ? walk.cursor : 0;
	if (has_more)
		return;
	followers->search_at =
		live_clock() + (followers->found < BURST_OF_CHANGES ? SEARCH_PAUSE : 0);
	followers->found = 0;
	followers->has_searched = true;
}

static bool end_with(struct state_export *self, const char *problem)
{
	self->problem = problem;
	return false;
}

static bool keeps_up(struct state_export *self)
{
	if (self->follower.waiting.size > FOLLOWER_BACKLOG_MAX)
		return end_with(self, "the reader fell 64 MiB behind the changes, and is cut off; "
		                      "start again, with a faster reader or link");
	return !self->follower.waiting.out_of_memory || end_with(self, OUT_OF_MEMORY);
}

static bool send_bytes(struct state_export *self, const uint8_t *bytes, size_t size)
{
	for (size_t sent = 0; sent < size;) {
		const ssize_t part = send(self->session->file, bytes + sent, size - sent,
		                          MSG_DONTWAIT | MSG_NOSIGNAL);

		if (part >= 0)
			sent += (size_t)part;
		else if (errno != EAGAIN)
			return end_with(self,
			                "the stream's reader has gone; start both ends again");
		else if (!keeps_up(self) || !session_wait(self->session, POLLOUT, STREAM_TICK))
			return false;
	}
	self->place += size;
	self->sent_at = live_clock();
	return true;
}

/* Frees it. */
static bool send_block(struct state_export *self, struct state_block block)
{
	uint8_t head[STATE_BLOCK_HEAD_SIZE];
	bool goes_on;

	state_encode_block_head(head, &block, self->place);
	goes_on =
		send_bytes(self, head, sizeof(head)) && send_bytes(self, block.entries, block.size);
	state_block_clear(&block);
	return goes_on;
}

static bool send_empty_block(struct state_export *self)
{
	return send_block(self, state_block_take(&(struct state_block){0}));
}

static bool search_is_due(const struct state_export *self)
{
	return self->follower.stays && live_clock() >= self->session->instance->followers.search_at;
}

/* Lets others have a turn, and sends all that is waiting then. */
static bool send_changes(struct state_export *self, int pause)
{
	struct state_block *waiting = &self->follower.waiting;
	const bool goes_on = session_wait(self->session, 0, search_is_due(self) ? 0 : pause);

	if (search_is_due(self))
		search_for_changes(self->session->instance);
	return keeps_up(self) &&
	       (waiting->size == 0 || send_block(self, state_block_take(waiting))) && goes_on;
}

static bool send_walk(struct state_export *self, struct cuckooflow_walk walk, bool with_bans)
{
	struct snapshot snapshot = {self->session->instance, &self->follower.waiting, !with_bans,
	                            .walk = walk};

	for (bool has_more = true; has_more;) {
		has_more = snapshot_step(&snapshot);
		if (!send_changes(self, 0))
			return false;
	}
	return true;
}

static bool send_configured(struct state_export *self)
{
	while (self->follower.lacks_configured) {
		self->follower.lacks_configured = false;
		if (!send_walk(self, (struct cuckooflow_walk){.only_configured = true}, false))
			return false;
	}
	return true;
}

static bool send_state(struct state_export *self)
{
	const struct instance *instance = self->session->instance;
	struct state_header header = state_header_of(instance->options);
	uint8_t bytes[STATE_HEADER_SIZE_MAX];
	bool goes_on;

	self->place = header.id = header.saved_at;
	goes_on = send_bytes(self, bytes, (size_t)(state_encode_header(bytes, &header) - bytes));
	/* The first search throws away what it finds, so the table must be read after it. */
	while (goes_on && self->follower.stays && !instance->followers.has_searched)
		goes_on = send_changes(self, 0);
	return goes_on && send_walk(self, (struct cuckooflow_walk){0}, true) &&
	       send_configured(self) && send_empty_block(self);
}

/* Busy flows are sent again so often, or the other end would take them for idle. */
static uint64_t refresh_pause(const struct cuckooflow_config *config)
{
	const uint64_t timeouts[] = {config->idle_timeout, config->answered_timeout,
	                             config->established_timeout};
	uint64_t pause = REFRESH_PAUSE_MAX;

	for (size_t i = 0; i < ARRAY_SIZE(timeouts); i++)
		pause = timeouts[i] ? MIN(pause, timeouts[i] / REFRESHES_A_TIMEOUT) : pause;
	return pause;
}

static void follow(struct state_export *self, uint64_t refreshed_at)
{
	const uint64_t pause = refresh_pause(&self->session->instance->engine_options.config);
	bool goes_on = true;

	while (goes_on && send_changes(self, STREAM_TICK) && send_configured(self)) {
		const struct cuckooflow_walk busy = {.active_since = refreshed_at};

		if (live_clock() - refreshed_at >= pause) {
			refreshed_at = live_clock();
			goes_on = send_walk(self, busy, false);
		} else if (live_clock() - self->sent_at >= SILENCE_MAX) {
			goes_on = send_empty_block(self);
		}
	}
}

static json_t *run(struct session *session)
{
	struct followers *followers = &session->instance->followers;
	struct state_export self = {session,
	                            {followers->first, .stays = request_flag(session, "follow")}};
	struct follower **link = &followers->first;
	const uint64_t began_at = live_clock();
	json_t *failed = need_socket(session);

	if (failed)
		return failed;
	if (followers->staying == 0)
		*followers = (struct followers){0};
	followers->first = &self.follower;
	followers->staying += self.follower.stays;
	if (!send_state(&self))
		failed = failure("the export was stopped before it was whole; ask again");
	else if (self.follower.stays)
		follow(&self, began_at);
	while (*link != &self.follower)
		link = &(*link)->next;
	*link = self.follower.next;
	followers->staying -= self.follower.stays;
	state_block_clear(&self.follower.waiting);
	if (self.problem)
		return first_failure(failure("%s", self.problem), failed);
	return failed ? failed : json_pack("{sb}", "ok", true);
}

const struct command export_commands[] = {
	{"export-state", "follow ", run, .takes_file = true},
	{0},
};
