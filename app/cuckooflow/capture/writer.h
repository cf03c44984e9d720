/* SPDX-License-Identifier: BSD-3-Clause */
/* --write: the packets of a replay that were not dropped, as pcap where one can hold them all. */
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
	bool can_rewrite; /* it is a regular file, with a path */
	struct pcapng_writer pcapng;
};

/* Leaves the file as it is, until the first burst. `path` may be NULL. */
bool capture_writer_open(struct capture_writer *writer, const char *path,
                         struct capture_interfaces *interfaces);
/*
 * Leaves out the packets whose verdict is to drop, unless `verdicts` is NULL. Returns false, having
 * reported why, when the run should stop.
 */
bool capture_writer_write(struct capture_writer *writer, const struct capture_packet packets[],
                          unsigned count, const uint8_t verdicts[]);
bool capture_writer_close(struct capture_writer *writer);

#endif
