/* SPDX-License-Identifier: BSD-3-Clause */
#include "flow/flow_table.h"

#include <errno.h>
#include <unistd.h>

#define IPV6_SPARE_CAPACITY 64000U
#define SLICE 4096U /* entries */
#define SPINS_BEFORE_SLEEP 2000U
#define CURSOR_FAMILY_SHIFT 32U

static bool grows(const struct flow_table *table)
{
	return table->config.kind == &store_cuckoo;
}

static bool create_store(struct flow_table *table, enum ip_family family)
{
	const struct flow_table_config *config = &table->config;
	struct cuckoo_table_config store = cuckoo_table_defaults(
		flow_key_size(family),
		config->given->bidirectional ? sizeof(struct two_way_flow) : sizeof(struct flow),
		config->capacity);

	store.max_capacity = 2 * config->limit; /* for a changeover */
	store.prefilter = config->given->prefilter != CUCKOOFLOW_PREFILTER_OFF;
	if (!grows(table))
		return config->kind->create(store, config->node, &table->stores[family]) == 0;
	/* It need not keep room for what the other family is known to take. */
	store.capacity -= config->expected[!family];
	/* Nor for many more flows of the rarer family, until they turn up. */
	if (family == FAMILY_IPV6)
		store.capacity =
			RTE_MIN(store.capacity, config->expected[family] + IPV6_SPARE_CAPACITY);
	/* It takes the memory for its first flows now if learned ones might use that up. */
	return config->kind->create(store, config->node, &table->stores[family]) == 0 &&
	       cuckoo_table_reserve(table->stores[family], config->given->learn) == 0;
}

bool flow_table_init(struct flow_table *table, const struct flow_table_config *config)
{
	const unsigned readers = config->given->workers;

	table->config = *config;
	table->grace = aligned_alloc(RTE_CACHE_LINE_SIZE, rte_rcu_qsbr_get_memsize(readers));
	if (!table->grace)
		return false;
	rte_rcu_qsbr_init(table->grace, readers);
	for (unsigned reader = 0; reader < readers; reader++)
		rte_rcu_qsbr_thread_register(table->grace, reader);
	return decisions_init(&table->decisions) &&
	       counters_init(&table->counters, config->given->bidirectional,
	                     flow_table_numbers(config->limit)) &&
	       create_store(table, FAMILY_IPV4) && create_store(table, FAMILY_IPV6);
}

void flow_table_free(struct flow_table *table)
{
	for (unsigned family = 0; table->config.kind && family < FAMILY_COUNT; family++)
		table->config.kind->destroy(table->stores[family]);
	counters_free(&table->counters);
	decisions_free(&table->decisions);
	free(table->outranking.words);
	free(table->grace);
}

struct flow *flow_table_find(const struct flow_table *table, const struct flow_key *key)
{
	struct flow_key stored =
		table->config.given->bidirectional ? flow_key_canonical(key) : *key;
	struct flow *flow;

	if (relaxed_load(&table->entries) == 0)
		return NULL;
	flow = table->config.kind->find(table->stores[key->family], &stored, &(uint32_t){0});
	return flow && flow_table_decision(table, flow, 0) != DECISION_ABSENT ? flow : NULL;
}

void flow_table_prefetch(const struct flow_table *table, const struct flow_key *const keys[],
                         unsigned count)
{
	struct flow_key arrays[FAMILY_COUNT][CUCKOO_BURST_MAX];
	uint64_t wanted[FAMILY_COUNT] = {0};
	void *flows[CUCKOO_BURST_MAX];

	for (unsigned i = 0; i < count; i++) {
		enum ip_family family = keys[i]->family;

		memcpy((char *)arrays[family] + i * flow_key_size(family), keys[i],
		       flow_key_size(FAMILY_IPV6));
		wanted[family] |= (uint64_t)1 << i;
	}
	for (unsigned family = 0; family < FAMILY_COUNT; family++) {
		struct cuckoo_lookup lookup;

		table->config.kind->lookup_start(table->stores[family], &lookup, arrays[family],
		                                 wanted[family], flows, false);
		table->config.kind->lookup_advance(&lookup);
	}
}

bool flow_table_walk(const struct flow_table *table, uint64_t *cursor, size_t count,
                     void (*visit)(void *context, struct flow *flow), void *context)
{
	const struct store_kind *kind = table->config.kind;

	for (unsigned family; (family = *cursor >> CURSOR_FAMILY_SHIFT) < FAMILY_COUNT;) {
		const unsigned part = RTE_MIN(count, CUCKOO_BURST_MAX);
		const uint32_t first = (uint32_t)*cursor;
		void *flows[CUCKOO_BURST_MAX];

		if (count == 0)
			return true;
		if (first >= kind->numbers_used(table->stores[family])) {
			*cursor = (uint64_t)(family + 1) << CURSOR_FAMILY_SHIFT;
			continue;
		}
		CUCKOO_FOR_EACH_BIT(i, kind->values(table->stores[family], first, part, flows))
			visit(context, flows[i]);
		*cursor += part;
		count -= part;
	}
	return false;
}

static void note_outranking(void *context, struct flow *flow)
{
	struct flow_table *table = context;

	if (table->outranking.words &&
	    (decision_outranks_bans(flow_table_decision(table, flow, 0)) ||
	     decision_outranks_bans(flow_table_decision(table, flow, 1))))
		outranking_add(&table->outranking, flow_stored_key(flow), flow->family);
}

/* `step` is 1 once an entry has taken its decision, and -1 before it gives that up. */
static void note_decision(struct flow_table *table, struct flow *flow, int step)
{
	if (step > 0)
		note_outranking(table, flow);
	for (unsigned ahead = 0; ahead < 2; ahead++)
		table->absent[(table->generation + ahead) % 2] +=
			step * (flow_table_decision(table, flow, ahead) == DECISION_ABSENT);
}

/* The same for an entry that comes or goes. */
static void note_entry(struct flow_table *table, struct flow *flow, int step)
{
	const struct flow_key *key = flow_stored_key(flow);
	const struct decap *decap = table->config.decap;

	relaxed_add(&table->entries, step);
	if (decap->count > 0 &&
	    (decap_covers(decap, key->proto, key->dport) ||
	     (table->config.given->bidirectional && decap_covers(decap, key->proto, key->sport))))
		relaxed_add(&table->tunnels, step);
	note_decision(table, flow, step);
}

static int make_word(struct flow_table *table, uint32_t in_force, uint32_t other, uint32_t *word)
{
	uint32_t by_generation[2];

	by_generation[table->generation % 2] = in_force;
	by_generation[(table->generation + 1) % 2] = other;
	return decision_make_transition(&table->decisions, by_generation, word);
}

int flow_table_decide(struct flow_table *table, struct flow *flow, uint32_t in_force,
                      uint32_t other)
{
	uint32_t old = relaxed_load(&flow->decision);
	uint32_t word;
	int error = make_word(table, in_force, other, &word);

	if (error)
		return error;
	if (word != old) {
		note_decision(table, flow, -1);
		atomic_store_explicit(&flow->decision, word, memory_order_release);
		note_decision(table, flow, 1);
	}
	decision_release(&table->decisions, old);
	return 0;
}

/* `key` is the one that it is to be shown with. The flow takes over the hold on `decision`. */
static int insert(struct flow_table *table, const struct flow_key *key,
                  enum cuckooflow_origin origin, uint32_t decision, struct flow **flow)
{
	const bool reversed = table->config.given->bidirectional && !flow_key_is_canonical(key);
	const struct flow_key stored = reversed ? flow_key_reversed(key) : *key;
	const struct two_way_flow fresh = {
		{.first = NEVER,
	         .family = key->family,
	         .origin = origin,
	         .reversed = reversed,
	         .is_new = table->pins_commands,
	         .decision = decision,
	         .connection = reversed ? CUCKOOFLOW_OPENED_IN_REVERSE : 0}};
	uint32_t number;
	void *entry;
	int error;

	do {
		error = table->config.kind->insert(table->stores[key->family], &stored, &fresh,
		                                   table->config.limit, &entry, &number);
		if (error == -EAGAIN)
			flow_table_synchronize(table);
		else if (error == -EEXIST) /* an entry whose flow is absent gives way */
			flow_table_remove(table, entry, CUCKOOFLOW_REASON_DELETED);
	} while (error == -EAGAIN || error == -EEXIST);
	if (error) {
		decision_release(&table->decisions, decision);
		return error;
	}
	*flow = entry;
	(*flow)->number = number;
	note_entry(table, *flow, 1);
	return 0;
}

int flow_table_stage(struct flow_table *table, const struct flow_key *key, uint32_t decision,
                     struct flow **flow)
{
	uint32_t word;
	int error = make_word(table, DECISION_ABSENT, decision, &word);

	return error ? error : insert(table, key, CUCKOOFLOW_FROM_FILE, word, flow);
}

int flow_table_amend(struct flow_table *table, const struct flow_key *key, uint32_t old,
                     const struct flow_settings *settings, uint32_t *word)
{
	struct decisions *decisions = &table->decisions;

	if (!settings->action && (old == DECISION_ABSENT || !settings->label)) {
		*word = old;
		decision_hold(decisions, old);
		return 0;
	}
	return decision_make(
		decisions, settings->action ? *settings->action : decision_action(decisions, old),
		settings->label ? settings->label : decision_label(decisions, old), key, word);
}

static int update(struct flow_table *table, const struct flow_key *key, struct flow *flow,
                  const struct flow_settings *settings)
{
	uint32_t words[2];
	unsigned made = 0;
	int error = 0;

	/* Without an action, it leaves alone the one that a changeover has staged. */
	while (made < 2 && !error) {
		error = flow_table_amend(
			table, key, flow_table_decision(table, flow, settings->action ? 0 : made),
			settings, &words[made]);
		made += !error;
	}
	if (!error)
		error = flow_table_decide(table, flow, words[0], words[1]);
	while (made > 0)
		decision_release(&table->decisions, words[--made]);
	if (!error)
		flow->origin = settings->origin;
	return error;
}

int flow_table_set(struct flow_table *table, const struct flow_key *key,
                   const struct flow_settings *settings, struct flow **flow)
{
	uint32_t word;
	int error;

	*flow = flow_table_find(table, key);
	if (*flow) {
		error = update(table, key, *flow, settings);
	} else if (flow_table_count(table) >= table->config.limit) {
		error = -ENOSPC;
	} else {
		error = flow_table_amend(table, key, DECISION_ABSENT, settings, &word);
		error = error ? error : insert(table, key, settings->origin, word, flow);
	}
	if (!error && settings->action && settings->origin == CUCKOOFLOW_FROM_COMMAND)
		(*flow)->pinned |= table->pins_commands;
	return error;
}

void flow_table_remove(struct flow_table *table, struct flow *flow, enum cuckooflow_reason reason)
{
	if (table->retired_count == RETIRED_FLOWS_MAX)
		flow_table_synchronize(table);
	note_entry(table, flow, -1);
	table->retired[table->retired_count].flow = flow;
	table->retired[table->retired_count++].reason = reason;
	table->config.kind->remove(table->stores[flow->family], &flow->number, 1);
}

void grace_wait(struct rte_rcu_qsbr *grace)
{
	uint64_t token = rte_rcu_qsbr_start(grace);

	/* rte_rcu_qsbr_synchronize() only spins, which starves a reader that shares this CPU. */
	for (unsigned spins = 0; !rte_rcu_qsbr_check(grace, token, false); spins++) {
		if (spins < SPINS_BEFORE_SLEEP)
			rte_pause();
		else
			usleep(50);
	}
}

/* It rises whenever anything is retired. */
static uint64_t retired_mark(const struct flow_table *table)
{
	return cuckoo_table_retired(table->decisions.table) +
	       table->config.kind->retired(table->stores[FAMILY_IPV4]) +
	       table->config.kind->retired(table->stores[FAMILY_IPV6]);
}

void flow_table_synchronize(struct flow_table *table)
{
	const struct flow_table_config *config = &table->config;

	table->reclaimed = retired_mark(table);
	grace_wait(table->grace);
	counters_collect(&table->counters);
	cuckoo_table_reclaim(table->decisions.table, cuckoo_table_retired(table->decisions.table));
	for (unsigned i = 0; i < table->retired_count; i++) {
		struct flow *flow = table->retired[i].flow;

		if (config->on_end)
			config->on_end(config->context, flow, table->retired[i].reason);
		decision_release(&table->decisions, relaxed_load(&flow->decision));
	}
	table->retired_count = 0;
	for (unsigned family = 0; family < FAMILY_COUNT; family++)
		config->kind->reclaim(table->stores[family],
		                      config->kind->retired(table->stores[family]));
}

bool flow_table_maintain(struct flow_table *table)
{
	struct outranking *filter = &table->outranking;
	bool more = false;

	if (filter->words && !filter->is_complete) {
		more = flow_table_walk(table, &filter->cursor, SLICE, note_outranking, table);
		filter->is_complete = !more;
	}
	counters_collect(&table->counters);
	for (unsigned family = 0; grows(table) && family < FAMILY_COUNT; family++)
		more |= cuckoo_table_continue_growth(table->stores[family], SLICE);
	if (retired_mark(table) != table->reclaimed)
		flow_table_synchronize(table);
	return more;
}

void flow_table_stats(const struct flow_table *table, struct cuckooflow_stats *stats)
{
	const struct decisions *decisions = &table->decisions;
	const size_t count = flow_table_count(table);
	size_t capacity = RTE_MAX(table->config.capacity, count);

	stats->memory_bytes += cuckoo_table_stats(decisions->table).memory_bytes +
	                       decisions->contents.bytes + decisions->label_bytes +
	                       deadlines_bytes(table->entries) + table->outranking.bytes;
	for (unsigned family = 0; family < FAMILY_COUNT; family++) {
		struct cuckoo_table_stats part = table->config.kind->stats(table->stores[family]);

		capacity = RTE_MAX(capacity, part.capacity);
		stats->slots += part.slots;
		stats->displaced += part.displaced;
		stats->stash += part.stash_used;
		stats->memory_bytes += part.memory_bytes + table->counters.histories[family].bytes +
		                       table->counters.extensions[family].bytes;
		stats->inserts += part.inserts;
		stats->moves += part.moves;
		stats->rehashes += part.rehashes;
		stats->growths += part.growths;
		stats->cpu_path = part.cpu_path;
	}
	stats->flows += count;
	/* Where the next flows are learned ones, the room is the shards'. */
	stats->capacity += table->config.given->learn ? count : capacity;
}
