/* SPDX-License-Identifier: BSD-3-Clause */
#include "flow/counters.h"

#include <rte_common.h>

#define HISTORY_TIME_MAX (((uint64_t)1 << 56) - 1) /* in the year 4253 */

/* By the direction of the stored key. */
struct reading {
	struct traffic total[DIRECTIONS];
	struct traffic reported[DIRECTIONS];
	uint64_t reported_last;
};

bool counters_init(struct flow_counters *counters, bool bidirectional, size_t limit)
{
	counters->bidirectional = bidirectional;
	return extensions_init(&counters->extensions) == 0 &&
	       sparse_array_init(&counters->histories[FAMILY_IPV4], sizeof(struct flow_history),
	                         limit) &&
	       sparse_array_init(&counters->histories[FAMILY_IPV6], sizeof(struct flow_history),
	                         limit);
}

void counters_free(struct flow_counters *counters)
{
	cuckoo_table_destroy(counters->extensions.table);
	for (unsigned family = 0; family < FAMILY_COUNT; family++)
		sparse_array_free(&counters->histories[family]);
}

size_t counters_bytes(const struct flow_counters *counters)
{
	return cuckoo_table_stats(counters->extensions.table).memory_bytes +
	       counters->histories[FAMILY_IPV4].bytes + counters->histories[FAMILY_IPV6].bytes;
}

static void add_word(struct traffic *traffic, uint64_t word)
{
	traffic->packets += count_packets(word);
	traffic->bytes += count_bytes(word);
}

void counters_collect(struct flow_counters *counters)
{
	while (!spill_queue_is_empty(&counters->spills)) {
		struct spill taken = spill_queue_take(&counters->spills);
		struct flow_extension *extension =
			extension_write(&counters->extensions, taken.flow);

		if (extension)
			add_word(&extension->spilled[taken.reverse], taken.amount);
	}
}

/* The part that the entry itself holds. */
static struct traffic reported_in(const struct flow *flow, bool reverse)
{
	if (reverse)
		return (struct traffic){flow->reported_reverse_packets,
		                        ((const struct two_way_flow *)flow)->reported_bytes};
	return (struct traffic){flow->reported_packets, flow->reported_bytes};
}

static void set_reported_in(struct flow *flow, bool reverse, struct traffic reported)
{
	if (reverse) {
		flow->reported_reverse_packets = reported.packets;
		((struct two_way_flow *)flow)->reported_bytes = reported.bytes;
	} else {
		flow->reported_packets = reported.packets;
		flow->reported_bytes = reported.bytes;
	}
}

/* Always inline, since a reading that goes through memory stalls whoever takes it up. */
static __rte_always_inline struct traffic total_of(const struct flow_extension *extension,
                                                   struct flow *flow, bool reverse)
{
	struct traffic total = extension->spilled[reverse];

	add_word(&total, flow_counts_of(flow, reverse)->own);
	add_word(&total, flow_counts_of(flow, reverse)->shared);
	return total;
}

static __rte_always_inline struct traffic reported_of(const struct flow_extension *extension,
                                                      struct flow *flow, bool reverse)
{
	return (struct traffic){
		extension->reported[reverse].packets + reported_in(flow, reverse).packets,
		extension->reported[reverse].bytes + reported_in(flow, reverse).bytes};
}

static __rte_always_inline struct reading take_reading(struct flow_counters *counters,
                                                       struct flow *flow)
{
	for (;; counters_collect(counters)) {
		const struct flow_extension *extension =
			extension_read(&counters->extensions, flow);
		struct reading reading = {{total_of(extension, flow, false)},
		                          {reported_of(extension, flow, false)},
		                          extension->reported_last};

		if (counters->bidirectional) {
			reading.total[1] = total_of(extension, flow, true);
			reading.reported[1] = reported_of(extension, flow, true);
		}
		if (spill_queue_is_empty(&counters->spills))
			return reading;
	}
}

static bool has_any(const struct traffic traffic[DIRECTIONS])
{
	return traffic[0].packets | traffic[0].bytes | traffic[1].packets | traffic[1].bytes;
}

uint64_t counters_flow_bytes(struct flow_counters *counters, struct flow *flow)
{
	struct reading reading = take_reading(counters, flow);

	return reading.total[0].bytes + reading.total[1].bytes;
}

bool counters_have_unreported(struct flow_counters *counters, struct flow *flow)
{
	struct reading reading = take_reading(counters, flow);

	return memcmp(reading.total, reading.reported, sizeof(reading.total)) != 0;
}

/* NULL when out of memory, which a flow that has had a record cannot be. */
static struct flow_history *history_of(struct flow_counters *counters, struct flow_ref ref)
{
	if (counters->bidirectional)
		return &((struct two_way_flow *)ref.flow)->history;
	return sparse_array_make(&counters->histories[ref.flow->family], ref.number);
}

/* Between the stored key's direction and the shown one's, either way. */
static uint8_t turn_state(const struct flow *flow, uint8_t state)
{
	return state ^ (flow->reversed ? CUCKOOFLOW_OPENED_IN_REVERSE : 0);
}

static __rte_always_inline void describe_connection(const struct flow_counters *counters,
                                                    struct flow *flow, struct cuckooflow_flow *out)
{
	const struct cuckooflow_traffic *total = &out->total;
	uint8_t state = relaxed_load(&flow->connection);

	out->connection = (struct cuckooflow_connection){
		total->packets + total->rev_packets, total->bytes + total->rev_bytes,
		turn_state(flow, state & CONNECTION_PUBLIC), flow->first_tcp_flags,
		flow->first_port};
	if (state & CONNECTION_RECOUNTED) {
		/* Workers may have counted on since the total was read. */
		out->connection.packets =
			RTE_MIN(out->connection.packets,
		                flow_connection_count(flow, counters->bidirectional, false));
		out->connection.bytes =
			RTE_MIN(out->connection.bytes,
		                flow_connection_count(flow, counters->bidirectional, true));
	}
}

static __rte_always_inline void describe(struct flow_counters *counters, struct flow_ref ref,
                                         const struct reading *reading, uint64_t first,
                                         uint8_t tcp_flags, struct cuckooflow_flow *out)
{
	struct traffic forth = reading->total[0];
	struct traffic back = reading->total[1];
	struct traffic forth_before = reading->reported[0];
	struct traffic back_before = reading->reported[1];
	uint64_t last = relaxed_load(&ref.flow->last);

	if (ref.flow->reversed) {
		RTE_SWAP(forth, back);
		RTE_SWAP(forth_before, back_before);
	}
	/* A worker may have set the times just before they were reset, and counted just after. */
	first = first == FLOW_NEVER ? last : first;
	last = RTE_MAX(first, last);
	out->total = (struct cuckooflow_traffic){
		forth.packets, forth.bytes, back.packets, back.bytes, first, last, tcp_flags};
	out->record = (struct cuckooflow_traffic){forth.packets - forth_before.packets,
	                                          forth.bytes - forth_before.bytes,
	                                          back.packets - back_before.packets,
	                                          back.bytes - back_before.bytes,
	                                          first,
	                                          last,
	                                          tcp_flags};
	describe_connection(counters, ref.flow, out);
	/* After the counts, so that a direction which has packets has their port. */
	out->ingress = relaxed_load(flow_ingress_of(ref.flow, ref.flow->reversed));
	out->rev_ingress = counters->bidirectional
	                           ? relaxed_load(flow_ingress_of(ref.flow, !ref.flow->reversed))
	                           : 0;
	if (has_any(reading->reported)) {
		const struct flow_history *history = history_of(counters, ref);

		out->total.first = RTE_MIN(first, (uint64_t)history->first);
		out->total.last = RTE_MAX(last, reading->reported_last);
		out->total.tcp_flags |= history->tcp_flags;
	}
}

void counters_read(struct flow_counters *counters, struct flow_ref ref, struct cuckooflow_flow *out)
{
	struct reading reading = take_reading(counters, ref.flow);

	describe(counters, ref, &reading, relaxed_load(&ref.flow->first),
	         relaxed_load(&ref.flow->tcp_flags), out);
}

static bool set_reported(struct flow_counters *counters, struct flow *flow,
                         const struct traffic reported[DIRECTIONS])
{
	bool fits = (reported[0].packets | reported[1].packets) >> REPORTED_PACKETS_BITS == 0 &&
	            (reported[0].bytes | reported[1].bytes) >> REPORTED_BYTES_BITS == 0;
	struct flow_extension *extension =
		fits ? NULL : extension_write(&counters->extensions, flow);

	if (!fits && !extension)
		return false;
	for (unsigned i = 0; i <= counters->bidirectional; i++) {
		set_reported_in(flow, i, fits ? reported[i] : (struct traffic){0});
		if (extension)
			extension->reported[i] = reported[i];
	}
	return true;
}

static struct flow_history history_with(const struct cuckooflow_traffic *total)
{
	return (struct flow_history){RTE_MIN(total->first, HISTORY_TIME_MAX), total->tcp_flags};
}

bool counters_take_record(struct flow_counters *counters, struct flow_ref ref,
                          struct cuckooflow_flow *out)
{
	struct flow_history *history = history_of(counters, ref);
	struct reading reading = take_reading(counters, ref.flow);
	uint64_t first;

	if (!history || !set_reported(counters, ref.flow, reading.total))
		return false;
	first = atomic_exchange(&ref.flow->first, FLOW_NEVER);
	describe(counters, ref, &reading, first, atomic_exchange(&ref.flow->tcp_flags, 0), out);
	*history = history_with(&out->total);
	return true;
}

bool counters_rewind(struct flow_counters *counters, struct flow *flow)
{
	struct flow_extension *extension = extension_write(&counters->extensions, flow);

	if (!extension)
		return false;
	extension->reported_last = RTE_MAX(extension->reported_last, relaxed_load(&flow->last));
	relaxed_store(&flow->last, 0);
	return true;
}

/* Moves from `*from`, up to `most`, what a count word can hold. */
static uint64_t take_word(struct traffic *from, struct traffic most)
{
	struct traffic taken = {RTE_MIN(from->packets, most.packets),
	                        RTE_MIN(from->bytes, most.bytes)};

	taken = (struct traffic){RTE_MIN(taken.packets, COUNT_KEPT_PACKETS),
	                         RTE_MIN(taken.bytes, COUNT_KEPT_BYTES)};
	from->packets -= taken.packets;
	from->bytes -= taken.bytes;
	return taken.packets * COUNT_PACKET + taken.bytes;
}

/* The shared word gets what it can of `*recounted`. */
static bool set_total(struct flow_counters *counters, struct flow *flow, bool reverse,
                      struct traffic total, struct traffic *recounted)
{
	struct flow_counts *counts = flow_counts_of(flow, reverse);
	uint64_t shared = take_word(recounted, total);

	total.packets -= count_packets(shared);
	total.bytes -= count_bytes(shared);
	relaxed_store(&counts->shared, shared);
	relaxed_store(&counts->own, take_word(&total, total));
	if (total.packets | total.bytes) {
		struct flow_extension *extension = extension_write(&counters->extensions, flow);

		if (!extension)
			return false;
		extension->spilled[reverse] = total;
	}
	return true;
}

/* Returns the traffic of the connection if it is not the flow's only one, and otherwise none. */
static struct traffic restore_connection(struct flow *flow, const struct cuckooflow_flow *saved)
{
	const struct cuckooflow_connection *connection = &saved->connection;
	const struct cuckooflow_traffic *total = &saved->total;
	bool is_later = connection->packets > 0 &&
	                connection->packets < total->packets + total->rev_packets;
	uint8_t state = turn_state(flow, connection->state & CONNECTION_PUBLIC) |
	                (is_later ? CONNECTION_RECOUNTED : 0);

	/* The engine that saved it may not have followed handshakes. */
	if (!(state & CUCKOOFLOW_ANSWERED) && total->rev_packets > 0)
		state |= CUCKOOFLOW_ANSWERED | (total->packets > 1 ? CUCKOOFLOW_ESTABLISHED : 0);
	relaxed_store(&flow->connection, state);
	flow->first_tcp_flags = connection->first_tcp_flags;
	flow->first_port = connection->first_port;
	return is_later ? (struct traffic){connection->packets, connection->bytes}
	                : (struct traffic){0};
}

bool counters_restore(struct flow_counters *counters, struct flow_ref ref,
                      const struct cuckooflow_flow *saved)
{
	const struct cuckooflow_traffic *all = &saved->total;
	const struct cuckooflow_traffic *open = &saved->record;
	struct flow *flow = ref.flow;
	struct traffic recounted = restore_connection(flow, saved);
	struct traffic total[DIRECTIONS];
	struct traffic reported[DIRECTIONS];
	bool good = true;

	total[flow->reversed] = (struct traffic){all->packets, all->bytes};
	total[!flow->reversed] = (struct traffic){all->rev_packets, all->rev_bytes};
	reported[flow->reversed] =
		(struct traffic){all->packets - open->packets, all->bytes - open->bytes};
	reported[!flow->reversed] = (struct traffic){all->rev_packets - open->rev_packets,
	                                             all->rev_bytes - open->rev_bytes};
	for (unsigned i = 0; good && i <= counters->bidirectional; i++)
		good = set_total(counters, flow, i, total[i], &recounted);
	relaxed_store(&flow->last, traffic_is_empty(all) ? 0 : all->last);
	if (good && has_any(reported)) {
		struct flow_history *history = history_of(counters, ref);

		if (history)
			*history = history_with(all);
		good = history && set_reported(counters, flow, reported);
	}
	if (good && !traffic_is_empty(open)) {
		good = open->last >= all->last || counters_rewind(counters, flow);
		relaxed_store(&flow->first, open->first);
		relaxed_store(&flow->last, open->last);
		relaxed_store(&flow->tcp_flags, open->tcp_flags);
	}
	return good;
}
