/* SPDX-License-Identifier: BSD-3-Clause */
/* The names that people give to ports, ICMP types and TCP flags, in any letter case. */
#ifndef PACKET_NAMES_H
#define PACKET_NAMES_H

#include <stdbool.h>
#include <stdint.h>

/* These three return -1 for a name that they do not know. */
int service_port(const char *name);
int icmp_type_named(const char *name, bool is_icmpv6);
int read_yes_or_no(const char *word);

/* Letters of FSRPAUEC, or names such as SYN, with commas or spaces between. Returns their end. */
const char *read_tcp_flags(const char *text, uint8_t *flags);

#endif
