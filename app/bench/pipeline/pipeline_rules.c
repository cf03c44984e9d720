/* SPDX-License-Identifier: BSD-3-Clause */
/* Misses against many rules. We parse, look up and count each packet, and rte_acl only matches. */
#include <stdlib.h>

#include <rte_acl.h>

#include "keys.h"
#include "live_worker.h"
#include "packet/key_text.h"
#include "pipeline.h"
#include "text/text.h"

#define RULES_FILE "classbench.csv"
#define BURSTS 64U /* of different packets */
#define PACKETS ((size_t)BURSTS * CUCKOOFLOW_BURST_MAX)
#define IP_AT 14U

enum {
	PROTO,
	SRC,
	DST,
	SPORT,
	DPORT,
	FIELDS
};

RTE_ACL_RULE_DEF(acl_rule, FIELDS);

/* As l3fwd has them, in the packet from its protocol on. */
static const struct rte_acl_config acl_config = {1,
                                                 FIELDS,
                                                 {{RTE_ACL_FIELD_TYPE_BITMASK, 1, PROTO, 0, 0},
                                                  {RTE_ACL_FIELD_TYPE_MASK, 4, SRC, 1, 3},
                                                  {RTE_ACL_FIELD_TYPE_MASK, 4, DST, 2, 7},
                                                  {RTE_ACL_FIELD_TYPE_RANGE, 2, SPORT, 3, 11},
                                                  {RTE_ACL_FIELD_TYPE_RANGE, 2, DPORT, 3, 13}}};

struct rules_trial {
	_Alignas(64) uint8_t bytes[PACKETS][TRAFFIC_FRAME_MAX];
	struct cuckooflow_frame frames[PACKETS];
	const uint8_t *inputs[PACKETS];
	uint8_t verdicts[PACKETS];
	uint32_t results[PACKETS];
	struct cuckooflow *engine;
	struct rte_acl_ctx *acl;
};

/* Shaped as ClassBench's ACL sets are: long prefixes in a few networks, and mostly one service. */
static struct acl_rule random_rule(uint64_t *random, uint32_t number, uint32_t count)
{
	static const uint8_t lengths[] = {32, 32, 32, 32, 30, 28, 24, 24, 23, 22, 16};
	struct acl_rule rule = {{1, (int32_t)(count - number), number + 1}};
	uint16_t service = (uint16_t)(20 + random_below(random, 2000));
	uint32_t kind = random_below(random, 10);

	rule.field[PROTO] = (struct rte_acl_field){{.u8 = IPPROTO_UDP}, {.u8 = UINT8_MAX}};
	for (unsigned field = SRC; field <= DST; field++) {
		uint32_t length = lengths[random_below(random, ARRAY_SIZE(lengths))];
		uint32_t network = (uint32_t)numbered_word_key(2 * random_below(random, 40) + field)
		                   << 16;

		rule.field[field].value.u32 =
			(network | random_below(random, 4096)) >> (32 - length) << (32 - length);
		rule.field[field].mask_range.u32 = length;
	}
	rule.field[SPORT].mask_range.u16 = UINT16_MAX;
	rule.field[DPORT].value.u16 = kind < 3 ? 0 : service;
	rule.field[DPORT].mask_range.u16 = kind < 3 ? UINT16_MAX : service + (kind == 3 ? 10 : 0);
	return rule;
}

static void write_rule(FILE *file, const struct acl_rule *rule)
{
	char text[ADDRESS_TEXT_SIZE];

	for (unsigned field = SRC; field <= DST; field++)
		fprintf(file, "%s/%u,",
		        format_address(
				text, FAMILY_IPV4,
				(const uint8_t *)&(uint32_t){htonl(rule->field[field].value.u32)}),
		        rule->field[field].mask_range.u32);
	fprintf(file, "udp,any,%u-%u,%s\n", rule->field[DPORT].value.u16,
	        rule->field[DPORT].mask_range.u16, rule->data.userdata % 2 ? "drop" : "pass");
}

/* As in ClassBench's traces, each packet lies at a corner of some rule. */
static void aim_packet(struct rules_trial *trial, size_t place, const struct acl_rule *rule)
{
	uint8_t *frame = trial->bytes[place];
	uint32_t size = traffic_frame(frame, (uint32_t)place, FRAME_IPV4);

	memcpy(frame + IP_AT + 12,
	       (uint32_t[]){htonl(rule->field[SRC].value.u32), htonl(rule->field[DST].value.u32)},
	       8);
	memcpy(frame + IP_AT + 22, &(uint16_t){htons(rule->field[DPORT].value.u16)}, 2);
	trial->frames[place] = (struct cuckooflow_frame){frame, size, size};
	trial->inputs[place] = frame + IP_AT + 9;
}

static bool set_up(struct rules_trial *trial, const struct scratch *scratch, uint32_t count)
{
	const struct rte_acl_param parameters = {"classbench", SOCKET_ID_ANY,
	                                         RTE_ACL_RULE_SZ(FIELDS), count};
	struct acl_rule *rules = calloc(count, sizeof(*rules));
	FILE *file = rules ? scratch_open(scratch, RULES_FILE, "w") : NULL;
	uint64_t random = count;
	bool good = file != NULL;

	if (file) {
		fputs("src,dst,proto,sport,dport,action\n", file);
		for (uint32_t i = 0; i < count; i++) {
			rules[i] = random_rule(&random, i, count);
			write_rule(file, &rules[i]);
		}
		for (size_t i = 0; i < PACKETS; i++)
			aim_packet(trial, i, &rules[random_below(&random, count)]);
		trial->acl = rte_acl_create(&parameters);
		good = scratch_close(scratch, file) && trial->acl &&
		       rte_acl_add_rules(trial->acl, (const struct rte_acl_rule *)rules, count) ==
		               0 &&
		       rte_acl_build(trial->acl, &acl_config) == 0;
	}
	free(rules);
	if (!good)
		report("cannot build %u rules for rte_acl; free some memory", count);
	return good && (trial->engine = live_engine_with_rules(scratch, RULES_FILE));
}

static void run_engine(void *context, size_t packets)
{
	struct rules_trial *trial = context;

	for (size_t done = 0; done < packets; done += CUCKOOFLOW_BURST_MAX) {
		const struct cuckooflow_burst burst = {sizeof(burst),
		                                       trial->frames + done % PACKETS,
		                                       .count = CUCKOOFLOW_BURST_MAX};

		cuckooflow_classify(cuckooflow_worker(trial->engine, 0), &burst,
		                    trial->verdicts + done % PACKETS);
	}
}

static void run_acl(void *context, size_t packets)
{
	struct rules_trial *trial = context;

	for (size_t done = 0; done < packets; done += CUCKOOFLOW_BURST_MAX)
		rte_acl_classify(trial->acl, trial->inputs + done % PACKETS,
		                 trial->results + done % PACKETS, CUCKOOFLOW_BURST_MAX, 1);
}

static bool compare_rules(const struct pipeline *pipeline, uint32_t count)
{
	static struct rules_trial trial;
	const struct schedule schedule = {pipeline->quick ? 3 : 11, PACKETS, 32 * PACKETS};
	const struct contender contenders[PAIR] = {{run_engine, &trial}, {run_acl, &trial}};
	struct result result = {.unit = "ns/packet", .peer = "rte_acl"};
	struct figure figures[PAIR];
	bool good;

	trial.engine = NULL;
	trial.acl = NULL;
	good = set_up(&trial, &pipeline->scratch, count);
	if (good) {
		run_engine(&trial, PACKETS); /* every answer, also under --tiny */
		run_acl(&trial, PACKETS);
		measure_interleaved(&schedule, contenders, PAIR, figures);
	}
	for (size_t i = 0; good && i < PACKETS; i++) {
		good = trial.results[i] != 0 &&
		       (trial.verdicts[i] == CUCKOOFLOW_DROP) == trial.results[i] % 2;
		if (!good)
			report("the rules and rte_acl disagree; this is a bug");
	}
	if (good) {
		snprintf(result.name, sizeof(result.name), "miss rules=%u", count);
		result.ours = figures[OURS];
		result.theirs = figures[PEER];
		results_print(pipeline->results, &result);
	}
	cuckooflow_destroy(trial.engine);
	rte_acl_free(trial.acl);
	return good;
}

bool pipeline_rules(const struct pipeline *pipeline)
{
	return live_start_dpdk() && compare_rules(pipeline, is_tiny ? 100 : 1000) &&
	       (is_tiny || compare_rules(pipeline, 10000));
}
