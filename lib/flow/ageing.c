/* SPDX-License-Identifier: BSD-3-Clause */
#include "flow/ageing.h"

#define RETRY_AFTER 250000U

struct due {
	uint64_t at;
	enum cuckooflow_reason reason;
	struct flow_ref ref;
};

static struct growing_table *extensions_of(const struct ageing *ageing)
{
	return &ageing->table->counters.extensions;
}

static uint64_t later_by(uint64_t time, uint64_t delay)
{
	return time + delay < time ? FLOW_NEVER : time + delay;
}

void ageing_free(struct ageing *ageing)
{
	for (unsigned family = 0; family < FAMILY_COUNT; family++)
		deadlines_free(&ageing->deadlines[family]);
}

size_t ageing_bytes(const struct ageing *ageing)
{
	return deadlines_bytes(&ageing->deadlines[FAMILY_IPV4]) +
	       deadlines_bytes(&ageing->deadlines[FAMILY_IPV6]);
}

uint64_t ageing_expiry(const struct ageing *ageing, uint64_t ttl)
{
	return ttl ? later_by(ageing->now, ttl) : 0;
}

void ageing_set_clock(struct ageing *ageing, uint64_t now)
{
	struct flow_extension *extension;
	size_t cursor = 0;

	ageing->now = RTE_MAX(ageing->now, now);
	/* Their deadlines are then too early, which only has those flows looked at once more. */
	while (!ageing->started &&
	       (extension = cuckoo_table_next(extensions_of(ageing)->table, &cursor)))
		extension->expires_at = ageing_expiry(ageing, extension->expires_at);
	ageing->started = true;
}

static uint64_t record_deadline(const struct ageing *ageing, struct flow *flow, uint64_t opened_at)
{
	uint64_t first = opened_at ? opened_at : relaxed_load(&flow->first);

	if (first == FLOW_NEVER && !ageing->is_offline) {
		/* A packet that raced with the last record may be in the next one without a time.
		 */
		bool is_open = counters_have_unreported(&ageing->table->counters, flow);

		first = is_open ? relaxed_load(&flow->last) : ageing->now;
	}
	return later_by(first, ageing->active_timeout);
}

static bool ends_idle_flows(const struct ageing *ageing)
{
	return ageing->idle_timeout | ageing->close_timeout | ageing->established_timeout;
}

static uint64_t deadline_of(uint64_t since, uint64_t timeout)
{
	return timeout ? later_by(since, timeout) : FLOW_NEVER;
}

/* For a learned flow. */
static inline struct due idle_due(const struct ageing *ageing, struct flow_ref ref,
                                  uint64_t active_at)
{
	const uint64_t established =
		ageing->established_timeout ? ageing->established_timeout : ageing->idle_timeout;
	struct due due = {deadline_of(active_at, ageing->idle_timeout), CUCKOOFLOW_REASON_IDLE,
	                  ref};
	uint8_t state;

	if (!(ageing->close_timeout | ageing->established_timeout) ||
	    ((const struct flow_key *)flow_stored_key(ref.flow))->proto != IPPROTO_TCP)
		return due;
	state = relaxed_load(&ref.flow->connection);
	if (connection_is_closed(state))
		return ageing->close_timeout
		               ? (struct due){deadline_of(active_at, ageing->close_timeout),
		                              CUCKOOFLOW_REASON_CLOSED, ref}
		               : due;
	if (state & CUCKOOFLOW_ESTABLISHED)
		due.at = deadline_of(active_at, established);
	if (!ageing->is_offline) {
		/* A later packet may change the state, but then the flow is active at least until
		 * now. */
		due.at = RTE_MIN(due.at, deadline_of(ageing->now, established));
		due.at = RTE_MIN(due.at, deadline_of(ageing->now, ageing->close_timeout
		                                                          ? ageing->close_timeout
		                                                          : ageing->idle_timeout));
	}
	return due;
}

/* At a tie, the end of the flow goes before an interim record. */
static inline struct due next_due(const struct ageing *ageing, struct flow_ref ref)
{
	const struct flow_extension *extension = extension_read(extensions_of(ageing), ref.flow);
	struct due due = {FLOW_NEVER, CUCKOOFLOW_REASON_ACTIVE, ref};

	if (ageing->active_timeout)
		due.at = record_deadline(ageing, ref.flow, extension->opened_at);
	if (ends_idle_flows(ageing) && ref.flow->origin == CUCKOOFLOW_LEARNED) {
		struct due idle =
			idle_due(ageing, ref,
		                 extension->active_at ? extension->active_at
		                                      : RTE_MAX(relaxed_load(&ref.flow->last),
		                                                extension->reported_last));

		if (idle.at <= due.at)
			due = idle;
	}
	if (extension->expires_at && extension->expires_at <= due.at)
		due = (struct due){extension->expires_at, CUCKOOFLOW_REASON_TTL, ref};
	/* A changeover lists it, and has yet to give it its new lifetime. */
	if (ref.flow->listed && due.reason != CUCKOOFLOW_REASON_ACTIVE && due.at <= ageing->now)
		due.at = ageing->now + RETRY_AFTER;
	return due;
}

uint64_t ageing_flow_deadline(const struct ageing *ageing, struct flow *flow)
{
	return next_due(ageing, (struct flow_ref){flow}).at;
}

bool ageing_reserve(struct ageing *ageing, enum ip_family family, unsigned count)
{
	const struct flow_table *table = ageing->table;

	return deadlines_reserve(&ageing->deadlines[family],
	                         (size_t)table->config.kind->numbers_used(table->stores[family]) +
	                                 count);
}

bool ageing_watch(struct ageing *ageing, struct flow_ref ref)
{
	struct deadlines *tree = &ageing->deadlines[ref.flow->family];
	uint64_t deadline = next_due(ageing, ref).at;

	if (deadline == FLOW_NEVER)
		return true;
	if (!deadlines_reserve(tree, ref.number))
		return false;
	deadlines_lower(tree, ref.number, deadline);
	return true;
}

/* Returns the flow's next deadline. */
static uint64_t end_record(struct ageing *ageing, struct flow_ref ref)
{
	if (ageing->is_offline && ageing->table->retired_count > 0)
		flow_table_synchronize(ageing->table);
	/* Short of memory, the counts stay in the flow, and go out with a later record. */
	if (!ageing->on_interim(ageing->context, ref))
		return ageing->now + RETRY_AFTER;
	if (ref.flow->extended)
		extension_write(extensions_of(ageing), ref.flow)->opened_at = 0;
	return next_due(ageing, ref).at;
}

/* Deals with the block's flows that are due by `limit`, and returns its next deadline. */
static uint64_t review_block(struct ageing *ageing, enum ip_family family, uint32_t first,
                             uint64_t limit)
{
	void *flows[DEADLINE_BLOCK];
	struct due dues[DEADLINE_BLOCK];
	struct flow_ref ending[DEADLINE_BLOCK];
	uint64_t next = FLOW_NEVER;
	unsigned count = 0;

	CUCKOO_FOR_EACH_BIT(
		i, flow_table_entries(ageing->table, family, first, DEADLINE_BLOCK, flows)) {
		struct due due = next_due(ageing, (struct flow_ref){flows[i], first + i});
		unsigned place = count;

		if (due.at > limit) {
			next = RTE_MIN(next, due.at);
			continue;
		}
		for (; ageing->is_offline && place > 0 && dues[place - 1].at > due.at; place--)
			dues[place] = dues[place - 1];
		dues[place] = due;
		count++;
	}
	for (unsigned i = 0, run; i < count; i += run) {
		for (run = 0; i + run < count && dues[i + run].reason == dues[i].reason; run++)
			ending[run] = dues[i + run].ref;
		if (dues[i].reason != CUCKOOFLOW_REASON_ACTIVE) {
			flow_table_remove(ageing->table, ending, run, dues[i].reason);
			ageing->expired += run;
			continue;
		}
		for (unsigned j = 0; j < run; j++)
			next = RTE_MIN(next, end_record(ageing, ending[j]));
	}
	return next;
}

bool ageing_run(struct ageing *ageing, size_t blocks)
{
	struct deadlines *trees = ageing->deadlines;

	for (; blocks > 0 && ageing_next_deadline(ageing) <= ageing->now; blocks--) {
		enum ip_family family = deadlines_soonest(&trees[FAMILY_IPV6]) <
		                        deadlines_soonest(&trees[FAMILY_IPV4]);
		struct due_block block = deadlines_next_block(&trees[family]);
		uint64_t others_at = RTE_MIN(block.others_at, deadlines_soonest(&trees[!family]));
		uint64_t limit = ageing->is_offline ? RTE_MIN(ageing->now, others_at) : ageing->now;

		deadlines_set(&trees[family], block.first,
		              review_block(ageing, family, block.first, limit));
	}
	return ageing_next_deadline(ageing) <= ageing->now;
}

bool ageing_set_ttl(struct ageing *ageing, struct flow_ref ref, uint64_t ttl)
{
	if (ttl || ref.flow->extended) {
		struct flow_extension *extension = extension_write(extensions_of(ageing), ref.flow);

		if (!extension)
			return false;
		extension->expires_at = ageing_expiry(ageing, ttl);
	}
	return ageing_watch(ageing, ref);
}

bool ageing_note_clock(struct ageing *ageing, struct flow *flow, uint64_t time, uint64_t clock)
{
	uint64_t first = relaxed_load(&flow->first);
	struct flow_extension *extension;

	if (!ageing->active_timeout &&
	    !(ends_idle_flows(ageing) && flow->origin == CUCKOOFLOW_LEARNED))
		return true;
	if (time == clock && !extension_read(extensions_of(ageing), flow)->active_at)
		return true;
	extension = extension_write(extensions_of(ageing), flow);
	if (!extension)
		return false;
	extension->active_at = clock;
	if (extension->opened_at == 0)
		extension->opened_at = first == FLOW_NEVER ? clock : first;
	return true;
}

uint64_t ageing_ttl_left(const struct ageing *ageing, const struct flow *flow)
{
	uint64_t expires_at = extension_read(extensions_of(ageing), flow)->expires_at;

	return expires_at > ageing->now ? expires_at - ageing->now : expires_at != 0;
}
