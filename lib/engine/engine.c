/* SPDX-License-Identifier: BSD-3-Clause */
/* An engine's life, and the control thread's regular work. */
#include <errno.h>
#include <sys/random.h>

#include "engine/control.h"
#include "engine/stages.h"
#include "engine/talkers.h"

#define SPARE_CAPACITY 64000U
#define BLOCKS_A_TURN 512U
#define RECORDS_A_TURN 2048U
#define RESET_TIMEOUT (10 * (uint64_t)MICROS_PER_SECOND)

/* Where the next flows are learned ones, the capacity is mostly theirs. */
static int create_table(struct cuckooflow *engine, const struct flow_list *flows)
{
	const struct cuckooflow_config *given = &engine->config.given;
	const bool grows = given->table == CUCKOOFLOW_TABLE_CUCKOO;
	struct flow_table_config config = {
		.kind = grows ? &store_cuckoo : &store_rte_hash,
		.capacity = given->capacity,
		.expected = {flows->family_counts[FAMILY_IPV4], flows->family_counts[FAMILY_IPV6]},
		.given = given,
		.decap = &engine->config.decap,
		.node = engine->config.node,
		.on_end = records_end_flow,
		.context = engine};

	if (config.capacity == 0 || (given->learn && grows)) {
		/* A table that grows finds out by itself which family the saved flows are of. */
		size_t wanted =
			RTE_MAX(flows->count + SPARE_CAPACITY, grows ? 0 : given->saved_flows);

		config.capacity =
			RTE_MIN(wanted, given->capacity ? given->capacity : given->max_flows);
	}
	config.limit = grows ? given->max_flows : config.capacity;
	if (flows->count > config.limit)
		return -ENOSPC;
	config.capacity = RTE_MAX(config.capacity, flows->count);
	engine->ageing =
		(struct ageing){.table = &engine->table,
	                        .active_timeout = given->on_record ? given->active_timeout : 0,
	                        .is_offline = !given->clock,
	                        .on_interim = records_end_interim,
	                        .context = engine};
	return flow_table_init(&engine->table, &config) &&
	                       deadlines_init(&engine->ageing.deadlines,
	                                      flow_table_numbers(config.limit))
	               ? 0
	               : -ENOMEM;
}

static uint64_t given_or(uint64_t timeout, uint64_t otherwise)
{
	return timeout ? timeout : otherwise;
}

bool engine_make_shards(struct cuckooflow *engine)
{
	const struct cuckooflow_config *given = &engine->config.given;
	const unsigned count = given->clock ? given->workers : 1;
	const size_t limit = engine->table.config.limit;
	const uint64_t idle = given_or(given->idle_timeout, NEVER);
	const uint64_t answered = given->stateful ? given_or(given->answered_timeout, idle) : idle;
	struct shard_config config = {
		.idle_timeouts = {[PHASE_UNANSWERED] = idle,
	                          [PHASE_ANSWERED] = answered,
	                          [PHASE_ASSURED] = answered,
	                          [PHASE_ESTABLISHED] =
	                                  given_or(given->established_timeout, answered),
	                          [PHASE_CLOSED] = given_or(given->close_timeout, idle),
	                          [PHASE_RESET] = MIN(given_or(given->close_timeout, NEVER),
	                                              RESET_TIMEOUT)},
		.active_timeout = engine->ageing.active_timeout,
		.close_reason =
			given->close_timeout ? CUCKOOFLOW_REASON_CLOSED : CUCKOOFLOW_REASON_IDLE,
		.follows_handshakes = given->established_timeout > 0,
		.key_options = engine->config.key_options,
		.sources = &engine->sources,
		.shard_count = count,
		.max_flows = limit,
		.reserve = given->stateful && count > 1
	                           ? RTE_MIN((size_t)BATCH_MAX * count, howmany(limit, BATCH_MAX))
	                           : 0,
		.bidirectional = given->bidirectional,
		.stateful = given->stateful,
		.floats = given->floating_states,
		.gives_records = given->on_record != NULL,
		.is_offline = !given->clock,
		.node = engine->config.node};

	if (engine->shards.count > 0 ||
	    (getentropy(config.seeds, sizeof(config.seeds)) == 0 &&
	     shards_create(&engine->shards, &config,
	                   given->capacity -
	                           RTE_MIN(given->capacity, engine->first_policy->flows.count))))
		return true;
	shards_free(&engine->shards);
	return false;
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
		/* Offline workers take turns, and so can all be one owner. */
		.counter = {.spills = &engine->table.counters.spills,
	                    .id = (uint8_t)(is_live ? number + 1 : 1),
	                    .bidirectional = config->bidirectional,
	                    .alone = !is_live || config->workers == 1},
		.number = number,
		.is_offline = !is_live,
		.parser = {fragment_cache_create(), config->bidirectional, 0,
	                   engine->config.key_options, engine->config.decap,
	                   .tracks = config->stateful, .floats = config->floating_states}};
	worker->prefilter = prefilter_choice_for(config->prefilter);
	return worker->parser.fragments != NULL;
}

static void *allocate_lines(size_t size)
{
	void *memory = aligned_alloc(RTE_CACHE_LINE_SIZE, size);

	return memory ? memset(memory, 0, size) : NULL;
}

static int init_engine(struct cuckooflow *engine)
{
	const struct policy no_policy = {.fallback = {engine->config.default_action, ""},
	                                 .is_stateful = engine->config.given.stateful};
	unsigned workers = engine->config.given.workers;
	int error;

	engine->workers = allocate_lines(workers * sizeof(*engine->workers));
	if (!engine->first_policy)
		engine->first_policy = calloc(1, sizeof(*engine->first_policy));
	if (!engine->workers || !engine->first_policy ||
	    !source_table_init(&engine->sources, hash_seed(&engine->config.given)) ||
	    !ban_set_init(&engine->bans) ||
	    !deadlines_init(&engine->ban_deadlines, 2 * (size_t)BANS_MAX) ||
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
	atomic_init(&engine->shards.commons.room, engine->table.config.limit);
	atomic_init(&engine->shards.commons.least_bytes,
	            engine->config.given.on_end ? 0 : UINT64_MAX);
	if (!error && engine->config.given.learn && !engine_make_shards(engine))
		error = -ENOMEM;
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
	if (!error && !rss_init(&made->shards.rss, &config->rss, made->config.given.workers))
		error = fail(message, -EINVAL,
		             "the RSS table is wrong; give it a power of two of entries, up to "
		             "4,096, that each name a worker");
	error = error ? error : conclude(message, init_engine(made));
	error = error ? error : floods_create(made, message);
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
	limits_count_restored(engine);
	cuckooflow_policy_free(engine->first_policy);
	engine->first_policy = NULL;
	return conclude(message, error);
}

struct cuckooflow_worker *cuckooflow_worker(struct cuckooflow *engine, unsigned number)
{
	return number < engine->config.given.workers ? &engine->workers[number] : NULL;
}

/* Configured flows that end give their room back at once, and their records in their turn. */
void engine_age_until(struct cuckooflow *engine, uint64_t clock)
{
	struct shard *shard = engine->shards.count > 0 ? &engine->shards.each->shard : NULL;

	for (clock = RTE_MIN(clock, NEVER - 1);;) {
		const uint64_t configured = deadlines_soonest(&engine->ageing.deadlines);
		const uint64_t learned = shard ? deadlines_soonest(&shard->deadlines) : NEVER;

		records_take(engine, UINT32_MAX);
		if (RTE_MIN(configured, learned) > clock)
			return;
		if (learned < configured) {
			shard_maintain(shard, RTE_MIN(clock, configured));
			continue;
		}
		ageing_run(&engine->ageing, RTE_MIN(clock, learned), SIZE_MAX);
		flow_table_synchronize(&engine->table);
		shards_leave_room(&engine->shards, flow_table_count(&engine->table));
	}
}

bool engine_maintain(struct cuckooflow *engine)
{
	bool more = shards_maintain(&engine->shards, engine->ageing.now);

	more |= records_take(engine, RECORDS_A_TURN);
	return flow_table_maintain(&engine->table) || more;
}

bool cuckooflow_control(struct cuckooflow *engine)
{
	bool more = false;

	if (engine->config.given.clock) {
		engine_read_clock(engine);
		if (engine->talkers)
			talkers_age(engine);
		engine_watch_until(engine, engine->ageing.now);
		more |= bans_expire(engine);
		more |= ageing_run(&engine->ageing, engine->ageing.now, BLOCKS_A_TURN);
		shards_leave_room(&engine->shards, flow_table_count(&engine->table));
	}
	return engine_maintain(engine) || more;
}

static void give_last_record(void *context, const struct cuckooflow_flow *flow)
{
	records_give(context, flow, CUCKOOFLOW_REASON_EXIT);
}

void cuckooflow_finish(struct cuckooflow *engine)
{
	struct cuckooflow_walk walk = {sizeof(walk), give_last_record, engine};

	records_take(engine, UINT32_MAX);
	flow_table_synchronize(&engine->table);
	if (engine->config.given.on_record)
		cuckooflow_walk(engine, &walk, SIZE_MAX);
	engine->finished = true;
	if (engine->floods)
		floods_finish(engine->floods);
}

void cuckooflow_destroy(struct cuckooflow *engine)
{
	if (!engine)
		return;
	for (unsigned i = 0; engine->workers && i < engine->config.given.workers; i++)
		fragment_cache_destroy(engine->workers[i].parser.fragments);
	floods_free(engine->floods);
	mitigations_free(&engine->mitigations);
	shards_free(&engine->shards);
	changeover_release(engine);
	generation_free_arrays(engine_generation(engine, 0));
	ban_set_free(&engine->bans);
	deadlines_free(&engine->ban_deadlines);
	source_table_free(&engine->sources);
	talkers_free(engine->talkers);
	policy_free(&engine_generation(engine, 0)->policy);
	cuckooflow_policy_free(engine->first_policy);
	deadlines_free(&engine->ageing.deadlines);
	flow_table_free(&engine->table);
	free(engine->workers);
	free(engine);
}
