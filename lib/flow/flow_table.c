/* SPDX-License-Identifier: BSD-3-Clause */
#include "flow/flow_table.h"

#include <errno.h>
#include <stdlib.h>

#include "flow/ledger.h"
#include "memory/huge_pages.h"

size_t flow_table_limit(const struct flow_table *table)
{
	return table->config.kind->grows ? table->config.max_flows : table->config.capacity;
}

static bool is_in_force(const struct flow_table *table, const struct flow *flow)
{
	return flow_action(flow, table->side) != ACTION_ID_NONE;
}

static int create_store(struct flow_table *table, enum ip_family family)
{
	const struct flow_table_config *config = &table->config;
	struct store_config store = {
		.key_size = flow_key_size(family),
		.value_size =
			sizeof(struct flow) + config->bidirectional * sizeof(struct flow_counters),
		.capacity = config->capacity,
		.max_capacity = 2 * config->max_flows, /* for the old and the new in a changeover */
		.prefilter = config->prefilter != PREFILTER_OFF};

	/* A store that can grow need not keep room for what the other family is known to take. */
	if (config->kind->grows)
		store.capacity -=
			config->expected[family == FAMILY_IPV4 ? FAMILY_IPV6 : FAMILY_IPV4];
	return config->kind->create(&store, &table->stores[family]);
}

int flow_table_create(const struct flow_table_config *config, struct flow_table **table)
{
	struct flow_table *made = huge_page_allocator(NUMA_NODE_ANY).allocate(NULL, sizeof(*made));

	if (!made)
		return -ENOMEM;
	made->config = *config;
	made->departed = (struct top_flows){made->departed_places, DEPARTED_TOP};
	made->grace = grace_create(config->readers);
	if (!made->grace || action_set_init(&made->actions) != 0 ||
	    label_set_init(&made->labels) != 0 || notes_create(&made->notes) != 0 ||
	    create_store(made, FAMILY_IPV4) != 0 || create_store(made, FAMILY_IPV6) != 0) {
		flow_table_destroy(made);
		return -ENOMEM;
	}
	*table = made;
	return 0;
}

void flow_table_destroy(struct flow_table *table)
{
	if (!table)
		return;
	for (unsigned family = 0; family < FAMILY_COUNT; family++)
		table->config.kind->destroy(table->stores[family]);
	timer_heap_free(&table->timers);
	cuckoo_table_destroy(table->notes);
	label_set_free(&table->labels);
	action_set_free(&table->actions);
	free(table->grace);
	huge_page_allocator(NUMA_NODE_ANY).release(NULL, table, sizeof(*table));
}

static struct flow_key key_to_store(const struct flow_table *table, const struct flow_key *key)
{
	return table->config.bidirectional ? flow_key_canonical(key) : *key;
}

struct flow *flow_table_find(const struct flow_table *table, const struct flow_key *key)
{
	struct flow_key stored = key_to_store(table, key);
	const void *keys[] = {&stored};
	void *flow;

	if (!table->config.kind->lookup(table->stores[key->family], keys, 1, &flow, NULL))
		return NULL;
	return is_in_force(table, flow) ? flow : NULL;
}

void flow_table_prefetch(const struct flow_table *table, const struct flow_key *const keys[],
                         unsigned count)
{
	struct flow_key stored[CUCKOO_BURST_MAX];
	const void *pointers[FAMILY_COUNT][CUCKOO_BURST_MAX];
	unsigned counts[FAMILY_COUNT] = {0};
	void *flows[CUCKOO_BURST_MAX];
	uint64_t rejected;

	for (unsigned i = 0; i < count; i++) {
		stored[i] = key_to_store(table, keys[i]);
		pointers[stored[i].family][counts[stored[i].family]++] = &stored[i];
	}
	/* A burst lookup loads all the buckets at once, and a filtered one all the filter's. */
	for (unsigned i = 0; i < FAMILY_COUNT; i++) {
		table->config.kind->lookup(table->stores[i], pointers[i], counts[i], flows, NULL);
		if (table->config.prefilter != PREFILTER_OFF)
			table->config.kind->lookup(table->stores[i], pointers[i], counts[i], flows,
			                           &rejected);
	}
}

/*
 * Takes the learned flows in turn, so that searches do not go over the same ground. It spares
 * those that a changeover is about to make configured ones. Returns whether it found one.
 */
static bool displace_learned_flow(struct flow_table *table)
{
	for (unsigned laps = 0; table->learned_count > 0 && laps < 2;) {
		struct flow *flow = flow_table_next_entry(table, &table->displacing);

		if (!flow) {
			table->displacing = (struct flow_cursor){0};
			laps++;
		} else if (flow->learned && !flow->staged) {
			flow_table_remove(table, flow, REASON_DELETED);
			return true;
		}
	}
	return false;
}

/* `step` is 1 for an entry that comes, and -1 for one that goes. */
static void tally(struct flow_table *table, const struct flow *flow, int step)
{
	counter_add(&table->counts[flow->family], (uint64_t)step, false);
	table->learned_count += step * flow->learned;
	for (unsigned side = 0; side < 2; side++)
		table->actionless[side] += step * (flow_action(flow, side) == ACTION_ID_NONE);
}

void flow_table_set_side(struct flow_table *table, struct flow *flow, unsigned side,
                         uint16_t action)
{
	table->actionless[side] +=
		(action == ACTION_ID_NONE) - (flow_action(flow, side) == ACTION_ID_NONE);
	atomic_store_explicit(&flow->actions[side], action, memory_order_release);
}

/* Room for an entry in either size. */
union fresh_flow {
	struct flow flow;
	unsigned char bytes[sizeof(struct flow) + sizeof(struct flow_counters)];
};

/* An entry that is not in force gives way. A learned flow inherits what was staged for it. */
static void take_over(struct flow_table *table, struct flow *dormant, struct flow *fresh)
{
	if (fresh->learned && table->is_staging) {
		atomic_init(&fresh->actions[!table->side], flow_action(dormant, !table->side));
		fresh->staged = true;
	}
	flow_table_remove(table, dormant, REASON_DELETED);
}

static int insert(struct flow_table *table, const struct flow_key *key, union fresh_flow *fresh,
                  struct flow **flow)
{
	struct flow_key stored_key = key_to_store(table, key);
	void *store = table->stores[key->family];
	void *stored = NULL;
	int error;

	fresh->flow.family = key->family;
	fresh->flow.turned = memcmp(&stored_key, key, sizeof(*key)) != 0;
	error = table->config.kind->insert(store, &stored_key, fresh, &stored);
	if (error == -EEXIST) {
		take_over(table, stored, &fresh->flow);
		error = table->config.kind->insert(store, &stored_key, fresh, &stored);
	}
	if (error == -EAGAIN) {
		flow_table_settle(table);
		error = table->config.kind->insert(store, &stored_key, fresh, &stored);
	}
	if (error)
		return error;
	tally(table, &fresh->flow, 1);
	*flow = stored;
	return 0;
}

bool flow_table_is_full(const struct flow_table *table)
{
	return flow_table_count(table) >= flow_table_limit(table);
}

/* Makes sure of the action's number and the label, so that nothing can fail halfway later. */
static int prepare(struct flow_table *table, const struct flow_settings *settings,
                   union fresh_flow *fresh)
{
	int action = settings->action ? action_set_intern(&table->actions, settings->action) : 0;

	memset(fresh, 0, sizeof(*fresh));
	if (action < 0)
		return action;
	atomic_init(&fresh->flow.actions[0], (uint16_t)action);
	atomic_init(&fresh->flow.actions[1], (uint16_t)action);
	fresh->flow.commanded = settings->commanded;
	fresh->flow.pinned = settings->commanded && table->pins_commands;
	atomic_init(&fresh->flow.first, FLOW_NEVER);
	if (!settings->label || !*settings->label)
		return 0;
	fresh->flow.label = label_hold(&table->labels, settings->label);
	return fresh->flow.label ? 0 : -ENOMEM;
}

static void update(struct flow_table *table, struct flow *flow,
                   const struct flow_settings *settings, const struct flow *wanted)
{
	/* Without an action, it leaves alone what a changeover has staged. */
	for (unsigned side = 0; settings->action && side < 2; side++)
		flow_table_set_side(table, flow, side, flow_action(wanted, side));
	if (settings->label) {
		label_drop(&table->labels, flow->label);
		flow->label = wanted->label;
	}
	table->learned_count -= flow->learned;
	flow->learned = false;
	flow->commanded = wanted->commanded;
	flow->pinned |= wanted->pinned && settings->action;
}

int flow_table_set(struct flow_table *table, const struct flow_key *key,
                   const struct flow_settings *settings)
{
	struct flow *flow = flow_table_find(table, key);
	union fresh_flow fresh;
	int error = prepare(table, settings, &fresh);

	if (error)
		return error;
	if (flow) {
		update(table, flow, settings, &fresh.flow);
		return 0;
	}
	if (flow_table_is_full(table))
		displace_learned_flow(table);
	error = flow_table_is_full(table) ? -ENOSPC : insert(table, key, &fresh, &flow);
	if (error)
		label_drop(&table->labels, fresh.flow.label);
	return error;
}

struct flow *flow_table_learn(struct flow_table *table, const struct packet *packet,
                              const struct flow_settings *settings, bool count)
{
	struct flow *flow = NULL;
	union fresh_flow fresh;

	if (flow_table_is_full(table) || prepare(table, settings, &fresh) != 0)
		return NULL;
	fresh.flow.learned = true;
	atomic_init(&fresh.flow.announced, true);
	atomic_init(&fresh.flow.first, packet->time);
	atomic_init(&fresh.flow.last, packet->time);
	if (count) {
		atomic_init(&fresh.flow.tcp_flags, packet->tcp_flags);
		flow_count(&fresh.flow, packet, false);
	}
	if (insert(table, &packet->key, &fresh, &flow) != 0)
		label_drop(&table->labels, fresh.flow.label);
	return flow;
}

int flow_table_restore(struct flow_table *table, const struct flow_key *key,
                       const struct flow_settings *settings, bool learned, struct flow **flow)
{
	int error = flow_table_set(table, key, settings);

	if (error)
		return error;
	*flow = flow_table_find(table, key);
	(*flow)->learned = learned;
	table->learned_count += learned;
	/* A flow that ended and began again during a save is there twice, and the later counts. */
	(*flow)->turned = table->config.bidirectional && !flow_key_is_canonical(key);
	note_discard(table->notes, *flow);
	return 0;
}

void flow_table_relabel(struct flow_table *table, struct flow *flow, const char *label)
{
	const char *held = *label ? label_hold(&table->labels, label) : NULL;

	if (held || !*label) {
		label_drop(&table->labels, flow->label);
		flow->label = held;
	}
}

int flow_table_stage(struct flow_table *table, const struct flow_key *key, struct flow **flow)
{
	union fresh_flow fresh;

	prepare(table, &(struct flow_settings){0}, &fresh);
	return insert(table, key, &fresh, flow);
}

bool flow_table_shed(struct flow_table *table)
{
	return flow_table_count(table) > flow_table_limit(table) && displace_learned_flow(table);
}

void flow_table_remove(struct flow_table *table, struct flow *flow, enum record_reason reason)
{
	if (table->retired_count == RETIRED_FLOWS_MAX)
		flow_table_settle(table);
	table->config.kind->remove(table->stores[flow->family], flow_stored_key(flow));
	tally(table, flow, -1);
	timer_arm(&table->timers, flow, FLOW_NEVER);
	table->retired[table->retired_count].flow = flow;
	table->retired[table->retired_count++].reason = reason;
}

static void finish_flow(struct flow_table *table, struct flow *flow, enum record_reason reason)
{
	if (top_flows_admit(&table->departed, ledger_bytes(table, flow))) {
		struct flow_record totals = ledger_totals(table, flow);

		top_flows_offer(&table->departed, &totals);
	}
	ledger_export_last(table, flow, reason);
	note_discard(table->notes, flow);
	label_drop(&table->labels, flow->label);
}

void flow_table_settle(struct flow_table *table)
{
	const struct store_kind *kind = table->config.kind;

	grace_wait(table->grace);
	for (unsigned i = 0; i < table->retired_count; i++)
		finish_flow(table, table->retired[i].flow, table->retired[i].reason);
	table->retired_count = 0;
	for (unsigned family = 0; family < FAMILY_COUNT; family++) {
		table->reclaimed[family] = kind->retired(table->stores[family]);
		kind->reclaim(table->stores[family], table->reclaimed[family]);
	}
}

void flow_table_tidy(struct flow_table *table)
{
	for (unsigned family = 0; family < FAMILY_COUNT; family++) {
		if (table->config.kind->retired(table->stores[family]) != table->reclaimed[family])
			flow_table_settle(table);
	}
}

struct flow *flow_table_next_entry(const struct flow_table *table, struct flow_cursor *cursor)
{
	for (; cursor->family < FAMILY_COUNT; cursor->family++, cursor->position = 0) {
		struct flow *flow =
			table->config.kind->next(table->stores[cursor->family], &cursor->position);

		if (flow)
			return flow;
	}
	return NULL;
}

struct flow *flow_table_next(const struct flow_table *table, struct flow_cursor *cursor)
{
	struct flow *flow;

	do
		flow = flow_table_next_entry(table, cursor);
	while (flow && !is_in_force(table, flow));
	return flow;
}

void flow_table_export_all(struct flow_table *table)
{
	struct flow_cursor cursor = {0};
	const struct flow *flow;

	flow_table_settle(table);
	while (table->config.records.take && (flow = flow_table_next(table, &cursor)))
		ledger_export_last(table, flow, REASON_EXIT);
}

size_t flow_table_count(const struct flow_table *table)
{
	return counter_read(&table->counts[FAMILY_IPV4]) +
	       counter_read(&table->counts[FAMILY_IPV6]) - table->actionless[table->side];
}

struct cuckoo_table_stats flow_table_stats(const struct flow_table *table)
{
	struct cuckoo_table_stats total = {
		.count = flow_table_count(table),
		.capacity = table->config.capacity,
		.memory_bytes = label_set_bytes(&table->labels) + timer_heap_bytes(&table->timers) +
	                        cuckoo_table_stats(table->notes).memory_bytes};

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
