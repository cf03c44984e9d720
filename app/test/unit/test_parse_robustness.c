/* SPDX-License-Identifier: BSD-3-Clause */
/* Cut and damaged frames. Under ASan, these also show that no read leaves the frame. */
#include <stdlib.h>

#include "frames.h"

#define MUTANTS_PER_SAMPLE 20000U

/* Each ends with the last byte that is needed to tell its flow. */
static const struct sample {
	enum cuckooflow_link link;
	const char *hex;
} samples[] = {
	{CUCKOOFLOW_LINK_ETHERNET, ETHERNET("0800") IPV4("0028", "06") PORTS},
	{CUCKOOFLOW_LINK_ETHERNET,
         ETHERNET("88a8") VLAN("9100") VLAN("86dd") IPV6("0008", "88") PORTS},
	{CUCKOOFLOW_LINK_NFLOG, "02000000 0500 0100 08000000 2000 0900" IPV4("001c", "11") PORTS},
	{CUCKOOFLOW_LINK_NFLOG, "0a000000 0005 0001 86000000 0034 0009" IPV6("0008", "11") PORTS},
	{CUCKOOFLOW_LINK_PPP, "ff03 0021" IPV4("001c", "11") PORTS},
	{CUCKOOFLOW_LINK_PPP, "57" IPV6("0008", "11") PORTS},
	{CUCKOOFLOW_LINK_PPP, "0f00 0800" IPV4("001c", "11") PORTS},
	{CUCKOOFLOW_LINK_IEEE802_11, WLAN("0801") SNAP("0800") IPV4("001c", "11") PORTS},
	/* Four addresses, QoS and HT control. */
	{CUCKOOFLOW_LINK_IEEE802_11,
         WLAN("8883") "020000000004 0000 00000000" SNAP("0800") IPV4("001c", "11") PORTS},
	/* An aggregate, and a mesh header with one more address. */
	{CUCKOOFLOW_LINK_IEEE802_11,
         WLAN("8801") "8000" ETHERNET("0024") SNAP("0800") IPV4("001c", "11") PORTS},
	{CUCKOOFLOW_LINK_IEEE802_11,
         WLAN("8802") "0001 011f00000000 020000000005" SNAP("0800") IPV4("001c", "11") PORTS},
	/* Two words of bits, an aligned timestamp, and the flag for padding after a header. */
	{CUCKOOFLOW_LINK_RADIOTAP,
         "0000 1900 03000080 00000000 00000000 0101010101010101 20" WLAN("8801") "0000 0000" SNAP(
		 "86dd") IPV6("0008", "11") PORTS},
	{CUCKOOFLOW_LINK_ETHERNET, ETHERNET("8864") PPPOE("0021") IPV4("0000", "84") PORTS},
	{CUCKOOFLOW_LINK_ETHERNET, ETHERNET("8864") PPPOE("57") IPV6("0008", "3a")},
	{CUCKOOFLOW_LINK_ETHERNET, ETHERNET("0024") SNAP("0800") IPV4("001c", "01")},
	{CUCKOOFLOW_LINK_LINUX_SLL, SLL("0004") SNAP("0800") IPV4("0020", "21") PORTS},
	{CUCKOOFLOW_LINK_LINUX_SLL2, SLL2("86dd") IPV6("0000", "00") EXTENSION("06") PORTS},
	{CUCKOOFLOW_LINK_LOOPBACK,
         "0000001e" IPV6("0018", "2b") "1101 000000000000 0000000000000000" PORTS},
	{CUCKOOFLOW_LINK_RAW, IPV4_FIELDS("46", "0020", "0001", "2000", "11") "94040000" PORTS},
	{CUCKOOFLOW_LINK_RAW,
         IPV6("0018", "2c") FRAGMENT("3c", "0001", "00000007") EXTENSION("11") PORTS},
	{CUCKOOFLOW_LINK_IPV4, IPV4_FIELDS("45", "001c", "0002", "0001", "11")},
	{CUCKOOFLOW_LINK_IPV6,
         IPV6("0018", "00") EXTENSION("2c") FRAGMENT("11", "0008", "00000008")},
};

static void assert_same_flow(const struct packet *a, const struct packet *b)
{
	assert_int_equal(a->kind, b->kind);
	if (a->kind != PACKET_IP)
		return;
	assert_memory_equal(&a->key, &b->key, sizeof(a->key));
	assert_int_equal(a->bytes, b->bytes);
}

TEST(every_cut_is_malformed_until_the_ports_end)
{
	for (size_t i = 0; i < ARRAY_SIZE(samples); i++) {
		struct test_frame frame;
		struct packet whole;
		uint32_t needed;

		frame_init(&frame, samples[i].link, samples[i].hex);
		needed = frame.size;
		frame_append(&frame, "a5", 24);
		whole = parse_cut(&frame, frame.size, *state, 0);
		assert_int_equal(whole.kind, PACKET_IP);
		for (uint32_t size = 0; size < frame.size; size++) {
			struct packet cut = parse_cut(&frame, size, *state, 0);

			if (size >= needed)
				assert_same_flow(&cut, &whole);
			else if (cut.kind != PACKET_MALFORMED || !cut.ran_out)
				fail_msg("sample %zu, cut to %u bytes, is of kind %u", i, size,
				         cut.kind);
		}
	}
}

static void assert_well_formed(const struct packet *packet)
{
	static const uint8_t zeros[sizeof(struct flow_key)];
	const struct flow_key *key = &packet->key;
	size_t used;

	assert_in_range(packet->kind, PACKET_IP, PACKET_MALFORMED);
	if (packet->kind != PACKET_IP)
		return;
	assert_in_range(key->family, FAMILY_IPV4, FAMILY_IPV6);
	used = flow_key_size(key->family);
	assert_int_equal(key->zone, 0);
	assert_memory_equal((const uint8_t *)key + used, zeros,
	                    offsetof(struct flow_key, family) - used);
	assert_true(packet->bytes >= (key->family == FAMILY_IPV4 ? 20 : 40));
	if (!proto_has_ports(key->proto) || packet->unmatched_fragment)
		assert_int_equal(key->sport | key->dport, 0);
	if (key->proto != IPPROTO_TCP)
		assert_int_equal(packet->tcp_flags, 0);
}

/* A chained mbuf is parsed from its first segment, and again only if that ran out. */
static void assert_cut_agrees_or_ran_out(const struct packet *cut, const struct packet *whole)
{
	if (cut->ran_out)
		return;
	assert_same_flow(cut, whole);
	if (cut->kind == PACKET_IP)
		assert_int_equal(cut->tcp_flags, whole->tcp_flags);
}

TEST(damaged_frames_give_consistent_answers)
{
	unsigned short seed[3] = {1, 2, 3};
	bool kinds_seen[PACKET_MALFORMED + 1] = {false};

	for (size_t i = 0; i < ARRAY_SIZE(samples) * MUTANTS_PER_SAMPLE; i++) {
		const struct sample *sample = &samples[i % ARRAY_SIZE(samples)];
		struct test_frame frame;
		struct packet whole;
		struct packet cut;

		frame_init(&frame, sample->link, sample->hex);
		frame_append(&frame, "a5", 24);
		for (long changes = 1 + nrand48(seed) % 4; changes > 0; changes--) {
			long place = nrand48(seed) % frame.size;

			frame.bytes[place] = (uint8_t)nrand48(seed);
		}
		whole = parse_cut(&frame, frame.size, *state, i);
		cut = parse_cut(&frame, nrand48(seed) % frame.size, *state, i);
		assert_well_formed(&whole);
		assert_well_formed(&cut);
		assert_cut_agrees_or_ran_out(&cut, &whole);
		kinds_seen[whole.kind] = true;
	}
	assert_true(kinds_seen[PACKET_IP] && kinds_seen[PACKET_NON_IP] &&
	            kinds_seen[PACKET_MALFORMED]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		test_with_fragments(every_cut_is_malformed_until_the_ports_end),
		test_with_fragments(damaged_frames_give_consistent_answers),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
