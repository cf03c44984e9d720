/* SPDX-License-Identifier: BSD-3-Clause */
/* What the parser makes of IP and transport headers. Fragments have a test of their own. */
#include "frames.h"

static struct packet ip(const char *hex)
{
	return parse_hex(CUCKOOFLOW_LINK_RAW, hex);
}

static struct packet cut_from(uint32_t wire_size, const char *ethernet_frame)
{
	struct test_frame frame;

	frame_init(&frame, CUCKOOFLOW_LINK_ETHERNET, ethernet_frame);
	frame.wire_size = wire_size;
	return parse_frame(&frame);
}

TEST(five_protocols_have_ports_and_no_others)
{
	struct test_frame frame;

	frame_init(&frame, CUCKOOFLOW_LINK_RAW, IPV4("0028", "00") TCP("00"));
	for (unsigned proto = 0; proto <= UINT8_MAX; proto++) {
		frame.bytes[9] = (uint8_t)proto;
		if (proto == 6 || proto == 17 || proto == 33 || proto == 132 || proto == 136)
			assert_flow(parse_frame(&frame), FAMILY_IPV4, proto);
		else
			assert_portless(parse_frame(&frame), FAMILY_IPV4, proto);
	}
	assert_flow(ip(IPV6("0008", "88") UDP), FAMILY_IPV6, IPPROTO_UDPLITE);
	assert_portless(ip(IPV6("0008", "3a") "8000 0000 0001 0001"), FAMILY_IPV6, IPPROTO_ICMPV6);
}

TEST(the_key_keeps_the_direction_as_written)
{
	struct packet reply = ip("4500001c 00010000 40110000 c6336407 c0000201 01bb9c40 00080000");

	assert_int_equal(reply.key.sport, DPORT);
	reply.key = flow_key_reversed(&reply.key);
	assert_udp4(reply);
}

TEST(tunnels_are_not_opened)
{
	assert_portless(ip(IPV4("0044", "29") UDP6), FAMILY_IPV4, IPPROTO_IPV6);
	assert_portless(ip(IPV6("001c", "04") UDP4), FAMILY_IPV6, IPPROTO_IPIP);
	assert_portless(ip(IPV4("0034", "2f") "0000 0800" UDP4), FAMILY_IPV4, IPPROTO_GRE);
}

TEST(ipv4_options_are_skipped)
{
	struct test_frame frame;

	assert_udp4(ip(IPV4_FIELDS("46", "0020", "0001", "4000", "11") "94040000" UDP));
	frame_init(&frame, CUCKOOFLOW_LINK_RAW, IPV4_FIELDS("4f", "0044", "0001", "0000", "11"));
	frame_append(&frame, "01", 40);
	frame_append(&frame, UDP, 1);
	assert_udp4(parse_frame(&frame));
}

TEST(ipv6_extension_headers_are_skipped)
{
	assert_udp6(ip(IPV6("0020", "00") EXTENSION("2b") EXTENSION("3c") EXTENSION("11") UDP));
	/* The key has the header's destination, not the one at the end of the route. */
	assert_udp6(
		ip(IPV6("0020", "2b") "1102 0201 00000000 20010db8000000000000000000000099" UDP));
}

TEST(ipsec_headers_are_the_protocol)
{
	assert_portless(ip(IPV4("0028", "33") "1101 0000 00000100 00000001" UDP), FAMILY_IPV4, 51);
	assert_portless(ip(IPV6("001c", "00") EXTENSION("33") "1101 0000 00000100 00000001" UDP),
	                FAMILY_IPV6, 51);
	assert_portless(ip(IPV6("0008", "32") "00000100 00000001"), FAMILY_IPV6, 50);
}

static struct packet with_largest_extension_headers(unsigned count)
{
	struct test_frame frame;

	frame_init(&frame, CUCKOOFLOW_LINK_RAW, IPV6("ffff", "3c"));
	for (unsigned i = 1; i <= count; i++) {
		frame_append(&frame, i < count ? "3cff" : "11ff", 1);
		frame_append(&frame, "00", 2046);
	}
	frame_append(&frame, UDP, 1);
	return parse_frame(&frame);
}

TEST(too_many_extension_headers_are_malformed)
{
	assert_udp6(with_largest_extension_headers(STACKED_HEADERS_MAX));
	assert_malformed(with_largest_extension_headers(STACKED_HEADERS_MAX + 1));
}

TEST(bytes_is_the_ip_length_whatever_was_captured)
{
	assert_int_equal(cut_from(60, ETHERNET("0800") UDP4 "0000 0000").bytes, 28);
	assert_int_equal(cut_from(66, ETHERNET("86dd") UDP6 "0000 0000").bytes, 48);
	assert_int_equal(cut_from(1514, ETHERNET("0800") IPV4("05dc", "06") PORTS).bytes, 1500);
	assert_int_equal(ip(IPV6("ffff", "11") PORTS).bytes, 65575);
}

TEST(a_zero_length_is_the_wire_length_less_the_link_headers)
{
	const char *offloaded = ETHERNET("8100") VLAN("0800") IPV4("0000", "11") UDP;
	const char *jumbogram = ETHERNET("86dd") IPV6("0000", "00") "1100 c204 000186a0" UDP;

	assert_udp4(cut_from(70018, offloaded));
	assert_int_equal(cut_from(70018, offloaded).bytes, 70000);
	assert_udp6(cut_from(100054, jumbogram));
	assert_int_equal(cut_from(100054, jumbogram).bytes, 100040);
	/* A wire length below the captured one is not believed. */
	assert_int_equal(cut_from(5, offloaded).bytes, 28);
}

TEST(an_empty_ipv6_packet_is_forty_bytes)
{
	struct packet packet = cut_from(60, ETHERNET("86dd") IPV6("0000", "3b") "000000000000");

	assert_portless(packet, FAMILY_IPV6, IPPROTO_NONE);
	assert_int_equal(packet.bytes, 40);
}

TEST(padding_is_not_read_as_headers)
{
	assert_malformed(ip(IPV4("0017", "11") UDP));
	assert_udp4(ip(IPV4("0018", "11") UDP));
	assert_malformed(ip(IPV6("0003", "11") UDP));
	assert_malformed(ip(IPV6("0007", "3c") EXTENSION("3a") UDP));
	assert_int_equal(ip(IPV4("0021", "06") TCP("ff")).tcp_flags, 0);
}

TEST(invalid_ip_headers_are_malformed)
{
	assert_malformed(parse_hex(CUCKOOFLOW_LINK_IPV4,
	                           IPV4_FIELDS("55", "001c", "0001", "0000", "11") UDP));
	assert_malformed(parse_hex(CUCKOOFLOW_LINK_ETHERNET, ETHERNET("0800") UDP6));
	assert_malformed(
		parse_hex(CUCKOOFLOW_LINK_ETHERNET, ETHERNET("86dd") IPV4("0028", "06") TCP("02")));
	assert_malformed(ip(IPV4_FIELDS("44", "001c", "0001", "0000", "01") UDP));
	assert_malformed(ip(IPV4_FIELDS("4f", "0044", "0001", "0000", "01") UDP));
	assert_malformed(ip(IPV4_FIELDS("46", "0014", "0001", "0000", "01") UDP));
	assert_malformed(ip(IPV4("0013", "01") UDP));
	assert_malformed(ip(IPV6("0010", "3c") "3a02 000000000000" UDP));
}

TEST(only_tcp_has_flags)
{
	assert_int_equal(ip(IPV4("0028", "06") TCP("02")).tcp_flags, TCP_SYN);
	assert_int_equal(ip(IPV6("0014", "06") TCP("05")).tcp_flags, TCP_FIN | TCP_RST);
	assert_int_equal(ip(IPV6("001c", "00") EXTENSION("06") TCP("ff")).tcp_flags, 0xff);
	assert_int_equal(ip(IPV4("0028", "11") TCP("ff")).tcp_flags, 0);
}

TEST(tcp_cut_before_its_flags_asks_for_more)
{
	struct packet packet = ip(IPV4("0028", "06") PORTS "00000001 00000000 50");

	assert_flow(packet, FAMILY_IPV4, IPPROTO_TCP);
	assert_int_equal(packet.tcp_flags, 0);
	assert_true(packet.ran_out);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(five_protocols_have_ports_and_no_others),
		cmocka_unit_test(the_key_keeps_the_direction_as_written),
		cmocka_unit_test(tunnels_are_not_opened),
		cmocka_unit_test(ipv4_options_are_skipped),
		cmocka_unit_test(ipv6_extension_headers_are_skipped),
		cmocka_unit_test(ipsec_headers_are_the_protocol),
		cmocka_unit_test(too_many_extension_headers_are_malformed),
		cmocka_unit_test(bytes_is_the_ip_length_whatever_was_captured),
		cmocka_unit_test(a_zero_length_is_the_wire_length_less_the_link_headers),
		cmocka_unit_test(an_empty_ipv6_packet_is_forty_bytes),
		cmocka_unit_test(padding_is_not_read_as_headers),
		cmocka_unit_test(invalid_ip_headers_are_malformed),
		cmocka_unit_test(only_tcp_has_flags),
		cmocka_unit_test(tcp_cut_before_its_flags_asks_for_more),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
