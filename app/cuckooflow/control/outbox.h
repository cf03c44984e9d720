/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A client's replies, in order. One that confirms a change waits here until the journal has settled
 * that, while the client's further requests go on and so share the write.
 */
#ifndef APP_OUTBOX_H
#define APP_OUTBOX_H

#include "instance/journal.h"

/* All zero is an empty one. */
struct outbox {
	struct reply *first;
	struct reply *last;
	size_t size; /* of them all */
	size_t sent; /* of the first */
};

/* Takes the text over. `change` is 0 if it confirms none. Returns false when out of memory. */
bool outbox_add(struct outbox *outbox, char *text, size_t size, uint64_t change);
bool outbox_can_send(const struct outbox *outbox, const struct journal *journal);
/* Whether another reply may be made: none waits for the client, and not too many for the disk. */
bool outbox_has_room(const struct outbox *outbox, const struct journal *journal);
/* Sends what it can without blocking. Returns false, having emptied it, if the reader has gone. */
bool outbox_send(struct outbox *outbox, const struct journal *journal, int fd);
void outbox_clear(struct outbox *outbox);

#endif
