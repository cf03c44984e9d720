/* SPDX-License-Identifier: BSD-3-Clause */
#include "pcapng_writer.h"

#include <string.h>

#define NANOSECOND_RESOLUTION 9U

struct bytes {
	const void *data;
	uint32_t size;
};

static void write_padded(FILE *stream, const void *data, uint32_t size)
{
	static const uint8_t padding[3];

	if (size > 0)
		fwrite(data, 1, size, stream);
	if (size % 4 != 0)
		fwrite(padding, 1, 4 - size % 4, stream);
}

/* A block has at most one option here, and none if its value is empty. */
static void write_block(FILE *stream, uint32_t type, struct bytes fields, struct bytes frame,
                        uint16_t option, struct bytes value)
{
	const uint16_t option_header[] = {option, (uint16_t)value.size};
	const uint32_t end_of_options = PCAPNG_END_OF_OPTIONS;
	uint32_t size = PCAPNG_BLOCK_FRAME + fields.size + PCAPNG_PADDED(frame.size);

	if (value.size > 0)
		size += sizeof(option_header) + PCAPNG_PADDED(value.size) + sizeof(end_of_options);
	write_padded(stream, (uint32_t[]){type, size}, sizeof(type) + sizeof(size));
	write_padded(stream, fields.data, fields.size);
	write_padded(stream, frame.data, frame.size);
	if (value.size > 0) {
		write_padded(stream, option_header, sizeof(option_header));
		write_padded(stream, value.data, value.size);
		write_padded(stream, &end_of_options, sizeof(end_of_options));
	}
	write_padded(stream, &size, sizeof(size));
}

void pcapng_writer_describe(struct pcapng_writer *writer)
{
	static const uint8_t resolution = NANOSECOND_RESOLUTION;

	for (; writer->described < writer->interfaces->count; writer->described++) {
		const struct capture_interface *next = &writer->interfaces->list[writer->described];
		/* libpcap refuses a file whose snap lengths differ, so each is 0: no limit. */
		const struct {
			uint16_t link_type;
			uint16_t reserved;
			uint32_t snap_length;
		} fields = {(uint16_t)next->link_type};

		write_block(writer->stream, PCAPNG_INTERFACE,
		            (struct bytes){&fields, sizeof(fields)}, (struct bytes){0},
		            PCAPNG_TIME_RESOLUTION,
		            (struct bytes){&resolution, sizeof(resolution)});
	}
}

void pcapng_writer_start(struct pcapng_writer *writer, FILE *stream,
                         const struct capture_interfaces *interfaces)
{
	static const struct {
		uint32_t magic;
		uint16_t major;
		uint16_t minor;
		int64_t length; /* of the section; unknown */
	} fields = {PCAPNG_BYTE_ORDER_MAGIC, PCAPNG_MAJOR, 0, -1};

	*writer = (struct pcapng_writer){stream, interfaces};
	write_block(stream, PCAPNG_SECTION, (struct bytes){&fields, sizeof(fields)},
	            (struct bytes){0}, PCAPNG_COMMENT, (struct bytes){0});
	pcapng_writer_describe(writer);
}

void pcapng_writer_write(struct pcapng_writer *writer, const struct capture_packet *packet,
                         const char *comment)
{
	uint64_t ticks = packet->seconds * NANOS_PER_SECOND + packet->nanoseconds;
	const uint32_t fields[] = {(uint32_t)(packet->interface - writer->interfaces->list),
	                           (uint32_t)(ticks >> 32), (uint32_t)ticks, packet->frame.size,
	                           packet->frame.wire_size};

	pcapng_writer_describe(writer);
	write_block(writer->stream, PCAPNG_ENHANCED_PACKET, (struct bytes){fields, sizeof(fields)},
	            (struct bytes){packet->frame.data, packet->frame.size}, PCAPNG_COMMENT,
	            (struct bytes){comment, comment ? (uint32_t)strnlen(comment, UINT16_MAX) : 0});
}
