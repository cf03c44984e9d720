/* SPDX-License-Identifier: BSD-3-Clause */
/* The parser's way from the start of a frame to its IP header. */
#include "frames.h"

_Static_assert(STACKED_HEADERS_MAX >= 8, "users are promised at least 8 of each kind");

static struct packet ethernet(const char *after_addresses)
{
	struct test_frame frame;

	frame_init(&frame, CUCKOOFLOW_LINK_ETHERNET, ETHERNET(""));
	frame_append(&frame, after_addresses, 1);
	return parse_frame(&frame);
}

TEST(ethernet_and_cooked_captures_lead_to_ip)
{
	assert_udp4(ethernet("0800" UDP4));
	assert_udp6(ethernet("86dd" UDP6));
	assert_udp4(parse_hex(CUCKOOFLOW_LINK_LINUX_SLL, SLL("0800") UDP4));
	assert_udp6(parse_hex(CUCKOOFLOW_LINK_LINUX_SLL, SLL("8100") VLAN("86dd") UDP6));
	assert_udp4(parse_hex(CUCKOOFLOW_LINK_LINUX_SLL2, SLL2("0800") UDP4));
	assert_udp6(parse_hex(CUCKOOFLOW_LINK_LINUX_SLL2, SLL2("86dd") UDP6));
}

TEST(small_cooked_protocols_are_not_lengths)
{
	assert_udp4(parse_hex(CUCKOOFLOW_LINK_LINUX_SLL, SLL("0004") SNAP("0800") UDP4));
	assert_non_ip(parse_hex(CUCKOOFLOW_LINK_LINUX_SLL, SLL("0001") SNAP("0800") UDP4));
	assert_non_ip(parse_hex(CUCKOOFLOW_LINK_LINUX_SLL2, SLL2("000c") SNAP("0800") UDP4));
}

TEST(raw_ip_has_no_link_header)
{
	assert_udp4(parse_hex(CUCKOOFLOW_LINK_RAW, UDP4));
	assert_udp6(parse_hex(CUCKOOFLOW_LINK_RAW, UDP6));
	assert_udp4(parse_hex(CUCKOOFLOW_LINK_IPV4, UDP4));
	assert_udp6(parse_hex(CUCKOOFLOW_LINK_IPV6, UDP6));
	assert_malformed(parse_hex(CUCKOOFLOW_LINK_RAW, "50" UDP4));
}

/* NULL has the capturing host's byte order, and LOOP the network's. */
TEST(loopback_takes_both_byte_orders_and_every_bsd)
{
	assert_udp4(parse_hex(CUCKOOFLOW_LINK_LOOPBACK, "02000000" UDP4));
	assert_udp4(parse_hex(CUCKOOFLOW_LINK_LOOPBACK, "00000002" UDP4));
	assert_udp6(parse_hex(CUCKOOFLOW_LINK_LOOPBACK, "00000018" UDP6));
	assert_udp6(parse_hex(CUCKOOFLOW_LINK_LOOPBACK, "1c000000" UDP6));
	assert_udp6(parse_hex(CUCKOOFLOW_LINK_LOOPBACK, "1e000000" UDP6));
	assert_non_ip(parse_hex(CUCKOOFLOW_LINK_LOOPBACK, "10000000" UDP4));
}

TEST(vlan_tags_are_skipped)
{
	assert_udp4(ethernet("8100" VLAN("0800") UDP4));
	assert_udp4(ethernet("88a8" VLAN("0800") UDP4));
	assert_udp6(ethernet("9100" VLAN("86dd") UDP6));
	assert_udp4(ethernet("9100" VLAN("88a8") VLAN("8100") VLAN("0800") UDP4));
	assert_non_ip(ethernet("9200" VLAN("0800") UDP4));
}

TEST(aristas_header_is_skipped_only_if_it_is_a_known_timestamp)
{
	assert_udp4(ethernet("d28b 0001 0111 6553f100 00000000 0800" UDP4));
	assert_udp6(ethernet("d28b 0001 0020 f100 00000000 8100" VLAN("86dd") UDP6));
	assert_non_ip(ethernet("d28b 0001 0030 6553f100 00000000 0800" UDP4));
	assert_non_ip(ethernet("d28b cafe 0010 6553f100 00000000 0800" UDP4));
	assert_malformed(ethernet("d28b 0001 00"));
	assert_malformed(ethernet("d28b 0001 0010 6553f100 00000000 08"));
}

TEST(mpls_is_skipped_only_directly_before_ip)
{
	assert_udp4(ethernet("8847" MPLS_BOTTOM UDP4));
	assert_udp6(ethernet("8847" MPLS_LABEL MPLS_BOTTOM UDP6));
	assert_udp4(ethernet("8100" VLAN("8848") MPLS_BOTTOM UDP4));
	assert_non_ip(ethernet("8847" MPLS_BOTTOM "00000000" ETHERNET("0800") UDP4));
}

TEST(pppoe_sessions_are_skipped)
{
	assert_udp4(ethernet("8864" PPPOE("0021") UDP4));
	assert_udp6(ethernet("8100" VLAN("8864") PPPOE("0057") UDP6));
	assert_udp4(ethernet("8864" PPPOE("21") UDP4));
	assert_udp4(ethernet("8864" PPPOE("0281") MPLS_BOTTOM UDP4));
	assert_non_ip(ethernet("8864" PPPOE("c021") UDP4));
	assert_non_ip(ethernet("8863" PPPOE("0021") UDP4));
}

TEST(llc_is_skipped_only_with_snap_and_an_ethertype)
{
	assert_udp4(ethernet("0024" SNAP("0800") UDP4));
	assert_udp6(ethernet("8100" VLAN("0038") SNAP("86dd") UDP6));
	assert_udp4(ethernet("0028" SNAP("8100") VLAN("0800") UDP4));
	assert_udp4(ethernet("0024 aaaa03 0000f8 0800" UDP4));
	assert_non_ip(ethernet("0024 aaaa03 00000c 0800" UDP4));
	assert_non_ip(ethernet("002c" SNAP("0024") SNAP("0800") UDP4));
	assert_non_ip(ethernet("0003 424203"));
}

TEST(anything_else_is_non_ip)
{
	assert_non_ip(ethernet("0806"));
	assert_non_ip(ethernet("88cc" UDP4));
	assert_non_ip(ethernet("8100" VLAN("0806") UDP4));
}

static struct packet stacked(const char *start, const char *header, unsigned count,
                             const char *last)
{
	struct test_frame frame;

	frame_init(&frame, CUCKOOFLOW_LINK_ETHERNET, start);
	frame_append(&frame, header, count - 1);
	frame_append(&frame, last, 1);
	frame_append(&frame, UDP4, 1);
	return parse_frame(&frame);
}

TEST(too_many_tags_or_labels_are_malformed)
{
	const unsigned most = STACKED_HEADERS_MAX;

	assert_udp4(stacked(ETHERNET("8100"), VLAN("8100"), most, VLAN("0800")));
	assert_malformed(stacked(ETHERNET("8100"), VLAN("8100"), most + 1, VLAN("0800")));
	assert_udp4(stacked(ETHERNET("8847"), MPLS_LABEL, most, MPLS_BOTTOM));
	assert_malformed(stacked(ETHERNET("8847"), MPLS_LABEL, most + 1, MPLS_BOTTOM));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ethernet_and_cooked_captures_lead_to_ip),
		cmocka_unit_test(small_cooked_protocols_are_not_lengths),
		cmocka_unit_test(raw_ip_has_no_link_header),
		cmocka_unit_test(loopback_takes_both_byte_orders_and_every_bsd),
		cmocka_unit_test(vlan_tags_are_skipped),
		cmocka_unit_test(aristas_header_is_skipped_only_if_it_is_a_known_timestamp),
		cmocka_unit_test(mpls_is_skipped_only_directly_before_ip),
		cmocka_unit_test(pppoe_sessions_are_skipped),
		cmocka_unit_test(llc_is_skipped_only_with_snap_and_an_ethertype),
		cmocka_unit_test(anything_else_is_non_ip),
		cmocka_unit_test(too_many_tags_or_labels_are_malformed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
