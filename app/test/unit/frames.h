/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Frames for the parser's tests, written in hex as a packet dump shows them. Spaces mean nothing.
 * Unless a test says otherwise, the ports are 40000 and 443, and the addresses those below.
 */
#ifndef UNIT_FRAMES_H
#define UNIT_FRAMES_H

#include "packet/cursor.h"
#include "packet/parse.h"
#include "unit.h"

#define SPORT 40000
#define DPORT 443
#define PORTS "9c40 01bb "
#define ADDRESSES4 "c0000201 c6336407 "
#define ADDRESSES6 "20010db8000000000000000000000001 20010db8000000000000000000000002 "

#define ETHERNET(type) "020000000002 020000000001 " type " "
#define SLL(type) "0000 0001 0006 0200000000010000 " type " "
#define SLL2(type) type " 0000 00000002 0001 00 06 0200000000010000 "
#define WLAN(control) control "0000 020000000001 020000000002 020000000003 1000 "
#define VLAN(type) "0064 " type " "
#define MPLS_LABEL "00010040 "
#define MPLS_BOTTOM "00011140 "
#define PPPOE(protocol) "1100 0001 001e " protocol " "
#define SNAP(type) "aaaa03 000000 " type " "

#define IPV4_FIELDS(version_and_size, length, id, fragment, proto) \
	version_and_size "00" length id fragment "40" proto "0000 " ADDRESSES4
#define IPV4(length, proto) IPV4_FIELDS("45", length, "0001", "0000", proto)
#define IPV6(payload, next) "60000000 " payload next "40 " ADDRESSES6
#define EXTENSION(next) next "00 000000000000 "
#define FRAGMENT(next, offset, id) next "00 " offset id " "

#define UDP PORTS "0008 0000 "
#define TCP(flags) PORTS "00000001 00000000 50" flags "ffff 0000 0000 "
#define UDP4 IPV4("001c", "11") UDP
#define UDP6 IPV6("0008", "11") UDP

struct test_frame {
	enum cuckooflow_link link;
	uint32_t size;
	uint32_t wire_size;
	uint8_t bytes[HEADER_BYTES_MAX];
};

void frame_init(struct test_frame *frame, enum cuckooflow_link link, const char *hex);
void frame_append(struct test_frame *frame, const char *hex, unsigned times);

/* Parses the first `size` bytes from a heap block of just that size, so ASan sees an overread. */
struct packet parse_cut(const struct test_frame *frame, uint32_t size,
                        struct fragment_cache *fragments, uint64_t now);
/* These two start with an empty fragment cache. */
struct packet parse_frame(const struct test_frame *frame);
struct packet parse_hex(enum cuckooflow_link link, const char *hex);

/* Compares the whole key, so also that its padding is zero. */
bool has_flow(struct packet packet, enum ip_family family, uint8_t proto, uint16_t sport,
              uint16_t dport);

#define assert_flow(packet, family, proto) \
	assert_true(has_flow(packet, family, proto, SPORT, DPORT))
#define assert_portless(packet, family, proto) assert_true(has_flow(packet, family, proto, 0, 0))
#define assert_udp4(packet) assert_flow(packet, FAMILY_IPV4, IPPROTO_UDP)
#define assert_udp6(packet) assert_flow(packet, FAMILY_IPV6, IPPROTO_UDP)
#define assert_non_ip(packet) assert_int_equal((packet).kind, PACKET_NON_IP)
#define assert_malformed(packet) assert_int_equal((packet).kind, PACKET_MALFORMED)

/* A cmocka fixture that makes `*state` an empty fragment cache. */
int fragments_setup(void **state);
int fragments_teardown(void **state);

#define test_with_fragments(test) \
	cmocka_unit_test_setup_teardown(test, fragments_setup, fragments_teardown)

#endif
