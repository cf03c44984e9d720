/* SPDX-License-Identifier: BSD-3-Clause */
/* Compiling rules, and finding each packet's first, beside rte_acl with its fastest method. */
#include <arpa/inet.h>
#include <glob.h>
#include <math.h>

#include <rte_acl.h>
#include <rte_vect.h>

#include "child.h"
#include "formats/rules_file.h"

#define PACKETS 32768U
#define ACL_BURST 256U
#define ACL_FIELDS (FIELD_PROTO + 1)
#define ACL_HEAP_BYTES (bench.tiny ? 32 * MEBI : 2048 * MEBI)
/* The last, of overlapping ranges of ports alone, is none of those. */
#define CLASSBENCH_SHAPES 3U

/* Each is drawn from evenly. Ports are a service (S), any (*), the high ones (H) or a range (R). */
static const struct shape {
	const char *name;
	uint8_t lengths[10][ENDS];
	const char *ports[ENDS];
} shapes[] = {
	/* clang-format off */
	{"acl", {{32, 32}, {32, 32}, {24, 32}, {24, 24}, {31, 28}, {23, 30}, {22, 24}, {32, 22}, {28, 16}, {9, 28}},
	 {"*", "SSSSSR***H"}},
	{"fw", {{0, 32}, {0, 32}, {0, 28}, {0, 24}, {32, 0}, {28, 0}, {21, 0}, {32, 32}, {28, 29}, {32, 22}},
	 {"*******SSH", "SSSSSS***H"}},
	{"ipc", {{32, 32}, {24, 32}, {24, 24}, {28, 25}, {23, 24}, {16, 24}, {32, 24}, {24, 16}, {0, 27}, {24, 0}},
	 {"********SH", "SSSS*****R"}},
	{"ranges", {{0}}, {"R", "R"}},
	/* clang-format on */
};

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

static struct {
	struct dpdk_heap heap;
	struct rules rules;
	struct rte_acl_ctx *acl;
	struct flow_key keys[PACKETS];
	struct acl_input inputs[PACKETS];
	const uint8_t *pointers[PACKETS];
	uint32_t ours[PACKETS];
	uint32_t theirs[PACKETS];
} trial;

/* These rules have no sets. */
static struct range range_of(const struct pattern *pattern, enum field field)
{
	return pattern_count(pattern, field) ? pattern_range(pattern, field, 0)
	                                     : (struct range){0, UINT32_MAX};
}

static bool add_acl_rule(const struct pattern *pattern, uint32_t number, uint8_t proto,
                         uint8_t mask)
{
	struct acl_rule rule = {{1, RTE_ACL_MAX_PRIORITY - (int32_t)number, number + 1}};

	for (unsigned field = 0; field < FIELD_PROTO; field++) {
		const struct range range = range_of(pattern, field);

		rule.field[field].value.u32 = range.low;
		rule.field[field].mask_range.u32 =
			field <= FIELD_DST ? 32 - __builtin_popcount(range.low ^ range.high)
					   : (uint16_t)range.high;
	}
	rule.field[FIELD_PROTO] = (struct rte_acl_field){{.u8 = proto}, {.u8 = mask}};
	return rte_acl_add_rules(trial.acl, (const struct rte_acl_rule *)&rule, 1) == 0;
}

/* Ports of any protocol are those of the two that the packets have. */
static bool add_acl_rules(const struct pattern *pattern, uint32_t number)
{
	if (pattern_count(pattern, FIELD_PROTO))
		return add_acl_rule(pattern, number, range_of(pattern, FIELD_PROTO).low, UINT8_MAX);
	if (!pattern_count(pattern, FIELD_PORT_KIND))
		return add_acl_rule(pattern, number, 0, 0);
	return add_acl_rule(pattern, number, IPPROTO_TCP, UINT8_MAX) &&
	       add_acl_rule(pattern, number, IPPROTO_UDP, UINT8_MAX);
}

static void compile(const char *name)
{
	const struct rte_acl_param parameters = {
		"rules", trial.heap.socket, RTE_ACL_RULE_SZ(ACL_FIELDS), 2 * trial.rules.count};
	struct pattern *const *patterns = trial.rules.patterns[FAMILY_IPV4];
	double times[3] = {clock_seconds()};
	bool good = rules_compile(&trial.rules, classifier_path(CUCKOO_CPU_BEST), NUMA_NODE_ANY);
	size_t used;

	times[1] = clock_seconds();
	trial.acl = rte_acl_create(&parameters);
	require(good && trial.acl, OUT_OF_MEMORY);
	used = dpdk_heap_used(&trial.heap);
	for (uint32_t i = 0; good && i < trial.rules.count; i++)
		good = patterns[i] && add_acl_rules(patterns[i], i);
	require(good && rte_acl_build(trial.acl, &acl_config) == 0,
	        "rte_acl cannot build %s; give it fewer rules, all of IPv4", name);
	times[2] = clock_seconds();
	print_result(named("compile %s", name), "ms", 1e3 * (times[1] - times[0]), "rte_acl",
	             1e3 * (times[2] - times[1]));
	print_result(named("memory %s", name), "MB", (double)rules_bytes(&trial.rules) / 1e6,
	             "rte_acl", (double)(dpdk_heap_used(&trial.heap) - used) / 1e6);
}

/* As in ClassBench's traces, it lies at a corner of some rule. */
static void draw_packet(size_t i, uint64_t *random)
{
	const struct pattern *pattern =
		trial.rules.patterns[FAMILY_IPV4][random_below(random, trial.rules.count)];
	struct acl_input *input = &trial.inputs[i];
	uint32_t values[ACL_FIELDS];

	for (unsigned field = 0; field < ACL_FIELDS; field++) {
		const struct range range = field == FIELD_PROTO && !pattern_count(pattern, field)
		                                   ? (struct range){IPPROTO_TCP, IPPROTO_UDP}
		                                   : range_of(pattern, field);

		values[field] = random_below(random, 2) ? range.high : range.low;
	}
	if (!proto_has_ports(values[FIELD_PROTO]))
		values[FIELD_SPORT] = values[FIELD_DPORT] = 0;
	*input = (struct acl_input){{htonl(values[FIELD_SRC]), htonl(values[FIELD_DST])},
	                            {htons(values[FIELD_SPORT]), htons(values[FIELD_DPORT])},
	                            values[FIELD_PROTO]};
	flow_key_set(&trial.keys[i], FAMILY_IPV4, input->proto, &input->addresses[END_SRC],
	             values[FIELD_SPORT], &input->addresses[END_DST], values[FIELD_DPORT]);
	trial.pointers[i] = (const uint8_t *)input;
}

static void run_ours(void *answers, size_t packets)
{
	struct query_batch batch;

	batch.count = CUCKOO_BURST_MAX;
	for (size_t done = 0; done < packets; done += batch.count) {
		const struct flow_key *keys = &trial.keys[done % PACKETS];

		for (unsigned i = 0; i < CUCKOO_BURST_MAX; i++)
			query_set(&batch.queries[i], &keys[i], FAMILY_IPV4,
			          (struct packet_facts){0});
		rules_match(&trial.rules, NULL, FAMILY_IPV4, (const void *const *[ENDS]){0},
		            &batch);
		memcpy((uint32_t *)answers + done % PACKETS, batch.rules, sizeof(batch.rules));
	}
}

static void run_acl(void *answers, size_t packets)
{
	for (size_t done = 0; done < packets; done += ACL_BURST)
		rte_acl_classify(trial.acl, trial.pointers + done % PACKETS,
		                 (uint32_t *)answers + done % PACKETS, ACL_BURST, 1);
}

static double take_turn(void *answers)
{
	return nanos_each(answers == trial.ours ? run_ours : run_acl, answers, (size_t)4 * PACKETS);
}

static void choose_acl_method(void)
{
	enum rte_acl_classify_alg best = RTE_ACL_CLASSIFY_SCALAR;
	double least = INFINITY;

	for (unsigned method = best; method <= RTE_ACL_CLASSIFY_AVX512X32; method++) {
		double nanos = rte_acl_set_ctx_classify(trial.acl, method) == 0
		                       ? fmin(take_turn(trial.theirs), take_turn(trial.theirs))
		                       : INFINITY;

		best = nanos < least ? method : best;
		least = fmin(least, nanos);
	}
	rte_acl_set_ctx_classify(trial.acl, best);
}

static void measure(const char *path)
{
	const struct rules_options options = {CUCKOOFLOW_ALL_PORTS, .node = NUMA_NODE_ANY};
	char *messages = NULL;
	size_t size;
	FILE *out = open_memstream(&messages, &size);
	uint64_t random = 0;

	require(out, OUT_OF_MEMORY);
	require(rules_load(&trial.rules, path, &options, out), "%s",
	        fflush(out) == 0 ? trim(messages) : OUT_OF_MEMORY);
	fclose(out);
	free(messages); /* made-up rules repeat one another now and then */
	require(trial.rules.count > 0, "%s has no rules; leave it out", path);
	compile(basename(path));
	for (size_t i = 0; i < PACKETS; i++)
		draw_packet(i, &random);
	choose_acl_method();
	race(named("match %s", basename(path)), "ns/packet", 9, take_turn, trial.ours, "rte_acl",
	     trial.theirs);
	for (size_t i = 0; i < PACKETS; i++)
		require(trial.ours[i] + 1 == trial.theirs[i],
		        "the rules and rte_acl disagree; this is a bug");
	rte_acl_free(trial.acl);
	rules_free(&trial.rules);
}

static void write_ports(FILE *file, const char *kinds, uint64_t *random)
{
	const char kind = kinds[random_below(random, strlen(kinds))];
	const uint32_t service = 20 + random_below(random, 100) * random_below(random, 20);
	const uint32_t low = random_below(random, 60000);

	if (kind == 'R')
		fprintf(file, " %u : %u", low, low + random_below(random, 5000));
	else if (kind == 'S')
		fprintf(file, " %u : %u", service, service);
	else
		fprintf(file, " %u : 65535", kind == 'H' ? 1024 : 0);
}

/* As a line of an ACL file. Some dozens of the `count` rules share each /16. */
static void write_rule(FILE *file, const struct shape *shape, uint32_t count, uint64_t *random)
{
	const uint8_t *lengths = shape->lengths[random_below(random, ARRAY_SIZE(shape->lengths))];

	for (unsigned end = 0; end < ENDS; end++) {
		const uint32_t network =
			scramble(random_below(random, 1 + count / 30) + GOLDEN_RATIO);
		const uint32_t address = (network << 16 | random_below(random, 65536)) &
		                         UINT64_MAX << (32 - lengths[end]);

		fprintf(file, "%c%s/%u", end ? ' ' : '@',
		        inet_ntoa((struct in_addr){htonl(address)}), lengths[end]);
	}
	for (unsigned end = 0; end < ENDS; end++)
		write_ports(file, shape->ports[end], random);
	fprintf(file, " %u/0xff\n", random_below(random, 3) ? IPPROTO_TCP : IPPROTO_UDP);
}

static void measure_made_up(unsigned shape, uint32_t count)
{
	const char *name = named("%s_%u", shapes[shape].name, count);
	FILE *file = scratch_open(name, "w");
	uint64_t random = count + shape;

	for (uint32_t i = 0; i < (bench.tiny ? 300 : count); i++)
		write_rule(file, &shapes[shape], count, &random);
	scratch_close(file);
	measure(scratch_path(name));
}

static void measure_usual_sets(void)
{
	measure_made_up(CLASSBENCH_SHAPES, 1000);
	for (uint32_t count = 1000; count <= (bench.quick ? 1000 : RULES_MAX); count *= 10) {
		begin_mean();
		for (unsigned shape = 0; shape < CLASSBENCH_SHAPES; shape++)
			measure_made_up(shape, count);
		print_mean(named("geometric mean rules=%u", count));
	}
}

void bench_rules(void)
{
	const char *pattern = getenv("CUCKOOFLOW_RULE_SETS");
	glob_t found;

	need_dpdk();
	rte_vect_set_max_simd_bitwidth(RTE_VECT_SIMD_512);
	require(dpdk_heap_create(&trial.heap, ACL_HEAP_BYTES, NUMA_NODE_ANY) == 0,
	        "there is no room for rte_acl; free 2 GB of memory");
	if (pattern) {
		require(glob(pattern, GLOB_NOCHECK, NULL, &found) == 0, OUT_OF_MEMORY);
		begin_mean();
		for (size_t i = 0; i < found.gl_pathc; i++)
			measure(found.gl_pathv[i]);
		globfree(&found);
		print_mean("geometric mean of the given sets");
	} else {
		measure_usual_sets();
	}
	dpdk_heap_destroy(&trial.heap);
}
