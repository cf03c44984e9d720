/* SPDX-License-Identifier: BSD-3-Clause */
/* The burst parser's quick loop must give just what packet_parse() does. */
#include <stdlib.h>

#include "frames.h"
#include "packet/burst.h"

#define PADDING "000000000000 000000000000 000000000000 "

static const char *const originals[] = {
	ETHERNET("0800") UDP4 PADDING,
	ETHERNET("0800") IPV4("0028", "06") TCP("12") PADDING,
	ETHERNET("8100") VLAN("0800") IPV4("0028", "06") TCP("02"),
	ETHERNET("86dd") UDP6 PADDING,
	ETHERNET("8100") VLAN("86dd") IPV6("0014", "06") TCP("11"),
	/* A SYN that offers window scaling. */
	ETHERNET("0800") IPV4("002c", "06") "9c4001bb 01020304 05060708 6002ffff 00000000 01030307",
};

/* Both parsers can use it, since a frame either reads it or writes it. */
static struct fragment_cache *fragments;

static void compare_tracking(const struct parsed_batch *parsed, const struct packet *packet,
                             uint32_t scope)
{
	const struct segment *segment = &parsed->segments[0];

	assert_int_equal((uint32_t)parsed->scopes[0], scope);
	assert_int_equal(parsed->unchecked, packet->reading == SEGMENT_CUT);
	assert_int_equal(parsed->broken, packet->reading == SEGMENT_BROKEN);
	assert_int_equal(parsed->later_fragments, packet->is_later_fragment);
	if (packet->key.proto == IPPROTO_TCP && packet->reading == SEGMENT_READ)
		assert_memory_equal(segment, &packet->segment,
		                    offsetof(struct segment, scale) + !!(segment->flags & TCP_SYN));
}

static void compare(const struct cuckooflow_frame *frame, bool bidirectional, bool may_be_sliced,
                    bool tracks)
{
	const struct cuckooflow_burst burst = {
		.frames = frame, .count = 1, .may_be_sliced = may_be_sliced};
	struct packet_parser parser = {fragments, bidirectional, .tracks = tracks};
	struct parsed_batch parsed;
	struct packet packet;
	struct flow_key key;

	burst_parse(&parsed, &parser, &burst, 0);
	packet_parse(&packet, frame, CUCKOOFLOW_LINK_ETHERNET, &parser, TUNNEL_DEPTH_ANY);
	assert_int_equal(parsed.non_ip, packet.kind == PACKET_NON_IP);
	assert_int_equal(parsed.malformed, packet.kind == PACKET_MALFORMED);
	assert_int_equal(parsed.of_family[FAMILY_IPV4] + parsed.of_family[FAMILY_IPV6],
	                 packet.kind == PACKET_IP);
	if (packet.kind != PACKET_IP)
		return;
	key = burst_packet_key(&parsed, 0);
	assert_memory_equal(&key, &packet.key, sizeof(key));
	assert_int_equal(parsed.reversed, bidirectional && !flow_key_is_canonical(&key));
	assert_int_equal(parsed.unmatched_fragments, packet.unmatched_fragment);
	assert_int_equal(parsed.tcp_flags[0], packet.tcp_flags);
	assert_int_equal(parsed.bytes[0], may_be_sliced || packet.bytes < packet.wire_bytes
	                                          ? packet.bytes
	                                          : packet.wire_bytes);
	assert_int_equal(parsed.total_bytes, parsed.bytes[0]);
	if (tracks)
		compare_tracking(&parsed, &packet, burst_scope(&parser, &burst, packet.vlans));
}

/* From a heap block of just that size, so that ASan sees an overread. */
static void compare_cut(const struct test_frame *frame, uint32_t size, uint32_t wire_size)
{
	uint8_t *copy = memcpy(malloc(size), frame->bytes, size);
	const struct cuckooflow_frame given = {copy, size, wire_size};

	compare(&given, false, true, false);
	compare(&given, true, false, false);
	compare(&given, true, true, true);
	compare(&given, true, false, true);
	free(copy);
}

TEST(at_every_length)
{
	for (size_t i = 0; i < ARRAY_SIZE(originals); i++) {
		struct test_frame frame;

		frame_init(&frame, CUCKOOFLOW_LINK_ETHERNET, originals[i]);
		for (uint32_t size = 1; size <= frame.size; size++) {
			compare_cut(&frame, size, size);
			compare_cut(&frame, size, frame.size);
		}
	}
}

TEST(with_any_one_byte_changed)
{
	for (size_t i = 0; i < ARRAY_SIZE(originals); i++) {
		struct test_frame frame;

		frame_init(&frame, CUCKOOFLOW_LINK_ETHERNET, originals[i]);
		for (uint32_t at = 12; at < frame.size; at++) {
			for (unsigned turn = 0; turn <= UINT8_MAX; turn++) {
				frame.bytes[at]++;
				compare_cut(&frame, frame.size, frame.size);
			}
		}
	}
}

TEST(when_only_the_ports_say_which_way_is_canonical)
{
	static const char *const frames[] = {
		ETHERNET("0800") "4500001c 00010000 40110000 c0000201 c0000201" UDP PADDING,
		ETHERNET("0800") "4500001c 00010000 40110000 c0000201 c0000201 01bb 9c40" PADDING
				 "00000000"};

	for (size_t i = 0; i < ARRAY_SIZE(frames); i++) {
		struct test_frame frame;

		frame_init(&frame, CUCKOOFLOW_LINK_ETHERNET, frames[i]);
		compare_cut(&frame, frame.size, frame.size);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(at_every_length),
		cmocka_unit_test(with_any_one_byte_changed),
		cmocka_unit_test(when_only_the_ports_say_which_way_is_canonical),
	};
	int failures;

	fragments = fragment_cache_create();
	failures = cmocka_run_group_tests(tests, NULL, NULL);
	fragment_cache_destroy(fragments);
	return failures;
}
