/* SPDX-License-Identifier: BSD-3-Clause */
#include "flow/flow_table.h"

#include <errno.h>

#include "flow/outranking.h"

#define IPV6_SPARE_CAPACITY 64000U
#define GROWTH_SLICE 4096U
#define MARKS_SLICE 64U /* bursts */
#define CURSOR_FAMILY_SHIFT 32U

static int create_store(struct flow_table *table, enum ip_family family)
{
	const struct flow_table_config *config = &table->config;
	struct store_config store = {.key_size = flow_key_size(family),
	                             .value_size = config->bidirectional
	                                                   ? sizeof(struct two_way_flow)
	                                                   : sizeof(struct flow),
	                             .capacity = config->capacity,
	                             .max_flows = config->max_flows,
	                             .prefilter = config->prefilter,
	                             .node = config->node,
	                             .is_ready = config->is_ready};

	/* A store that can grow need not keep room for what the other family is known to take. */
	if (config->kind->grows)
		store.capacity -=
			config->expected[family == FAMILY_IPV4 ? FAMILY_IPV6 : FAMILY_IPV4];
	/* Nor for many more flows of the rarer family, until they turn up. */
	if (config->kind->grows && family == FAMILY_IPV6)
		store.capacity =
			RTE_MIN(store.capacity, config->expected[family] + IPV6_SPARE_CAPACITY);
	return config->kind->create(&store, &table->stores[family]);
}

bool flow_table_init(struct flow_table *table, const struct flow_table_config *config)
{
	table->config = *config;
	table->grace = grace_create(config->readers);
	return table->grace && decisions_init(&table->decisions) &&
	       counters_init(&table->counters, config->bidirectional,
	                     flow_table_numbers(config->max_flows)) &&
	       create_store(table, FAMILY_IPV4) == 0 && create_store(table, FAMILY_IPV6) == 0;
}

void flow_table_free(struct flow_table *table)
{
	for (unsigned family = 0; table->config.kind && family < FAMILY_COUNT; family++)
		table->config.kind->destroy(table->stores[family]);
	counters_free(&table->counters);
	decisions_free(&table->decisions);
	address_marks_free(&table->outranking);
	free(table->grace);
}

static bool is_present(const struct flow_table *table, const struct flow *flow)
{
	return flow_table_decision(table, flow, 0) != DECISION_ABSENT;
}

struct flow_ref flow_table_find(const struct flow_table *table, const struct flow_key *key)
{
	struct flow_key stored = table->config.bidirectional ? flow_key_canonical(key) : *key;
	struct flow_ref ref = {0};

	ref.flow = table->config.kind->find(table->stores[key->family], &stored, &ref.number);
	return ref.flow && is_present(table, ref.flow) ? ref : (struct flow_ref){0};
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
		union store_lookup lookup;

		table->config.kind->lookup_start(table->stores[family], &lookup, arrays[family],
		                                 wanted[family], flows, false);
		table->config.kind->lookup_advance(&lookup);
	}
}

int flow_table_next(const struct flow_table *table, uint64_t *cursor, unsigned count,
                    struct flow_ref refs[])
{
	for (unsigned family; (family = *cursor >> CURSOR_FAMILY_SHIFT) < FAMILY_COUNT;
	     *cursor = (uint64_t)(family + 1) << CURSOR_FAMILY_SHIFT) {
		uint32_t first = (uint32_t)*cursor;
		void *flows[CUCKOO_BURST_MAX];
		int found = 0;

		if (first >= table->config.kind->numbers_used(table->stores[family]))
			continue;
		CUCKOO_FOR_EACH_BIT(i, flow_table_entries(table, family, first, count, flows))
			refs[found++] = (struct flow_ref){flows[i], first + i};
		*cursor += count;
		return found;
	}
	return -1;
}

/* `step` is 1 for a word that an entry takes, and -1 for one that it gives up. */
static void tally_word(struct flow_table *table, const struct flow *flow, uint32_t word, int step)
{
	const struct flow_key *key = flow_stored_key(flow);
	const struct decap *decap = table->config.decap;

	if (step > 0)
		outranking_note(&table->outranking, &table->decisions, flow, word);
	if (decap->count > 0 &&
	    (decap_covers(decap, key->proto, key->dport) ||
	     (table->config.bidirectional && decap_covers(decap, key->proto, key->sport))))
		relaxed_add(&table->tunnels, step);
	for (unsigned generation = 0; generation < 2; generation++)
		table->absent[generation] += step * (decision_in(&table->decisions, word,
		                                                 generation) == DECISION_ABSENT);
}

static void tally(struct flow_table *table, const struct flow *flow, int step)
{
	relaxed_add(&table->entries, step);
	tally_word(table, flow, relaxed_load(&flow->decision), step);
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
		tally_word(table, flow, word, 1);
		tally_word(table, flow, old, -1);
		atomic_store_explicit(&flow->decision, word, memory_order_release);
	}
	decision_release(&table->decisions, old);
	return 0;
}

/* `key` is the one that it is to be shown with. The flow then holds its decision. */
static int insert(struct flow_table *table, const struct flow_key *key,
                  enum cuckooflow_origin origin, uint32_t decision, struct flow_ref *ref)
{
	const bool reversed = table->config.bidirectional && !flow_key_is_canonical(key);
	const struct flow_key stored = reversed ? flow_key_reversed(key) : *key;
	const struct two_way_flow fresh = {
		{.first = NEVER,
	         .family = key->family,
	         .origin = origin,
	         .reversed = reversed,
	         .is_new = table->pins_commands,
	         .decision = decision,
	         .connection = reversed ? CUCKOOFLOW_OPENED_IN_REVERSE : 0}};
	void *flow;
	int error;

	do {
		table->config.kind->insert(table->stores[key->family], &(const void *){&stored},
		                           &(const void *){&fresh}, 1, &flow, &ref->number, &error);
		ref->flow = flow;
		if (error == -EAGAIN)
			flow_table_synchronize(table);
		else if (error == -EEXIST) /* an entry whose flow is absent gives way */
			flow_table_remove(table, *ref, CUCKOOFLOW_REASON_DELETED);
	} while (error == -EAGAIN || error == -EEXIST);
	if (!error) {
		decision_hold(&table->decisions, decision);
		tally(table, ref->flow, 1);
	}
	return error;
}

int flow_table_stage(struct flow_table *table, const struct flow_key *key, uint32_t decision,
                     struct flow_ref *ref)
{
	uint32_t word;
	int error = make_word(table, DECISION_ABSENT, decision, &word);

	if (error)
		return error;
	error = insert(table, key, CUCKOOFLOW_FROM_FILE, word, ref);
	decision_release(&table->decisions, word);
	return error;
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

static int add(struct flow_table *table, const struct flow_key *key,
               const struct flow_settings *settings, struct flow_ref *ref)
{
	uint32_t word;
	int error = flow_table_count(table) >= flow_table_limit(table)
	                    ? -ENOSPC
	                    : flow_table_amend(table, key, DECISION_ABSENT, settings, &word);

	if (error)
		return error;
	error = insert(table, key, settings->origin, word, ref);
	decision_release(&table->decisions, word);
	return error;
}

int flow_table_set(struct flow_table *table, const struct flow_key *key,
                   const struct flow_settings *settings, struct flow_ref *ref)
{
	int error;

	*ref = flow_table_find(table, key);
	error = ref->flow ? update(table, key, ref->flow, settings)
	                  : add(table, key, settings, ref);
	if (!error && settings->action && settings->origin == CUCKOOFLOW_FROM_COMMAND)
		ref->flow->pinned |= table->pins_commands;
	return error;
}

void flow_table_remove(struct flow_table *table, struct flow_ref ref, enum cuckooflow_reason reason)
{
	if (table->retired_count == RETIRED_FLOWS_MAX)
		flow_table_synchronize(table);
	tally(table, ref.flow, -1);
	table->retired[table->retired_count].ref = ref;
	table->retired[table->retired_count++].reason = reason;
	table->config.kind->remove(table->stores[ref.flow->family], &ref.number, 1);
}

void flow_table_synchronize(struct flow_table *table)
{
	const struct flow_table_config *config = &table->config;

	grace_wait(table->grace);
	counters_collect(&table->counters);
	decisions_reclaim(&table->decisions);
	for (unsigned i = 0; i < table->retired_count; i++) {
		struct flow *flow = table->retired[i].ref.flow;

		if (config->on_end)
			config->on_end(config->context, table->retired[i].ref,
			               table->retired[i].reason);
		extension_discard(&table->counters.extensions, flow);
		decision_release(&table->decisions, relaxed_load(&flow->decision));
	}
	table->retired_count = 0;
	for (unsigned family = 0; family < FAMILY_COUNT; family++) {
		table->reclaimed[family] = config->kind->retired(table->stores[family]);
		config->kind->reclaim(table->stores[family], table->reclaimed[family]);
	}
}

/* Returns whether there is more to do. */
static bool continue_marking(struct flow_table *table)
{
	struct address_marks *marks = &table->outranking;

	for (unsigned burst = 0; marks->words && !marks->is_complete && burst < MARKS_SLICE;
	     burst++) {
		struct flow_ref refs[CUCKOO_BURST_MAX];
		int count = flow_table_next(table, &marks->cursor, CUCKOO_BURST_MAX, refs);

		for (int i = 0; i < count; i++)
			outranking_note(marks, &table->decisions, refs[i].flow,
			                relaxed_load(&refs[i].flow->decision));
		marks->is_complete = count < 0;
	}
	return marks->words && !marks->is_complete;
}

bool flow_table_maintain(struct flow_table *table)
{
	const struct store_kind *kind = table->config.kind;
	bool is_due = decisions_await_reclaim(&table->decisions);
	bool more = continue_marking(table);

	counters_collect(&table->counters);
	for (unsigned family = 0; family < FAMILY_COUNT; family++) {
		more |= kind->grows && kind->continue_growth(table->stores[family], GROWTH_SLICE);
		is_due |= kind->retired(table->stores[family]) != table->reclaimed[family];
	}
	if (is_due)
		flow_table_synchronize(table);
	return more;
}

struct cuckoo_table_stats flow_table_stats(const struct flow_table *table)
{
	struct cuckoo_table_stats total = {.count = flow_table_count(table),
	                                   .capacity = table->config.capacity,
	                                   .memory_bytes = decisions_bytes(&table->decisions) +
	                                                   counters_bytes(&table->counters) +
	                                                   deadlines_bytes(table->entries) +
	                                                   address_marks_bytes(&table->outranking)};

	for (unsigned family = 0; family < FAMILY_COUNT; family++) {
		struct cuckoo_table_stats part = table->config.kind->stats(table->stores[family]);

		total.capacity = RTE_MAX(total.capacity, part.capacity);
		total.slots += part.slots;
		total.displaced += part.displaced;
		total.stash_used += part.stash_used;
		total.memory_bytes += part.memory_bytes;
		total.inserts += part.inserts;
		total.moves += part.moves;
		total.rehashes += part.rehashes;
		total.growths += part.growths;
		total.cpu_path = part.cpu_path;
	}
	total.capacity = RTE_MIN(RTE_MAX(total.capacity, total.count), flow_table_limit(table));
	return total;
}
