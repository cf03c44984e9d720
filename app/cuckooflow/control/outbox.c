/* SPDX-License-Identifier: BSD-3-Clause */
#include "outbox.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#define WAITING_BYTES_MAX (256U << 10)
#define REPLIES_A_SEND 256U

struct reply {
	struct reply *next;
	uint64_t change;
	char *text;
	size_t size;
};

bool outbox_add(struct outbox *outbox, char *text, size_t size, uint64_t change)
{
	struct reply *reply = size > 0 ? malloc(sizeof(*reply)) : NULL;
	/* A memory stream's buffer is far larger than most replies. */
	char *fitted = reply ? realloc(text, size) : NULL;

	if (!fitted) {
		free(reply);
		free(text);
		return size == 0;
	}
	*reply = (struct reply){NULL, change, fitted, size};
	*(outbox->first ? &outbox->last->next : &outbox->first) = reply;
	outbox->last = reply;
	outbox->size += size;
	return true;
}

bool outbox_can_send(const struct outbox *outbox, const struct journal *journal)
{
	return outbox->first && journal_has_settled(journal, outbox->first->change);
}

bool outbox_has_room(const struct outbox *outbox, const struct journal *journal)
{
	return !outbox_can_send(outbox, journal) && outbox->size < WAITING_BYTES_MAX;
}

static void drop_sent(struct outbox *outbox)
{
	struct reply *reply = outbox->first;

	for (struct reply *next; reply && outbox->sent >= reply->size; reply = next) {
		next = reply->next;
		outbox->sent -= reply->size;
		outbox->size -= reply->size;
		free(reply->text);
		free(reply);
	}
	outbox->first = reply;
}

void outbox_clear(struct outbox *outbox)
{
	outbox->sent = outbox->size;
	drop_sent(outbox);
}

/* Puts the failure in place of a reply whose change is not durable. False when out of memory. */
static bool settle(struct outbox *outbox, struct reply *reply, const struct journal *journal)
{
	json_t *failed = journal_failure(journal, reply->change);
	char *text = failed ? json_dumps(failed, JSON_COMPACT) : NULL;

	json_decref(failed);
	if (text) {
		free(reply->text);
		outbox->size -= reply->size;
		reply->change = 0;
		reply->text = text;
		reply->size = strlen(text) + 1;
		text[reply->size - 1] = '\n';
		outbox->size += reply->size;
	}
	return reply->change <= journal->durable;
}

bool outbox_send(struct outbox *outbox, const struct journal *journal, int fd)
{
	struct iovec parts[REPLIES_A_SEND];
	struct msghdr message = {.msg_iov = parts};
	size_t skipped = outbox->sent;
	ssize_t size;

	for (struct reply *reply = outbox->first;
	     reply && message.msg_iovlen < REPLIES_A_SEND &&
	     journal_has_settled(journal, reply->change) && settle(outbox, reply, journal);
	     reply = reply->next, skipped = 0)
		parts[message.msg_iovlen++] =
			(struct iovec){reply->text + skipped, reply->size - skipped};
	size = message.msg_iovlen > 0 ? sendmsg(fd, &message, MSG_NOSIGNAL) : 0;
	if (size < 0 && errno != EAGAIN && errno != EINTR) {
		outbox_clear(outbox);
		return false;
	}
	outbox->sent += size > 0 ? (size_t)size : 0;
	drop_sent(outbox);
	return true;
}
