/* SPDX-License-Identifier: BSD-3-Clause */
/* How later fragments get their ports, through the parser and in the cache itself. */
#include "frames.h"

#define OTHER_PORTS "0035 14e9 0008 0000"
#define FIRST4(id, proto) IPV4_FIELDS("45", "001c", id, "2000", proto)
#define LATER4(id, proto) IPV4_FIELDS("45", "001c", id, "0001", proto) OTHER_PORTS
#define FIRST6(id) IPV6("0010", "2c") FRAGMENT("11", "0001", id)
#define LATER6(id, next) IPV6("0010", "2c") FRAGMENT(next, "0008", id) OTHER_PORTS

static struct packet see_at(void **state, uint64_t now, const char *hex)
{
	struct test_frame frame;

	frame_init(&frame, CUCKOOFLOW_LINK_RAW, hex);
	return parse_cut(&frame, frame.size, *state, now);
}

static struct packet see(void **state, const char *hex)
{
	return see_at(state, 0, hex);
}

TEST(later_fragments_take_the_first_ones_ports)
{
	assert_udp4(see(state, FIRST4("0007", "11") UDP));
	assert_udp6(see(state, FIRST6("00000007") UDP));
	assert_udp4(see(state, IPV4_FIELDS("45", "001c", "0007", "3000", "11") OTHER_PORTS));
	assert_udp4(see(state, LATER4("0007", "11")));
	assert_udp6(see(state, LATER6("00000007", "11")));
	assert_false(see(state, LATER4("0007", "11")).unmatched_fragment);
	assert_int_equal(see(state, LATER6("00000007", "11")).bytes, 56);
}

TEST(fragments_ahead_of_the_first_have_no_ports)
{
	assert_portless(see(state, LATER4("0007", "11")), FAMILY_IPV4, IPPROTO_UDP);
	assert_portless(see(state, LATER6("00000007", "11")), FAMILY_IPV6, IPPROTO_UDP);
	assert_true(see(state, LATER6("00000007", "11")).unmatched_fragment);
	assert_false(see(state, FIRST6("00000007") UDP).unmatched_fragment);
	assert_udp6(see(state, LATER6("00000007", "11")));
}

TEST(fragment_payload_is_never_read_as_headers)
{
	see(state, IPV4_FIELDS("45", "0028", "0007", "2000", "06") TCP("02"));
	assert_int_equal(
		see(state, IPV4_FIELDS("45", "0028", "0007", "0003", "06") TCP("ff")).tcp_flags, 0);
	assert_portless(see(state, IPV6("0018", "2c") FRAGMENT("3c", "0008", "00000007")
	                                   EXTENSION("11") UDP),
	                FAMILY_IPV6, IPPROTO_DSTOPTS);
}

TEST(ipv6_fragments_take_the_first_ones_protocol)
{
	see(state, IPV6("0018", "2c") FRAGMENT("3c", "0001", "00000007") EXTENSION("11") UDP);
	assert_udp6(see(state, LATER6("00000007", "3c")));
	assert_udp6(see(state, LATER6("00000007", "06")));
}

TEST(a_datagram_is_its_addresses_id_and_ipv4_protocol)
{
	see(state, FIRST4("0007", "11") UDP);
	see(state, FIRST6("00000008") UDP);
	assert_true(see(state, LATER4("0008", "11")).unmatched_fragment);
	assert_true(see(state, LATER4("0007", "06")).unmatched_fragment);
	assert_true(see(state, LATER6("00010008", "11")).unmatched_fragment);
	assert_true(
		see(state, "4500001c 00070001 40110000 c0000202 c6336407" UDP).unmatched_fragment);
	assert_true(
		see(state, "4500001c 00070001 40110000 c0000201 c6336408" UDP).unmatched_fragment);
}

TEST(the_latest_first_fragment_wins)
{
	see(state, FIRST4("0007", "11") OTHER_PORTS);
	see(state, FIRST4("0007", "11") UDP);
	assert_udp4(see(state, LATER4("0007", "11")));
}

/* RFC 6946: an atomic fragment is a whole packet, and must not disturb a datagram with its ID. */
TEST(whole_packets_are_not_first_fragments)
{
	see(state, IPV4_FIELDS("45", "001c", "0007", "0000", "11") UDP);
	assert_true(see(state, LATER4("0007", "11")).unmatched_fragment);

	assert_udp6(see(state, IPV6("0010", "2c") FRAGMENT("11", "0000", "00000007") UDP));
	assert_true(see(state, LATER6("00000007", "11")).unmatched_fragment);
	see(state, FIRST6("00000007") UDP);
	see(state, IPV6("0010", "2c") FRAGMENT("11", "0000", "00000007") OTHER_PORTS);
	assert_udp6(see(state, LATER6("00000007", "11")));
}

TEST(a_first_fragment_without_its_ports_is_malformed)
{
	assert_malformed(see(state, FIRST4("0007", "11") "9c40"));
	assert_true(see(state, LATER4("0007", "11")).unmatched_fragment);
	assert_malformed(
		see(state, IPV6("0010", "2c") FRAGMENT("3c", "0001", "00000007") EXTENSION("11")));
}

TEST(a_first_fragment_is_kept_for_its_lifetime)
{
	const uint64_t seen = 1000;

	see_at(state, seen, FIRST4("0007", "11") UDP);
	assert_udp4(see_at(state, seen - 1, LATER4("0007", "11")));
	assert_udp4(see_at(state, seen + FRAGMENT_LIFETIME, LATER4("0007", "11")));
	assert_true(see_at(state, seen + FRAGMENT_LIFETIME + 1, LATER4("0007", "11"))
	                    .unmatched_fragment);
}

TEST(the_cache_holds_exactly_the_latest_first_fragments)
{
	const uint32_t count = 3 * FRAGMENT_CACHE_SIZE + 5;
	struct flow_key key = see(state, UDP6).key;

	for (uint32_t id = 0; id < count; id++) {
		key.sport = (uint16_t)id;
		fragment_remember(*state, &key, id, 0, &(struct fragment_flow){key});
	}
	for (uint32_t id = 0; id < count; id++) {
		bool kept = id >= count - FRAGMENT_CACHE_SIZE;
		const struct fragment_flow *flow = fragment_recall(*state, &key, id, 0);

		assert_int_equal(flow ? flow->key.sport : 0, kept ? id : 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		test_with_fragments(later_fragments_take_the_first_ones_ports),
		test_with_fragments(fragments_ahead_of_the_first_have_no_ports),
		test_with_fragments(fragment_payload_is_never_read_as_headers),
		test_with_fragments(ipv6_fragments_take_the_first_ones_protocol),
		test_with_fragments(a_datagram_is_its_addresses_id_and_ipv4_protocol),
		test_with_fragments(the_latest_first_fragment_wins),
		test_with_fragments(whole_packets_are_not_first_fragments),
		test_with_fragments(a_first_fragment_without_its_ports_is_malformed),
		test_with_fragments(a_first_fragment_is_kept_for_its_lifetime),
		test_with_fragments(the_cache_holds_exactly_the_latest_first_fragments),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
