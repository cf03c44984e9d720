/* SPDX-License-Identifier: BSD-3-Clause */
/* What a rules file may say, what that means, and how its mistakes are reported. */
#include "formats/rules_file.h"
#include "policy_support.h"

#define HEADER "proto,src,sport,dst,dport,action,label\n"
#define TWO_PORTS 3U

static struct rules *load_and_close(struct input *input)
{
	struct rules *rules;

	fflush(input->out);
	rules = rules_load(input->path, &(struct rule_list_options){TWO_PORTS}, NUMA_NODE_ANY,
	                   fresh_messages());
	fclose(input->out);
	return rules;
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

/* 0 for no match. */
static unsigned line_for(const struct rules *rules, struct packet packet)
{
	const struct packet *packets[] = {&packet};
	const struct rule *match;

	rules_match(rules, NULL, packet.key.family, packets, 1, &match);
	return match ? match->line : 0;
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
	size_t count;
	const struct rule *list = rules_list(rules, &count);

	assert_int_equal(count, 2);
	assert_int_equal(list[0].action.kind, ACTION_FORWARD);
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
	struct rules *rules = load(HEADER "icmp,,8,,0,drop\ngre,,,,1-2,drop\n"
	                                  "tcp,192.0.2.9/24,,,,drop\nudp,192.0.2.9/24,,,,drop\n"
	                                  "tcp,::ffff:192.0.2.1,,,,drop\n"
	                                  "6,192.0.2.0/24,any,*,,pass\n",
	                           4);

	assert_said(":2: warning: ICMP has no ports");
	assert_said(":4: warning: '192.0.2.9/24' has host bits set");
	assert_said(":6: warning: '::ffff:192.0.2.1' is IPv4-mapped");
	assert_said(":7: warning: this rule repeats the one on line 4");
	assert_int_equal(line_for(rules, ipv4(IPPROTO_GRE, 0)), 3);
	assert_int_equal(line_for(rules, ipv4(IPPROTO_TCP, 80)), 4);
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
		{HEADER ",10.0.0.1-10.0.0.9,,,,drop\n", "is a range"},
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

TEST(reloads_overlap_and_leave_nothing_behind)
{
	struct rules *old = load(HEADER "tcp,,,,,drop\n", 0);

	/* More rounds than the EAL has heaps. */
	for (unsigned round = 0; round < 40; round++) {
		struct rules *next = load(HEADER "udp,,,,,drop\n", 0);

		assert_int_equal(line_for(next, ipv4(IPPROTO_TCP, 80)), 0);
		rules_free(next);
		assert_int_equal(line_for(old, ipv4(IPPROTO_TCP, 80)), 2);
	}
	rules_free(old);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rules_keep_their_action_label_and_line),
		cmocka_unit_test(a_header_alone_is_no_rules),
		cmocka_unit_test(the_name_icmp_follows_the_family_but_a_number_does_not),
		cmocka_unit_test(the_widest_range_and_prefix_are_not_any),
		cmocka_unit_test(doubtful_rows_get_one_warning_of_each_kind),
		cmocka_unit_test(one_mistake_refuses_the_file),
		cmocka_unit_test(too_many_rules_are_refused),
		cmocka_unit_test(reloads_overlap_and_leave_nothing_behind),
	};

	return cmocka_run_group_tests(tests, start_eal, stop_eal);
}
