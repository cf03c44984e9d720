/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What the parsers of pcap and pcapng share. They are ours since libpcap reads neither joined
 * captures nor interfaces that differ, and does not tell a packet's interface.
 */
#ifndef APP_CAPTURE_PARSER_H
#define APP_CAPTURE_PARSER_H

#include <string.h>

#include "formats.h"
#include "packet.h"
#include "text/input.h"

enum parsed {
	PARSED_PACKET,
	PARSED_OTHER,
	PARSED_END,
	PARSED_FAILURE,
};

/* An interface of the present pcap, or pcapng section. */
struct section_interface {
	const struct capture_interface *interface;
	uint64_t ticks_a_second;
	uint64_t offset; /* seconds; it wraps round for a negative one */
};

struct parser {
	struct input *input;
	struct capture_interfaces *all_interfaces;
	struct section_interface *interfaces; /* allocated */
	uint32_t interface_count;
	bool is_swapped;
	bool is_pcapng;
	uint32_t record_header_size; /* of pcap */
	uint16_t pcap_minor;
	struct read_failure failure;
};

static inline uint16_t parser_u16(const struct parser *parser, const uint8_t *at)
{
	uint16_t number;

	memcpy(&number, at, sizeof(number));
	return parser->is_swapped ? __builtin_bswap16(number) : number;
}

static inline uint32_t parser_u32(const struct parser *parser, const uint8_t *at)
{
	uint32_t number;

	memcpy(&number, at, sizeof(number));
	return parser->is_swapped ? __builtin_bswap32(number) : number;
}

enum parsed parser_fail(struct parser *parser, const char *cause, const char *remedy);
/* For when the input did not have the bytes that were needed. */
enum parsed parser_cut_short(struct parser *parser);
enum parsed parser_damaged(struct parser *parser, const char *cause);

/* Gives the section its next interface. `time` has the rest of its description. */
enum parsed parser_add_interface(struct parser *parser, uint32_t link_type, uint32_t snap_length,
                                 struct section_interface time);

#endif
