/* SPDX-License-Identifier: BSD-3-Clause */
/* Random rules and packets: rules_match() against a linear search. */
#include "formats/rules_file.h"
#include "policy_support.h"

#define ANY_PROTO (-1)
#define BURST 64U
#define FIRST_LINE 2U

struct model_end {
	struct prefix prefix;
	bool any_address;
	bool any_port;
	unsigned low;
	unsigned high;
};

struct model_rule {
	int proto;
	struct model_end ends[2];
};

static const uint8_t protos[] = {IPPROTO_TCP, IPPROTO_UDP, IPPROTO_SCTP, IPPROTO_GRE, 0};
static struct model_rule model[3000];

static unsigned random_port(void)
{
	return random_below(8) ? random_below(65536) : random_below(2) * 65535;
}

/* One field in `any_in` is left open. */
static struct model_end random_end(enum ip_family family, bool with_ports, unsigned any_in)
{
	unsigned bits = 8 * address_size(family);
	struct model_end end = {.prefix = random_prefix(family, bits / 4, bits / 4, bits),
	                        .any_address = random_below(any_in) == 0,
	                        .any_port = !with_ports || random_below(3) == 0,
	                        .low = random_port()};

	end.high = random_below(2) ? end.low : end.low + random_below(65536 - end.low);
	return end;
}

static void write_end(FILE *out, const struct model_end *end)
{
	if (!end->any_address)
		write_prefix(out, &end->prefix);
	if (end->any_port)
		fputs(",any,", out);
	else
		fprintf(out, ",%u-%u,", end->low, end->high);
}

static struct rules *load_random(size_t count, unsigned any_in)
{
	struct rules *rules;
	struct input input;

	input_open(&input, "proto,src,sport,dst,dport,action\n");
	for (struct model_rule *rule = model; rule < model + count; rule++) {
		enum ip_family family = random_below(FAMILY_COUNT);

		rule->proto = random_below(4) ? protos[random_below(sizeof(protos))] : ANY_PROTO;
		if (rule->proto != ANY_PROTO)
			fprintf(input.out, "%d", rule->proto);
		fputc(',', input.out);
		for (unsigned i = 0; i < 2; i++) {
			rule->ends[i] = random_end(
				family, rule->proto == ANY_PROTO || proto_has_ports(rule->proto),
				any_in);
			write_end(input.out, &rule->ends[i]);
		}
		fputs("drop\n", input.out);
	}
	fflush(input.out);
	rules = rules_load(input.path, &(struct rule_list_options){0}, NUMA_NODE_ANY,
	                   fresh_messages());
	fclose(input.out);
	assert_non_null(rules);
	return rules;
}

static bool end_matches(const struct model_end *end, const struct packet *packet,
                        const uint8_t *address, unsigned port)
{
	bool has_ports = proto_has_ports(packet->key.proto) && !packet->unmatched_fragment;

	return (end->any_address || (end->prefix.family == packet->key.family &&
	                             model_contains(&end->prefix, address))) &&
	       (end->any_port || (has_ports && end->low <= port && port <= end->high));
}

/* 0 for no match. */
static unsigned model_line(size_t count, const struct packet *packet)
{
	const struct flow_key *key = &packet->key;

	for (unsigned i = 0; i < count; i++) {
		if ((model[i].proto == ANY_PROTO || model[i].proto == key->proto) &&
		    end_matches(&model[i].ends[0], packet, flow_key_src(key), key->sport) &&
		    end_matches(&model[i].ends[1], packet, flow_key_dst(key), key->dport))
			return FIRST_LINE + i;
	}
	return 0;
}

static struct packet packet_near(const struct model_rule *rule, enum ip_family family)
{
	struct packet packet = {.unmatched_fragment = random_below(8) == 0};
	uint8_t proto = rule->proto != ANY_PROTO && random_below(4)
	                        ? (uint8_t)rule->proto
	                        : protos[random_below(sizeof(protos))];
	uint8_t addresses[2][16];
	uint16_t ports[2] = {0};

	for (unsigned i = 0; i < 2; i++) {
		const struct model_end *end = &rule->ends[i];
		const unsigned near[] = {end->low,     end->high,     (end->low + end->high) / 2,
		                         end->low - 1, end->high + 1, random_port()};

		random_address_near(&end->prefix, addresses[i]);
		if (proto_has_ports(proto) && !packet.unmatched_fragment)
			ports[i] = (uint16_t)near[random_below(ARRAY_SIZE(near))];
	}
	flow_key_set(&packet.key, family, proto, addresses[0], ports[0], addresses[1], ports[1]);
	return packet;
}

/* Returns how many packets matched a rule. */
static unsigned compare_burst(const struct rules *rules, size_t count)
{
	enum ip_family family = random_below(FAMILY_COUNT);
	unsigned size = 1 + random_below(BURST);
	struct packet packets[BURST];
	const struct packet *pointers[BURST];
	const struct rule *matches[BURST];
	unsigned matched = 0;

	for (unsigned i = 0; i < size; i++) {
		packets[i] = packet_near(&model[random_below(count)], family);
		pointers[i] = &packets[i];
	}
	rules_match(rules, NULL, family, pointers, size, matches);
	for (unsigned i = 0; i < size; i++) {
		assert_int_equal(matches[i] ? matches[i]->line : 0, model_line(count, &packets[i]));
		matched += matches[i] != NULL;
	}
	return matched;
}

static void compare(size_t count, unsigned any_in, unsigned bursts)
{
	struct rules *rules = load_random(count, any_in);
	unsigned matched = 0;

	for (unsigned i = 0; i < bursts; i++)
		matched += compare_burst(rules, count);
	assert_true(matched > 0);
	rules_free(rules);
}

TEST(small_sets)
{
	for (size_t count = 1; count < 150; count += 4)
		compare(count, 3, 50);
}

TEST(many_rules_that_overlap)
{
	compare(ARRAY_SIZE(model), 8, 300);
}

TEST(many_rules_that_all_name_addresses)
{
	compare(ARRAY_SIZE(model), UINT32_MAX, 300);
}

TEST(many_rules_that_name_no_address)
{
	compare(ARRAY_SIZE(model), 1, 300);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(small_sets),
		cmocka_unit_test(many_rules_that_overlap),
		cmocka_unit_test(many_rules_that_all_name_addresses),
		cmocka_unit_test(many_rules_that_name_no_address),
	};

	return cmocka_run_group_tests(tests, start_eal, stop_eal);
}
