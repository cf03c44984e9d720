/* SPDX-License-Identifier: BSD-3-Clause */
/* Writes pcapng, in nanoseconds and this machine's byte order. A failure shows in ferror(). */
#ifndef APP_CAPTURE_PCAPNG_WRITER_H
#define APP_CAPTURE_PCAPNG_WRITER_H

#include "packet.h"

struct pcapng_writer {
	FILE *stream;
	const struct capture_interfaces *interfaces;
	unsigned described;
};

/* The interfaces are numbered as they are listed, and more may be added while it writes. */
void pcapng_writer_start(struct pcapng_writer *writer, FILE *stream,
                         const struct capture_interfaces *interfaces);
/* Describes those that were added. Writing a packet does so too. */
void pcapng_writer_describe(struct pcapng_writer *writer);
/* The packet's interface is one of those. `comment` is UTF-8 of at most 65,535 bytes, or NULL. */
void pcapng_writer_write(struct pcapng_writer *writer, const struct capture_packet *packet,
                         const char *comment);

#endif
