/* SPDX-License-Identifier: BSD-3-Clause */
#include "pcapng_parser.h"

#include <sys/param.h>

#define BLOCK_SIZE_MAX (16U << 20)
#define SECTION_FIELDS 16U
#define INTERFACE_FIELDS 8U
#define PACKET_FIELDS 20U
#define SIMPLE_PACKET_FIELDS 4U
#define OPTION_HEADER 4U
#define RESOLUTION_IS_BINARY 0x80U

#define TOO_SHORT "a block is too short for what it holds"

struct body {
	const uint8_t *at;
	uint32_t size;
};

bool pcapng_section_follows(struct parser *parser)
{
	uint32_t magic;

	if (!input_need(parser->input, PCAPNG_BLOCK_FRAME))
		return false;
	magic = parser_u32(parser, parser->input->at + 8);
	return magic == PCAPNG_BYTE_ORDER_MAGIC ||
	       magic == __builtin_bswap32(PCAPNG_BYTE_ORDER_MAGIC);
}

static enum parsed parse_section(struct parser *parser, struct body body)
{
	if (body.size < SECTION_FIELDS)
		return parser_damaged(parser, TOO_SHORT);
	if (parser_u16(parser, body.at + 4) != PCAPNG_MAJOR)
		return parser_damaged(parser, "the version of pcapng is unknown");
	parser->is_pcapng = true;
	parser->interface_count = 0;
	return PARSED_OTHER;
}

/* 0 if they do not fit in 64 bits. */
static uint64_t ticks_a_second(uint8_t resolution)
{
	unsigned base = resolution & RESOLUTION_IS_BINARY ? 2 : 10;
	uint64_t ticks = 1;

	for (unsigned i = 0; i < (resolution & ~RESOLUTION_IS_BINARY); i++) {
		if (__builtin_mul_overflow(ticks, base, &ticks))
			return 0;
	}
	return ticks;
}

static enum parsed parse_interface(struct parser *parser, struct body body)
{
	struct section_interface time = {.ticks_a_second = MICROS_PER_SECOND};

	if (body.size < INTERFACE_FIELDS)
		return parser_damaged(parser, TOO_SHORT);
	for (uint32_t at = INTERFACE_FIELDS; at + OPTION_HEADER <= body.size;) {
		uint16_t code = parser_u16(parser, body.at + at);
		uint16_t size = parser_u16(parser, body.at + at + 2);
		const uint8_t *value = body.at + at + OPTION_HEADER;

		if (code == PCAPNG_END_OF_OPTIONS)
			break;
		at += OPTION_HEADER + PCAPNG_PADDED(size);
		if (at > body.size)
			return parser_damaged(parser, TOO_SHORT);
		if (code == PCAPNG_TIME_RESOLUTION)
			time.ticks_a_second = size == 1 ? ticks_a_second(*value) : 0;
		if (time.ticks_a_second == 0 ||
		    (code == PCAPNG_TIME_OFFSET && size != sizeof(time.offset)))
			return parser_damaged(parser, "an interface's unit of time is impossible");
		if (code == PCAPNG_TIME_OFFSET) {
			memcpy(&time.offset, value, sizeof(time.offset));
			if (parser->is_swapped)
				time.offset = __builtin_bswap64(time.offset);
		}
	}
	return parser_add_interface(parser, parser_u16(parser, body.at),
	                            parser_u32(parser, body.at + 4), time);
}

static void set_time(struct capture_packet *packet, const struct section_interface *from,
                     uint64_t ticks)
{
	uint64_t rate = from->ticks_a_second;
	uint64_t rest = ticks % rate;

	packet->seconds = ticks / rate + from->offset;
	/* An offset to before 1970 wraps round as a pcap's seconds do. */
	if ((int64_t)packet->seconds < 0)
		packet->seconds = (uint32_t)packet->seconds;
	packet->nanoseconds = (uint64_t)((unsigned __int128)rest * NANOS_PER_SECOND / rate);
}

static enum parsed parse_packet(struct parser *parser, uint32_t type, struct body body,
                                struct capture_packet *packet)
{
	bool is_simple = type == PCAPNG_SIMPLE_PACKET;
	uint32_t fields = is_simple ? SIMPLE_PACKET_FIELDS : PACKET_FIELDS;
	const struct section_interface *from;
	uint64_t ticks = 0;
	uint32_t number;

	if (body.size < fields)
		return parser_damaged(parser, TOO_SHORT);
	number = is_simple                        ? 0
	         : type == PCAPNG_OBSOLETE_PACKET ? parser_u16(parser, body.at)
	                                          : parser_u32(parser, body.at);
	if (number >= parser->interface_count)
		return parser_damaged(parser, "a packet's interface has not been described");
	from = &parser->interfaces[number];
	packet->interface = from->interface;
	packet->is_untimed = is_simple;
	packet->frame.data = body.at + fields;
	packet->frame.wire_size = parser_u32(parser, body.at + fields - 4);
	if (is_simple) {
		packet->frame.size = MIN(packet->frame.wire_size, from->interface->snap_length);
	} else {
		packet->frame.size = parser_u32(parser, body.at + 12);
		ticks = (uint64_t)parser_u32(parser, body.at + 4) << 32 |
		        parser_u32(parser, body.at + 8);
	}
	if (packet->frame.size > body.size - fields)
		return parser_damaged(parser, TOO_SHORT);
	packet->frame.size = MIN(packet->frame.size, from->interface->snap_length);
	set_time(packet, from, ticks);
	return PARSED_PACKET;
}

enum parsed pcapng_parse_block(struct parser *parser, struct capture_packet *packet)
{
	struct input *input = parser->input;
	struct body body;
	uint32_t type;
	uint32_t size;

	if (!input_need(input, PCAPNG_BLOCK_FRAME))
		return parser_cut_short(parser);
	type = parser_u32(parser, input->at);
	if (type == PCAPNG_SECTION) {
		if (!pcapng_section_follows(parser))
			return parser_damaged(parser, "a section's byte order is unknown");
		parser->is_swapped ^= parser_u32(parser, input->at + 8) != PCAPNG_BYTE_ORDER_MAGIC;
	}
	size = parser_u32(parser, input->at + 4);
	if (size < PCAPNG_BLOCK_FRAME || size % 4 != 0 || size > BLOCK_SIZE_MAX)
		return parser_damaged(parser, "a block's length is impossible");
	if (!input_need(input, size))
		return parser_cut_short(parser);
	if (parser_u32(parser, input->at + size - 4) != size)
		return parser_damaged(parser, "a block's two lengths differ");
	body = (struct body){input->at + 8, size - PCAPNG_BLOCK_FRAME};
	input->at += size;
	switch (type) {
	case PCAPNG_SECTION:
		return parse_section(parser, body);
	case PCAPNG_INTERFACE:
		return parse_interface(parser, body);
	case PCAPNG_OBSOLETE_PACKET:
	case PCAPNG_SIMPLE_PACKET:
	case PCAPNG_ENHANCED_PACKET:
		return parse_packet(parser, type, body, packet);
	default:
		return PARSED_OTHER;
	}
}
