/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * pcap, with the variants that libpcap takes, and pcapng. The parser is ours since libpcap reads
 * neither joined captures nor interfaces that differ, and does not tell a packet's interface.
 */
#include <pcap/nflog.h>
#include <pcap/pcap.h>
#include <pcap/sll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "packet/cursor.h"
#include "reader.h"

#define MAGIC_SIZE 4U
#define SNAP_LENGTH_MAX 262144U
#define LINK_TYPE_MASK 0x03ffffffU /* above it, a pcap says how long its frames' FCS is */
#define LINK_TYPE_RAW 101U
#define KUZNETZOV_RECORD_HEADER 24U
#define ETHERNET_HEADER 14U
#define DG_UX_MAJOR 543U
#define MINOR_OF_LENGTH_SWAP 3U /* before it, the wire length came first; in it, either does */
#define BLOCK_SIZE_MAX (16U << 20)
#define SECTION_FIELDS 16U
#define INTERFACE_FIELDS 8U
#define PACKET_FIELDS 20U
#define SIMPLE_PACKET_FIELDS 4U
#define OPTION_HEADER 4U
#define RESOLUTION_IS_BINARY 0x80U

#define TOO_SHORT "a block is too short for what it holds"
#define GIVE_A_CAPTURE "give a whole pcap or pcapng file (editcap converts others)"

enum parsed {
	PARSED_FAILURE = -1,
	PARSED_END,
	PARSED_PACKET,
	PARSED_OTHER,
};

struct body {
	const uint8_t *at;
	uint32_t size;
};

static uint16_t u16(const struct capture_reader *reader, const uint8_t *at)
{
	uint16_t number;

	memcpy(&number, at, sizeof(number));
	return reader->is_swapped ? __builtin_bswap16(number) : number;
}

static uint32_t u32(const struct capture_reader *reader, const uint8_t *at)
{
	uint32_t number;

	memcpy(&number, at, sizeof(number));
	return reader->is_swapped ? __builtin_bswap32(number) : number;
}

static enum parsed fail(struct capture_reader *reader, const char *cause, const char *remedy)
{
	snprintf(reader->failure.cause, sizeof(reader->failure.cause), "%s", cause);
	reader->failure.remedy = remedy;
	/* Whatever went wrong with the bytes themselves is the real cause. */
	if (reader->input->failure.remedy)
		reader->failure = reader->input->failure;
	return PARSED_FAILURE;
}

static enum parsed cut_short(struct capture_reader *reader)
{
	return fail(reader, "the file is cut short", "copy it again, or let its writer finish");
}

static enum parsed damaged(struct capture_reader *reader, const char *cause)
{
	return fail(reader, cause, "the file is damaged there; copy it again, or try pcapfix");
}

/* Of the types that can be parsed, only raw IP has one number in files and another in libpcap. */
static int datalink_of(uint32_t link_type)
{
	link_type &= LINK_TYPE_MASK;
	return link_type == LINK_TYPE_RAW ? DLT_RAW : (int)link_type;
}

const char *format_link_type(char text[LINK_TYPE_TEXT_SIZE], uint32_t link_type)
{
	const char *name = pcap_datalink_val_to_name(datalink_of(link_type));

	snprintf(text, LINK_TYPE_TEXT_SIZE, "%s (%s)", name ? name : "unknown",
	         pcap_datalink_val_to_description_or_dlt(datalink_of(link_type)));
	return text;
}

/* A file gives 0 for no limit. */
static uint32_t usable_snap_length(uint32_t given)
{
	return given == 0 || given > INT32_MAX ? SNAP_LENGTH_MAX : given;
}

/* Gives the section its next interface. `time` has the rest of its description. */
static enum parsed add_interface(struct capture_reader *reader, uint32_t link_type,
                                 uint32_t snap_length, struct section_interface time)
{
	struct capture_interfaces *all = reader->all_interfaces;
	const uint32_t number = reader->interface_count;
	struct capture_interface *entry = all->list;
	struct section_interface *section;

	snap_length = usable_snap_length(snap_length);
	if (datalink_of(link_type) == DLT_RAW)
		link_type = (link_type & ~LINK_TYPE_MASK) | LINK_TYPE_RAW;
	while (entry < all->list + all->count &&
	       (entry->number != number || entry->link_type != link_type ||
	        entry->snap_length != snap_length))
		entry++;
	if (entry == all->list + CAPTURE_INTERFACES_MAX)
		return fail(reader, "there are more than 4,096 different interfaces",
		            "take out the ones you need with tshark");
	if (entry == all->list + all->count) {
		all->count++;
		*entry = (struct capture_interface){number, link_type, snap_length,
		                                    CUCKOOFLOW_LINK_ETHERNET};
		entry->is_supported = cuckooflow_link_of(datalink_of(link_type), &entry->link);
	}
	all->differ |= link_type != all->list->link_type || snap_length != all->list->snap_length;
	all->in_nanoseconds |= reader->is_pcapng;
	section = reallocarray(reader->interfaces, number + 1, sizeof(*section));
	if (!section) {
		reader->failure = READ_OUT_OF_MEMORY;
		return PARSED_FAILURE;
	}
	time.interface = entry;
	section[reader->interface_count++] = time;
	reader->interfaces = section;
	return PARSED_OTHER;
}

static bool is_pcap_magic_in_order(uint32_t word)
{
	return word == PCAP_MAGIC_MICROSECONDS || word == PCAP_MAGIC_NANOSECONDS ||
	       word == PCAP_MAGIC_KUZNETZOV;
}

static bool is_pcap_magic(uint32_t word)
{
	return is_pcap_magic_in_order(word) || is_pcap_magic_in_order(__builtin_bswap32(word));
}

/* Sets the byte order by the magic number. */
static bool has_known_version(struct capture_reader *reader, const uint8_t *header)
{
	uint16_t major;
	uint16_t minor;

	reader->is_swapped ^= !is_pcap_magic_in_order(u32(reader, header));
	major = u16(reader, header + 4);
	minor = u16(reader, header + 6);
	return (major == PCAP_MAJOR && minor <= PCAP_MINOR) || (major == DG_UX_MAJOR && minor == 0);
}

/* Whether the magic number at hand starts a file, and is not just a packet's time. */
static bool pcap_header_follows(struct capture_reader *reader)
{
	struct capture_reader trial = {0};

	/* Where a header has an unused field, a packet has its wire length, which is never 0. */
	return input_need(reader->input, PCAP_RECORD_HEADER) &&
	       has_known_version(&trial, reader->input->at) &&
	       u32(&trial, reader->input->at + 12) == 0;
}

static enum parsed parse_pcap_header(struct capture_reader *reader)
{
	struct section_interface time = {.ticks_a_second = MICROS_PER_SECOND};
	const uint8_t *header;
	uint32_t snap_length;
	uint32_t link_type;

	if (!input_need(reader->input, PCAP_FILE_HEADER))
		return cut_short(reader);
	header = reader->input->at;
	reader->input->at += PCAP_FILE_HEADER;
	if (!has_known_version(reader, header))
		return damaged(reader, "the version of pcap is unknown");
	reader->is_pcapng = false;
	reader->interface_count = 0;
	reader->pcap_minor = u16(reader, header + 6);
	reader->record_header_size = PCAP_RECORD_HEADER;
	snap_length = u32(reader, header + 16);
	link_type = u32(reader, header + 20);
	reader->all_interfaces->in_nanoseconds |= u32(reader, header) != PCAP_MAGIC_MICROSECONDS;
	if (u32(reader, header) == PCAP_MAGIC_NANOSECONDS)
		time.ticks_a_second = NANOS_PER_SECOND;
	if (u32(reader, header) == PCAP_MAGIC_KUZNETZOV) {
		reader->record_header_size = KUZNETZOV_RECORD_HEADER;
		/* Its writers made up an Ethernet header after they had cut the packet. */
		if ((link_type & LINK_TYPE_MASK) == DLT_EN10MB)
			snap_length = usable_snap_length(snap_length) + ETHERNET_HEADER;
	}
	return add_interface(reader, link_type, snap_length, time);
}

static enum parsed parse_pcap_record(struct capture_reader *reader, struct capture_packet *packet)
{
	const struct section_interface *only = reader->interfaces;
	struct input *input = reader->input;
	uint32_t wire_size;
	uint32_t size;

	if (!input_need(input, reader->record_header_size))
		return cut_short(reader);
	size = u32(reader, input->at + 8);
	wire_size = u32(reader, input->at + 12);
	if (reader->pcap_minor < MINOR_OF_LENGTH_SWAP ||
	    (reader->pcap_minor == MINOR_OF_LENGTH_SWAP && size > wire_size)) {
		wire_size = size;
		size = u32(reader, input->at + 12);
	}
	if (size > SNAP_LENGTH_MAX)
		return damaged(reader, "a packet is said to be longer than 262,144 bytes");
	if (!input_need(input, reader->record_header_size + size))
		return cut_short(reader);
	*packet = (struct capture_packet){
		.frame = {input->at + reader->record_header_size,
	                  MIN(size, only->interface->snap_length), wire_size},
		.interface = only->interface,
		.seconds = u32(reader, input->at),
		.nanoseconds = (uint64_t)u32(reader, input->at + 4) *
	                       (only->ticks_a_second == NANOS_PER_SECOND ? 1 : NANOS_PER_MICRO)};
	input->at += reader->record_header_size + size;
	return PARSED_PACKET;
}

/* Whether the block type at hand starts a section, and is not just a pcap packet's time. */
static bool pcapng_section_follows(struct capture_reader *reader)
{
	uint32_t magic;

	if (!input_need(reader->input, PCAPNG_BLOCK_FRAME))
		return false;
	magic = u32(reader, reader->input->at + 8);
	return magic == PCAPNG_BYTE_ORDER_MAGIC ||
	       magic == __builtin_bswap32(PCAPNG_BYTE_ORDER_MAGIC);
}

static enum parsed parse_section(struct capture_reader *reader, struct body body)
{
	if (body.size < SECTION_FIELDS)
		return damaged(reader, TOO_SHORT);
	if (u16(reader, body.at + 4) != PCAPNG_MAJOR)
		return damaged(reader, "the version of pcapng is unknown");
	reader->is_pcapng = true;
	reader->interface_count = 0;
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

static enum parsed parse_interface(struct capture_reader *reader, struct body body)
{
	struct section_interface time = {.ticks_a_second = MICROS_PER_SECOND};

	if (body.size < INTERFACE_FIELDS)
		return damaged(reader, TOO_SHORT);
	for (uint32_t at = INTERFACE_FIELDS; at + OPTION_HEADER <= body.size;) {
		uint16_t code = u16(reader, body.at + at);
		uint16_t size = u16(reader, body.at + at + 2);
		const uint8_t *value = body.at + at + OPTION_HEADER;

		if (code == PCAPNG_END_OF_OPTIONS)
			break;
		at += OPTION_HEADER + PCAPNG_PADDED(size);
		if (at > body.size)
			return damaged(reader, TOO_SHORT);
		if (code == PCAPNG_TIME_RESOLUTION)
			time.ticks_a_second = size == 1 ? ticks_a_second(*value) : 0;
		if (time.ticks_a_second == 0 ||
		    (code == PCAPNG_TIME_OFFSET && size != sizeof(time.offset)))
			return damaged(reader, "an interface's unit of time is impossible");
		if (code == PCAPNG_TIME_OFFSET) {
			memcpy(&time.offset, value, sizeof(time.offset));
			if (reader->is_swapped)
				time.offset = __builtin_bswap64(time.offset);
		}
	}
	return add_interface(reader, u16(reader, body.at), u32(reader, body.at + 4), time);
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

static enum parsed parse_packet(struct capture_reader *reader, uint32_t type, struct body body,
                                struct capture_packet *packet)
{
	bool is_simple = type == PCAPNG_SIMPLE_PACKET;
	uint32_t fields = is_simple ? SIMPLE_PACKET_FIELDS : PACKET_FIELDS;
	const struct section_interface *from;
	uint64_t ticks = 0;
	uint32_t number;

	if (body.size < fields)
		return damaged(reader, TOO_SHORT);
	number = is_simple                        ? 0
	         : type == PCAPNG_OBSOLETE_PACKET ? u16(reader, body.at)
	                                          : u32(reader, body.at);
	if (number >= reader->interface_count)
		return damaged(reader, "a packet's interface has not been described");
	from = &reader->interfaces[number];
	packet->interface = from->interface;
	packet->is_untimed = is_simple;
	packet->frame.data = body.at + fields;
	packet->frame.wire_size = u32(reader, body.at + fields - 4);
	if (is_simple) {
		packet->frame.size = MIN(packet->frame.wire_size, from->interface->snap_length);
	} else {
		packet->frame.size = u32(reader, body.at + 12);
		ticks = (uint64_t)u32(reader, body.at + 4) << 32 | u32(reader, body.at + 8);
	}
	if (packet->frame.size > body.size - fields)
		return damaged(reader, TOO_SHORT);
	packet->frame.size = MIN(packet->frame.size, from->interface->snap_length);
	set_time(packet, from, ticks);
	return PARSED_PACKET;
}

static enum parsed parse_block(struct capture_reader *reader, struct capture_packet *packet)
{
	struct input *input = reader->input;
	struct body body;
	uint32_t type;
	uint32_t size;

	if (!input_need(input, PCAPNG_BLOCK_FRAME))
		return cut_short(reader);
	type = u32(reader, input->at);
	if (type == PCAPNG_SECTION) {
		if (!pcapng_section_follows(reader))
			return damaged(reader, "a section's byte order is unknown");
		reader->is_swapped ^= u32(reader, input->at + 8) != PCAPNG_BYTE_ORDER_MAGIC;
	}
	size = u32(reader, input->at + 4);
	if (size < PCAPNG_BLOCK_FRAME || size % 4 != 0 || size > BLOCK_SIZE_MAX)
		return damaged(reader, "a block's length is impossible");
	if (!input_need(input, size))
		return cut_short(reader);
	if (u32(reader, input->at + size - 4) != size)
		return damaged(reader, "a block's two lengths differ");
	body = (struct body){input->at + 8, size - PCAPNG_BLOCK_FRAME};
	input->at += size;
	switch (type) {
	case PCAPNG_SECTION:
		return parse_section(reader, body);
	case PCAPNG_INTERFACE:
		return parse_interface(reader, body);
	case PCAPNG_OBSOLETE_PACKET:
	case PCAPNG_SIMPLE_PACKET:
	case PCAPNG_ENHANCED_PACKET:
		return parse_packet(reader, type, body, packet);
	default:
		return PARSED_OTHER;
	}
}

/* A capture that was joined on can start wherever a packet could. */
static inline enum parsed parse_next(struct capture_reader *reader, struct capture_packet *packet)
{
	struct input *input = reader->input;
	uint32_t word;

	if (!input_need(input, MAGIC_SIZE))
		return input_left(input) > 0 || input->failure.remedy ? cut_short(reader)
		                                                      : PARSED_END;
	word = u32(reader, input->at);
	if (is_pcap_magic(word) && pcap_header_follows(reader)) {
		reader->is_joined = true;
		return parse_pcap_header(reader);
	}
	if (!reader->is_pcapng && !(word == PCAPNG_SECTION && pcapng_section_follows(reader)))
		return parse_pcap_record(reader, packet);
	reader->is_joined |= !reader->is_pcapng;
	return parse_block(reader, packet);
}

static void swap_nflog_attributes(uint8_t *frame, uint32_t size)
{
	nflog_tlv_t header;

	for (uint32_t at = sizeof(nflog_hdr_t); at + sizeof(header) <= size;
	     at += (header.tlv_length + 3U) & ~3U) {
		memcpy(&header, frame + at, sizeof(header));
		header.tlv_length = __builtin_bswap16(header.tlv_length);
		header.tlv_type = __builtin_bswap16(header.tlv_type);
		/* Types are small, so one with no low byte was in our order after all. */
		if (header.tlv_length < sizeof(header) || (uint8_t)header.tlv_type == 0)
			return;
		memcpy(frame + at, &header, sizeof(header));
	}
}

/* A few link types have fields in their file's byte order, which changes when we write them. */
static void to_host_order(enum cuckooflow_link link, uint8_t *frame, uint32_t size)
{
	const bool is_sll = link == CUCKOOFLOW_LINK_LINUX_SLL;
	const uint8_t *protocol = frame + is_sll * offsetof(struct sll_header, sll_protocol);
	const size_t can_id = is_sll ? SLL_HDR_LEN : SLL2_HDR_LEN;

	if (link == CUCKOOFLOW_LINK_NFLOG)
		swap_nflog_attributes(frame, size);
	if ((is_sll || link == CUCKOOFLOW_LINK_LINUX_SLL2) && size >= can_id + sizeof(uint32_t) &&
	    (read16(protocol) == LINUX_SLL_P_CAN || read16(protocol) == LINUX_SLL_P_CANFD))
		memcpy(frame + can_id, &(uint32_t){read32(frame + can_id)}, sizeof(uint32_t));
}

int capture_reader_next(struct capture_reader *reader, struct capture_packet *packet)
{
	enum parsed parsed = reader->failure.remedy ? PARSED_FAILURE : PARSED_OTHER;

	while (parsed == PARSED_OTHER)
		parsed = parse_next(reader, packet);
	if (parsed != PARSED_PACKET)
		return parsed;
	if (reader->is_swapped) /* in the input's own buffer */
		to_host_order(packet->interface->link, (uint8_t *)packet->frame.data,
		              packet->frame.size);
	reader->packets++;
	return parsed;
}

static enum capture_opening refuse_foreign(struct capture_reader *reader)
{
	struct input *input = reader->input;

	if (input_left(input) == 0) {
		fail(reader, "the file is empty", "give a pcap or pcapng file");
		return CAPTURE_EMPTY;
	}
	if (input_need(input, MAGIC_SIZE) && memcmp(input->at, "PK\x03\x04", MAGIC_SIZE) == 0)
		fail(reader, "this is a zip archive",
		     "unpack it with unzip, and give the captures or their folder");
	else if (input_starts_tar(input))
		fail(reader, "this is a tar archive",
		     "unpack it with tar -xf, and give the captures or their folder");
	else
		fail(reader, "unknown file format", GIVE_A_CAPTURE);
	return CAPTURE_FOREIGN;
}

static enum capture_opening refuse_link_type(struct capture_reader *reader)
{
	char cause[LINK_TYPE_TEXT_SIZE + 32];
	char type[LINK_TYPE_TEXT_SIZE];

	snprintf(cause, sizeof(cause), "link type %s is not supported",
	         format_link_type(type, reader->interfaces[0].interface->link_type));
	fail(reader, cause,
	     "capture on an interface that gives Ethernet, Linux cooked (tcpdump -i any), "
	     "raw IP, loopback, NFLOG, PPP, Cisco HDLC or 802.11");
	return CAPTURE_UNUSABLE;
}

enum capture_opening capture_parse_start(struct capture_reader *reader)
{
	uint32_t word = input_need(reader->input, MAGIC_SIZE) ? u32(reader, reader->input->at) : 0;
	struct capture_packet packet;
	enum parsed parsed;

	if (is_pcap_magic(word))
		parsed = parse_pcap_header(reader);
	else if (word == PCAPNG_SECTION)
		parsed = parse_block(reader, &packet);
	else
		return refuse_foreign(reader);
	for (; parsed == PARSED_OTHER; parsed = parse_next(reader, &packet)) {
		if (reader->interface_count > 0 &&
		    reader->interfaces[reader->interface_count - 1].interface->is_supported)
			return CAPTURE_OPENED;
	}
	if (reader->interface_count > 0)
		return refuse_link_type(reader);
	if (parsed == PARSED_END) {
		fail(reader, "the capture describes no interface", GIVE_A_CAPTURE);
		return CAPTURE_EMPTY;
	}
	reader->failure.remedy = GIVE_A_CAPTURE;
	return CAPTURE_UNUSABLE;
}
