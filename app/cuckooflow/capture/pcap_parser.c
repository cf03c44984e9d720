/* SPDX-License-Identifier: BSD-3-Clause */
#include "pcap_parser.h"

#include <pcap/dlt.h>
#include <sys/param.h>

#define KUZNETZOV_RECORD_HEADER 24U
#define ETHERNET_HEADER 14U
#define DG_UX_MAJOR 543U
#define MINOR_OF_LENGTH_SWAP 3U /* before it, the wire length came first; in it, either does */

/* Sets the byte order by the magic number. */
static bool has_known_version(struct parser *parser, const uint8_t *header)
{
	uint16_t major;
	uint16_t minor;

	parser->is_swapped ^= !is_pcap_magic_in_order(parser_u32(parser, header));
	major = parser_u16(parser, header + 4);
	minor = parser_u16(parser, header + 6);
	return (major == PCAP_MAJOR && minor <= PCAP_MINOR) || (major == DG_UX_MAJOR && minor == 0);
}

bool pcap_header_follows(struct parser *parser)
{
	struct parser trial = {0};

	/* Where a header has an unused field, a packet has its wire length, which is never 0. */
	return input_need(parser->input, PCAP_RECORD_HEADER) &&
	       has_known_version(&trial, parser->input->at) &&
	       parser_u32(&trial, parser->input->at + 12) == 0;
}

enum parsed pcap_parse_header(struct parser *parser)
{
	struct section_interface time = {.ticks_a_second = MICROS_PER_SECOND};
	const uint8_t *header;
	uint32_t snap_length;
	uint32_t link_type;

	if (!input_need(parser->input, PCAP_FILE_HEADER))
		return parser_cut_short(parser);
	header = parser->input->at;
	parser->input->at += PCAP_FILE_HEADER;
	if (!has_known_version(parser, header))
		return parser_damaged(parser, "the version of pcap is unknown");
	parser->is_pcapng = false;
	parser->interface_count = 0;
	parser->pcap_minor = parser_u16(parser, header + 6);
	parser->record_header_size = PCAP_RECORD_HEADER;
	snap_length = parser_u32(parser, header + 16);
	link_type = parser_u32(parser, header + 20);
	parser->all_interfaces->in_nanoseconds |=
		parser_u32(parser, header) != PCAP_MAGIC_MICROSECONDS;
	if (parser_u32(parser, header) == PCAP_MAGIC_NANOSECONDS)
		time.ticks_a_second = NANOS_PER_SECOND;
	if (parser_u32(parser, header) == PCAP_MAGIC_KUZNETZOV) {
		parser->record_header_size = KUZNETZOV_RECORD_HEADER;
		/* Its writers made up an Ethernet header after they had cut the packet. */
		if ((link_type & LINK_TYPE_MASK) == DLT_EN10MB)
			snap_length = usable_snap_length(snap_length) + ETHERNET_HEADER;
	}
	return parser_add_interface(parser, link_type, snap_length, time);
}

enum parsed pcap_parse_record(struct parser *parser, struct capture_packet *packet)
{
	const struct section_interface *only = parser->interfaces;
	struct input *input = parser->input;
	uint32_t wire_size;
	uint32_t size;

	if (!input_need(input, parser->record_header_size))
		return parser_cut_short(parser);
	size = parser_u32(parser, input->at + 8);
	wire_size = parser_u32(parser, input->at + 12);
	if (parser->pcap_minor < MINOR_OF_LENGTH_SWAP ||
	    (parser->pcap_minor == MINOR_OF_LENGTH_SWAP && size > wire_size)) {
		wire_size = size;
		size = parser_u32(parser, input->at + 12);
	}
	if (size > SNAP_LENGTH_MAX)
		return parser_damaged(parser, "a packet is said to be longer than 262,144 bytes");
	if (!input_need(input, parser->record_header_size + size))
		return parser_cut_short(parser);
	*packet = (struct capture_packet){
		.frame = {input->at + parser->record_header_size,
	                  MIN(size, only->interface->snap_length), wire_size},
		.interface = only->interface,
		.seconds = parser_u32(parser, input->at),
		.nanoseconds = (uint64_t)parser_u32(parser, input->at + 4) *
	                       (only->ticks_a_second == NANOS_PER_SECOND ? 1 : NANOS_PER_MICRO)};
	input->at += parser->record_header_size + size;
	return PARSED_PACKET;
}
