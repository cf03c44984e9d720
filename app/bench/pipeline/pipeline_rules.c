/* SPDX-License-Identifier: BSD-3-Clause */
/* Compiling rules, and finding each packet's first, beside rte_acl with its fastest method. */
#include <glob.h>
#include <math.h>
#include <stdlib.h>

#include <rte_acl.h>
#include <rte_vect.h>

#include "formats/rules_file.h"
#include "live_worker.h"
#include "pipeline.h"
#include "rule_sets.h"

#define PACKETS 32768U
#define ACL_BURST 256U
#define ACL_FIELDS (FIELD_PROTO + 1)
#define ACL_HEAP_BYTES (is_tiny ? 32 * MEBI : 2048 * MEBI)
#define SIZE_CLASSES 7U /* by their powers of ten */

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
	const struct pipeline *pipeline;
	struct dpdk_heap heap;
	double log_ratios[SIZE_CLASSES];
	unsigned set_counts[SIZE_CLASSES];

	struct rules rules;
	struct rte_acl_ctx *acl;
	struct flow_key keys[PACKETS];
	struct acl_input inputs[PACKETS];
	const uint8_t *pointers[PACKETS];
	uint32_t results[PAIR][PACKETS];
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
		memcpy(&trial->results[OURS][done % PACKETS], batch.rules, sizeof(batch.rules));
	}
}

static void run_acl(void *context, size_t packets)
{
	struct rules_trial *trial = context;

	for (size_t done = 0; done < packets; done += ACL_BURST)
		rte_acl_classify(trial->acl, trial->pointers + done % PACKETS,
		                 trial->results[PEER] + done % PACKETS, ACL_BURST, 1);
}

static void choose_acl_method(struct rules_trial *trial)
{
	enum rte_acl_classify_alg best = RTE_ACL_CLASSIFY_SCALAR;
	double least = INFINITY;

	for (unsigned method = best; method <= RTE_ACL_CLASSIFY_AVX512X32; method++) {
		struct figure figure;

		if (rte_acl_set_ctx_classify(trial->acl, method) != 0)
			continue;
		measure_interleaved(&(struct schedule){3, PACKETS, PACKETS},
		                    &(struct contender){run_acl, trial}, 1, &figure);
		best = figure.value < least ? method : best;
		least = fmin(least, figure.value);
	}
	rte_acl_set_ctx_classify(trial->acl, best);
}

static void print(const struct rules_trial *trial, struct result result, const char *what,
                  const char *name)
{
	snprintf(result.name, sizeof(result.name), "%s %s", what, name);
	results_print(trial->pipeline->results, &result);
}

static bool compile(struct rules_trial *trial, const char *name)
{
	const struct rte_acl_param parameters = {
		"rules", trial->heap.socket, RTE_ACL_RULE_SZ(ACL_FIELDS), 2 * trial->rules.count};
	double times[3] = {clock_seconds()};
	bool good = rules_compile(&trial->rules, classifier_path(CUCKOO_CPU_BEST), NUMA_NODE_ANY);
	size_t used;

	times[1] = clock_seconds();
	trial->acl = rte_acl_create(&parameters);
	used = dpdk_heap_used(&trial->heap);
	for (uint32_t i = 0; good && i < trial->rules.count; i++)
		good = trial->acl && trial->rules.patterns[FAMILY_IPV4][i] &&
		       add_acl_rule(trial->acl, trial->rules.patterns[FAMILY_IPV4][i], i);
	if (!good || rte_acl_build(trial->acl, &acl_config) != 0) {
		report("rte_acl cannot build %s; give it fewer rules, all of IPv4", name);
		return false;
	}
	times[2] = clock_seconds();
	print(trial,
	      (struct result){.unit = "ms",
	                      .ours = {1e3 * (times[1] - times[0])},
	                      .peer = "rte_acl",
	                      .theirs = {1e3 * (times[2] - times[1])}},
	      "compile", name);
	print(trial,
	      (struct result){.unit = "MB",
	                      .ours = {(double)rules_bytes(&trial->rules) / 1e6},
	                      .peer = "rte_acl",
	                      .theirs = {(double)(dpdk_heap_used(&trial->heap) - used) / 1e6}},
	      "memory", name);
	return true;
}

static bool match(struct rules_trial *trial, const char *name, bool counts_in_mean)
{
	const struct schedule schedule = {trial->pipeline->quick ? 3 : 9, PACKETS, 4 * PACKETS};
	const struct contender contenders[PAIR] = {{run_ours, trial}, {run_acl, trial}};
	const unsigned size_class = (unsigned)lround(log10((double)trial->rules.count));
	uint64_t random = trial->rules.count;
	struct figure figures[PAIR];

	for (size_t i = 0; i < PACKETS; i++) {
		const struct flow_key key = rule_set_packet(&trial->rules, &random).key;

		trial->keys[i] = key;
		trial->inputs[i] =
			(struct acl_input){{0}, {htons(key.sport), htons(key.dport)}, key.proto};
		memcpy(trial->inputs[i].addresses, key.addresses, sizeof(trial->inputs->addresses));
		trial->pointers[i] = (const uint8_t *)&trial->inputs[i];
	}
	choose_acl_method(trial);
	run_ours(trial, PACKETS); /* every answer, also under --tiny */
	run_acl(trial, PACKETS);
	for (size_t i = 0; i < PACKETS; i++) {
		if (trial->results[OURS][i] + 1 != trial->results[PEER][i]) {
			report("the rules and rte_acl disagree; this is a bug");
			return false;
		}
	}
	measure_interleaved(&schedule, contenders, PAIR, figures);
	print(trial,
	      (struct result){.unit = "ns/packet",
	                      .ours = figures[OURS],
	                      .peer = "rte_acl",
	                      .theirs = figures[PEER]},
	      "match", name);
	trial->log_ratios[size_class] +=
		counts_in_mean * log(figures[PEER].value / figures[OURS].value);
	trial->set_counts[size_class] += counts_in_mean;
	return true;
}

static bool compare(struct rules_trial *trial, const char *path, bool counts_in_mean)
{
	char *messages = NULL;
	size_t size;
	FILE *out = open_memstream(&messages, &size);
	bool good = rules_load(&trial->rules, path,
	                       &(struct rules_options){CUCKOOFLOW_ALL_PORTS, .node = NUMA_NODE_ANY},
	                       out);

	if (out)
		fclose(out);
	if (good) /* made-up rules repeat one another now and then */
		free(messages);
	else
		report_lines(messages);
	good = good && (trial->rules.count == 0 || (compile(trial, basename(path)) &&
	                                            match(trial, basename(path), counts_in_mean)));
	rules_free(&trial->rules);
	rte_acl_free(trial->acl);
	trial->acl = NULL;
	return good;
}

static bool compare_made_up(struct rules_trial *trial, unsigned shape, uint32_t count)
{
	const struct scratch *scratch = &trial->pipeline->scratch;
	char path[2 * PATH_MAX];
	FILE *file;

	snprintf(path, sizeof(path), "%s/%s_%u", scratch->path, rule_shape_name(shape), count);
	file = scratch_open(scratch, basename(path), "w");
	if (file)
		rule_set_write(file, shape, count);
	return file && scratch_close(scratch, file) &&
	       compare(trial, path, shape != SHAPE_OF_RANGES);
}

static bool compare_all(struct rules_trial *trial)
{
	const uint32_t most = is_tiny || trial->pipeline->quick ? 1000 : RULES_MAX;
	const char *wanted = getenv("CUCKOOFLOW_RULE_SETS");
	bool good = true;
	glob_t found;

	if (wanted) {
		good = glob(wanted, GLOB_NOCHECK, NULL, &found) == 0;
		for (size_t i = 0; good && i < found.gl_pathc; i++)
			good = compare(trial, found.gl_pathv[i], true);
		globfree(&found);
		return good;
	}
	for (uint32_t count = 1000; count <= most; count *= 10) {
		for (unsigned shape = 0;
		     good && shape < (count == 1000 ? RULE_SHAPES : SHAPE_OF_RANGES); shape++)
			good = compare_made_up(trial, shape, is_tiny ? 300 : count);
	}
	return good;
}

bool pipeline_rules(const struct pipeline *pipeline)
{
	static struct rules_trial trial;
	bool good = live_start_dpdk();

	trial.pipeline = pipeline;
	rte_vect_set_max_simd_bitwidth(RTE_VECT_SIMD_512);
	if (good && dpdk_heap_create(&trial.heap, ACL_HEAP_BYTES, NUMA_NODE_ANY) != 0) {
		report("there is no room for rte_acl; free 2 GB of memory");
		return false;
	}
	good = good && compare_all(&trial);
	for (unsigned power = 0; good && power < SIZE_CLASSES; power++) {
		char name[24];

		snprintf(name, sizeof(name), "rules=%.0f", pow(10, power));
		if (trial.set_counts[power] > 0)
			print(&trial,
			      (struct result){.unit = "x rte_acl",
			                      .ours = {exp(trial.log_ratios[power] /
			                                   trial.set_counts[power])}},
			      "match, geometric mean,", name);
	}
	dpdk_heap_destroy(&trial.heap);
	return good;
}
