/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Keeps the fragments whose verdict is CUCKOOFLOW_WAIT, until their first comes or they are
 * overdue. Whoever takes one out classifies it again, in a burst that cannot wait. So no packet is
 * classified more than twice, whatever a sender does.
 *
 * Contract: a room belongs to one thread. It never allocates, and never looks into a packet.
 */
#ifndef APP_WAITING_ROOM_H
#define APP_WAITING_ROOM_H

#include "base/options.h"
#include "packet/burst.h"

#define WAITING_MAX 1024U
/* A room may be too full by one burst, until waiting_room_take_overdue(). */
#define WAITING_PLACES (WAITING_MAX + CUCKOOFLOW_BURST_MAX)
#define WAITING_FOR_NOBODY UINT64_MAX /* a time at which every packet is overdue */

struct waiting_packet {
	void *packet;
	const void *origin;
	uint32_t buffers; /* that it takes up */
	uint32_t datagram;
	uint64_t since; /* set by the room */
};

/* Begin with `buffers_max`, and all else zero. */
struct waiting_room {
	unsigned buffers_max;
	unsigned buffers;
	uint64_t now; /* the latest time that it was told */
	uint64_t oldest; /* packets are numbered as they come */
	uint64_t next;
	uint64_t fragments[CUCKOOFLOW_BURST_MAX / BATCH_MAX]; /* of the burst in hand, offline */
	uint16_t tallies[8 * WAITING_MAX]; /* by datagram, to spare most searches */
	struct waiting_packet ring[2 * WAITING_MAX]; /* those that left have datagram 0 */
};

static inline bool waiting_room_is_empty(const struct waiting_room *room)
{
	return room->oldest == room->next;
}

void waiting_room_add(struct waiting_room *room, struct waiting_packet packet, uint64_t now);

/* These two return how many packets they took out, which are in the order of their arrival. */
unsigned waiting_room_take(struct waiting_room *room, uint32_t datagram,
                           struct waiting_packet taken[]);
/* Those that have waited for over a second, and the oldest while the room is too full. */
unsigned waiting_room_take_overdue(struct waiting_room *room, uint64_t now,
                                   struct waiting_packet taken[]);

/*
 * Offline, results must not depend on where bursts end. So a burst is classified in parts, and the
 * room is served between them: a part ends with any fragment, and before a packet falls overdue.
 * Returns the size of the part that starts at `first`.
 */
unsigned waiting_room_part(struct waiting_room *room, const struct options *options,
                           const struct cuckooflow_burst *burst, unsigned first);

#endif
