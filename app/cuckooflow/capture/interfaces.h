/* SPDX-License-Identifier: BSD-3-Clause */
/* The distinct interfaces of all the captures of a run. A pcap has one, with the number 0. */
#ifndef APP_CAPTURE_INTERFACES_H
#define APP_CAPTURE_INTERFACES_H

#include <cuckooflow.h>

#define CAPTURE_INTERFACES_MAX 4096U
#define SNAP_LENGTH_MAX 262144U
#define LINK_TYPE_MASK 0x03ffffffU /* above it, a pcap says how long its frames' FCS is */
#define LINK_TYPE_TEXT_SIZE 160

struct capture_interface {
	uint32_t number; /* in its pcapng section */
	uint32_t link_type; /* as files have it */
	uint32_t snap_length;
	bool is_supported;
	enum cuckooflow_link link;
};

/* All zero is none. They are in the order in which they were first described, and never move. */
struct capture_interfaces {
	unsigned count;
	bool differ; /* in link type or snap length */
	bool in_nanoseconds; /* some capture is not a microsecond pcap */
	struct capture_interface list[CAPTURE_INTERFACES_MAX];
};

/* A file gives 0 for no limit. */
static inline uint32_t usable_snap_length(uint32_t given)
{
	return given == 0 || given > INT32_MAX ? SNAP_LENGTH_MAX : given;
}

/* Finds or adds one. Returns NULL if there are too many. */
const struct capture_interface *capture_interfaces_add(struct capture_interfaces *interfaces,
                                                       uint32_t number, uint32_t link_type,
                                                       uint32_t snap_length);

/* Its name and description. Returns `text`. */
const char *format_link_type(char text[LINK_TYPE_TEXT_SIZE], uint32_t link_type);

#endif
