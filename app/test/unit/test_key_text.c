/* SPDX-License-Identifier: BSD-3-Clause */
/* Flow keys to and from text. */
#include "packet/key_text.h"
#include "unit.h"

#define FIELDS(...) ((const char *const[KEY_FIELDS]){__VA_ARGS__})

static struct flow_key key_of(const char *const fields[KEY_FIELDS])
{
	struct key_notes notes;
	struct flow_key key;

	memset(&key, 0xff, sizeof(key));
	assert_null(flow_key_parse(fields, (struct key_options){0}, &key, &notes));
	return key;
}

/* From baseline/baseline_deflt.json in https://github.com/corelight/community-id-spec. */
TEST(community_ids_are_the_specifications)
{
	static const struct {
		const char *fields[KEY_FIELDS];
		const char *id;
	} published[] = {
		{{"6", "128.232.110.120", "34855", "66.35.250.204", "80"},
	         "1:LQU9qZlK+B5F3KDmev6m5PMibrg="},
		{{"17", "192.168.1.52", "54585", "8.8.8.8", "53"},
	         "1:d/FP5EW3wiY1vCndhwleRRKHowQ="},
		{{"132", "192.168.170.8", "7", "192.168.170.56", "7"},
	         "1:MP2EtRCAUIZvTw6MxJHLV7N7JDs="},
		{{"46", "10.1.12.1", "", "10.1.12.2", ""}, "1:KHlLkgoJW7ifUTyTSgyVfkFHzKw="},
		{{"6", "2001:470:e5bf:dead:4957:2174:e82c:4887", "63943", "2607:f8b0:400c:c03::1a",
	          "25"},
	         "1:/qFaeAR+gFe1KYjMzVDsMv+wgU4="},
	};
	char text[COMMUNITY_ID_SIZE];

	for (size_t i = 0; i < ARRAY_SIZE(published); i++) {
		struct flow_key key = key_of(published[i].fields);
		struct flow_key reply = flow_key_reversed(&key);

		assert_string_equal(format_community_id(text, &key), published[i].id);
		assert_string_equal(format_community_id(text, &reply), published[i].id);
	}
}

TEST(icmp_has_no_community_id)
{
	struct flow_key icmp = key_of(FIELDS("1", "192.0.2.1", "", "192.0.2.2", ""));
	struct flow_key icmpv6 = key_of(FIELDS("58", "::1", "", "::2", ""));
	char text[COMMUNITY_ID_SIZE] = "stale";

	assert_string_equal(format_community_id(text, &icmp), "");
	assert_string_equal(format_community_id(text, &icmpv6), "");
}

TEST(ports_order_a_flow_between_equal_addresses)
{
	struct flow_key key = key_of(FIELDS("tcp", "::1", "256", "::1", "255"));

	assert_int_equal(flow_key_canonical(&key).sport, 255);
}

TEST(addresses_are_written_as_rfc_5952_says)
{
	static const char *const forms[][2] = {
		{"0.10.100.255", "0.10.100.255"},
		{"2001:0DB8:0:0:0:0:0:00A1", "2001:db8::a1"},
		{"2001:db8::1:1:1:1:1", "2001:db8:0:1:1:1:1:1"},
		{"2001:0:0:1:0:0:0:1", "2001:0:0:1::1"},
		{"2001:db8:0:0:1:0:0:1", "2001:db8::1:0:0:1"},
		{"0:0:0:0:0:0:0:0", "::"},
		{"::0.0.1.2", "::102"},
		{"::192.0.2.1", "::c000:201"},
		{"::ffff:c000:201", "::ffff:192.0.2.1"},
	};
	char text[ADDRESS_TEXT_SIZE];
	struct prefix address;

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		assert_null(parse_address(forms[i][0], &address));
		assert_string_equal(format_address(text, address.family, address.bytes),
		                    forms[i][1]);
	}
}

TEST(a_parsed_key_has_zero_padding)
{
	const struct flow_key expected = {.sport = 0,
	                                  .dport = 65535,
	                                  .proto = 6,
	                                  .family = FAMILY_IPV4,
	                                  .addresses = {192, 0, 2, 1, 198, 51, 100, 7}};
	struct flow_key key = key_of(FIELDS("TCP", "192.0.2.1", "0", "198.51.100.7", "65535"));

	assert_memory_equal(&key, &expected, sizeof(key));
}

TEST(protocol_names_read_back)
{
	for (unsigned number = 0; number <= UINT8_MAX; number++) {
		const char *name = proto_name(number);
		uint8_t proto = 0;

		if (!name)
			continue;
		assert_null(parse_proto(name, FAMILY_IPV4, &proto));
		assert_int_equal(proto, number);
	}
	assert_string_equal(proto_name(IPPROTO_ICMPV6), "icmpv6");
	assert_null(proto_name(253));
}

TEST(suricatas_names_for_protocols_are_known)
{
	static const struct {
		const char *name;
		uint8_t number;
	} names[] = {{"HOPOPT", 0},     {"IP-in-IP", 4},   {"TP++", 39},    {"IPv6-NoNxt", 59},
	             {"CFTP", 62},      {"AX.25", 93},     {"A/N", 107},    {"IS-IS", 124},
	             {"Ethernet", 143}, {"IPSEC-ESP", 50}, {"OSPFIGP", 89}, {"253", 253}};
	uint8_t proto;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		assert_null(parse_proto(names[i].name, FAMILY_IPV4, &proto));
		assert_int_equal(proto, names[i].number);
	}
	assert_non_null(strstr(parse_proto("Any", FAMILY_IPV4, &proto), "61, 63"));
}

TEST(icmp_is_read_as_nfdump_writes_it)
{
	static const struct {
		const char *sport, *dport;
		int type, code; /* -1 if it is refused */
	} rows[] = {{"0", "771", 3, 3},   {"0", "34560", 135, 0}, {"0", "8.0", 8, 0},
	            {"0", "3.10", 3, 10}, {"0", "0", 0, 0},       {"3.0", "4.0", 3, 4},
	            {"8", "2048", -1},    {"3", "4.0", -1},       {"0", "256.1", -1},
	            {"0", "65536", -1}};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		struct key_notes notes;
		struct flow_key key;
		const char *problem =
			flow_key_parse(FIELDS("ICMP6", "::1", rows[i].sport, "::2", rows[i].dport),
		                       (struct key_options){.icmp_types = true}, &key, &notes);

		assert_int_equal(problem ? -1 : key.sport, rows[i].type);
		assert_int_equal(problem ? 0 : key.dport, rows[i].code);
	}
}

TEST(only_the_name_icmp_follows_the_family)
{
	assert_int_equal(key_of(FIELDS("icmp", "::1", "", "::2", "")).proto, IPPROTO_ICMPV6);
	assert_int_equal(key_of(FIELDS("1", "::1", "", "::2", "")).proto, IPPROTO_ICMP);
}

TEST(ports_of_a_portless_protocol_are_ignored_with_a_note)
{
	struct key_notes notes;
	struct flow_key key;

	assert_null(flow_key_parse(FIELDS("icmp", "::1", "128", "::2", "0"),
	                           (struct key_options){0}, &key, &notes));
	assert_true(notes.ports_ignored);
	assert_int_equal(key.sport, 0);
	assert_null(flow_key_parse(FIELDS("gre", "::1", "-", "::2", "0"), (struct key_options){0},
	                           &key, &notes));
	assert_false(notes.ports_ignored);
}

TEST(a_bad_field_is_named_with_its_fault)
{
	static const struct {
		enum key_field field;
		const char *value;
		const char *words;
	} faults[] = {
		{KEY_PROTO, "", "not a protocol"},
		{KEY_PROTO, "256", "not a protocol"},
		{KEY_PROTO, "http", "not a protocol"},
		{KEY_SRC, "", "not an IP address"},
		{KEY_SRC, "192.0.2", "not an IP address"},
		{KEY_SRC, "192.0.2.256", "not an IP address"},
		{KEY_SRC, "192.0.02.1", "leading zero"},
		{KEY_SRC, "192.0.2.0/24", "prefix"},
		{KEY_DST, "1::2::3", "not an IP address"},
		{KEY_DST, "2001:db8::1", "same family"},
		{KEY_SPORT, "", "not a port"},
		{KEY_SPORT, "-1", "not a port"},
		{KEY_DPORT, "65536", "not a port"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(faults); i++) {
		const char *fields[KEY_FIELDS] = {"udp", "192.0.2.1", "1", "192.0.2.2", "2"};
		struct key_notes notes;
		struct flow_key key;
		const char *problem;

		fields[faults[i].field] = faults[i].value;
		problem = flow_key_parse(fields, (struct key_options){0}, &key, &notes);
		assert_true(problem && strstr(problem, faults[i].words));
		assert_int_equal(notes.bad_field, faults[i].field);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(community_ids_are_the_specifications),
		cmocka_unit_test(icmp_has_no_community_id),
		cmocka_unit_test(ports_order_a_flow_between_equal_addresses),
		cmocka_unit_test(addresses_are_written_as_rfc_5952_says),
		cmocka_unit_test(a_parsed_key_has_zero_padding),
		cmocka_unit_test(protocol_names_read_back),
		cmocka_unit_test(suricatas_names_for_protocols_are_known),
		cmocka_unit_test(icmp_is_read_as_nfdump_writes_it),
		cmocka_unit_test(only_the_name_icmp_follows_the_family),
		cmocka_unit_test(ports_of_a_portless_protocol_are_ignored_with_a_note),
		cmocka_unit_test(a_bad_field_is_named_with_its_fault),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
