/* SPDX-License-Identifier: BSD-3-Clause */
/* An engine's life, and the control thread's regular work. */
#include <errno.h>
#include <sys/random.h>

#include "engine/bans.h"
#include "engine/changeover.h"
#include "engine/classify.h"
#include "engine/learn.h"
#include "engine/message.h"
#include "engine/offline.h"
#include "engine/policy_files.h"
#include "engine/records.h"
#include "engine/talkers.h"

#define SPARE_CAPACITY 64000U
#define MISS_RING_SIZE 131072U

#define BURSTS_A_TURN 8U
#define BLOCKS_A_TURN 512U /* more flows than a turn can learn, so that expiry outruns a flood */

/* With learning, a miss is followed by an insert, which needs its bucket anyway. */
static enum cuckooflow_prefilter prefilter_of(const struct cuckooflow_config *config)
{
	return config->prefilter == CUCKOOFLOW_PREFILTER_AUTO && config->learn
	               ? CUCKOOFLOW_PREFILTER_OFF
	               : config->prefilter;
}

static int create_table(struct cuckooflow *engine, const struct flow_list *flows)
{
	const struct cuckooflow_config *given = &engine->config.given;
	struct flow_table_config config = {
		.kind = given->table == CUCKOOFLOW_TABLE_RTE_HASH ? &store_rte_hash : &store_cuckoo,
		.capacity = given->capacity,
		.max_flows = given->max_flows,
		.expected = {flows->family_counts[FAMILY_IPV4], flows->family_counts[FAMILY_IPV6]},
		.prefilter = prefilter_of(given),
		.bidirectional = given->bidirectional,
		.stateful = given->stateful,
		.key_options = engine->config.key_options,
		.decap = &engine->config.decap,
		.readers = given->workers,
		.node = engine->config.node,
		.on_end = records_end_flow,
		.context = engine};

	if (config.capacity == 0) {
		/* A table that grows finds out by itself which family the saved flows are of. */
		size_t wanted = RTE_MAX(flows->count + SPARE_CAPACITY,
		                        config.kind->grows ? 0 : given->saved_flows);

		config.capacity = RTE_MIN(wanted, config.max_flows);
	}
	if (flows->count > (config.kind->grows ? config.max_flows : config.capacity))
		return -ENOSPC;
	config.capacity = RTE_MAX(config.capacity, flows->count);
	engine->ageing =
		(struct ageing){.table = &engine->table,
	                        .idle_timeout = given->idle_timeout,
	                        .active_timeout = given->on_record ? given->active_timeout : 0,
	                        .close_timeout = given->close_timeout,
	                        .established_timeout = given->established_timeout,
	                        .is_offline = !given->clock,
	                        .on_interim = records_end_interim,
	                        .context = engine};
	return flow_table_init(&engine->table, &config) ? 0 : -ENOMEM;
}

static struct rte_ring *create_miss_ring(void)
{
	struct rte_ring *ring = aligned_alloc(
		RTE_CACHE_LINE_SIZE,
		(size_t)rte_ring_get_memsize_elem(sizeof(struct miss), MISS_RING_SIZE));

	if (ring)
		rte_ring_init(ring, "misses", MISS_RING_SIZE, RING_F_SP_ENQ | RING_F_SC_DEQ);
	return ring;
}

/* An offline engine's results must be the same in every run. */
static uint64_t hash_seed(const struct cuckooflow_config *config)
{
	uint64_t seed = 0;

	return config->clock && getentropy(&seed, sizeof(seed)) == 0 ? seed : 0;
}

static bool init_worker(struct cuckooflow *engine, unsigned number)
{
	const struct cuckooflow_config *config = &engine->config.given;
	struct cuckooflow_worker *worker = &engine->workers[number];
	bool is_live = config->clock != NULL;

	*worker = (struct cuckooflow_worker){
		.engine = engine,
		.classify = is_live ? classify_live : classify_offline,
		.misses = is_live && config->learn ? create_miss_ring() : NULL,
		/* Offline workers take turns, and so can all be one owner. */
		.counter = {.spills = &engine->table.counters.spills,
	                    .id = (uint8_t)(is_live ? number + 1 : 1),
	                    .bidirectional = config->bidirectional,
	                    .alone = !is_live || config->workers == 1,
	                    .follows_handshakes = config->established_timeout || config->stateful},
		.number = number,
		.parser = {fragment_cache_create(), config->bidirectional, 0,
	                   engine->config.key_options, engine->config.decap}};
	worker->prefilter = prefilter_choice_for(prefilter_of(config));
	return worker->parser.fragments && (worker->misses || !is_live || !config->learn) &&
	       (!is_live || !config->stateful ||
	        hold_queue_init(&worker->hold, config->ports, hash_seed(config)));
}

static void *allocate_lines(size_t size)
{
	void *memory = aligned_alloc(RTE_CACHE_LINE_SIZE, size);

	return memory ? memset(memory, 0, size) : NULL;
}

static int init_engine(struct cuckooflow *engine)
{
	const struct policy no_policy = {.fallback = {engine->config.default_action, ""}};
	unsigned workers = engine->config.given.workers;
	int error;

	engine->workers = allocate_lines(workers * sizeof(*engine->workers));
	if (!engine->first_policy)
		engine->first_policy = calloc(1, sizeof(*engine->first_policy));
	engine->source_budgets = source_budgets_create(hash_seed(&engine->config.given));
	if (!engine->workers || !engine->first_policy || !engine->source_budgets ||
	    !ban_set_init(&engine->bans) ||
	    !generation_set_policy(engine->generations, &no_policy, workers))
		return -ENOMEM;
	if (engine->config.given.talkers) {
		engine->talkers =
			talkers_create(&engine->config.given, hash_seed(&engine->config.given));
		if (!engine->talkers)
			return -ENOMEM;
	}
	engine->usual_tunnels = engine->fuller_decap = engine->config.decap;
	decap_parse("all,vxlan:8472", &engine->usual_tunnels); /* the second is Linux's default */
	atomic_init(&engine->generation, engine->generations);
	error = create_table(engine, &engine->first_policy->flows);
	for (unsigned i = 0; !error && i < workers; i++)
		error = init_worker(engine, i) ? 0 : -ENOMEM;
	if (!error)
		engine_read_clock(engine);
	return error;
}

int cuckooflow_create(const struct cuckooflow_config *config, struct cuckooflow_policy *policy,
                      struct cuckooflow **engine, char **message)
{
	struct cuckooflow *made = allocate_lines(sizeof(*made));
	int error;

	*engine = NULL;
	if (!made) {
		cuckooflow_policy_free(policy);
		return conclude(message, -ENOMEM);
	}
	made->first_policy = policy;
	error = engine_config_read(&made->config, config, message);
	if (!error && config->table == CUCKOOFLOW_TABLE_RTE_HASH && !eal_is_running())
		error = fail(message, -EINVAL, "tables of rte_hash" NEEDS_DPDK);
	error = error ? error : conclude(message, init_engine(made));
	if (error)
		cuckooflow_destroy(made);
	else
		*engine = made;
	return error;
}

int cuckooflow_start(struct cuckooflow *engine, char **message)
{
	int error;

	if (!engine->first_policy)
		return fail(message, -EINVAL, "the engine has started already; start it only once");
	error = changeover_at_start(engine, engine->first_policy);
	cuckooflow_policy_free(engine->first_policy);
	engine->first_policy = NULL;
	return conclude(message, error);
}

struct cuckooflow_worker *cuckooflow_worker(struct cuckooflow *engine, unsigned number)
{
	return number < engine->config.given.workers ? &engine->workers[number] : NULL;
}

bool cuckooflow_control(struct cuckooflow *engine)
{
	unsigned workers = engine->config.given.workers;
	bool more = false;

	if (engine->config.given.clock) {
		engine_read_clock(engine);
		for (unsigned i = 0; i < workers; i++)
			more |= learn_from_ring(engine, &engine->workers[i], BURSTS_A_TURN);
		if (engine->talkers)
			talkers_age(engine);
		more |= bans_expire(engine);
		more |= ageing_run(&engine->ageing, (size_t)BLOCKS_A_TURN * workers);
	}
	return flow_table_maintain(&engine->table) || more;
}

void cuckooflow_finish(struct cuckooflow *engine)
{
	struct flow_table *table = &engine->table;
	struct flow_ref refs[CUCKOO_BURST_MAX];
	uint64_t cursor = 0;
	int count = engine->config.given.on_record ? 0 : -1;

	for (unsigned i = 0; i < engine->config.given.workers; i++)
		learn_from_ring(engine, &engine->workers[i], SIZE_MAX);
	flow_table_synchronize(table);
	while (count >= 0) {
		count = flow_table_next(table, &cursor, CUCKOO_BURST_MAX, refs);
		for (int i = 0; i < count; i++)
			records_end_flow(engine, refs[i], CUCKOOFLOW_REASON_EXIT);
	}
	engine->finished = true;
}

void cuckooflow_destroy(struct cuckooflow *engine)
{
	if (!engine)
		return;
	for (unsigned i = 0; engine->workers && i < engine->config.given.workers; i++) {
		fragment_cache_destroy(engine->workers[i].parser.fragments);
		free(engine->workers[i].misses);
		hold_queue_free(&engine->workers[i].hold);
	}
	changeover_release(engine);
	deciders_free(&engine_generation(engine, 0)->deciders);
	bans_free(engine);
	free(engine->source_budgets);
	talkers_free(engine->talkers);
	policy_free(&engine_generation(engine, 0)->policy);
	cuckooflow_policy_free(engine->first_policy);
	ageing_free(&engine->ageing);
	flow_table_free(&engine->table);
	free(engine->workers);
	free(engine);
}
