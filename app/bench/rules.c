/* SPDX-License-Identifier: BSD-3-Clause */
/* Compiling rules, and finding each packet's first, beside rte_acl with its fastest method. */
#include <glob.h>
#include <math.h>

#include <rte_acl.h>
#include <rte_vect.h>

#include "child.h"
#include "formats/rules_file.h"
#include "harness.h"
#include "parts.h"
#include "rule_sets.h"

#define PACKETS 32768U
#define ACL_BURST 256U
#define ACL_FIELDS (FIELD_PROTO + 1)
#define ACL_HEAP_BYTES (bench.tiny ? 32 * MEBI : 2048 * MEBI)

RTE_ACL_RULE_DEF(acl_rule, ACL_FIELDS);

/* In network byte order. */
struct acl_input {
	uint32_t addresses[ENDS];
	uint16_t ports[ENDS];
	uint8_t proto;
};

/* As l3fwd has them. */
static const struct rte_acl_config acl_config = {
	1,
	ACL_FIELDS,
	{{RTE_ACL_FIELD_TYPE_BITMASK, 1, FIELD_PROTO, 0, offsetof(struct acl_input, proto)},
         {RTE_ACL_FIELD_TYPE_MASK, 4, FIELD_SRC, 1, offsetof(struct acl_input, addresses[0])},
         {RTE_ACL_FIELD_TYPE_MASK, 4, FIELD_DST, 2, offsetof(struct acl_input, addresses[1])},
         {RTE_ACL_FIELD_TYPE_RANGE, 2, FIELD_SPORT, 3, offsetof(struct acl_input, ports[0])},
         {RTE_ACL_FIELD_TYPE_RANGE, 2, FIELD_DPORT, 3, offsetof(struct acl_input, ports[1])}}};

struct rules_trial {
	struct dpdk_heap heap;
	struct mean mean;

	struct rules rules;
	struct rte_acl_ctx *acl;
	struct flow_key keys[PACKETS];
	struct acl_input inputs[PACKETS];
	const uint8_t *pointers[PACKETS];
	uint32_t ours[PACKETS];
	uint32_t theirs[PACKETS];
};

static bool add_acl_rule(struct rte_acl_ctx *acl, const struct pattern *pattern, uint32_t number)
{
	struct acl_rule rule = {{1, RTE_ACL_MAX_PRIORITY - (int32_t)number, number + 1}};
	const bool needs_ports = pattern_count(pattern, FIELD_PORT_KIND);
	bool good = true;

	for (unsigned field = 0; field < FIELD_PROTO; field++) {
		const struct range range = pattern_count(pattern, field)
		                                   ? pattern_range(pattern, field, 0)
		                                   : (struct range){0, UINT32_MAX};

		rule.field[field].value.u32 = range.low;
		rule.field[field].mask_range.u32 =
			field <= FIELD_DST ? 32 - __builtin_popcount(range.low ^ range.high)
					   : (uint16_t)range.high;
	}
	rule.field[FIELD_PROTO].mask_range.u8 =
		pattern_count(pattern, FIELD_PROTO) || needs_ports ? UINT8_MAX : 0;
	rule.field[FIELD_PROTO].value.u8 = pattern_count(pattern, FIELD_PROTO)
	                                           ? pattern_range(pattern, FIELD_PROTO, 0).low
	                                           : IPPROTO_TCP;
	/* Ports of any protocol are those of the two that the packets have. */
	if (needs_ports && !pattern_count(pattern, FIELD_PROTO)) {
		good = rte_acl_add_rules(acl, (const struct rte_acl_rule *)&rule, 1) == 0;
		rule.field[FIELD_PROTO].value.u8 = IPPROTO_UDP;
	}
	return good && rte_acl_add_rules(acl, (const struct rte_acl_rule *)&rule, 1) == 0;
}

static void run_ours(void *context, size_t packets)
{
	struct rules_trial *trial = context;
	struct query_batch batch;

	batch.count = CUCKOO_BURST_MAX;
	for (size_t done = 0; done < packets; done += batch.count) {
		const struct flow_key *keys = &trial->keys[done % PACKETS];

		for (unsigned i = 0; i < CUCKOO_BURST_MAX; i++)
			query_set(&batch.queries[i], &keys[i], FAMILY_IPV4,
			          (struct packet_facts){0});
		rules_match(&trial->rules, NULL, FAMILY_IPV4, (const void *const *[ENDS]){0},
		            &batch);
		memcpy(&trial->ours[done % PACKETS], batch.rules, sizeof(batch.rules));
	}
}

static void run_acl(void *context, size_t packets)
{
	struct rules_trial *trial = context;

	for (size_t done = 0; done < packets; done += ACL_BURST)
		rte_acl_classify(trial->acl, trial->pointers + done % PACKETS,
		                 trial->theirs + done % PACKETS, ACL_BURST, 1);
}

static double time_ours(void *trial)
{
	return nanos_each(run_ours, trial, (size_t)4 * PACKETS);
}

static double time_acl(void *trial)
{
	return nanos_each(run_acl, trial, (size_t)4 * PACKETS);
}

static void choose_acl_method(struct rules_trial *trial)
{
	enum rte_acl_classify_alg best = RTE_ACL_CLASSIFY_SCALAR;
	double least = INFINITY;

	for (unsigned method = best; method <= RTE_ACL_CLASSIFY_AVX512X32; method++) {
		double nanos = rte_acl_set_ctx_classify(trial->acl, method) == 0
		                       ? fmin(time_acl(trial), time_acl(trial))
		                       : INFINITY;

		best = nanos < least ? method : best;
		least = fmin(least, nanos);
	}
	rte_acl_set_ctx_classify(trial->acl, best);
}

static void compile(struct rules_trial *trial, const char *name)
{
	const struct rte_acl_param parameters = {
		"rules", trial->heap.socket, RTE_ACL_RULE_SZ(ACL_FIELDS), 2 * trial->rules.count};
	double times[3] = {clock_seconds()};
	bool good = rules_compile(&trial->rules, classifier_path(CUCKOO_CPU_BEST), NUMA_NODE_ANY);
	size_t used;

	times[1] = clock_seconds();
	trial->acl = rte_acl_create(&parameters);
	require(good && trial->acl, OUT_OF_MEMORY);
	used = dpdk_heap_used(&trial->heap);
	for (uint32_t i = 0; good && i < trial->rules.count; i++)
		good = trial->rules.patterns[FAMILY_IPV4][i] &&
		       add_acl_rule(trial->acl, trial->rules.patterns[FAMILY_IPV4][i], i);
	require(good && rte_acl_build(trial->acl, &acl_config) == 0,
	        "rte_acl cannot build %s; give it fewer rules, all of IPv4", name);
	times[2] = clock_seconds();
	print_result((struct result){"ms", 1e3 * (times[1] - times[0]), "rte_acl",
	                             1e3 * (times[2] - times[1])},
	             "compile %s", name);
	print_result((struct result){"MB", (double)rules_bytes(&trial->rules) / 1e6, "rte_acl",
	                             (double)(dpdk_heap_used(&trial->heap) - used) / 1e6},
	             "memory %s", name);
}

static void match(struct rules_trial *trial, const char *name)
{
	uint64_t random = trial->rules.count;

	for (size_t i = 0; i < PACKETS; i++) {
		const struct flow_key key = rule_set_packet(&trial->rules, &random).key;

		trial->keys[i] = key;
		trial->inputs[i] =
			(struct acl_input){{0}, {htons(key.sport), htons(key.dport)}, key.proto};
		memcpy(trial->inputs[i].addresses, key.addresses, sizeof(trial->inputs->addresses));
		trial->pointers[i] = (const uint8_t *)&trial->inputs[i];
	}
	choose_acl_method(trial);
	mean_add(&trial->mean,
	         race("ns/packet", 9, (struct contender){time_ours, trial},
	              (struct contender){time_acl, trial, "rte_acl"}, "match %s", name));
	for (size_t i = 0; i < PACKETS; i++)
		require(trial->ours[i] + 1 == trial->theirs[i],
		        "the rules and rte_acl disagree; this is a bug");
}

static void measure(struct rules_trial *trial, const char *path)
{
	const struct rules_options options = {CUCKOOFLOW_ALL_PORTS, .node = NUMA_NODE_ANY};
	char *messages = NULL;
	size_t size;
	FILE *out = open_memstream(&messages, &size);

	require(out, OUT_OF_MEMORY);
	if (!rules_load(&trial->rules, path, &options, out)) {
		fclose(out);
		report_lines(messages);
		exit(EXIT_FAILED);
	}
	fclose(out);
	free(messages); /* made-up rules repeat one another now and then */
	if (trial->rules.count > 0) {
		compile(trial, basename(path));
		match(trial, basename(path));
		rte_acl_free(trial->acl);
	}
	rules_free(&trial->rules);
}

static void measure_made_up(struct rules_trial *trial, unsigned shape, uint32_t count)
{
	char name[32];
	FILE *file;

	snprintf(name, sizeof(name), "%s_%u", rule_shape_name(shape), count);
	file = scratch_open(name, "w");
	rule_set_write(file, shape, bench.tiny ? 300 : count);
	scratch_close(file);
	measure(trial, scratch_path(name));
}

static void measure_usual_sets(struct rules_trial *trial)
{
	measure_made_up(trial, SHAPE_OF_RANGES, 1000);
	for (uint32_t count = 1000; count <= (bench.quick ? 1000 : RULES_MAX); count *= 10) {
		char name[24];

		trial->mean = (struct mean){0};
		for (unsigned shape = 0; shape < SHAPE_OF_RANGES; shape++)
			measure_made_up(trial, shape, count);
		snprintf(name, sizeof(name), "rules=%u", count);
		print_mean(&trial->mean, name);
	}
}

void bench_rules(void)
{
	const char *pattern = getenv("CUCKOOFLOW_RULE_SETS");
	static struct rules_trial trial;
	glob_t found;

	need_dpdk();
	rte_vect_set_max_simd_bitwidth(RTE_VECT_SIMD_512);
	require(dpdk_heap_create(&trial.heap, ACL_HEAP_BYTES, NUMA_NODE_ANY) == 0,
	        "there is no room for rte_acl; free 2 GB of memory");
	if (pattern) {
		require(glob(pattern, GLOB_NOCHECK, NULL, &found) == 0, OUT_OF_MEMORY);
		for (size_t i = 0; i < found.gl_pathc; i++)
			measure(&trial, found.gl_pathv[i]);
		globfree(&found);
		print_mean(&trial.mean, "of the given sets");
	} else {
		measure_usual_sets(&trial);
	}
	dpdk_heap_destroy(&trial.heap);
}
