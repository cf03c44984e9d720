/* SPDX-License-Identifier: BSD-3-Clause */
/* Random rules that use every column, and packets near them: each CPU path against a scan. */
#include "classifier/stages.h"
#include "formats/rules_file.h"
#include "policy/policy.h"
#include "policy_support.h"

#define VALUES_MAX 3U
#define LISTS 11U /* more than one byte of a query holds */
#define LISTED_HOSTS 16U

/* The AVX-512 path with its instructions emulated, so that every machine runs it. */
extern const struct classifier_path emulated_avx512;

enum {
	PROTO,
	SPORT,
	DPORT,
	ZONE,
	IN_PORT,
	LENGTH,
	NUMBER_COLUMNS
};

/* A cell with no values is any. */
struct numbers {
	unsigned count;
	bool negated;
	unsigned lows[VALUES_MAX];
	unsigned highs[VALUES_MAX];
};

struct addresses {
	unsigned count;
	bool negated;
	struct prefix prefixes[VALUES_MAX];
	struct prefix
		lasts[VALUES_MAX]; /* of a range, whose first is the prefix; else of length 0 */
	unsigned lists[VALUES_MAX]; /* from 1, in place of a prefix */
};

struct model_rule {
	struct addresses ends[ENDS];
	struct numbers numbers[NUMBER_COLUMNS];
	unsigned flags_set;
	unsigned flags_asked;
	bool flags_negated;
	unsigned fragment; /* 0 for any, 1 for no, 2 for yes */
};

/* How often, in a hundred, an address, a port and any other column is given. */
struct mix {
	unsigned addresses;
	unsigned ports;
	unsigned others;
};

static const uint8_t protos[] = {IPPROTO_TCP, IPPROTO_UDP, IPPROTO_SCTP, IPPROTO_GRE, 0};
static const unsigned limits[NUMBER_COLUMNS] = {0, 65536, 65536, 1U << 24, 63, 65536};
static struct model_rule model[4000];
static struct prefix listed[LISTS][LISTED_HOSTS];
static struct blocklist *lists[LISTS];
static struct policy policy = {.lists = lists};

static bool chance(unsigned percent)
{
	return random_below(100) < percent;
}

static struct numbers random_numbers(unsigned column, unsigned percent)
{
	struct numbers cell = {chance(percent) ? 1 + chance(30) * random_below(VALUES_MAX) : 0};

	cell.negated = cell.count && chance(10);
	for (unsigned i = 0; i < cell.count; i++) {
		cell.lows[i] = column == PROTO ? protos[random_below(3)]
		                               : 1 + random_below(limits[column] - 1);
		cell.highs[i] = cell.lows[i];
		if (column != PROTO && chance(40))
			cell.highs[i] +=
				random_below(limits[column] - cell.lows[i]) >> random_below(12);
	}
	return cell;
}

static struct addresses random_addresses(enum ip_family family, unsigned percent)
{
	struct addresses cell = {chance(percent) ? 1 + chance(20) * random_below(VALUES_MAX) : 0};

	cell.negated = cell.count && chance(2);
	for (unsigned i = 0; i < cell.count; i++, family ^= chance(20)) {
		const unsigned bits = 8 * address_size(family);

		cell.prefixes[i] =
			random_prefix(family, bits / 4, chance(70) ? bits - 2 : bits / 4, bits);
		cell.lists[i] = chance(3) ? 1 + random_below(LISTS) : 0;
		if (prefix_is_host(&cell.prefixes[i]) && chance(20)) {
			cell.lasts[i] = cell.prefixes[i];
			cell.lasts[i].bytes[bits / 8 - 1 - random_below(3)] |= random_below(256);
		}
	}
	return cell;
}

static struct model_rule random_rule(struct mix mix)
{
	const enum ip_family family = random_below(FAMILY_COUNT);
	struct model_rule rule = {
		{random_addresses(family, mix.addresses), random_addresses(family, mix.addresses)}};

	for (unsigned column = 0; column < NUMBER_COLUMNS; column++)
		rule.numbers[column] =
			random_numbers(column, column <= DPORT ? mix.ports : mix.others);
	if (!rule.numbers[SPORT].count && !rule.numbers[DPORT].count && rule.numbers[PROTO].count)
		rule.numbers[PROTO].lows[0] = rule.numbers[PROTO].highs[0] =
			protos[random_below(sizeof(protos))];
	if (!rule.numbers[PROTO].count && chance(2 * mix.others)) {
		rule.flags_asked = 1 + random_below(255);
		rule.flags_set = rule.flags_asked & random_below(256);
		rule.flags_negated = chance(20);
	}
	rule.fragment = chance(mix.others) * (1 + random_below(2));
	return rule;
}

static void write_flags(FILE *out, unsigned flags)
{
	CUCKOO_FOR_EACH_BIT(i, flags)
		fprintf(out, "%c ", TCP_FLAG_LETTERS[i]);
}

static void write_rule(FILE *out, const struct model_rule *rule)
{
	char text[ADDRESS_TEXT_SIZE];

	for (const struct addresses *cell = rule->ends; cell < rule->ends + ENDS; cell++) {
		fputs(cell->negated ? "!" : "", out);
		for (unsigned i = 0; i < cell->count; i++) {
			const struct prefix *prefix = &cell->prefixes[i];

			if (cell->lists[i])
				fprintf(out, "list:%c", 'a' + cell->lists[i] - 1);
			else
				write_prefix(out, prefix);
			if (!cell->lists[i] && cell->lasts[i].length)
				fprintf(out, "-%s",
				        format_address(text, prefix->family, cell->lasts[i].bytes));
			fputc(' ', out);
		}
		fputc(',', out);
	}
	for (const struct numbers *cell = rule->numbers; cell < rule->numbers + NUMBER_COLUMNS;
	     cell++) {
		fputs(cell->negated ? "!" : "", out);
		for (unsigned i = 0; i < cell->count; i++)
			fprintf(out, cell->lows[i] < cell->highs[i] ? "%u-%u|" : "%u|",
			        cell->lows[i], cell->highs[i]);
		fputc(',', out);
	}
	fputs(rule->flags_negated ? "!" : "", out);
	write_flags(out, rule->flags_set);
	fputs(rule->flags_asked ? "/" : "", out);
	write_flags(out, rule->flags_asked);
	fprintf(out, ",%s,drop\n", (const char *[]){"", "no", "yes"}[rule->fragment]);
}

static void load(size_t count)
{
	static const char *const names[LISTS] = {"a", "b", "c", "d", "e", "f",
	                                         "g", "h", "i", "j", "k"};
	const struct rules_options options = {CUCKOOFLOW_ALL_PORTS,
	                                      {{CUCKOOFLOW_ZONE_VLAN}, names, LISTS},
	                                      .node = NUMA_NODE_ANY};
	struct input input;

	input_open(&input,
	           "src,dst,proto,sport,dport,zone,in_port,length,tcp_flags,fragment,action\n");
	for (size_t i = 0; i < count; i++)
		write_rule(input.out, &model[i]);
	fflush(input.out);
	if (!rules_load(&policy.rules, input.path, &options, fresh_messages()))
		fail_msg("%s", messages());
	fclose(input.out);
}

static bool address_matches(const struct addresses *cell, enum ip_family family,
                            const uint8_t *address)
{
	bool has_family = false;
	bool found = false;

	for (unsigned i = 0; i < cell->count; i++) {
		const struct prefix *prefix = &cell->prefixes[i];

		has_family |= cell->lists[i] || prefix->family == family;
		for (unsigned k = 0; cell->lists[i] && k < LISTED_HOSTS; k++)
			found |= listed[cell->lists[i] - 1][k].family == family &&
			         model_contains(&listed[cell->lists[i] - 1][k], address);
		if (!cell->lists[i] && prefix->family == family)
			found |= cell->lasts[i].length
			                 ? memcmp(prefix->bytes, address, address_size(family)) <=
			                                   0 &&
			                           memcmp(address, cell->lasts[i].bytes,
			                                  address_size(family)) <= 0
			                 : model_contains(prefix, address);
	}
	return cell->count == 0 || (has_family && found != cell->negated);
}

static bool matches(const struct model_rule *rule, const struct packet *packet, uint8_t in_port)
{
	const struct flow_key *key = &packet->key;
	const unsigned values[] = {key->proto, key->sport, key->dport,
	                           key->zone,  in_port,    packet->bytes};

	for (unsigned column = 0; column < NUMBER_COLUMNS; column++) {
		const struct numbers *cell = &rule->numbers[column];
		bool found = false;

		for (unsigned i = 0; i < cell->count; i++)
			found |=
				cell->lows[i] <= values[column] && values[column] <= cell->highs[i];
		if (cell->count && (found == cell->negated ||
		                    ((column == SPORT || column == DPORT) &&
		                     (!proto_has_ports(key->proto) || packet->unmatched_fragment))))
			return false;
	}
	return (!rule->flags_asked || (key->proto == IPPROTO_TCP && !packet->lacks_tcp_flags &&
	                               ((packet->tcp_flags & rule->flags_asked) ==
	                                rule->flags_set) != rule->flags_negated)) &&
	       (!rule->fragment || packet->is_fragment == (rule->fragment == 2)) &&
	       address_matches(&rule->ends[END_SRC], key->family, flow_key_src(key)) &&
	       address_matches(&rule->ends[END_DST], key->family, flow_key_dst(key));
}

static unsigned number_near(const struct numbers *cell, unsigned column)
{
	const unsigned i = cell->count ? random_below(cell->count) : 0;

	if (column == PROTO)
		return cell->count && chance(90)
		               ? cell->lows[i]
		               : protos[chance(50) * random_below(sizeof(protos))];
	if (!cell->count)
		return chance(20) ? chance(50) * (limits[column] - 1)
		                  : random_below(limits[column]);
	return ((unsigned[]){cell->lows[i] - chance(15), cell->highs[i] + chance(15),
	                     (cell->lows[i] + cell->highs[i]) / 2}[random_below(3)]) %
	       limits[column];
}

static void address_near(const struct addresses *cell, enum ip_family family, uint8_t address[16])
{
	const unsigned i = cell->count ? random_below(cell->count) : 0;
	const struct prefix any = random_prefix(family, 0, 0, 0);

	if (cell->lists[i] || chance(5))
		random_address_near(
			&listed[cell->lists[i] ? cell->lists[i] - 1 : random_below(LISTS)]
			       [2 * random_below(LISTED_HOSTS / 2) + family],
			address);
	else
		random_address_near(!cell->count                          ? &any
		                    : cell->lasts[i].length && chance(50) ? &cell->lasts[i]
		                                                          : &cell->prefixes[i],
		                    address);
}

static struct packet packet_near(const struct model_rule *rule, enum ip_family family)
{
	struct packet packet = {.bytes = number_near(&rule->numbers[LENGTH], LENGTH),
	                        .unmatched_fragment = chance(5)};
	const uint8_t proto = number_near(&rule->numbers[PROTO], PROTO);
	const bool has_ports = proto_has_ports(proto) && !packet.unmatched_fragment;
	uint8_t addresses[ENDS][16];

	for (unsigned end = 0; end < ENDS; end++)
		address_near(&rule->ends[end], family, addresses[end]);
	flow_key_set(&packet.key, family, proto, addresses[END_SRC],
	             has_ports * number_near(&rule->numbers[SPORT], SPORT), addresses[END_DST],
	             has_ports * number_near(&rule->numbers[DPORT], DPORT));
	packet.key.zone = number_near(&rule->numbers[ZONE], ZONE);
	packet.is_fragment = packet.unmatched_fragment || chance(40);
	packet.lacks_tcp_flags = packet.unmatched_fragment || chance(5);
	packet.tcp_flags = packet.lacks_tcp_flags
	                           ? 0
	                           : rule->flags_set | (random_below(256) &
	                                                (chance(80) ? ~rule->flags_asked : ~0U));
	return packet;
}

/* Returns how many packets matched a rule. */
static unsigned compare_batch(size_t count)
{
	const enum ip_family family = random_below(FAMILY_COUNT);
	const unsigned size = 1 + random_below(CUCKOO_BURST_MAX);
	struct packet packets[CUCKOO_BURST_MAX];
	uint8_t in_ports[CUCKOO_BURST_MAX];
	uint32_t answers[CUCKOO_BURST_MAX];
	struct policy_batch batch;
	unsigned matched = 0;

	batch.queries.count = size;
	for (unsigned i = 0; i < size; i++) {
		const struct model_rule *rule = &model[random_below(count)];

		packets[i] = packet_near(rule, family);
		in_ports[i] = number_near(&rule->numbers[IN_PORT], IN_PORT);
		batch.addresses[END_SRC][i] = flow_key_src(&packets[i].key);
		batch.addresses[END_DST][i] = flow_key_dst(&packets[i].key);
		query_set(&batch.queries.queries[i], &packets[i].key, family,
		          facts_of(&packets[i], in_ports[i]));
	}
	policy_match(&policy, family, &batch, answers);
	for (unsigned i = 0; i < size; i++) {
		size_t first = 0;

		while (first < count && !matches(&model[first], &packets[i], in_ports[i]))
			first++;
		assert_int_equal(answers[i], POLICY_FIRST_RULE + first);
		matched += first < count;
	}
	return matched;
}

/* Returns the number of hash tables that it met. */
static unsigned compare(size_t count, struct mix mix, unsigned batches)
{
	const struct classifier_path *paths[] = {
		classifier_path(CUCKOO_CPU_PORTABLE), classifier_path(CUCKOO_CPU_AVX2),
		classifier_path(CUCKOO_CPU_AVX512), &emulated_avx512};
	unsigned matched = 0;
	unsigned tables = 0;

	for (size_t i = 0; i < count; i++)
		model[i] = random_rule(mix);
	load(count);
	for (size_t path = 0; path < ARRAY_SIZE(paths); path++) {
		if (!paths[path])
			continue;
		assert_true(rules_compile(&policy.rules, paths[path], NUMA_NODE_ANY));
		for (unsigned i = 0; i < batches; i++)
			matched += compare_batch(count);
		for (size_t i = 0; i < policy.rules.classifiers[path % 2]->stage_count; i++)
			tables += policy.rules.classifiers[path % 2]->stages[i].shift != 0;
	}
	assert_true(matched > 0);
	rules_free(&policy.rules);
	return tables;
}

TEST(small_sets)
{
	for (size_t count = 1; count < 150; count += 6)
		compare(count, (struct mix){60, 50, 20}, 10);
}

TEST(many_rules_that_all_name_addresses)
{
	assert_true(compare(ARRAY_SIZE(model), (struct mix){100, 50, 10}, 40) > 0);
}

TEST(many_rules_that_overlap)
{
	assert_true(compare(ARRAY_SIZE(model), (struct mix){75, 90, 30}, 40) > 0);
}

TEST(many_rules_that_name_no_address)
{
	assert_true(compare(ARRAY_SIZE(model), (struct mix){0, 100, 60}, 40) > 0);
}

/* More rules under one key than a block holds, and than a bucket does. */
TEST(rules_that_share_their_hosts)
{
	for (size_t i = 0; i < ARRAY_SIZE(model); i++) {
		model[i] = (struct model_rule){.numbers[LENGTH] = random_numbers(LENGTH, 100)};
		model[i].numbers[LENGTH].negated = false;
		model[i].ends[END_DST] =
			i % 40 ? model[i - 1].ends[END_DST]
			       : (struct addresses){
					 1, .prefixes = {random_prefix(FAMILY_IPV4, 8, 32, 32)}};
	}
	load(ARRAY_SIZE(model));
	for (unsigned i = 0; i < 100; i++)
		compare_batch(ARRAY_SIZE(model));
	assert_true(policy.rules.classifiers[FAMILY_IPV4]->stages[0].shift != 0);
	rules_free(&policy.rules);
}

static bool covers(uint32_t wide, uint32_t narrow)
{
	for (unsigned family = 0; family < FAMILY_COUNT; family++) {
		struct pattern **patterns = policy.rules.patterns[family];

		if (patterns[narrow] &&
		    !(patterns[wide] && pattern_covers(patterns[wide], patterns[narrow])))
			return false;
	}
	return true;
}

/* Each rule but the first few is an earlier one with one cell changed, so many nearly cover. */
TEST(a_cover_takes_every_packet_and_none_is_missed)
{
	const uint32_t count = 1200;
	unsigned covered = 0;

	for (uint32_t i = 0; i < count; i++) {
		struct model_rule *rule = &model[i];
		struct addresses *cell = &rule->ends[random_below(ENDS)];

		*rule = i < 300 ? random_rule((struct mix){70, 70, 20}) : model[random_below(i)];
		if (i >= 300 && chance(30))
			rule->numbers[LENGTH] = random_numbers(LENGTH, 80);
		else if (i >= 300 && chance(20))
			rule->flags_negated ^= rule->flags_asked != 0;
		else if (i >= 300 && cell->count && chance(30))
			cell->negated ^= true;
		else if (i >= 300 && cell->count < VALUES_MAX)
			cell->lists[cell->count++] = 1 + random_below(2);
		else if (i >= 300)
			cell->count--;
	}
	load(count);
	for (uint32_t rule = 0; rule < count; rule++) {
		uint32_t first = 0;

		while (first < rule && !covers(first, rule))
			first++;
		assert_int_equal(rules_find_cover(&policy.rules, rule),
		                 first < rule ? first : NO_RULE);
		covered += first < rule;
		for (unsigned i = 0; first < rule && i < 300; i++) {
			const struct model_rule *near = &model[i % 3 ? rule : first];
			const struct packet packet = packet_near(near, i % 2);
			const uint8_t in_port = number_near(&near->numbers[IN_PORT], IN_PORT);

			assert_true(!matches(&model[rule], &packet, in_port) ||
			            matches(&model[first], &packet, in_port));
		}
	}
	assert_in_range(covered, count / 10, count - count / 10);
	rules_free(&policy.rules);
}

static int set_up(void **state)
{
	int error = start_eal(state);

	for (unsigned list = 0; !error && list < LISTS; list++) {
		lists[list] = blocklist_create((const char *[]){""}, 1, NUMA_NODE_ANY);
		for (unsigned i = 0; i < LISTED_HOSTS; i++) {
			const unsigned bits = 8 * address_size(i % 2);

			listed[list][i] = random_prefix(i % 2, bits / 4, bits / 4 + 6, bits);
			error |= blocklist_add(lists[list], &listed[list][i], (struct listing){0});
		}
		error |= !blocklist_seal(lists[list], &(unsigned){0});
	}
	return error;
}

static int tear_down(void **state)
{
	for (unsigned list = 0; list < LISTS; list++)
		blocklist_free(lists[list]);
	return stop_eal(state);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(small_sets),
		cmocka_unit_test(many_rules_that_all_name_addresses),
		cmocka_unit_test(many_rules_that_overlap),
		cmocka_unit_test(many_rules_that_name_no_address),
		cmocka_unit_test(rules_that_share_their_hosts),
		cmocka_unit_test(a_cover_takes_every_packet_and_none_is_missed),
	};

	return cmocka_run_group_tests(tests, set_up, tear_down);
}
