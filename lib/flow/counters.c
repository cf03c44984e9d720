/* SPDX-License-Identifier: BSD-3-Clause */
#include "flow/counters.h"

#include <rte_common.h>

#define HISTORY_TIME_MAX (((uint64_t)1 << 56) - 1) /* in the year 4253 */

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

void counters_collect(struct flow_counters *counters)
{
	while (!spill_queue_is_empty(&counters->spills)) {
		struct spill taken = spill_queue_take(&counters->spills);
		struct flow_extension *extension =
			extension_write(&counters->extensions, taken.flow);

		if (extension)
			traffic_add(&extension->spilled[taken.reverse], taken.amount);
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

	traffic_add(&total, flow_counts_of(flow, reverse)->own);
	traffic_add(&total, flow_counts_of(flow, reverse)->shared);
	return total;
}

static __rte_always_inline struct traffic reported_of(const struct flow_extension *extension,
                                                      struct flow *flow, bool reverse)
{
	return (struct traffic){
		extension->reported[reverse].packets + reported_in(flow, reverse).packets,
		extension->reported[reverse].bytes + reported_in(flow, reverse).bytes};
}

static __rte_always_inline struct flow_reading take_reading(struct flow_counters *counters,
                                                            struct flow *flow)
{
	for (;; counters_collect(counters)) {
		const struct flow_extension *extension =
			extension_read(&counters->extensions, flow);
		struct flow_reading reading = {{total_of(extension, flow, false)},
		                               {reported_of(extension, flow, false)},
		                               .reported_last = extension->times.reported_last};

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
	struct flow_reading reading = take_reading(counters, flow);

	return reading.total[0].bytes + reading.total[1].bytes;
}

bool counters_have_unreported(struct flow_counters *counters, struct flow *flow)
{
	struct flow_reading reading = take_reading(counters, flow);

	return memcmp(reading.total, reading.reported, sizeof(reading.total)) != 0;
}

/* NULL when out of memory, which a flow that has had a record cannot be. */
static struct flow_history *history_of(struct flow_counters *counters, struct flow_ref ref)
{
	if (counters->bidirectional)
		return &((struct two_way_flow *)ref.flow)->history;
	return sparse_array_make(&counters->histories[ref.flow->family], ref.number);
}

/* For a reading that has its counts, and the times and flags of the open record. */
static __rte_always_inline void describe(struct flow_counters *counters, struct flow_ref ref,
                                         struct flow_reading *reading, struct cuckooflow_flow *out)
{
	struct flow *flow = ref.flow;
	const uint8_t state = relaxed_load(&flow->connection);

	reading->last = relaxed_load(&flow->last);
	if (has_any(reading->reported)) {
		reading->first_ever = history_of(counters, ref)->first;
		reading->flags_ever = history_of(counters, ref)->tcp_flags;
	}
	flow_reading_describe(reading, flow->reversed, out);
	out->connection.state = connection_turned(state, flow->reversed);
	if (state & CONNECTION_RECOUNTED) {
		/* Workers may have counted on since the total was read. */
		out->connection.packets =
			RTE_MIN(out->connection.packets,
		                flow_connection_count(flow, counters->bidirectional, false));
		out->connection.bytes =
			RTE_MIN(out->connection.bytes,
		                flow_connection_count(flow, counters->bidirectional, true));
	}
	/* After the counts, so that a direction which has packets has their port. */
	out->ingress = relaxed_load(flow_ingress_of(flow, flow->reversed));
	out->rev_ingress =
		counters->bidirectional ? relaxed_load(flow_ingress_of(flow, !flow->reversed)) : 0;
}

void counters_read(struct flow_counters *counters, struct flow_ref ref, struct cuckooflow_flow *out)
{
	struct flow_reading reading = take_reading(counters, ref.flow);

	reading.first = relaxed_load(&ref.flow->first);
	reading.tcp_flags = relaxed_load(&ref.flow->tcp_flags);
	describe(counters, ref, &reading, out);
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
	struct flow_reading reading = take_reading(counters, ref.flow);

	if (!history || !set_reported(counters, ref.flow, reading.total))
		return false;
	reading.first = atomic_exchange(&ref.flow->first, NEVER);
	reading.tcp_flags = atomic_exchange(&ref.flow->tcp_flags, 0);
	describe(counters, ref, &reading, out);
	*history = history_with(&out->total);
	return true;
}

bool counters_rewind(struct flow_counters *counters, struct flow *flow)
{
	struct flow_extension *extension = extension_write(&counters->extensions, flow);

	if (!extension)
		return false;
	extension->times.reported_last =
		RTE_MAX(extension->times.reported_last, relaxed_load(&flow->last));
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
	return count_word(taken);
}

/* The shared word, which any thread may add to, gets what it can of the connection's traffic. */
static bool add_total(struct flow_counters *counters, struct flow *flow, bool reverse,
                      struct traffic total, struct traffic *connection)
{
	const uint64_t word = take_word(connection, total);
	struct flow_extension *extension;

	atomic_fetch_add(&flow_counts_of(flow, reverse)->shared, word);
	if (count_word(total) == word && total.packets == count_packets(word))
		return true;
	extension = extension_write(&counters->extensions, flow);
	if (extension) {
		extension->spilled[reverse].packets += total.packets - count_packets(word);
		extension->spilled[reverse].bytes += total.bytes - count_bytes(word);
	}
	return extension != NULL;
}

static bool add_reported(struct flow_counters *counters, struct flow_ref ref,
                         struct traffic reported[DIRECTIONS],
                         const struct cuckooflow_traffic *total)
{
	const struct flow_reading reading = take_reading(counters, ref.flow);
	struct flow_history *history = history_of(counters, ref);

	for (unsigned i = 0; i < DIRECTIONS; i++) {
		reported[i].packets += reading.reported[i].packets;
		reported[i].bytes += reading.reported[i].bytes;
	}
	if (history)
		*history = history_with(total);
	return history && set_reported(counters, ref.flow, reported);
}

bool counters_add(struct flow_counters *counters, struct flow_ref ref,
                  const struct cuckooflow_flow *earlier, bool reversed)
{
	const struct cuckooflow_traffic *all = &earlier->total;
	const struct cuckooflow_traffic *open = &earlier->record;
	const uint64_t packets = earlier->connection.packets;
	const bool is_later = packets > 0 && packets < all->packets + all->rev_packets;
	struct traffic connection = is_later ? (struct traffic){packets, earlier->connection.bytes}
	                                     : (struct traffic){UINT64_MAX, UINT64_MAX};
	struct traffic traffic[DIRECTIONS];
	struct flow *flow = ref.flow;
	bool good = true;

	relaxed_store(&flow->connection, connection_turned(earlier->connection.state, reversed) |
	                                         (is_later ? CONNECTION_RECOUNTED : 0));
	if (traffic_is_empty(all))
		return true;
	traffic_split(all, reversed, traffic);
	for (unsigned i = 0; good && i <= counters->bidirectional; i++) {
		good = add_total(counters, flow, i, traffic[i], &connection);
		atomic_compare_exchange_strong(flow_ingress_of(flow, i), &(uint8_t){0},
		                               i == reversed ? earlier->ingress
		                                             : earlier->rev_ingress);
	}
	good = good && (!traffic_reported(earlier, reversed, traffic) ||
	                add_reported(counters, ref, traffic, all));
	flow_note_packet(flow, NEVER, all->last, 0);
	if (!good || traffic_is_empty(open))
		return good;
	good = open->last >= all->last || counters_rewind(counters, flow);
	flow_note_packet(flow, open->first, open->last, open->tcp_flags);
	return good;
}
