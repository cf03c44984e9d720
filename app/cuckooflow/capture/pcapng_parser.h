/* SPDX-License-Identifier: BSD-3-Clause */
/* Parses pcapng: sections, interfaces and the three kinds of packet. Other blocks are skipped. */
#ifndef APP_CAPTURE_PCAPNG_PARSER_H
#define APP_CAPTURE_PCAPNG_PARSER_H

#include "parser.h"

/* The input is at a section's block type. Whether a section starts, and not a pcap's packet. */
bool pcapng_section_follows(struct parser *parser);

enum parsed pcapng_parse_block(struct parser *parser, struct capture_packet *packet);

#endif
