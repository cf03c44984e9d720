/* SPDX-License-Identifier: BSD-3-Clause */
#include "flow/ageing.h"

#define RETRY_AFTER 250000U

void ageing_set_clock(struct ageing *ageing, uint64_t now)
{
	ageing->now = MAX(ageing->now, now);
	if (!ageing->started)
		ageing->started_at = ageing->now;
	ageing->started = true;
}

static uint64_t record_deadline(const struct ageing *ageing, struct flow *flow)
{
	uint64_t first = extension_read(&ageing->table->counters, flow)->times.opened_at;
	struct cuckooflow_flow read;

	first = first ? first : relaxed_load(&flow->first);
	/* A packet that raced with the last record may be in the next one without a time. */
	if (first == NEVER && !ageing->is_offline && ageing->active_timeout) {
		counters_read(&ageing->table->counters, flow, &read);
		first = traffic_is_empty(&read.record) ? ageing->now : read.record.first;
	}
	return deadline_after(first, ageing->active_timeout);
}

/* Before the clock starts it is too early, which only has the flow looked at once more. */
static uint64_t ttl_deadline(const struct ageing *ageing, const struct flow *flow)
{
	const uint64_t deadline = deadline_after(
		ageing->started_at, extension_read(&ageing->table->counters, flow)->expires_at);

	/* A changeover lists it, and has yet to give it its new lifetime. */
	return flow->listed && deadline <= ageing->now ? ageing->now + RETRY_AFTER : deadline;
}

static uint64_t deadline_of(const struct ageing *ageing, struct flow *flow)
{
	const uint64_t record_at = record_deadline(ageing, flow);

	return MIN(record_at, ttl_deadline(ageing, flow));
}

void ageing_watch(struct ageing *ageing, struct flow *flow)
{
	deadlines_lower(&ageing->deadlines, flow->family, flow->number, deadline_of(ageing, flow));
}

static void read_deadlines(void *context, enum ip_family family, uint32_t first,
                           uint64_t deadlines[DEADLINE_BLOCK])
{
	const struct ageing *ageing = context;
	void *flows[DEADLINE_BLOCK];
	const uint64_t live = ageing->table->config.kind->values(ageing->table->stores[family],
	                                                         first, DEADLINE_BLOCK, flows);

	for (unsigned i = 0; i < DEADLINE_BLOCK; i++)
		deadlines[i] = live >> i & 1 ? deadline_of(ageing, flows[i]) : NEVER;
}

/* At a tie, the end of the flow goes before an interim record. */
static uint64_t expire(void *context, enum ip_family family, uint32_t number)
{
	struct ageing *ageing = context;
	struct flow *flow;
	void *entry;

	ageing->table->config.kind->values(ageing->table->stores[family], number, 1, &entry);
	flow = entry;
	if (ttl_deadline(ageing, flow) <= record_deadline(ageing, flow)) {
		flow_table_remove(ageing->table, flow, CUCKOOFLOW_REASON_TTL);
		ageing->expired++;
		return NEVER;
	}
	if (ageing->is_offline && ageing->table->retired_count > 0)
		flow_table_synchronize(ageing->table);
	/* Short of memory, the counts stay in the flow, and go out with a later record. */
	if (!ageing->on_interim(ageing->context, flow))
		return deadline_after(ageing->now, RETRY_AFTER);
	if (flow->extended)
		extension_write(&ageing->table->counters, flow)->times.opened_at = 0;
	return deadline_of(ageing, flow);
}

bool ageing_run(struct ageing *ageing, uint64_t until, size_t blocks)
{
	return deadlines_run(
		&ageing->deadlines,
		&(struct deadline_owner){read_deadlines, expire, ageing, !ageing->is_offline},
		until, blocks);
}

bool ageing_set_ttl(struct ageing *ageing, struct flow *flow, uint64_t ttl)
{
	if (ttl || flow->extended) {
		struct flow_extension *extension = extension_write(&ageing->table->counters, flow);

		if (!extension)
			return false;
		extension->expires_at = ageing_expiry(ageing, ttl);
	}
	ageing_watch(ageing, flow);
	return true;
}

void ageing_note_packet(struct ageing *ageing, struct flow *flow, uint64_t time)
{
	const uint64_t first = relaxed_load(&flow->first);
	struct flow_extension *extension =
		ageing->active_timeout && (time != ageing->now || flow->extended)
			? extension_write(&ageing->table->counters, flow)
			: NULL;

	if (extension)
		capture_times_note(&extension->times, first, time, ageing->now);
	if (first == NEVER && time < relaxed_load(&flow->last))
		counters_rewind(&ageing->table->counters, flow);
}
