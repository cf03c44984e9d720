/* SPDX-License-Identifier: BSD-3-Clause */
/* The numbers of pcap and pcapng, as draft-ietf-opsawg-pcap and -pcapng give them. */
#ifndef APP_CAPTURE_FORMATS_H
#define APP_CAPTURE_FORMATS_H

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

#endif
