/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Seeded random packets, commands and reloads go to the engine and to a plain array of flows. Every
 * verdict, record and count must agree.
 */
#include <stdlib.h>
#include <string.h>

#include "support.h"

#define FLOWS 300U
#define WORKERS 3U
#define STEPS 4000U
#define IDLE_TIMEOUT (3 * SECOND)
#define ACTIVE_TIMEOUT (5 * SECOND)
#define NEVER UINT64_MAX

static const struct action {
	const char *text;
	unsigned verdict;
	uint64_t cutoff;
} actions[] = {{"pass", CUCKOOFLOW_PASS, NEVER},
               {"drop", CUCKOOFLOW_DROP, NEVER},
               {"forward:3", 3, NEVER},
               {"cutoff:4", CUCKOOFLOW_PASS, 4}};

/* Sums over all the records of a flow. */
struct history {
	uint64_t records[CUCKOOFLOW_REASON_EXIT + 1];
	uint64_t packets[2];
	uint64_t bytes[2];
	uint64_t firsts;
	uint64_t lasts;
};

struct model_flow {
	const struct action *action; /* NULL if it is not in the table */
	enum cuckooflow_origin origin;
	bool reverse; /* of the packet that it was learned from */
	uint64_t expires_at;
	uint64_t packets;
	struct cuckooflow_traffic record;
};

static struct {
	struct cuckooflow_config config;
	struct cuckooflow *engine;
	unsigned seed;
	uint64_t now;
	const struct action *tcp_action;
	struct model_flow flows[FLOWS];
	struct history expected[FLOWS];
	struct history recorded[FLOWS];
	uint64_t learned;
	uint64_t expired;
} model;

static unsigned below(unsigned limit)
{
	return (unsigned)rand_r(&model.seed) % limit;
}

static const struct action *any_action(void)
{
	return &actions[below(ARRAY_SIZE(actions))];
}

static void add_record(struct history *history, const struct cuckooflow_traffic *record,
                       bool reverse, enum cuckooflow_reason reason)
{
	history->records[reason]++;
	history->packets[reverse] += record->packets;
	history->packets[!reverse] += record->rev_packets;
	history->bytes[reverse] += record->bytes;
	history->bytes[!reverse] += record->rev_bytes;
	history->firsts += record->first;
	history->lasts += record->last;
}

static void on_record(void *context, const struct cuckooflow_flow *flow,
                      enum cuckooflow_reason reason)
{
	unsigned number = flow_of(&flow->key);

	(void)context;
	add_record(&model.recorded[number], &flow->record,
	           flow->key.sport != key_of(number, false).sport, reason);
}

static bool has_record(const struct model_flow *flow)
{
	return flow->record.packets + flow->record.rev_packets > 0;
}

static void end(unsigned number, enum cuckooflow_reason reason)
{
	struct model_flow *flow = &model.flows[number];

	if (has_record(flow))
		add_record(&model.expected[number], &flow->record, flow->reverse, reason);
	flow->record = (struct cuckooflow_traffic){.last = flow->record.last};
	if (reason != CUCKOOFLOW_REASON_ACTIVE)
		*flow = (struct model_flow){0};
}

static void pass_time(uint64_t micros)
{
	test_time = model.now += micros;
	for (unsigned i = 0; i < FLOWS; i++) {
		const struct model_flow *flow = &model.flows[i];
		bool is_learned = flow->origin == CUCKOOFLOW_LEARNED;
		uint64_t ends_at = is_learned ? flow->record.last + IDLE_TIMEOUT : flow->expires_at;
		uint64_t record_ends_at = flow->record.first + ACTIVE_TIMEOUT;

		if (has_record(flow) && record_ends_at <= model.now && record_ends_at < ends_at)
			end(i, CUCKOOFLOW_REASON_ACTIVE);
		if (flow->action && ends_at <= model.now) {
			end(i, is_learned ? CUCKOOFLOW_REASON_IDLE : CUCKOOFLOW_REASON_TTL);
			model.expired++;
		}
	}
}

static const struct action *rule_for(unsigned number)
{
	return is_tcp(number) ? model.tcp_action : &actions[0];
}

/* Returns the verdict. */
static unsigned count(struct test_packet packet)
{
	struct model_flow *flow = &model.flows[packet.flow];
	bool against;

	if (!flow->action) {
		*flow = (struct model_flow){rule_for(packet.flow), CUCKOOFLOW_LEARNED,
		                            packet.reverse};
		model.learned++;
	}
	against = packet.reverse != flow->reverse;
	if (!has_record(flow))
		flow->record.first = model.now;
	flow->record.last = model.now;
	*(against ? &flow->record.rev_packets : &flow->record.packets) += 1;
	*(against ? &flow->record.rev_bytes : &flow->record.bytes) += packet.bytes;
	return ++flow->packets > flow->action->cutoff ? CUCKOOFLOW_DROP : flow->action->verdict;
}

/* A live burst has one time, and offline each packet has its own. */
static void send_burst(void)
{
	const bool is_live = model.config.clock != NULL;
	const unsigned size = 1 + below(below(4) ? 64 : CUCKOOFLOW_BURST_MAX);
	unsigned verdicts[CUCKOOFLOW_BURST_MAX] = {0};
	struct test_burst burst = {0};
	unsigned diverted;

	while (burst.count < size) {
		struct test_packet packet = {below(1 + below(FLOWS)),
		                             model.config.bidirectional && below(2),
		                             (uint16_t)(60 + below(1400))};

		if (is_live ? burst.count == 0 : below(16) == 0)
			pass_time(below(8) * SECOND / 10);
		packet.time = model.now;
		verdicts[burst.count] = count(packet);
		burst_add(&burst, packet);
	}
	settle(model.engine);
	diverted = burst_deliver(&burst, model.engine, below(WORKERS));
	settle(model.engine);
	for (unsigned i = 0; i < size; i++) {
		assert_int_equal(burst.verdicts[i], verdicts[i]);
		diverted -= verdicts[i] != CUCKOOFLOW_PASS;
	}
	assert_int_equal(diverted, 0);
}

static void set(unsigned number, const struct action *action, enum cuckooflow_origin origin,
                uint64_t ttl)
{
	model.flows[number].action = action;
	model.flows[number].origin = origin;
	model.flows[number].expires_at = ttl ? model.now + ttl : NEVER;
}

static void add_or_delete(void)
{
	unsigned number = below(FLOWS);
	uint64_t ttl = below(4) * 2 * SECOND;

	if (below(2)) {
		set(number, any_action(), CUCKOOFLOW_FROM_COMMAND, ttl);
		add_flow(model.engine, number, model.flows[number].action->text, ttl);
	} else {
		assert_int_equal(delete_flow(model.engine, number),
		                 model.flows[number].action ? 0 : -ENOENT);
		end(number, CUCKOOFLOW_REASON_DELETED);
	}
}

static void change_flow(unsigned number, enum cuckooflow_change_kind kind,
                        const struct action *listed)
{
	struct model_flow *flow = &model.flows[number];
	bool is_reload = kind == CUCKOOFLOW_RELOAD;

	if (is_reload && flow->origin == CUCKOOFLOW_FROM_COMMAND)
		return;
	if (listed && kind != CUCKOOFLOW_UNLOAD)
		set(number, listed, is_reload ? CUCKOOFLOW_FROM_FILE : CUCKOOFLOW_FROM_COMMAND, 0);
	else if (!listed && flow->origin == CUCKOOFLOW_LEARNED)
		flow->action = rule_for(number);
	else if (listed || is_reload || kind == CUCKOOFLOW_REPLACE)
		end(number, CUCKOOFLOW_REASON_DELETED);
}

static void change_policy(void)
{
	static const enum cuckooflow_change_kind kinds[] = {CUCKOOFLOW_RELOAD, CUCKOOFLOW_RELOAD,
	                                                    CUCKOOFLOW_REPLACE, CUCKOOFLOW_UNLOAD};
	struct cuckooflow_change change = {.kind = kinds[below(ARRAY_SIZE(kinds))]};
	bool is_reload = change.kind == CUCKOOFLOW_RELOAD;
	struct flows_text flows;

	model.tcp_action = is_reload ? any_action() : model.tcp_action;
	flows_begin(&flows);
	for (unsigned i = 0; i < FLOWS; i++) {
		const struct action *listed = below(8) == 0 ? any_action() : NULL;

		if (listed)
			flows_add(&flows, i, listed->text, 0);
		change_flow(i, change.kind, listed);
	}
	change.policy = policy_of(&model.config, &flows, is_reload ? model.tcp_action->text : NULL);
	assert_int_equal(complete_change(model.engine, &change), 0);
}

static void compare_flow(void *visited, const struct cuckooflow_flow *flow)
{
	const struct model_flow *expected = &model.flows[flow_of(&flow->key)];

	assert_non_null(expected->action);
	assert_action(flow->action, expected->action->text);
	assert_int_equal(flow->origin, expected->origin);
	assert_int_equal(flow->total.packets + flow->total.rev_packets, expected->packets);
	++*(uint64_t *)visited;
}

static void compare(void)
{
	const struct cuckooflow_stats *stats;
	uint64_t visited = 0;
	uint64_t present = 0;
	struct cuckooflow_walk walk = {sizeof(walk), compare_flow, &visited};

	while (cuckooflow_walk(model.engine, &walk, 100))
		;
	for (unsigned i = 0; i < FLOWS; i++)
		present += model.flows[i].action != NULL;
	stats = cuckooflow_stats(model.engine, NULL);
	assert_int_equal(visited, present);
	assert_int_equal(stats->flows, present);
	assert_int_equal(stats->learned, model.learned);
	assert_int_equal(stats->expired, model.expired);
	assert_memory_equal(model.recorded, model.expected, sizeof(model.expected));
}

static void run(struct cuckooflow_config config, unsigned seed)
{
	struct history all = {0};

	config.workers = WORKERS;
	config.learn = true;
	config.idle_timeout = IDLE_TIMEOUT;
	config.active_timeout = ACTIVE_TIMEOUT;
	config.capacity = config.table == CUCKOOFLOW_TABLE_CUCKOO ? 8 : 2 * FLOWS;
	config.on_record = on_record;
	memset(&model, 0, sizeof(model));
	model.config = config;
	model.engine = start_engine(&model.config, NULL);
	model.seed = seed;
	model.now = START;
	model.tcp_action = &actions[0];
	for (unsigned step = 0; step < STEPS; step++) {
		send_burst();
		if (below(4) == 0)
			add_or_delete();
		if (below(100) == 0)
			change_policy();
		compare();
	}
	cuckooflow_finish(model.engine);
	for (unsigned i = 0; i < FLOWS; i++) {
		end(i, CUCKOOFLOW_REASON_EXIT);
		for (unsigned reason = 0; reason < ARRAY_SIZE(all.records); reason++)
			all.records[reason] += model.recorded[i].records[reason];
	}
	assert_memory_equal(model.recorded, model.expected, sizeof(model.expected));
	for (unsigned reason = 0; reason < ARRAY_SIZE(all.records); reason++)
		assert_true(all.records[reason] > 20);
	cuckooflow_destroy(model.engine);
}

static void run_each_way(struct cuckooflow_config config)
{
	run(config, 1);
	config.bidirectional = true;
	run(config, 2);
	config.prefilter = CUCKOOFLOW_PREFILTER_ON;
	run(config, 3);
	config.table = CUCKOOFLOW_TABLE_RTE_HASH;
	run(config, 4);
}

TEST(an_offline_engine_follows_the_model)
{
	run_each_way((struct cuckooflow_config){0});
}

TEST(a_live_engine_follows_the_model)
{
	run_each_way((struct cuckooflow_config){.clock = test_clock});
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_offline_engine_follows_the_model),
		cmocka_unit_test(a_live_engine_follows_the_model),
	};

	return cmocka_run_group_tests(tests, start_dpdk, NULL);
}
