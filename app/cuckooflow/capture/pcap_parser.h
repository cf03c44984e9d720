/* SPDX-License-Identifier: BSD-3-Clause */
/* Parses pcap, with the variants that libpcap takes. */
#ifndef APP_CAPTURE_PCAP_PARSER_H
#define APP_CAPTURE_PCAP_PARSER_H

#include "parser.h"

static inline bool is_pcap_magic_in_order(uint32_t word)
{
	return word == PCAP_MAGIC_MICROSECONDS || word == PCAP_MAGIC_NANOSECONDS ||
	       word == PCAP_MAGIC_KUZNETZOV;
}

static inline bool is_pcap_magic(uint32_t word)
{
	return is_pcap_magic_in_order(word) || is_pcap_magic_in_order(__builtin_bswap32(word));
}

/* The input is at a magic number. Whether that starts a file, and is not just a packet's time. */
bool pcap_header_follows(struct parser *parser);

enum parsed pcap_parse_header(struct parser *parser);
enum parsed pcap_parse_record(struct parser *parser, struct capture_packet *packet);

#endif
