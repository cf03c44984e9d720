/* SPDX-License-Identifier: BSD-3-Clause */
#include "filled_table.h"

#include <errno.h>

#include "text/text.h"

static uint64_t stopped_clock(void)
{
	return 0;
}

static void fetch_flows(const struct filled_table *filled, uint64_t first, unsigned count,
                        struct flow_key keys[])
{
	const struct flow_key *pointers[CUCKOO_BURST_MAX] = {0};

	for (unsigned i = 0; i < count; i++) {
		keys[i] = traffic_key(filled->traffic, first + i);
		pointers[i] = &keys[i];
	}
	flow_table_prefetch(filled->table, pointers, count);
}

int filled_table_add(struct filled_table *filled, uint64_t first, unsigned count)
{
	static const struct cuckooflow_action by_parity[] = {{.kind = CUCKOOFLOW_ACTION_PASS},
	                                                     {.kind = CUCKOOFLOW_ACTION_DROP}};
	struct flow_key keys[CUCKOO_BURST_MAX];
	int error = 0;

	fetch_flows(filled, first, count, keys);
	for (unsigned i = 0; i < count && !error; i++) {
		struct flow_settings settings = {.action = &by_parity[(first + i) % 2]};

		error = flow_table_set(filled->table, &keys[i], &settings, &(struct flow *){NULL});
	}
	return error;
}

int filled_table_delete(struct filled_table *filled, uint64_t first, unsigned count)
{
	struct flow_key keys[CUCKOO_BURST_MAX];
	struct flow *flows[CUCKOO_BURST_MAX];

	fetch_flows(filled, first, count, keys);
	for (unsigned i = 0; i < count; i++) {
		flows[i] = flow_table_find(filled->table, &keys[i]);
		if (!flows[i])
			return -ENOENT;
		filled->packets -=
			counters_flow_bytes(&filled->table->counters, flows[i]) / PACKET_BYTES;
	}
	for (size_t i = 0; i < count; i++)
		flow_table_remove(filled->table, flows[i], CUCKOOFLOW_REASON_DELETED);
	return 0;
}

static void touch(void *context, struct flow *flow)
{
	struct filled_table *filled = context;

	flow_count(flow, &filled->engine->workers->counter,
	           (struct flow_packet){.bytes = PACKET_BYTES});
	filled->packets++;
}

void filled_table_touch(struct filled_table *filled)
{
	flow_table_walk(filled->table, &(uint64_t){0}, SIZE_MAX, touch, filled);
}

bool filled_table_init(struct filled_table *filled, enum cuckooflow_table kind,
                       enum cuckooflow_prefilter prefilter, enum traffic_kind traffic, size_t flows,
                       size_t capacity)
{
	const struct cuckooflow_config config = {
		sizeof(config),         stopped_clock,        .workers = 2,         .table = kind,
		.prefilter = prefilter, .capacity = capacity, .max_flows = capacity};
	int error;

	*filled = (struct filled_table){.traffic = traffic};
	error = cuckooflow_create(&config, NULL, &filled->engine, NULL);
	if (!error) {
		filled->table = &filled->engine->table;
		error = cuckooflow_start(filled->engine, NULL);
	}
	for (size_t first = 0; first < flows && !error; first += CUCKOO_BURST_MAX)
		error = filled_table_add(filled, first, RTE_MIN(flows - first, CUCKOO_BURST_MAX));
	if (error) {
		report("cannot put %zu flows in a table: %s", flows, strerror(-error));
		return false;
	}
	while (cuckooflow_control(filled->engine))
		;
	filled_table_touch(filled);
	return true;
}

static void add_up(void *context, const struct cuckooflow_flow *flow)
{
	struct traffic *sum = context;

	sum->packets += flow->total.packets;
	sum->bytes += flow->total.bytes;
}

bool filled_table_check(const struct filled_table *filled)
{
	struct traffic sum = {0};
	struct cuckooflow_walk walk = {sizeof(walk), add_up, &sum};

	cuckooflow_walk(filled->engine, &walk, SIZE_MAX);
	if (sum.packets == filled->packets && sum.bytes == sum.packets * PACKET_BYTES)
		return true;
	report("the %s table's counts do not add up to the packets that hit; this is a bug",
	       filled->table->config.kind->name);
	return false;
}
