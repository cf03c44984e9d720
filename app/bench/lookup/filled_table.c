/* SPDX-License-Identifier: BSD-3-Clause */
#include "filled_table.h"

#include <errno.h>

#include "text/text.h"

const struct packet typical_packet = {.time = MICROS_PER_SECOND, .bytes = 46};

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
	static const struct action by_parity[] = {{.kind = ACTION_PASS}, {.kind = ACTION_DROP}};
	struct flow_key keys[CUCKOO_BURST_MAX];
	int error = 0;

	fetch_flows(filled, first, count, keys);
	for (unsigned i = 0; i < count && !error; i++) {
		struct flow_settings settings = {.action = &by_parity[(first + i) % 2]};

		error = flow_table_set(filled->table, &keys[i], &settings);
	}
	return error;
}

int filled_table_delete(struct filled_table *filled, uint64_t first, unsigned count)
{
	struct flow_key keys[CUCKOO_BURST_MAX];

	fetch_flows(filled, first, count, keys);
	for (unsigned i = 0; i < count; i++) {
		struct flow *flow = flow_table_find(filled->table, &keys[i]);

		if (!flow)
			return -ENOENT;
		filled->packets -= counter_read(&flow->counters.packets);
		flow_table_remove(filled->table, flow, REASON_DELETED);
	}
	return 0;
}

void filled_table_touch(struct filled_table *filled)
{
	struct flow_cursor cursor = {0};
	struct flow *flow;

	for (; (flow = flow_table_next(filled->table, &cursor)); filled->packets++)
		flow_count(flow, &typical_packet, false);
}

bool filled_table_init(struct filled_table *filled, const struct store_kind *kind,
                       enum prefilter_mode prefilter, enum traffic_kind traffic, size_t flows,
                       size_t capacity)
{
	size_t ipv6_flows = traffic == TRAFFIC_ZIPF   ? flows / 2
	                    : traffic == TRAFFIC_IPV6 ? flows
	                                              : 0;
	struct flow_table_config config = {.kind = kind,
	                                   .prefilter = prefilter,
	                                   .capacity = capacity,
	                                   .max_flows = capacity,
	                                   .expected = {flows - ipv6_flows, ipv6_flows},
	                                   .readers = 1};
	int error;

	*filled = (struct filled_table){.traffic = traffic};
	error = flow_table_create(&config, &filled->table);
	for (size_t first = 0; first < flows && !error; first += CUCKOO_BURST_MAX)
		error = filled_table_add(filled, first, RTE_MIN(flows - first, CUCKOO_BURST_MAX));
	if (error) {
		report("cannot put %zu flows in the %s table: %s", flows, kind->name,
		       strerror(-error));
		return false;
	}
	filled_table_touch(filled);
	return true;
}

bool filled_table_check(const struct filled_table *filled)
{
	struct flow_cursor cursor = {0};
	const struct flow *flow;
	uint64_t packets = 0;
	uint64_t bytes = 0;

	while ((flow = flow_table_next(filled->table, &cursor))) {
		packets += counter_read(&flow->counters.packets);
		bytes += counter_read(&flow->counters.bytes);
	}
	if (packets == filled->packets && bytes == packets * typical_packet.bytes)
		return true;
	report("the %s table's counters do not add up to the packets that hit; this is a bug",
	       filled->table->config.kind->name);
	return false;
}
