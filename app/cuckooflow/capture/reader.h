/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads the packets of one file: pcap, pcapng or several of them joined, compressed or not. */
#ifndef APP_CAPTURE_READER_H
#define APP_CAPTURE_READER_H

#include <sys/stat.h>

#include "parser.h"

enum capture_opening {
	CAPTURE_OPENED,
	CAPTURE_EMPTY,
	CAPTURE_FOREIGN, /* it is some other kind of file */
	CAPTURE_UNUSABLE,
};

/* It must not move while it is open. */
struct capture_reader {
	const char *name;
	struct parser parser;
	uint64_t packets; /* read so far */
	uint64_t offset; /* the file's own bytes, read so far */
	bool is_joined; /* in a way that libpcap would not follow */
	int descriptor; /* -1 while it is let go */
	struct stat status;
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

#endif
