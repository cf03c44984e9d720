/* SPDX-License-Identifier: BSD-3-Clause */
/* The forms in which feeds publish blocklists, and the lines that must not be misread. */
#include "formats/blocklist_file.h"
#include "policy_support.h"

static struct input input;
static const char *const paths[] = {input.path};

static struct blocklist *load(const char *text)
{
	struct blocklist *list;

	input_open(&input, text);
	list = load_list(paths, 1);
	fclose(input.out);
	return list;
}

/* 0 if it is not listed. */
static unsigned line_of(const struct blocklist *list, const char *address)
{
	struct packet packet = packet_of(IPPROTO_TCP, address, 1, address, 2);
	const struct listing *listing;

	assert_non_null(list);
	listing = blocklist_find(list, &packet.key);
	return listing ? listing->line : 0;
}

TEST(feeds_load_as_they_are_published)
{
	struct blocklist *list = load("\xef\xbb\xbf; Spamhaus DROP\r\n"
	                              "192.0.2.0/25 ; SBL1\r\n"
	                              "# FireHOL\n\n"
	                              "  198.51.100.7/32  \n"
	                              "203.0.113.5\t11\n"
	                              "2001:DB8:1::/48;SBL2\n"
	                              "2001:db8::1/128#one\n"
	                              "192.0.2.0/25\n192.0.2.0/26\n198.51.100.7");
	struct blocklist_stats stats;

	assert_string_equal(messages(), "");
	assert_int_equal(line_of(list, "192.0.2.1"), 2);
	assert_int_equal(line_of(list, "192.0.2.128"), 0);
	assert_int_equal(line_of(list, "198.51.100.7"), 5);
	assert_int_equal(line_of(list, "203.0.113.5"), 6);
	assert_int_equal(line_of(list, "2001:db8:1:ffff::"), 7);
	assert_int_equal(line_of(list, "2001:db8::1"), 8);
	stats = blocklist_stats(list);
	assert_int_equal(stats.hosts[FAMILY_IPV4], 2);
	assert_int_equal(stats.hosts[FAMILY_IPV6], 1);
	assert_int_equal(stats.prefixes[FAMILY_IPV4], 2);
	assert_int_equal(stats.prefixes[FAMILY_IPV6], 1);
	assert_in_range(stats.memory_bytes, 1, 8000000); /* no FIB for so few */
	blocklist_free(list);
}

TEST(doubtful_lines_get_one_warning)
{
	static const struct {
		const char *text, *warning, *listed, *unlisted;
	} cases[] = {
		{"192.0.2.9/24\n10.0.0.1/8\n", "host bits set", "192.0.2.1", "192.0.3.0"},
		{"::ffff:192.0.2.1\n", "taking it as IPv4", "192.0.2.1", "192.0.2.2"},
		{"::ffff:192.0.2.0/120\n", "taking it as IPv4", "192.0.2.255", "192.0.3.0"},
		{"0.0.0.0/0\n", "covers every address", "255.255.255.255", "::"},
		{"::/0\n", "covers every address", "ffff::", "0.0.0.0"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct blocklist *list = load(cases[i].text);

		assert_said(cases[i].warning);
		assert_int_equal(message_count(), 1);
		assert_int_equal(line_of(list, cases[i].listed), 1);
		assert_int_equal(line_of(list, cases[i].unlisted), 0);
		blocklist_free(list);
	}
}

TEST(the_mapped_range_of_a_bogon_list_spares_ipv4)
{
	struct blocklist *list = load("::ffff:0:0/96\n");

	assert_int_equal(line_of(list, "::ffff:192.0.2.1"), 1);
	assert_int_equal(line_of(list, "192.0.2.1"), 0);
	blocklist_free(list);
}

TEST(a_fib_reaches_both_ends_of_the_address_space)
{
	char text[4096];
	char *end = stpcpy(text, "0.0.0.0/31\n255.255.255.254/31\n224.0.0.0/4\n");
	struct packet edges[] = {
		packet_of(IPPROTO_UDP, "0.0.0.0", 1, "192.0.2.1", 2),
		packet_of(IPPROTO_UDP, "0.0.0.2", 1, "255.255.255.253", 2),
		packet_of(IPPROTO_UDP, "192.0.2.1", 1, "255.255.255.255", 2),
		packet_of(IPPROTO_UDP, "223.255.255.255", 1, "240.0.0.0", 2),
	};
	struct blocklist *list;

	for (unsigned i = 0; i < 200; i++)
		end += sprintf(end, "10.%u.0.0/16\n", i);
	list = load(text);
	assert_non_null(list);
	assert_true(blocklist_stats(list).memory_bytes > 16000000);
	for (size_t i = 0; i < ARRAY_SIZE(edges); i++)
		assert_int_equal(blocklist_has(list, &edges[i].key), i % 2 == 0);
	blocklist_free(list);
}

TEST(one_bad_line_refuses_the_list)
{
	static const char *const cases[][2] = {
		{"192.0.2.1\n010.0.0.1\n", ":2: '010.0.0.1' has a leading zero"},
		{"192.0.2.9-192.0.2.1", "runs backwards"},
		{"192.0.2.1 - ::9", "is not a range"},
		{"192.0.2.1-9", "is not a range"},
		{"192.0.2.1 192.0.2.9", "has more than an address"},
		{"0.0.0.0 ads.example", "hosts file"},
		{"192.0.2.0 /24", "has more than an address"},
		{"192.0.2.0/255.255.255.0", "has a netmask"},
		{"192.0.2.0/", "needs a length from 0 to 32"},
		{"2001:db8::/129", "needs a length from 0 to 128"},
		{"10.0.0.0 8\n192.0.2.1 32\n", "look like prefix lengths"},
		{"192.0.2.1:443", "has a port"},
		{"192.0.2/24", "is not an IP address"},
		{"404: Not Found", "is not an IP address"},
		{"10.0.0.0\t10.0.1.255\t24\t1", "has more than an address"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_null(load(cases[i][0]));
		assert_said(cases[i][1]);
	}
}

TEST(several_files_make_one_list)
{
	struct packet packet = packet_of(IPPROTO_UDP, "198.51.100.7", 1, "192.0.2.1", 2);
	struct input files[2];
	const char *const three[] = {files[0].path, files[1].path, "/nonexistent/list"};
	const struct listing *listing;
	struct blocklist *list;

	input_open(&files[0], "# none\n");
	input_open(&files[1], "\n192.0.2.0/24\n");
	assert_null(load_list(three, 3));
	assert_said("/nonexistent/list: cannot open it");
	list = load_list(three, 2);
	listing = blocklist_find(list, &packet.key);
	assert_non_null(listing);
	assert_string_equal(list->files[listing->file].path, three[1]);
	assert_int_equal(listing->line, 2);
	blocklist_free(list);
	fclose(files[0].out);
	fclose(files[1].out);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(feeds_load_as_they_are_published),
		cmocka_unit_test(doubtful_lines_get_one_warning),
		cmocka_unit_test(the_mapped_range_of_a_bogon_list_spares_ipv4),
		cmocka_unit_test(a_fib_reaches_both_ends_of_the_address_space),
		cmocka_unit_test(one_bad_line_refuses_the_list),
		cmocka_unit_test(several_files_make_one_list),
	};

	return cmocka_run_group_tests(tests, start_eal, stop_eal);
}
