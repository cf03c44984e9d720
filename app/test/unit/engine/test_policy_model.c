/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Random policies, bans and traffic among a few hosts, against a plain evaluator. The engine must
 * give each packet the same verdict and the same decider, in every mode and across reloads.
 */
#include <arpa/inet.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support.h"

#define HOSTS 8U /* the upper half are IPv6; pairs of hosts share a prefix */
#define PORTS 2U
#define RULES_MAX 12U
#define FIN 0x01U
#define SYN 0x02U
#define RST 0x04U
#define ACK 0x10U
#define FIRST_RULE 2U

enum list {
	LIST_A,
	LIST_B,
	BLOCKLIST,
	LISTS
};
enum end_kind {
	ANY,
	HOST,
	PAIR,
	IN_LIST
};

struct end {
	enum end_kind kind;
	unsigned value;
	unsigned port; /* from 1, or 0 for any */
};

struct rule {
	struct end ends[2];
	unsigned in_port; /* from 1, or 0 for any */
	unsigned flags; /* a place in flag_tests */
	unsigned action;
};

struct packet {
	unsigned hosts[2];
	unsigned ports[2];
	bool is_tcp;
	unsigned flags;
	unsigned in_port;
};

struct flow {
	bool is_configured;
	bool is_learned;
	bool has_ended; /* it has seen a FIN or a RST */
	unsigned action; /* if it is configured */
	struct packet first;
};

static const char *const actions[] = {"pass", "drop", "forward:5"};
static const uint8_t verdicts[] = {CUCKOOFLOW_PASS, CUCKOOFLOW_DROP, 5};
static const struct {
	const char *text;
	unsigned set;
	unsigned asked;
} flag_tests[] = {{""}, {"S/SA", SYN, SYN | ACK}, {"A", ACK, ACK}, {"/FR", 0, FIN | RST}};

static struct model {
	struct cuckooflow_config config;
	struct rule rules[RULES_MAX];
	unsigned rule_count;
	unsigned lists[LISTS]; /* masks of hosts */
	uint64_t bans[2][HOSTS]; /* when they end: of each host, and of the pair that it begins */
	struct flow flows[2][HOSTS * PORTS][HOSTS * PORTS];
	uint64_t counts[FIRST_RULE + RULES_MAX + 5];
} model;

static unsigned short seed[3];

static unsigned below(unsigned limit)
{
	return (unsigned)nrand48(seed) % limit;
}

static struct cuckooflow_prefix prefix_of(unsigned host, bool is_pair)
{
	struct cuckooflow_prefix prefix = {
		host < HOSTS / 2 ? 4 : 6, host < HOSTS / 2 ? 32 : 128, {32, 1, 13}};

	prefix.address[prefix.length / 8 - 1] = (uint8_t)(is_pair ? host & ~1U : host);
	prefix.length -= is_pair;
	return prefix;
}

static void write_prefix(int file, unsigned host, bool is_pair, const char *after)
{
	struct cuckooflow_prefix prefix = prefix_of(host, is_pair);
	char text[INET6_ADDRSTRLEN];

	dprintf(file, "%s/%u%s",
	        inet_ntop(prefix.ip_version == 4 ? AF_INET : AF_INET6, prefix.address, text,
	                  sizeof(text)),
	        prefix.length, after);
}

static struct cuckooflow_key key_for(const struct packet *packet)
{
	struct cuckooflow_key key = {prefix_of(packet->hosts[0], false).ip_version,
	                             packet->is_tcp ? IPPROTO_TCP : IPPROTO_UDP,
	                             packet->ports[0] + 1, packet->ports[1] + 1};

	memcpy(key.src, prefix_of(packet->hosts[0], false).address, sizeof(key.src));
	memcpy(key.dst, prefix_of(packet->hosts[1], false).address, sizeof(key.dst));
	return key;
}

static struct rule random_rule(void)
{
	struct rule rule = {.in_port = below(3),
	                    .flags = below(2) * below(ARRAY_SIZE(flag_tests)),
	                    .action = below(ARRAY_SIZE(actions))};
	unsigned family = below(2) * HOSTS / 2;

	for (unsigned i = 0; i < 2; i++) {
		struct end *end = &rule.ends[i];

		*end = (struct end){below(2) * below(4), family + below(HOSTS / 2),
		                    below(2) * below(PORTS + 1)};
		end->value %= end->kind == IN_LIST ? 2 : HOSTS;
	}
	return rule;
}

static void write_rule(int file, const struct rule *rule)
{
	for (const struct end *end = rule->ends; end < rule->ends + 2; end++) {
		if (end->kind == IN_LIST)
			dprintf(file, "list:%c", 'a' + end->value);
		else if (end->kind != ANY)
			write_prefix(file, end->value, end->kind == PAIR, "");
		dprintf(file, ",%.0u,", end->port);
	}
	if (rule->in_port)
		dprintf(file, "%u", rule->in_port - 1);
	dprintf(file, ",%s,any,%s\n", flag_tests[rule->flags].text, actions[rule->action]);
}

static struct cuckooflow_policy *read_policy(void)
{
	static char paths[LISTS + 1][32];
	const struct cuckooflow_list lists[] = {{"a", paths[LIST_A]}, {"b", paths[LIST_B]}};
	const struct cuckooflow_files files = {sizeof(files),
	                                       .rules = paths[LISTS],
	                                       .blocklists = &(const char *){paths[BLOCKLIST]},
	                                       .blocklists_count = 1,
	                                       .lists = lists,
	                                       .lists_count = 2};
	struct cuckooflow_policy *policy;
	int descriptors[LISTS + 1];

	for (unsigned i = 0; i <= LISTS; i++) {
		descriptors[i] = memfd_create("policy", 0);
		dprintf(descriptors[i], "# A file may have no entries, but not be empty.\n");
		snprintf(paths[i], sizeof(paths[i]), "/proc/self/fd/%d", descriptors[i]);
		for (unsigned host = 0; i < LISTS && host < HOSTS; host++) {
			if (model.lists[i] >> host & 1)
				write_prefix(descriptors[i], host, false, "\n");
		}
	}
	dprintf(descriptors[LISTS], "src,sport,dst,dport,in_port,tcp_flags,proto,action\n");
	for (unsigned i = 0; i < model.rule_count; i++)
		write_rule(descriptors[LISTS], &model.rules[i]);
	assert_int_equal(cuckooflow_policy_read(&model.config, &files, &policy, NULL), 0);
	for (unsigned i = 0; i <= LISTS; i++)
		close(descriptors[i]);
	return policy;
}

static bool end_matches(const struct end *end, unsigned host, unsigned port)
{
	const bool by_kind[] = {true, host == end->value, host / 2 == end->value / 2,
	                        model.lists[end->value % 2] >> host & 1};

	return by_kind[end->kind] && (!end->port || end->port == port + 1);
}

/* Steps 4 to 6 of the verdict. */
static unsigned answer_for(const struct packet *packet)
{
	for (unsigned i = 0; i < model.rule_count; i++) {
		const struct rule *rule = &model.rules[i];

		if (end_matches(&rule->ends[0], packet->hosts[0], packet->ports[0]) &&
		    end_matches(&rule->ends[1], packet->hosts[1], packet->ports[1]) &&
		    (!rule->in_port || rule->in_port == packet->in_port + 1) &&
		    (!rule->flags ||
		     (packet->is_tcp && (packet->flags & flag_tests[rule->flags].asked) ==
		                                flag_tests[rule->flags].set)))
			return FIRST_RULE + i;
	}
	return FIRST_RULE + model.rule_count +
	       !(model.lists[BLOCKLIST] & (1U << packet->hosts[0] | 1U << packet->hosts[1]));
}

static uint8_t verdict_of(unsigned answer)
{
	if (answer >= FIRST_RULE && answer < FIRST_RULE + model.rule_count)
		return verdicts[model.rules[answer - FIRST_RULE].action];
	return answer > FIRST_RULE + model.rule_count &&
	                       model.config.default_action.kind == CUCKOOFLOW_ACTION_PASS
	               ? CUCKOOFLOW_PASS
	               : CUCKOOFLOW_DROP;
}

static bool is_banned(unsigned host)
{
	return model.bans[0][host] > test_time || model.bans[1][host & ~1U] > test_time;
}

static struct flow *flow_for(const struct packet *packet)
{
	unsigned from = packet->hosts[0] * PORTS + packet->ports[0];
	unsigned to = packet->hosts[1] * PORTS + packet->ports[1];

	return model.config.bidirectional && from > to ? &model.flows[packet->is_tcp][to][from]
	                                               : &model.flows[packet->is_tcp][from][to];
}

static bool goes_as(const struct packet *first, const struct packet *packet)
{
	return first->hosts[0] == packet->hosts[0] && first->ports[0] == packet->ports[0];
}

static bool is_new_connection(const struct flow *flow, const struct packet *packet)
{
	bool began_so = flow->first.flags == SYN && goes_as(&flow->first, packet);

	return packet->flags == SYN &&
	       (flow->has_ended || (!began_so && answer_for(packet) != answer_for(&flow->first)));
}

static struct cuckooflow_detail judge(const struct packet *packet)
{
	struct flow *flow = flow_for(packet);
	bool is_far = model.config.stateful && flow->is_learned &&
	              flow->first.in_port != packet->in_port && goes_as(&flow->first, packet);
	bool is_hit = flow->is_learned && !is_far && !is_new_connection(flow, packet);
	unsigned answer = answer_for(is_hit ? &flow->first : packet);

	if (flow->is_configured)
		return (struct cuckooflow_detail){.verdict = verdicts[flow->action],
		                                  .is_hit = true};
	answer = is_banned(packet->hosts[0]) || is_banned(packet->hosts[1]) ? 1 : answer;
	if (is_hit)
		flow->has_ended |= packet->flags & (FIN | RST);
	else if (model.config.learn && !is_far &&
	         !(model.config.stateful && verdict_of(answer) == CUCKOOFLOW_DROP))
		*flow = (struct flow){.is_learned = true,
		                      .has_ended = packet->flags & (FIN | RST),
		                      .first = *packet};
	return (struct cuckooflow_detail){
		.decider = answer, .verdict = verdict_of(answer), .is_hit = is_hit};
}

static struct packet random_packet(unsigned in_port)
{
	static const unsigned flags[] = {SYN, SYN, SYN | ACK, ACK, ACK, ACK, ACK, FIN | ACK, RST};
	unsigned family = below(2) * HOSTS / 2;
	struct packet packet = {{family + below(HOSTS / 2), family + below(HOSTS / 2)},
	                        {below(PORTS), below(PORTS)},
	                        below(3) > 0,
	                        0,
	                        in_port};

	packet.flags = packet.is_tcp ? flags[below(ARRAY_SIZE(flags))] : 0;
	if (model.config.stateful && packet.is_tcp) /* the tracker has tests of its own */
		packet.flags = ACK;
	return packet;
}

/* A live burst has one time, and offline each packet has its own. */
static void send_packets(struct cuckooflow *engine)
{
	static struct cuckooflow_detail details[CUCKOOFLOW_BURST_MAX];
	static struct cuckooflow_detail wanted[CUCKOOFLOW_BURST_MAX];
	const uint64_t gap = model.config.clock ? 0 : SECOND / 64;
	struct test_burst burst = {.details = details, .has_port = true, .port = (uint8_t)below(2)};

	test_time += SECOND / 8;
	settle(engine);
	for (unsigned count = 1 + below(100); burst.count < count; test_time += gap) {
		struct packet packet = random_packet(burst.port);
		struct cuckooflow_key key = key_for(&packet);

		wanted[burst.count] = judge(&packet);
		burst_add(&burst, (struct test_packet){.time = test_time,
		                                       .tcp_flags = (uint8_t)packet.flags,
		                                       .key = &key});
	}
	test_time -= gap;
	burst_deliver(&burst, engine, below(model.config.workers));
	settle(engine);
	for (unsigned i = 0; i < burst.count; i++) {
		assert_int_equal(burst.verdicts[i], wanted[i].verdict);
		assert_int_equal(details[i].decider, wanted[i].decider);
		assert_int_equal(details[i].is_hit, wanted[i].is_hit);
		model.counts[wanted[i].decider]++;
	}
}

static void change_a_ban(struct cuckooflow *engine)
{
	bool is_pair = below(3) == 0;
	unsigned host = below(HOSTS) & ~(unsigned)is_pair;
	const struct cuckooflow_ban ban = {sizeof(ban), prefix_of(host, is_pair), NULL,
	                                   (1 + below(3)) * SECOND};
	uint64_t *end = &model.bans[is_pair][host];

	if (below(4) == 0) {
		assert_int_equal(cuckooflow_unban(engine, &ban.prefix, NULL, NULL),
		                 *end > test_time ? 0 : -ENOENT);
		*end = 0;
	} else {
		assert_int_equal(cuckooflow_ban(engine, &ban, NULL), 0);
		*end = test_time + ban.ttl;
	}
}

static void configure_a_flow(struct cuckooflow *engine)
{
	struct packet packet = random_packet(0);
	struct cuckooflow_key key = key_for(&packet);
	struct flow *flow = flow_for(&packet);

	*flow = (struct flow){.is_configured = true, .action = below(ARRAY_SIZE(actions))};
	assert_int_equal(
		cuckooflow_add(engine, &key,
	                       &(struct cuckooflow_settings){sizeof(struct cuckooflow_settings),
	                                                     action_of(actions[flow->action])},
	                       NULL),
		0);
}

static void change_the_policy(void)
{
	model.rule_count = model.rule_count && below(2) ? model.rule_count : below(RULES_MAX + 1);
	for (unsigned i = 0; i < RULES_MAX; i++)
		model.rules[i] = below(3) ? model.rules[i] : random_rule();
	for (unsigned i = 0; i < LISTS; i++)
		model.lists[i] = i == BLOCKLIST ? 1U << below(HOSTS) : below(1U << HOSTS);
}

/* From here on the model counts only what is added, and need not know how counts carry over. */
static void compare_counts(struct cuckooflow *engine, bool only_takes)
{
	const struct cuckooflow_stats *stats = cuckooflow_stats(engine, NULL);
	const struct cuckooflow_decider *decider;
	uint64_t packets = 0;
	uint64_t bytes = 0;

	for (uint32_t number = 0; (decider = cuckooflow_decider(engine, number)); number++) {
		assert_true(only_takes || decider->packets == model.counts[number]);
		model.counts[number] = decider->packets;
		packets += decider->packets;
		bytes += decider->bytes;
	}
	assert_int_equal(packets, stats->hits + stats->misses);
	assert_int_equal(bytes, stats->bytes);
}

static void run(struct cuckooflow_config config)
{
	struct cuckooflow *engine;

	model = (struct model){.config = config};
	model.config.size = sizeof(config);
	model.config.default_action = action_of(below(2) ? "pass" : "drop");
	for (unsigned i = 0; i < RULES_MAX; i++)
		model.rules[i] = random_rule();
	change_the_policy();
	engine = start_engine(&model.config, read_policy());
	for (unsigned reloads = 0; reloads < 4; reloads++) {
		for (unsigned step = 0; step < (config.clock ? 200 : 60); step++) {
			send_packets(engine);
			if (below(4) == 0)
				change_a_ban(engine);
		}
		compare_counts(engine, false);
		configure_a_flow(engine);
		change_the_policy();
		assert_int_equal(
			complete_change(engine,
		                        &(struct cuckooflow_change){.policy = read_policy()}),
			0);
		compare_counts(engine, true);
	}
	cuckooflow_destroy(engine);
}

TEST(the_engine_agrees_with_a_plain_evaluator)
{
	static const struct cuckooflow_config modes[] = {
		{0},
		{.learn = true},
		{.learn = true, .bidirectional = true},
		{.learn = true, .bidirectional = true, .stateful = true}};

	for (size_t round = 0; round < 8 * ARRAY_SIZE(modes); round++) {
		struct cuckooflow_config config = modes[round % ARRAY_SIZE(modes)];

		seed[1] = (unsigned short)round;
		config.clock = round / ARRAY_SIZE(modes) % 2 ? test_clock : NULL;
		config.workers = 1 + round / ARRAY_SIZE(modes) / 2;
		config.rss.tcp = config.workers % 2;
		run(config);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_engine_agrees_with_a_plain_evaluator)};

	return cmocka_run_group_tests(tests, start_dpdk, NULL);
}
