/* SPDX-License-Identifier: BSD-3-Clause */
#include "frames.h"

#include <ctype.h>
#include <stdlib.h>

static size_t decode_hex(uint8_t *bytes, size_t room, const char *hex)
{
	size_t size = 0;

	for (hex += strspn(hex, " "); *hex; hex += 2 + strspn(hex + 2, " ")) {
		const char pair[] = {hex[0], hex[1], '\0'};

		assert_true(isxdigit(pair[0]) && isxdigit(pair[1]) && size < room);
		bytes[size++] = (uint8_t)strtoul(pair, NULL, 16);
	}
	return size;
}

void frame_init(struct test_frame *frame, enum cuckooflow_link link, const char *hex)
{
	frame->link = link;
	frame->size = 0;
	frame_append(frame, hex, 1);
}

void frame_append(struct test_frame *frame, const char *hex, unsigned times)
{
	for (unsigned i = 0; i < times; i++)
		frame->size += decode_hex(frame->bytes + frame->size,
		                          sizeof(frame->bytes) - frame->size, hex);
	frame->wire_size = frame->size;
}

struct packet parse_cut(const struct test_frame *frame, uint32_t size,
                        struct fragment_cache *fragments, uint64_t now)
{
	/* malloc(0) may give a readable byte, so an empty frame lies past the end of one. */
	size_t block_size = size > 0 ? size : 1;
	uint8_t *block = malloc(block_size);
	struct packet packet;

	if (!block)
		abort();
	memcpy(block, frame->bytes, size);
	memset(&packet, 0x01, sizeof(packet)); /* whatever the parser leaves unset will show */
	packet_parse(&packet,
	             &(struct cuckooflow_frame){block + block_size - size, size, frame->wire_size},
	             frame->link, &(struct packet_parser){fragments, .clock = now},
	             TUNNEL_DEPTH_ANY);
	free(block);
	return packet;
}

struct packet parse_frame(const struct test_frame *frame)
{
	struct fragment_cache *fragments = fragment_cache_create();
	struct packet packet;

	assert_non_null(fragments);
	packet = parse_cut(frame, frame->size, fragments, 0);
	fragment_cache_destroy(fragments);
	return packet;
}

struct packet parse_hex(enum cuckooflow_link link, const char *hex)
{
	struct test_frame frame;

	frame_init(&frame, link, hex);
	return parse_frame(&frame);
}

bool has_flow(struct packet packet, enum ip_family family, uint8_t proto, uint16_t sport,
              uint16_t dport)
{
	struct flow_key key = {.sport = sport, .dport = dport, .proto = proto, .family = family};

	decode_hex(key.addresses, sizeof(key.addresses),
	           family == FAMILY_IPV4 ? ADDRESSES4 : ADDRESSES6);
	if (packet.kind == PACKET_IP && memcmp(&packet.key, &key, sizeof(key)) == 0)
		return true;
	print_error("got kind %u, family %u, proto %u, ports %u and %u\n", packet.kind,
	            packet.key.family, packet.key.proto, packet.key.sport, packet.key.dport);
	return false;
}

int fragments_setup(void **state)
{
	*state = fragment_cache_create();
	return *state ? 0 : -1;
}

int fragments_teardown(void **state)
{
	fragment_cache_destroy(*state);
	return 0;
}
