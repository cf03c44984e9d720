/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads the packets of one file: pcap, pcapng or several of them joined, compressed or not. */
#ifndef APP_CAPTURE_READER_H
#define APP_CAPTURE_READER_H

#include <sys/stat.h>

#include "packet.h"
#include "text/input.h"

#define LINK_TYPE_TEXT_SIZE 120

enum capture_opening {
	CAPTURE_OPENED,
	CAPTURE_EMPTY,
	CAPTURE_FOREIGN, /* it is some other kind of file */
	CAPTURE_UNUSABLE,
};

/* An interface of the present pcap, or pcapng section. */
struct section_interface {
	const struct capture_interface *interface;
	uint64_t ticks_a_second;
	uint64_t offset; /* seconds; it wraps round for a negative one */
};

/* It must not move while it is open. */
struct capture_reader {
	const char *name;
	int descriptor; /* -1 while it is let go */
	struct stat status;
	struct input *input;
	uint64_t offset; /* the file's own bytes, read so far */
	uint64_t packets; /* read so far */
	struct read_failure failure;

	struct capture_interfaces *all_interfaces;
	struct section_interface *interfaces; /* allocated */
	uint32_t interface_count;
	bool is_joined; /* in a way that libpcap would not follow */
	bool is_swapped; /* it has the other byte order */
	bool is_pcapng;
	uint32_t record_header_size; /* of pcap */
	uint16_t pcap_minor;
};

/*
 * "-" is stdin. It reads up to the first interface that can be parsed. Close it in any case.
 * Damaged compressed data counts as opened, and fails at the first packet.
 */
enum capture_opening capture_reader_open(struct capture_reader *reader, const char *path,
                                         struct capture_interfaces *interfaces);
void capture_reader_close(struct capture_reader *reader);
/* Says why it did not open. */
void capture_reader_report_refusal(const struct capture_reader *reader);

/* For a regular file with a path: from now on it has a descriptor only while it reads a block. */
void capture_reader_let_go(struct capture_reader *reader);

/*
 * Returns 1 with a packet, whose bytes last until the next call, 0 at the end, or -1. After those
 * two it keeps returning the same.
 */
int capture_reader_next(struct capture_reader *reader, struct capture_packet *packet);
/* Says why it gave -1. */
void capture_reader_report_failure(const struct capture_reader *reader);

/* The parser's part of opening. */
enum capture_opening capture_parse_start(struct capture_reader *reader);
/* Its name and description. Returns `text`. */
const char *format_link_type(char text[LINK_TYPE_TEXT_SIZE], uint32_t link_type);

#endif
