/* SPDX-License-Identifier: BSD-3-Clause */
/* The captures that a replay writes: pcap where one can hold all the packets, or else pcapng. */
#ifndef APP_CAPTURE_WRITER_H
#define APP_CAPTURE_WRITER_H

#include "base/output_file.h"
#include "pcapng_writer.h"
#include "reader.h"

enum written_format {
	WRITTEN_NOTHING,
	WRITTEN_PCAP_MICROSECONDS,
	WRITTEN_PCAP_NANOSECONDS,
	WRITTEN_PCAPNG,
};

struct capture_writer {
	struct output_file output;
	struct capture_interfaces *interfaces;
	enum written_format format;
	bool has_comments; /* which only pcapng can hold */
	bool can_rewrite; /* it is a regular file, with a path */
	struct pcapng_writer pcapng;
};

/* These report why, if they fail. A NULL `path` makes one that writes nothing. */

/* Leaves the file as it is. Close its `output` either way. */
bool capture_writer_open(struct capture_writer *writer, const char *path,
                         struct capture_interfaces *interfaces, bool has_comments);
/* Before each burst: starts the file, or converts it for the interfaces that have come since. */
bool capture_writer_prepare(struct capture_writer *writer);
bool capture_writer_write(struct capture_writer *writer, const struct capture_packet *packet,
                          const char *comment);

#endif
