/* SPDX-License-Identifier: BSD-3-Clause */
/* Packets and interfaces as captures have them. */
#ifndef APP_CAPTURE_PACKET_H
#define APP_CAPTURE_PACKET_H

#include <cuckooflow.h>
#include <fcntl.h>
#include <unistd.h>

#include "text/text.h"

#define NANOS_PER_SECOND 1000000000U
#define NANOS_PER_MICRO 1000U
#define CAPTURE_INTERFACES_MAX 4096U

/* The numbers of pcap and pcapng, as draft-ietf-opsawg-pcap and -pcapng give them. */
#define PCAP_MAGIC_MICROSECONDS 0xa1b2c3d4U
#define PCAP_MAGIC_NANOSECONDS 0xa1b23c4dU
#define PCAP_MAGIC_KUZNETZOV 0xa1b2cd34U /* microseconds, with longer record headers */
#define PCAP_MAJOR 2U
#define PCAP_MINOR 4U
#define PCAP_FILE_HEADER 24U
#define PCAP_RECORD_HEADER 16U
#define PCAPNG_BYTE_ORDER_MAGIC 0x1a2b3c4dU
#define PCAPNG_MAJOR 1U
#define PCAPNG_BLOCK_FRAME 12U /* a type and a length before the body, and the length after it */
#define PCAPNG_PADDED(size) (((size) + 3U) & ~3U)

enum pcapng_block {
	PCAPNG_INTERFACE = 1,
	PCAPNG_OBSOLETE_PACKET = 2,
	PCAPNG_SIMPLE_PACKET = 3,
	PCAPNG_ENHANCED_PACKET = 6,
	PCAPNG_SECTION = 0x0a0d0d0a,
};

enum pcapng_option {
	PCAPNG_END_OF_OPTIONS = 0,
	PCAPNG_COMMENT = 1,
	PCAPNG_TIME_RESOLUTION = 9,
	PCAPNG_TIME_OFFSET = 14,
};

struct capture_interface {
	uint32_t number; /* in its pcapng section; a pcap's is 0 */
	uint32_t link_type; /* as files have it */
	uint32_t snap_length;
	enum cuckooflow_link link; /* Ethernet unless it is supported */
	bool is_supported;
	bool has_warned; /* that it is not */
};

/* The distinct ones of a run, in the order of their first description. All zero is none. */
struct capture_interfaces {
	unsigned count;
	bool differ; /* in link type or snap length */
	bool in_nanoseconds; /* some capture is not a microsecond pcap */
	struct capture_interface list[CAPTURE_INTERFACES_MAX];
};

struct capture_packet {
	struct cuckooflow_frame frame;
	const struct capture_interface *interface;
	uint64_t seconds; /* since 1970 */
	uint64_t nanoseconds; /* an odd file may have more than a second's */
	bool is_untimed; /* pcapng's simple packets, which are stamped 1970 */
};

/*
 * Packets may hold secrets, so a capture that is new is for its owner alone. Call this before
 * opening one to write, which then shows any failure. NULL and "-" name no file.
 */
static inline void capture_create(const char *path)
{
	const bool is_new = path && strcmp(path, "-") != 0 && access(path, F_OK) != 0;
	const int file = is_new ? open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600) : -1;

	if (file >= 0)
		close(file);
}

#endif
