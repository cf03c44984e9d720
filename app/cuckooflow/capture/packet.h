/* SPDX-License-Identifier: BSD-3-Clause */
/* A packet as a capture has it. */
#ifndef APP_CAPTURE_PACKET_H
#define APP_CAPTURE_PACKET_H

#include "interfaces.h"
#include "text/text.h"

#define NANOS_PER_SECOND 1000000000U
#define NANOS_PER_MICRO 1000U
#define LAST_SECOND 253402300799U /* of the year 9999 */

struct capture_packet {
	struct cuckooflow_frame frame;
	const struct capture_interface *interface;
	uint64_t seconds; /* since 1970 */
	uint64_t nanoseconds; /* an odd file may have more than a second's */
	bool is_swapped; /* its file has the other byte order */
	bool is_untimed; /* pcapng's simple packets, which are stamped 1970 */
};

/* In microseconds since 1970. */
static inline uint64_t capture_packet_time(const struct capture_packet *packet)
{
	return (packet->seconds < LAST_SECOND ? packet->seconds : LAST_SECOND) * MICROS_PER_SECOND +
	       packet->nanoseconds / NANOS_PER_MICRO;
}

#endif
