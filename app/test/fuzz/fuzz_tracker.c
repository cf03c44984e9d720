/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The packets of one five-tuple. The input is a byte that picks the protocol, a byte of state to
 * resume from or 0, and transport headers. Each follows a byte of its size, and one whose lowest
 * bit is its side and whose rest is how many more bytes it had on the wire.
 */
#include <sys/param.h>

#include "support.h"
#include "track/tracker.h"

#define CLOSED (CUCKOOFLOW_OPENER_FIN | CUCKOOFLOW_RESPONDER_FIN)

/* From a heap block that ends where the bytes do, so that a read past them shows. */
static bool read_segment(struct segment *segment, uint8_t proto, const uint8_t *data, uint32_t size,
                         uint32_t wire_size)
{
	uint8_t *block = malloc(1U + size);
	struct cursor cursor = {memcpy(block + 1, data, size), size, wire_size};
	uint8_t header_size;
	const enum segment_reading reading = segment_read(segment, &cursor, proto, &header_size);

	require(cursor.at == block + 1 && cursor.left == size && cursor.wire_left == wire_size);
	require(reading != SEGMENT_CUT || (size < wire_size && cursor.ran_out));
	if (reading == SEGMENT_READ && proto == IPPROTO_TCP)
		require(header_size >= TCP_HEADER && header_size <= wire_size &&
		        segment->length == wire_size - header_size &&
		        segment->scale <= SCALE_ABSENT);
	free(block);
	return reading == SEGMENT_READ;
}

static bool same(const struct tracker *a, const struct tracker *b)
{
	return memcmp((const uint8_t *)a, (const uint8_t *)b, sizeof(*a)) == 0;
}

static void check_step(const struct tracker *before, const struct tracker *after, uint8_t proto,
                       const struct segment *segment)
{
	const unsigned gained = tracker_state(after) & ~tracker_state(before);
	const unsigned lost = tracker_state(before) & ~tracker_state(after);

	require(!(lost & (CUCKOOFLOW_ANSWERED | CUCKOOFLOW_ESTABLISHED)));
	require(!lost || lost & CUCKOOFLOW_RESET);
	if (proto == IPPROTO_TCP) {
		require(!(gained & CUCKOOFLOW_RESET) || segment->flags & TCP_RST);
		require(!(gained & CLOSED) || segment->flags & (TCP_FIN | TCP_RST));
		require(!(gained & CUCKOOFLOW_ESTABLISHED) || segment->flags & TCP_ACK);
	} else if (proto != IPPROTO_SCTP) {
		require(!(gained & CLOSED));
	}
}

static void follow(struct tracker *tracker, uint8_t proto, enum tracker_side from,
                   const struct segment *segment)
{
	const struct tracker before = *tracker;
	const enum tracker_verdict verdict = tracker_follow(tracker, proto, from, segment);

	require(verdict == TRACKER_VALID || same(&before, tracker));
	check_step(&before, tracker, proto, segment);
	/* The engine's short cut must come to the same. */
	if (proto == IPPROTO_TCP) {
		struct tracker other = before;

		require(tracker_follow_quickly(&other, from, segment)
		                ? verdict == TRACKER_VALID && same(&other, tracker) &&
		                          tracker_state(&other) == tracker_state(&before)
		                : same(&other, &before));
	}
	if (verdict == TRACKER_NEW) {
		require(tracker_may_open(proto, segment));
		tracker_contend(tracker, proto, from, segment);
		require(tracker_state(tracker) == tracker_state(&before));
	} else if (verdict == TRACKER_TAKEN_OVER) {
		require(before.bits[!from].contends);
		*tracker = tracker_take_over(&before, proto, segment);
		require(tracker_state(tracker) == CUCKOOFLOW_ANSWERED);
	}
}

void fuzz(const uint8_t *data, size_t size)
{
	static const uint8_t protos[] = {IPPROTO_TCP, IPPROTO_SCTP, IPPROTO_ICMP, IPPROTO_ICMPV6,
	                                 IPPROTO_UDP};
	struct tracker tracker = {0};
	bool exists;
	uint8_t proto;

	if (size < 2)
		return;
	proto = protos[data[0] % ARRAY_SIZE(protos)];
	exists = data[1] != 0;
	if (exists)
		tracker_resume(&tracker, data[1]);
	for (size_t at = 2; at + 2 <= size; at += 2U + data[at]) {
		const uint32_t held = MIN(data[at], size - at - 2);
		struct segment segment;

		if (!read_segment(&segment, proto, data + at + 2, held, held + data[at + 1] / 2))
			continue;
		if (exists) {
			follow(&tracker, proto, data[at + 1] % 2, &segment);
		} else if (tracker_may_open(proto, &segment)) {
			tracker_open(&tracker, proto, &segment);
			require(tracker_state(&tracker) == 0);
			exists = true;
		}
	}
}
