/* SPDX-License-Identifier: BSD-3-Clause */
#include "flow/counters.h"

#define HISTORY_TIME_MAX (((uint64_t)1 << 56) - 1) /* in the year 4253 */

/* What a flow's earlier records hold. */
struct flow_history {
	uint64_t first : 56;
	uint64_t tcp_flags : 8;
	struct traffic reported[]; /* for each direction that flows have */
};

bool counters_init(struct flow_counters *counters, bool bidirectional, size_t limit)
{
	const size_t history =
		sizeof(struct flow_history) + (1 + bidirectional) * sizeof(struct traffic);
	bool good = true;

	counters->bidirectional = bidirectional;
	for (unsigned family = 0; good && family < FAMILY_COUNT; family++)
		good = sparse_array_init(&counters->histories[family], history, limit) &&
		       sparse_array_init(&counters->extensions[family],
		                         sizeof(struct flow_extension), limit);
	return good;
}

void counters_free(struct flow_counters *counters)
{
	for (unsigned family = 0; family < FAMILY_COUNT; family++) {
		sparse_array_free(&counters->histories[family]);
		sparse_array_free(&counters->extensions[family]);
	}
}

static struct flow_extension *extend(struct flow_counters *counters, struct flow *flow,
                                     bool is_vital)
{
	struct sparse_array *array = &counters->extensions[flow->family];

	flow->extended = flow->extended || sparse_array_clear(array, flow->number, is_vital);
	return flow->extended ? sparse_array_at(array, flow->number) : NULL;
}

struct flow_extension *extension_write(struct flow_counters *counters, struct flow *flow)
{
	return extend(counters, flow, false);
}

/* Makes it if need be. NULL when out of memory. */
static struct flow_history *history_of(struct flow_counters *counters, struct flow *flow)
{
	struct sparse_array *array = &counters->histories[flow->family];

	flow->has_history = flow->has_history || sparse_array_clear(array, flow->number, false);
	return flow->has_history ? sparse_array_at(array, flow->number) : NULL;
}

void counters_collect(struct flow_counters *counters)
{
	while (!spill_queue_is_empty(&counters->spills)) {
		const struct spill taken = spill_queue_take(&counters->spills);
		struct flow_extension *extension = extend(counters, taken.flow, true);

		if (extension)
			traffic_add(&extension->spilled[taken.reverse], taken.amount);
	}
}

static void read_totals(struct flow_counters *counters, struct flow *flow,
                        struct traffic total[DIRECTIONS])
{
	for (;; counters_collect(counters)) {
		for (unsigned i = 0; i <= counters->bidirectional; i++) {
			total[i] = extension_read(counters, flow)->spilled[i];
			traffic_add(&total[i], flow_counts_of(flow, i)->own);
			traffic_add(&total[i], flow_counts_of(flow, i)->shared);
		}
		if (spill_queue_is_empty(&counters->spills))
			return;
	}
}

uint64_t counters_flow_bytes(struct flow_counters *counters, struct flow *flow)
{
	struct traffic total[DIRECTIONS] = {0};

	read_totals(counters, flow, total);
	return total[0].bytes + total[1].bytes;
}

static void describe(struct flow_counters *counters, struct flow *flow, bool ends_record,
                     struct cuckooflow_flow *out)
{
	const bool two_way = counters->bidirectional;
	struct flow_reading reading = {0};
	uint8_t state;

	read_totals(counters, flow, reading.total);
	reading.first = ends_record ? atomic_exchange(&flow->first, NEVER) : flow->first;
	reading.tcp_flags = ends_record ? atomic_exchange(&flow->tcp_flags, 0) : flow->tcp_flags;
	reading.last = relaxed_load(&flow->last);
	if (flow->has_history) {
		const struct flow_history *history = history_of(counters, flow);

		for (unsigned i = 0; i <= two_way; i++)
			reading.reported[i] = history->reported[i];
		reading.first_ever = history->first;
		reading.flags_ever = history->tcp_flags;
		reading.reported_last = extension_read(counters, flow)->times.reported_last;
	}
	flow_reading_describe(&reading, flow->reversed, out);
	state = relaxed_load(&flow->connection);
	out->connection.state = connection_turned(state, flow->reversed);
	if (state & CONNECTION_RECOUNTED) {
		const uint64_t packets = flow_connection_count(flow, two_way, false);
		const uint64_t bytes = flow_connection_count(flow, two_way, true);

		/* Workers may have counted on since the total was read. */
		out->connection.packets = MIN(out->connection.packets, packets);
		out->connection.bytes = MIN(out->connection.bytes, bytes);
	}
	/* After the counts, so that a direction which has packets has their port. */
	out->ingress = relaxed_load(flow_ingress_of(flow, flow->reversed));
	out->rev_ingress = two_way ? relaxed_load(flow_ingress_of(flow, !flow->reversed)) : 0;
}

void counters_read(struct flow_counters *counters, struct flow *flow, struct cuckooflow_flow *out)
{
	describe(counters, flow, false, out);
}

/* `all` is the total that they are part of. */
static bool report(struct flow_counters *counters, struct flow *flow,
                   const struct traffic more[DIRECTIONS], const struct cuckooflow_traffic *all)
{
	struct flow_history *history = history_of(counters, flow);

	if (!history)
		return false;
	history->first = MIN(all->first, HISTORY_TIME_MAX);
	history->tcp_flags = all->tcp_flags;
	for (unsigned i = 0; i <= counters->bidirectional; i++) {
		history->reported[i].packets += more[i].packets;
		history->reported[i].bytes += more[i].bytes;
	}
	return true;
}

bool counters_take_record(struct flow_counters *counters, struct flow *flow,
                          struct cuckooflow_flow *out)
{
	struct traffic record[DIRECTIONS];

	if (!history_of(counters, flow))
		return false;
	describe(counters, flow, true, out);
	traffic_split(&out->record, flow->reversed, record);
	return report(counters, flow, record, &out->total);
}

bool counters_rewind(struct flow_counters *counters, struct flow *flow)
{
	struct flow_extension *extension = extension_write(counters, flow);

	if (!extension)
		return false;
	extension->times.reported_last =
		MAX(extension->times.reported_last, relaxed_load(&flow->last));
	relaxed_store(&flow->last, 0);
	return true;
}

bool counters_inherit(struct flow_counters *counters, struct flow *flow,
                      const struct cuckooflow_flow *earlier)
{
	const struct cuckooflow_traffic *all = &earlier->total;
	const struct cuckooflow_traffic *open = &earlier->record;
	struct traffic rest[DIRECTIONS];
	uint64_t words[DIRECTIONS];

	if (traffic_is_empty(all))
		return true;
	flow_split_counts(earlier, flow->reversed, words, rest);
	for (unsigned i = 0; i <= counters->bidirectional; i++) {
		atomic_compare_exchange_strong(flow_ingress_of(flow, i), &(uint8_t){0},
		                               i == flow->reversed ? earlier->ingress
		                                                   : earlier->rev_ingress);
		if (rest[i].packets | rest[i].bytes) {
			struct flow_extension *extension = extension_write(counters, flow);

			if (!extension)
				return false;
			extension->spilled[i].packets += rest[i].packets;
			extension->spilled[i].bytes += rest[i].bytes;
		}
	}
	if (traffic_reported(earlier, flow->reversed, rest) && !report(counters, flow, rest, all))
		return false;
	flow_note_packet(flow, NEVER, all->last, 0);
	if (traffic_is_empty(open))
		return true;
	if (open->last < all->last && !counters_rewind(counters, flow))
		return false;
	flow_note_packet(flow, open->first, open->last, open->tcp_flags);
	return true;
}
