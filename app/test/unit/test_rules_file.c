/* SPDX-License-Identifier: BSD-3-Clause */
/* What a rules file may say, what that means, and how its mistakes are reported. */
#include "formats/rules_file.h"
#include "policy_support.h"

#define HEADER "proto,src,sport,dst,dport,action,label\n"
#define TWO_PORTS 3U

static struct rules *load_and_close(struct input *input)
{
	static struct rules rules;
	bool good;

	fflush(input->out);
	good = rules_load(&rules, input->path,
	                  &(struct rules_options){TWO_PORTS, .node = NUMA_NODE_ANY},
	                  fresh_messages());
	fclose(input->out);
	if (!good)
		rules_free(&rules);
	return good ? &rules : NULL;
}

static struct rules *load(const char *text, unsigned warnings)
{
	struct input input;
	struct rules *rules;

	input_open(&input, text);
	rules = load_and_close(&input);
	assert_non_null(rules);
	assert_int_equal(message_count(), warnings);
	return rules;
}

static struct packet ipv4(uint8_t proto, uint16_t dport)
{
	return packet_of(proto, "192.0.2.1", 0, "198.51.100.7", dport);
}

static struct packet ipv6(uint8_t proto, uint16_t dport)
{
	return packet_of(proto, "2001:db8::1", 0, "2001:db8::2", dport);
}

TEST(rules_keep_their_action_label_and_line)
{
	struct rules *rules =
		load("\xef\xbb\xbf# edge\r\nAction;Proto;Src;Sport;Dst;Dport;Label\r\n"
	             "forward:1; tcp ;192.0.2.0/24;*;ANY;80 - 90;\"web; old\"\r\n"
	             "\r\ndrop;;;;;;\r\n",
	             0);
	const struct rule *list = rules->list;

	assert_int_equal(rules->count, 2);
	assert_int_equal(list[0].action.kind, CUCKOOFLOW_ACTION_FORWARD);
	assert_string_equal(list[0].label, "web; old");
	assert_string_equal(list[1].label, "");
	assert_int_equal(line_for(rules, ipv4(IPPROTO_TCP, 90)), 3);
	assert_int_equal(line_for(rules, ipv4(IPPROTO_TCP, 91)), 5);
	assert_int_equal(line_for(rules, ipv6(IPPROTO_TCP, 90)), 5);
	rules_free(rules);
}

TEST(a_header_alone_is_no_rules)
{
	struct rules *rules = load(HEADER, 0);

	assert_int_equal(line_for(rules, ipv4(IPPROTO_TCP, 80)), 0);
	rules_free(rules);
}

TEST(the_name_icmp_follows_the_family_but_a_number_does_not)
{
	struct rules *rules = load(HEADER "icmp,,,,,drop\n1,,,,,pass\n", 0);

	assert_int_equal(line_for(rules, ipv4(IPPROTO_ICMP, 0)), 2);
	assert_int_equal(line_for(rules, ipv6(IPPROTO_ICMPV6, 0)), 2);
	assert_int_equal(line_for(rules, ipv4(IPPROTO_ICMPV6, 0)), 0);
	assert_int_equal(line_for(rules, ipv6(IPPROTO_ICMP, 0)), 3);
	rules_free(rules);
}

TEST(the_widest_range_and_prefix_are_not_any)
{
	struct rules *rules = load(HEADER ",,,,0-65535,drop\n,::/0,,,,drop\n,,,,,pass\n", 0);
	struct packet fragment = ipv4(IPPROTO_UDP, 0);

	assert_int_equal(line_for(rules, fragment), 2);
	fragment.unmatched_fragment = true;
	assert_int_equal(line_for(rules, fragment), 4);
	assert_int_equal(line_for(rules, ipv4(IPPROTO_GRE, 0)), 4);
	assert_int_equal(line_for(rules, ipv6(IPPROTO_GRE, 0)), 3);
	rules_free(rules);
}

TEST(doubtful_rows_get_one_warning_of_each_kind)
{
	struct rules *rules = load(HEADER "gre,,0,,0-65535,drop\n"
	                                  "tcp,192.0.2.9/24,,,,drop\nudp,192.0.2.9/24,,,,drop\n"
	                                  "tcp,::ffff:192.0.2.1,,,,drop\n"
	                                  "6,192.0.2.0-192.0.2.127 192.0.2.128/25,any,*,,pass\n",
	                           3);

	assert_said(":3: warning: '192.0.2.9/24' has host bits set");
	assert_said(":5: warning: '::ffff:192.0.2.1' is IPv4-mapped");
	assert_said(":6: warning: this rule repeats the one on line 3");
	assert_int_equal(line_for(rules, ipv4(IPPROTO_GRE, 0)), 2);
	assert_int_equal(line_for(rules, ipv4(IPPROTO_TCP, 80)), 3);
	rules_free(rules);
}

/* Rules with one fingerprint match the same packets. */
TEST(every_spelling_of_a_condition_means_the_same)
{
	static const char *const cases[][3] = {
		{"dport", "22 80-90", "{ssh, 80 : 85 | 86 - 90}"},
		{"dport", "53", "DOMAIN"},
		{"dport", "20", "ftp-data"},
		{"dport", "80 443", "80,443"},
		{"dport", "0-21 23-65535", "! { 22 }"},
		{"proto", "6 17", "tcp|UDP"},
		{"proto", "6 132", "6,132"},
		{"src", "10.0.0.0/31", "10.0.0.0 - 10.0.0.1"},
		{"src", "128.0.0.0/1", "!0.0.0.0/1"},
		{"src", "any", "0.0.0.0/0 ::/0"},
		{"tcp_flags", "S/SA", "syn/SYN, ack"},
		{"tcp_flags", "SA", "syn,ack"},
		{"tcp_flags", "E", "ECE"},
		{"tcp_flags", "/A", "!ACK"},
		{"tcp_flags", "/FSRPAUEC", "NONE/ALL"},
		{"fragment", "no", "!TRUE"},
		{"zone", "any", "0"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char text[128];
		struct rules *rules;

		snprintf(text, sizeof(text), "%s;action\n%s;drop\n%s;drop\n", cases[i][0],
		         cases[i][1], cases[i][2]);
		rules = load(text, 1);
		assert_said(":3: warning: this rule repeats");
		rules_free(rules);
	}
}

TEST(columns_for_people_and_those_of_records_are_no_conditions)
{
	struct rules *rules =
		load("Notes (Ann),dport,vlan,action,comment,\n#1,80,,drop,x,\n"
	             "why,80,any,drop,y,\n"
	             "proto,packets,tcp_flags,action,reason,community_id\n6,9,18,pass,idle,1:x\n",
	             1);

	assert_int_equal(line_for(rules, ipv4(IPPROTO_UDP, 80)), 3);
	assert_int_equal(line_for(rules, ipv4(IPPROTO_TCP, 81)), 5);
	rules_free(rules);
}

TEST(one_mistake_refuses_the_file)
{
	static const char *const cases[][2] = {
		{"proto,src,sport,dst,dport\n", ":1: the header has no action column"},
		{"proto,src,sport,dst,dport,action,ttl\n,,,,,drop,60\n", "ttl '60' is for flows"},
		{HEADER ",,,,,drop\ntcp,,,,80,\n", ":3: action ''"},
		{HEADER ",,,,,forward:2\n", "names a port that does not exist"},
		{HEADER "tpc,,,,,drop\n", "proto 'tpc' is not a protocol"},
		{HEADER ",10.0.0.0/8,,::/0,,drop\n", "dst '::/0' is not of the same family"},
		{HEADER ",10.0.0.0/33,,,,drop\n", "needs a length from 0 to 32"},
		{HEADER ",10.0.0.9-10.0.0.1,,,,drop\n", "runs backwards"},
		{HEADER ",10.0.0.0/24-10.0.1.1,,,,drop\n", "is not a range"},
		{HEADER ",!0.0.0.0/0,,,,drop\n", "src '!0.0.0.0/0' leaves no packet"},
		{HEADER "tcp,,,,!0-65535,drop\n", "dport '!0-65535' leaves no packet"},
		{HEADER "tcp,,,,22 !23,drop\n", "put one ! before the whole cell"},
		{HEADER "tcp,,,,{},drop\n", "names no value"},
		{HEADER "tcp,,,,{22,drop\n", "is not a port"},
		{HEADER "tcp,,,,no-such-service,drop\n", "a name from /etc/services"},
		{HEADER "tcp,,,,\"50,312\",drop\n", "as in 50 312"},
		{HEADER "tcp,,,,1 024,drop\n", "as a spreadsheet writes it"},
		{HEADER "tcp,,,,\"443,0\",drop\n", "as a spreadsheet writes it"},
		{HEADER "tcp,,,,10-Jan,drop\n", "is a date"},
		{HEADER "icmp,,8,,,drop\n", "add --icmp-types"},
		{HEADER "gre,,,,80,drop\n", "a protocol that has no ports"},
		{HEADER "tcp gre,,,,80,drop\n", "a protocol that has no ports"},
		{HEADER "tcp,,,,80,cutoff:5\n", "add --learn"},
		{"action,label\ndrop,all\n", "the header has no condition"},
		{"in_port,action\neth0,pass\n", ":2: in_port 'eth0' is not a port to come in on"},
		{"inport,proto,action\n0,tcp,pass\n",
	         "column 1, 'inport', which rules do not have"},
		{"proto,,action\ntcp,0,pass\n", "column 2, '', which rules do not have"},
		{"proto,bytes,action\ntcp,1500,pass\n", "'bytes', which rules do not have"},
		{"zone,action\n20,pass\n", "give --zone"},
		{"tcp_flags,action\n18,pass\n", "are not flags"},
		{"proto,tcp_flags,action\ntcp udp,S,pass\n", "can match only TCP"},
		{"length,action\n70000,pass\n", "is not a length"},
		{"fragment,action\nfirst,pass\n", "neither yes nor no"},
		{"proto,action,in_port\ntcp,pass", "ends in the middle of this row"},
		{"proto,label,action\ntcp,\"a,drop\nudp,b\",pass\n", "quotes make one row"},
		{HEADER "tcp,,90-80,,,drop\n", "sport '90-80' runs backwards"},
		{HEADER "tcp,,,,1-65536,drop\n", "dport '1-65536' is not a port"},
		{HEADER "tcp,,,,1024-,drop\n", "dport '1024-' is not a port"},
	};
	struct input input;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		input_open(&input, cases[i][0]);
		assert_null(load_and_close(&input));
		assert_said(cases[i][1]);
	}
}

TEST(too_many_rules_are_refused)
{
	struct input input;

	input_open(&input, HEADER);
	for (unsigned i = 0; i <= RULES_MAX; i++)
		fprintf(input.out, "tcp,,%u,,%u,drop\n", i / 1000, i % 1000);
	assert_null(load_and_close(&input));
	assert_said("more than 100,000 rules");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rules_keep_their_action_label_and_line),
		cmocka_unit_test(a_header_alone_is_no_rules),
		cmocka_unit_test(the_name_icmp_follows_the_family_but_a_number_does_not),
		cmocka_unit_test(the_widest_range_and_prefix_are_not_any),
		cmocka_unit_test(doubtful_rows_get_one_warning_of_each_kind),
		cmocka_unit_test(every_spelling_of_a_condition_means_the_same),
		cmocka_unit_test(columns_for_people_and_those_of_records_are_no_conditions),
		cmocka_unit_test(one_mistake_refuses_the_file),
		cmocka_unit_test(too_many_rules_are_refused),
	};

	return cmocka_run_group_tests(tests, start_eal, stop_eal);
}
