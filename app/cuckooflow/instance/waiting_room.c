/* SPDX-License-Identifier: BSD-3-Clause */
#include "waiting_room.h"

#include <sys/param.h>

#include "text/text.h"

#define PATIENCE MICROS_PER_SECOND

static struct waiting_packet *numbered(struct waiting_room *room, uint64_t number)
{
	return &room->ring[number % (sizeof(room->ring) / sizeof(*room->ring))];
}

static uint16_t *tally_of(struct waiting_room *room, uint32_t datagram)
{
	return &room->tallies[datagram % (sizeof(room->tallies) / sizeof(*room->tallies))];
}

void waiting_room_add(struct waiting_room *room, struct waiting_packet packet, uint64_t now)
{
	packet.since = room->now = MAX(room->now, now);
	*numbered(room, room->next++) = packet;
	++*tally_of(room, packet.datagram);
	room->buffers += packet.buffers;
}

static struct waiting_packet take(struct waiting_room *room, uint64_t number)
{
	const struct waiting_packet packet = *numbered(room, number);

	numbered(room, number)->datagram = 0;
	--*tally_of(room, packet.datagram);
	room->buffers -= packet.buffers;
	while (!waiting_room_is_empty(room) && !numbered(room, room->oldest)->datagram)
		room->oldest++;
	return packet;
}

unsigned waiting_room_take(struct waiting_room *room, uint32_t datagram,
                           struct waiting_packet taken[])
{
	const uint16_t *tally = tally_of(room, datagram);
	unsigned count = 0;

	for (uint64_t number = room->oldest; datagram && *tally && number < room->next; number++) {
		if (numbered(room, number)->datagram == datagram)
			taken[count++] = take(room, number);
	}
	return count;
}

static bool is_overdue(struct waiting_room *room, uint64_t now)
{
	return !waiting_room_is_empty(room) &&
	       (MAX(room->now, now) - numbered(room, room->oldest)->since > PATIENCE ||
	        room->buffers > room->buffers_max || room->next - room->oldest > WAITING_MAX);
}

unsigned waiting_room_take_overdue(struct waiting_room *room, uint64_t now,
                                   struct waiting_packet taken[])
{
	unsigned count = 0;

	while (is_overdue(room, now))
		taken[count++] = take(room, room->oldest);
	return count;
}

static void find_fragments(struct waiting_room *room, const struct options *options,
                           const struct cuckooflow_burst *burst)
{
	struct packet_parser parser = {.decap = options->decap};
	struct parsed_batch parsed;

	for (unsigned first = 0; first < burst->count; first += BATCH_MAX) {
		burst_parse(&parsed, &parser, burst, first);
		room->fragments[first / BATCH_MAX] = parsed.fragments;
	}
}

unsigned waiting_room_part(struct waiting_room *room, const struct options *options,
                           const struct cuckooflow_burst *burst, unsigned first)
{
	bool is_fragment;
	unsigned end = first;

	if (first == 0)
		find_fragments(room, options, burst);
	do {
		room->now = MAX(room->now, burst->clock_times[end]);
		is_fragment = room->fragments[end / BATCH_MAX] >> end % BATCH_MAX & 1;
	} while (++end < burst->count && !is_fragment &&
	         !is_overdue(room, burst->clock_times[end]));
	return end - first;
}
