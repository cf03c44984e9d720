/* SPDX-License-Identifier: BSD-3-Clause */
/* A shard's flows, from their insertion to their end. shard_lookup.c finds them. */
#include "flow/shard.h"

#include <errno.h>

#include "flow/decisions.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* Twice the flows that a burst can bring, so that expiry outruns a flood. */
#define BLOCKS_A_TURN 32U
#define MOVES_A_TURN 512U
#define MOVES_AN_INSERT 16U /* the old index then gets 6% fuller while it grows */
#define LIVE_PAUSE 100000U /* the most by which a flow ends late */
#define RETRY_AFTER 250000U
#define CREDIT_MAX 64
#define RESET_TIMEOUT 10000000U

/* Growth: a larger index is filled aside, and meanwhile a change goes to both. */

static void grow(struct shard *shard, enum ip_family family, size_t count)
{
	struct shard_table *table = &shard->tables[family];

	while (table->next_index && count > 0) {
		const uint32_t first = table->moved;
		const size_t part = MIN(MIN(count, BATCH_MAX), table->entries.used - first);
		uint64_t hashes[BATCH_MAX];

		for (uint32_t i = 0; i < part; i++) {
			hashes[i] = shard_hash_of(shard, learned_at(&shard->tables[family].entries,
			                                            family, first + i));
			__builtin_prefetch(index_home(table->next_index, hashes[i]), 1);
		}
		/* These cannot fail in an index that is much emptier than one which holds them. */
		for (uint32_t i = 0; i < part; i++) {
			if (learned_at(&shard->tables[family].entries, family, first + i)->is_live)
				shard_index_insert(table->next_index, hashes[i], first + i);
		}
		table->moved += part;
		count -= part;
		if (table->moved < table->entries.used)
			continue;
		table->next_index->moves += table->index->moves;
		relaxed_store(&table->offered, NULL);
		atomic_store_explicit(&table->outgrown, table->index, memory_order_release);
		table->index = table->next_index;
		table->next_index = NULL;
		table->moved = 0;
		relaxed_add(&shard->stats.growths, 1);
	}
}

/* Leaving */

void shard_copy(const struct shard *shard, const struct learned_flow *flow,
                struct learned_copy *copy)
{
	learned_describe(&shard->extensions, flow, shard->config.key_options, &copy->flow);
	copy->first_packet = learned_first_packet(&shard->extensions, flow);
	copy->flow.connection.scope = (uint32_t)shard_scope_of(shard, flow);
	copy->flow.connection.icmp = shard_scope_of(shard, flow) >> 32;
	copy->epoch = flow->epoch;
	copy->decision = flow->decision;
}

static void leave_source(const struct shard *shard, struct learned_flow *flow)
{
	if (shard->config.stateful && flow->source_place) {
		source_release(shard->config.sources, flow->source_place);
		flow->source_place = 0;
	}
}

void shard_remove(struct shard *shard, struct learned_ref ref)
{
	struct learned_flow *flow = ref.flow;
	struct shard_table *table = &shard->tables[flow->family];
	const uint64_t hash = shard_hash_of(shard, flow);

	shard_index_remove(table->index, hash, ref.number);
	if (ref.number < table->moved)
		shard_index_remove(table->next_index, hash, ref.number);
	eviction_queue(&shard->eviction, ref, QUEUE_NONE);
	leave_source(shard, flow);
	shard->floating -= shard->config.stateful && !shard->config.floats && flow->scope == 0;
	if (flow->is_extended)
		pool_give(&shard->extensions.pool, flow->extension);
	flow->is_live = false;
	pool_give(&table->entries, ref.number);
	shard->removals++;
	shard->credit++;
}

static uint32_t record_room(const struct shard *shard)
{
	return shard->record_mask + 1 -
	       (relaxed_load(&shard->records_made) -
	        atomic_load_explicit(&shard->records_taken, memory_order_acquire));
}

/* The ring must have room. The record is not there until post_record(). */
static struct learned_copy *draft_record(struct shard *shard, const struct learned_flow *flow,
                                         enum cuckooflow_reason reason)
{
	struct learned_copy *copy =
		&shard->records[relaxed_load(&shard->records_made) & shard->record_mask];

	shard_copy(shard, flow, copy);
	copy->reason = reason;
	return copy;
}

static void post_record(struct shard *shard)
{
	atomic_store_explicit(&shard->records_made, relaxed_load(&shard->records_made) + 1,
	                      memory_order_release);
}

/* A packet that needs the place cannot wait for the ring, so its record may be lost. */
static void end(struct shard *shard, struct learned_ref ref, enum cuckooflow_reason reason)
{
	const bool has_record = shard->config.gives_records && ref.flow->first != NEVER;

	if (has_record || learned_amount(&shard->extensions, ref.flow, true) >=
	                          relaxed_load(&shard->commons->least_bytes)) {
		if (record_room(shard) > 0) {
			draft_record(shard, ref.flow, reason);
			post_record(shard);
		} else {
			relaxed_add(&shard->stats.records_lost, has_record);
		}
	}
	shard_remove(shard, ref);
}

void shard_end_connection(struct shard *shard, struct learned_ref ref)
{
	end(shard, ref,
	    shard->config.close_timeout ? CUCKOOFLOW_REASON_CLOSED : CUCKOOFLOW_REASON_IDLE);
	relaxed_add(&shard->stats.expired, 1);
}

static bool give_way(struct shard *shard, struct learned_ref ref)
{
	if (!ref.flow)
		return false;
	end(shard, ref,
	    connection_is_closed(ref.flow->state) ? CUCKOOFLOW_REASON_CLOSED
	                                          : CUCKOOFLOW_REASON_DELETED);
	relaxed_add(&shard->stats.evicted, 1);
	return true;
}

/* Coming */

static bool is_full(const struct shard *shard)
{
	return relaxed_load(&shard->commons->room) <= (int64_t)shard->config.reserve;
}

void shard_expect(const struct shard *shard, unsigned count)
{
	const struct learned_flow *flow =
		is_full(shard) ? eviction_first(&shard->eviction).flow : NULL;

	for (; flow && count > 0; count--, flow = eviction_next(&shard->eviction, flow))
		__builtin_prefetch(
			index_home(shard->tables[flow->family].index, shard_hash_of(shard, flow)),
			1);
}

/* It takes so little of the room that the other shards find theirs. */
static bool take_room(struct shard *shard, int64_t leaving)
{
	int64_t room = relaxed_load(&shard->commons->room);
	int64_t share;

	do {
		if (room <= leaving)
			return false;
		share = MIN(CREDIT_MAX, 1 + MAX(0, room - (int64_t)shard->config.reserve) /
		                                        (4 * shard->config.shard_count));
	} while (!atomic_compare_exchange_weak_explicit(&shard->commons->room, &room, room - share,
	                                                memory_order_relaxed,
	                                                memory_order_relaxed));
	shard->credit += share;
	return true;
}

/* A short queue has the reserve first, or each opener would end the handshake before it. */
static bool find_room(struct shard *shard)
{
	const size_t reserve = shard->config.reserve;

	return shard->credit > 0 ||
	       take_room(shard, shard->eviction.queued > reserve ? (int64_t)reserve : 0);
}

void shard_refill_reserve(struct shard *shard)
{
	const size_t reserve = shard->config.reserve;

	for (unsigned i = 0; i < CUCKOOFLOW_BURST_MAX && shard->eviction.queued > reserve &&
	                     record_room(shard) > shard->record_mask / 2 &&
	                     relaxed_load(&shard->commons->room) < (int64_t)reserve;
	     i++) {
		give_way(shard, eviction_first(&shard->eviction));
		atomic_fetch_add_explicit(&shard->commons->room, 1, memory_order_relaxed);
		shard->credit--;
	}
}

/* Short of memory, only a flow of the same family makes room. */
static uint32_t take_entry(struct shard *shard, enum ip_family family, uint64_t hash)
{
	struct shard_table *table = &shard->tables[family];

	for (unsigned tries = 0; tries < BATCH_MAX; tries++) {
		const uint32_t number = pool_take(&table->entries);

		if (number != POOL_EMPTY && shard_index_insert(table->index, hash, number))
			return number;
		if (number != POOL_EMPTY)
			pool_give(&table->entries, number);
		if (!give_way(shard, eviction_first(&shard->eviction)))
			break;
	}
	return POOL_EMPTY;
}

static void note_scope(struct shard *shard, uint32_t scope)
{
	shard->floating += shard->config.stateful && !shard->config.floats && scope == 0;
	for (unsigned i = 0; i < MIN(shard->scope_count, SHARD_SCOPES); i++) {
		if (shard->scopes[i] == scope)
			return;
	}
	if (shard->scope_count < SHARD_SCOPES)
		shard->scopes[shard->scope_count] = scope;
	shard->scope_count += shard->scope_count <= SHARD_SCOPES;
}

int shard_insert(struct shard *shard, const void *key, uint64_t hash,
                 const struct learned_flow *fresh, uint64_t now, struct learned_ref *ref)
{
	const enum ip_family family = fresh->family;
	struct shard_table *table = &shard->tables[family];

	if (!find_room(shard) &&
	    !(shard->config.stateful &&
	      give_way(shard, eviction_choose(&shard->eviction, key, fresh, now))))
		return -ENOSPC;
	if (table->next_index && shard->inserts % (BATCH_MAX / MOVES_AN_INSERT) == 0)
		grow(shard, family, BATCH_MAX);
	ref->number = take_entry(shard, family, hash);
	if (ref->number == POOL_EMPTY)
		return -ENOMEM;
	if (ref->number < table->moved)
		shard_index_insert(table->next_index, hash, ref->number);
	ref->flow = learned_at(&shard->tables[family].entries, family, ref->number);
	if (family == FAMILY_IPV4)
		memcpy((char *)ref->flow - sizeof(struct ipv4_key), key, sizeof(struct ipv4_key));
	else
		memcpy((char *)ref->flow - sizeof(struct ipv6_key), key, sizeof(struct ipv6_key));
	if (shard->config.stateful)
		*ref->flow = *fresh;
	else if (shard->extensions.entries_have_records)
		memcpy(ref->flow, fresh, LEARNED_FLOW_WITH_RECORDS);
	else
		memcpy(ref->flow, fresh, LEARNED_FLOW_LEAST);
	note_scope(shard, shard->config.stateful ? fresh->scope : 0);
	shard->credit--;
	shard->inserts++;
	return 0;
}

/* Ageing */

struct due {
	uint64_t at;
	enum cuckooflow_reason reason;
};

ALWAYS_INLINE struct due idle_timeout_of(const struct shard_config *config,
                                         const struct learned_flow *flow)
{
	const uint8_t proto = learned_key(flow)->proto;
	const bool has_handshake =
		proto == IPPROTO_TCP || (proto == IPPROTO_SCTP && config->stateful);
	const bool is_answered = proto == IPPROTO_TCP || flow->state & CUCKOOFLOW_ANSWERED;

	if (flow->state & CUCKOOFLOW_RESET && config->stateful)
		return (struct due){config->close_timeout
		                            ? MIN(config->close_timeout, RESET_TIMEOUT)
		                            : RESET_TIMEOUT,
		                    CUCKOOFLOW_REASON_CLOSED};
	if (has_handshake && connection_is_closed(flow->state))
		return config->close_timeout
		               ? (struct due){config->close_timeout, CUCKOOFLOW_REASON_CLOSED}
		               : (struct due){config->idle_timeout, CUCKOOFLOW_REASON_IDLE};
	if (has_handshake && flow->state & CUCKOOFLOW_ESTABLISHED && config->established_timeout)
		return (struct due){config->established_timeout, CUCKOOFLOW_REASON_IDLE};
	return (struct due){config->stateful && is_answered ? config->answered_timeout
	                                                    : config->idle_timeout,
	                    CUCKOOFLOW_REASON_IDLE};
}

/* At a tie, the end of the flow goes before an interim record. */
ALWAYS_INLINE struct due next_due(const struct shard *shard, const struct learned_flow *flow)
{
	const struct learned_extension *extension = learned_extension(&shard->extensions, flow);
	const uint64_t record_at = deadline_after(
		extension && extension->times.opened_at ? extension->times.opened_at : flow->first,
		shard->config.active_timeout);
	struct due due = idle_timeout_of(&shard->config, flow);

	due.at = deadline_after(learned_active_at(&shard->extensions, flow), due.at);
	return record_at < due.at ? (struct due){record_at, CUCKOOFLOW_REASON_ACTIVE} : due;
}

static inline unsigned care_of(const struct shard *shard, const struct learned_flow *flow)
{
	/* A handshake goes on with the responder's packet, and then with the opener's. */
	const bool awaited = !(flow->state & CUCKOOFLOW_ANSWERED) ==
	                     !(flow->state & CUCKOOFLOW_OPENED_IN_REVERSE);

	if (shard->config.stateful)
		return BOTH_DIRECTIONS * (flow->is_extended || flow->is_banned ||
		                          flow->first == NEVER ||
		                          flow->decision % DECISION_KINDS != DECISION_PASS ||
		                          flow->state & CUCKOOFLOW_RESET);
	if (flow->decision % DECISION_KINDS == DECISION_OTHER || flow->first == NEVER ||
	    (flow->is_extended && learned_extension(&shard->extensions, flow)->times.active_at))
		return BOTH_DIRECTIONS;
	return (shard->config.established_timeout && !(flow->state & CUCKOOFLOW_ESTABLISHED))
	       << awaited;
}

void shard_set_care(const struct shard *shard, struct learned_flow *flow)
{
	flow->needs_care = care_of(shard, flow);
}

void shard_watch(struct shard *shard, struct learned_ref ref)
{
	struct learned_flow *flow = ref.flow;

	shard_set_care(shard, flow);
	flow->is_changed = true;
	if (connection_is_closed(flow->state))
		leave_source(shard, flow);
	if (shard->config.stateful)
		eviction_queue(&shard->eviction, ref,
		               connection_is_closed(flow->state)      ? QUEUE_CLOSED
		               : flow->state & CUCKOOFLOW_ESTABLISHED ? QUEUE_NONE
		                                                      : QUEUE_UNESTABLISHED);
	deadlines_lower(&shard->deadlines, flow->family, ref.number, next_due(shard, flow).at);
}

static void read_deadlines(void *context, enum ip_family family, uint32_t first,
                           uint64_t deadlines[DEADLINE_BLOCK])
{
	const struct shard *shard = context;
	const struct pool *entries = &shard->tables[family].entries;
	const char *at = (const char *)learned_at(&shard->tables[family].entries, family, first);

	/* A block lies within one chunk, and an entry that was never used is zero. */
	for (unsigned i = 0; i < DEADLINE_BLOCK; i++, at += entries->entry_size) {
		const struct learned_flow *flow = (const struct learned_flow *)at;

		deadlines[i] = flow->is_live ? next_due(shard, flow).at : NEVER;
		if (deadlines[i] <= shard->now)
			__builtin_prefetch(
				index_home(shard->tables[family].index, shard_hash_of(shard, flow)),
				1);
	}
}

static uint64_t expire(void *context, enum ip_family family, uint32_t number)
{
	struct shard *shard = context;
	const struct learned_ref ref = {learned_at(&shard->tables[family].entries, family, number),
	                                number};
	const struct due due = next_due(shard, ref.flow);

	if (due.reason != CUCKOOFLOW_REASON_ACTIVE) {
		end(shard, ref, due.reason);
		relaxed_add(&shard->stats.expired, 1);
		return NEVER;
	}
	/* Short of memory, the counts stay in the flow, and go out with a later record. */
	if (!learned_close_record(&shard->extensions, ref.flow,
	                          &draft_record(shard, ref.flow, due.reason)->flow))
		return deadline_after(shard->now, RETRY_AFTER);
	post_record(shard);
	return next_due(shard, ref.flow).at;
}

bool shard_maintain(struct shard *shard, uint64_t now)
{
	const struct deadline_owner owner = {read_deadlines, expire, shard,
	                                     shard->config.is_offline ? 0 : LIVE_PAUSE};
	bool more = false;

	shard->now = now;
	/* Ageing waits for the control thread, and leaves half of the ring to flows that give way.
	 */
	if (deadlines_soonest(&shard->deadlines) <= now)
		more = record_room(shard) <= shard->record_mask / 2 ||
		       deadlines_run(&shard->deadlines, &owner, now, BLOCKS_A_TURN);
	for (unsigned family = 0; family < FAMILY_COUNT; family++) {
		struct shard_table *table = &shard->tables[family];

		table->next_index = atomic_load_explicit(&table->offered, memory_order_acquire);
		grow(shard, family, MOVES_A_TURN);
		more |= table->next_index != NULL;
	}
	return more;
}

void shard_settle(struct shard *shard)
{
	const struct shard_table *tables = shard->tables;

	if (shard->credit)
		atomic_fetch_add_explicit(&shard->commons->room, shard->credit,
		                          memory_order_relaxed);
	shard->credit = 0;
	relaxed_store(&shard->stats.displaced,
	              tables[0].index->displaced + tables[1].index->displaced);
	relaxed_store(&shard->stats.moves, tables[0].index->moves + tables[1].index->moves);
	relaxed_store(&shard->stats.due_at, deadlines_soonest(&shard->deadlines));
}

/* Walks */

struct learned_ref shard_next(const struct shard *shard, uint64_t *cursor, size_t *steps)
{
	while (*steps > 0 && *cursor < SHARD_CURSOR_END) {
		const enum ip_family family = *cursor >> 32;
		const uint32_t number = (uint32_t)(*cursor)++;

		if (number >= shard->tables[family].entries.used) {
			*cursor = (uint64_t)(family + 1) << 32;
			continue;
		}
		--*steps;
		if (learned_at(&shard->tables[family].entries, family, number)->is_live)
			return (struct learned_ref){
				learned_at(&shard->tables[family].entries, family, number), number};
	}
	return (struct learned_ref){0};
}

/* It takes the flows in turn, so that searches do not go over the same ground. */
struct learned_ref shard_least_wanted(struct shard *shard, bool even_established)
{
	struct learned_ref ref = eviction_first(&shard->eviction);

	for (unsigned laps = 0; even_established && !ref.flow && laps < 2; laps++) {
		ref = shard_next(shard, &shard->shedding, &(size_t){SIZE_MAX});
		shard->shedding = ref.flow ? shard->shedding : 0;
	}
	return ref;
}
