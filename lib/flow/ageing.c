/* SPDX-License-Identifier: BSD-3-Clause */
#include "flow/ageing.h"

#define RETRY_AFTER 250000U

static struct growing_table *extensions_of(const struct ageing *ageing)
{
	return &ageing->table->counters.extensions;
}

void ageing_set_clock(struct ageing *ageing, uint64_t now)
{
	struct flow_extension *extension;
	size_t cursor = 0;

	ageing->now = MAX(ageing->now, now);
	/* Their deadlines are then too early, which only has those flows looked at once more. */
	while (!ageing->started &&
	       (extension = cuckoo_table_next(extensions_of(ageing)->table, &cursor)))
		extension->expires_at = ageing_expiry(ageing, extension->expires_at);
	ageing->started = true;
}

static uint64_t record_deadline(const struct ageing *ageing, struct flow *flow)
{
	uint64_t first = extension_read(extensions_of(ageing), flow)->times.opened_at;

	first = first ? first : relaxed_load(&flow->first);
	/* A packet that raced with the last record may be in the next one without a time. */
	if (first == NEVER && !ageing->is_offline && ageing->active_timeout)
		first = counters_have_unreported(&ageing->table->counters, flow)
		                ? relaxed_load(&flow->last)
		                : ageing->now;
	return deadline_after(first, ageing->active_timeout);
}

static uint64_t ttl_deadline(const struct ageing *ageing, const struct flow *flow)
{
	const uint64_t expires_at = extension_read(extensions_of(ageing), flow)->expires_at;

	/* A changeover lists it, and has yet to give it its new lifetime. */
	if (expires_at && flow->listed && expires_at <= ageing->now)
		return ageing->now + RETRY_AFTER;
	return expires_at ? expires_at : NEVER;
}

static uint64_t deadline_of(const struct ageing *ageing, struct flow *flow)
{
	const uint64_t record_at = record_deadline(ageing, flow);

	return MIN(record_at, ttl_deadline(ageing, flow));
}

void ageing_watch(struct ageing *ageing, struct flow_ref ref)
{
	deadlines_lower(&ageing->deadlines, ref.flow->family, ref.number,
	                deadline_of(ageing, ref.flow));
}

static void read_deadlines(void *context, enum ip_family family, uint32_t first,
                           uint64_t deadlines[DEADLINE_BLOCK])
{
	const struct ageing *ageing = context;
	void *flows[DEADLINE_BLOCK];
	const uint64_t live =
		flow_table_entries(ageing->table, family, first, DEADLINE_BLOCK, flows);

	for (unsigned i = 0; i < DEADLINE_BLOCK; i++)
		deadlines[i] = live >> i & 1 ? deadline_of(ageing, flows[i]) : NEVER;
}

/* At a tie, the end of the flow goes before an interim record. */
static uint64_t expire(void *context, enum ip_family family, uint32_t number)
{
	struct ageing *ageing = context;
	struct flow_ref ref = {.number = number};
	void *flow;

	flow_table_entries(ageing->table, family, number, 1, &flow);
	ref.flow = flow;
	if (ttl_deadline(ageing, ref.flow) <= record_deadline(ageing, ref.flow)) {
		flow_table_remove(ageing->table, ref, CUCKOOFLOW_REASON_TTL);
		ageing->expired++;
		return NEVER;
	}
	if (ageing->is_offline && ageing->table->retired_count > 0)
		flow_table_synchronize(ageing->table);
	/* Short of memory, the counts stay in the flow, and go out with a later record. */
	if (!ageing->on_interim(ageing->context, ref))
		return deadline_after(ageing->now, RETRY_AFTER);
	if (ref.flow->extended)
		extension_write(extensions_of(ageing), ref.flow)->times.opened_at = 0;
	return deadline_of(ageing, ref.flow);
}

bool ageing_run(struct ageing *ageing, uint64_t until, size_t blocks)
{
	return deadlines_run(
		&ageing->deadlines,
		&(struct deadline_owner){read_deadlines, expire, ageing, !ageing->is_offline},
		until, blocks);
}

bool ageing_set_ttl(struct ageing *ageing, struct flow_ref ref, uint64_t ttl)
{
	if (ttl || ref.flow->extended) {
		struct flow_extension *extension = extension_write(extensions_of(ageing), ref.flow);

		if (!extension)
			return false;
		extension->expires_at = ageing_expiry(ageing, ttl);
	}
	ageing_watch(ageing, ref);
	return true;
}

void ageing_note_packet(struct ageing *ageing, struct flow *flow, uint64_t time)
{
	const uint64_t first = relaxed_load(&flow->first);
	struct flow_extension *extension =
		ageing->active_timeout && (time != ageing->now || flow->extended)
			? extension_write(extensions_of(ageing), flow)
			: NULL;

	if (extension)
		capture_times_note(&extension->times, first, time, ageing->now);
	if (first == NEVER && time < relaxed_load(&flow->last))
		counters_rewind(&ageing->table->counters, flow);
}

uint64_t ageing_ttl_left(const struct ageing *ageing, const struct flow *flow)
{
	uint64_t expires_at = extension_read(extensions_of(ageing), flow)->expires_at;

	return expires_at > ageing->now ? expires_at - ageing->now : expires_at != 0;
}
