/* SPDX-License-Identifier: BSD-3-Clause */
/* A shard's flows, from their insertion to their end. shard_lookup.c finds them. */
#include "flow/shard.h"

#include <errno.h>

#include "flow/decisions.h"

/* Twice the flows that a burst can bring, so that expiry outruns a flood. */
#define BLOCKS_A_TURN 32U
#define MOVES_A_TURN 512U
#define MOVES_AN_INSERT 16U /* the old index then gets 6% fuller while it grows */
#define LIVE_PAUSE 100000U /* the most by which a flow ends late */
#define RETRY_AFTER 250000U
#define CREDIT_MAX 64

/* Growth: a larger index is filled aside, and meanwhile a change goes to both. */

static void grow(struct shard *shard, enum ip_family family, size_t count)
{
	struct shard_table *table = &shard->tables[family];

	while (table->next_index && count > 0) {
		const uint32_t first = table->moved;
		const size_t part = MIN(MIN(count, BATCH_MAX), table->entries.used - first);
		uint64_t hashes[BATCH_MAX];

		for (uint32_t i = 0; i < part; i++) {
			hashes[i] = shard_hash_of(shard, shard_at(shard, family, first + i).flow);
			__builtin_prefetch(index_home(table->next_index, hashes[i]), 1);
		}
		/* These cannot fail in an index that is much emptier than one which holds them. */
		for (uint32_t i = 0; i < part; i++) {
			if (shard_at(shard, family, first + i).flow->phase != PHASE_NONE)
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
		tally_add(&shard->tally, growths, 1);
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

static inline void set_phase(struct shard *shard, struct learned_ref ref, enum phase phase)
{
	struct learned_flow *flow = ref.flow;
	const enum queue queue = queue_of(flow->phase);

	flow->phase = phase;
	if (!shard->config.stateful)
		return;
	if (queue_of(phase) != queue)
		eviction_move(&shard->eviction, ref, queue, queue_of(phase));
	if ((phase == PHASE_NONE || phase >= PHASE_CLOSED) && flow->source_place) {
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
	set_phase(shard, ref, PHASE_NONE);
	shard->floating -= shard->config.stateful && !shard->config.floats && flow->scope == 0;
	if (flow->is_extended)
		pool_give(&shard->extensions.pool, flow->extension);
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
	const uint64_t least_bytes = relaxed_load(&shard->commons->least_bytes);

	if (has_record || (least_bytes < UINT64_MAX &&
	                   learned_amount(&shard->extensions, ref.flow, true) >= least_bytes)) {
		if (record_room(shard) > 0) {
			draft_record(shard, ref.flow, reason);
			post_record(shard);
		} else {
			tally_add(&shard->tally, records_lost, has_record);
		}
	}
	shard_remove(shard, ref);
}

void shard_end_connection(struct shard *shard, struct learned_ref ref)
{
	end(shard, ref, shard->config.close_reason);
	tally_add(&shard->tally, expired, 1);
}

static bool give_way(struct shard *shard, struct learned_ref ref)
{
	if (!ref.flow)
		return false;
	end(shard, ref,
	    connection_is_closed(ref.flow->state) ? CUCKOOFLOW_REASON_CLOSED
	                                          : CUCKOOFLOW_REASON_DELETED);
	tally_add(&shard->tally, evicted, 1);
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

/* Its phase is one that is in no queue, until it is watched. */
static void fill_entry(const struct shard *shard, const struct shard_key *key, bool reversed,
                       struct learned_flow *flow)
{
	static const struct learned_flow blank = {.first = NEVER, .phase = PHASE_ASSURED};

	if (key->family == FAMILY_IPV4)
		((struct ipv4_key *)flow)[-1] = *(const struct ipv4_key *)key->stored;
	else
		((struct ipv6_key *)flow)[-1] = *(const struct ipv6_key *)key->stored;
	if (shard->config.stateful) {
		*flow = blank;
		flow->scope = (uint32_t)key->scope;
		flow->tracker.icmp = key->scope >> 32;
	} else if (shard->extensions.entries_have_records) {
		memcpy(flow, &blank, LEARNED_FLOW_WITH_RECORDS);
	} else {
		memcpy(flow, &blank, LEARNED_FLOW_LEAST);
	}
	flow->family = key->family;
	flow->reversed = reversed;
}

int shard_insert(struct shard *shard, const struct shard_key *key, bool reversed, uint64_t now,
                 struct learned_ref *ref)
{
	struct shard_table *table = &shard->tables[key->family];
	uint32_t number;

	if (!find_room(shard) && !(shard->config.stateful &&
	                           give_way(shard, eviction_choose(&shard->eviction, key->stored,
	                                                           key->family, reversed, now))))
		return -ENOSPC;
	if (table->next_index && shard->inserts % (BATCH_MAX / MOVES_AN_INSERT) == 0)
		grow(shard, key->family, BATCH_MAX);
	number = take_entry(shard, key->family, key->hash);
	if (number == POOL_EMPTY)
		return -ENOMEM;
	if (number < table->moved)
		shard_index_insert(table->next_index, key->hash, number);
	*ref = shard_at(shard, key->family, number);
	fill_entry(shard, key, reversed, ref->flow);
	note_scope(shard, (uint32_t)key->scope);
	shard->credit--;
	shard->inserts++;
	return 0;
}

/* Ageing */

static inline enum phase phase_of(const struct shard_config *config,
                                  const struct learned_flow *flow)
{
	const uint8_t proto = learned_key(flow)->proto;
	const bool has_handshake =
		proto == IPPROTO_TCP || (proto == IPPROTO_SCTP && config->stateful);

	if (has_handshake && connection_is_closed(flow->state))
		return flow->state & CUCKOOFLOW_RESET && config->stateful ? PHASE_RESET
		                                                          : PHASE_CLOSED;
	if (flow->state & CUCKOOFLOW_ESTABLISHED)
		return has_handshake ? PHASE_ESTABLISHED : PHASE_ASSURED;
	return proto == IPPROTO_TCP || flow->state & CUCKOOFLOW_ANSWERED ? PHASE_ANSWERED
	                                                                 : PHASE_UNANSWERED;
}

static inline uint64_t end_deadline(const struct shard *shard, const struct learned_flow *flow)
{
	return deadline_after(learned_active_at(&shard->extensions, flow),
	                      shard->config.idle_timeouts[flow->phase]);
}

static inline uint64_t next_deadline(const struct shard *shard, const struct learned_flow *flow)
{
	const struct learned_extension *extension = learned_extension(&shard->extensions, flow);
	const uint64_t end_at = end_deadline(shard, flow);
	const uint64_t record_at = deadline_after(
		extension && extension->times.opened_at ? extension->times.opened_at : flow->first,
		shard->config.active_timeout);

	return MIN(end_at, record_at);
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
	return (shard->config.follows_handshakes && !(flow->state & CUCKOOFLOW_ESTABLISHED))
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
	set_phase(shard, ref, phase_of(&shard->config, flow));
	deadlines_lower(&shard->deadlines, flow->family, ref.number, next_deadline(shard, flow));
}

void shard_note_state(struct shard *shard, struct learned_ref ref)
{
	const uint64_t *timeouts = shard->config.idle_timeouts;
	const enum phase phase = phase_of(&shard->config, ref.flow);

	if (phase == PHASE_RESET || timeouts[phase] < timeouts[ref.flow->phase]) {
		shard_watch(shard, ref);
		return;
	}
	if (phase != ref.flow->phase)
		set_phase(shard, ref, phase);
	ref.flow->is_changed = true;
}

static void read_deadlines(void *context, enum ip_family family, uint32_t first,
                           uint64_t deadlines[DEADLINE_BLOCK])
{
	const struct shard *shard = context;
	const struct pool *entries = &shard->tables[family].entries;
	const char *at = (const char *)shard_at(shard, family, first).flow;

	/* A block lies within one chunk, and an entry that was never used is zero. */
	for (unsigned i = 0; i < DEADLINE_BLOCK; i++, at += entries->entry_size) {
		const struct learned_flow *flow = (const struct learned_flow *)at;

		deadlines[i] = flow->phase == PHASE_NONE ? NEVER : next_deadline(shard, flow);
		if (deadlines[i] <= shard->now)
			__builtin_prefetch(
				index_home(shard->tables[family].index, shard_hash_of(shard, flow)),
				1);
	}
}

/* At a tie, the end of the flow goes before an interim record. */
static uint64_t expire(void *context, enum ip_family family, uint32_t number)
{
	struct shard *shard = context;
	const struct learned_ref ref = shard_at(shard, family, number);

	if (next_deadline(shard, ref.flow) == end_deadline(shard, ref.flow)) {
		end(shard, ref,
		    ref.flow->phase == PHASE_RESET    ? CUCKOOFLOW_REASON_CLOSED
		    : ref.flow->phase == PHASE_CLOSED ? shard->config.close_reason
		                                      : CUCKOOFLOW_REASON_IDLE);
		tally_add(&shard->tally, expired, 1);
		return NEVER;
	}
	/* Short of memory, the counts stay in the flow, and go out with a later record. */
	if (!learned_close_record(&shard->extensions, ref.flow,
	                          &draft_record(shard, ref.flow, CUCKOOFLOW_REASON_ACTIVE)->flow))
		return deadline_after(shard->now, RETRY_AFTER);
	post_record(shard);
	return next_deadline(shard, ref.flow);
}

bool shard_maintain(struct shard *shard, uint64_t now)
{
	const struct deadline_owner owner = {read_deadlines, expire, shard,
	                                     shard->config.is_offline ? 0 : LIVE_PAUSE};
	bool more = false;

	shard->now = now;
	/* Ageing waits for the control thread, and leaves half the ring to flows that give way. */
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
	relaxed_store(tally_of(&shard->tally, displaced),
	              tables[0].index->displaced + tables[1].index->displaced);
	relaxed_store(tally_of(&shard->tally, moves),
	              tables[0].index->moves + tables[1].index->moves);
	relaxed_store(&shard->due_at, deadlines_soonest(&shard->deadlines));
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
		if (shard_at(shard, family, number).flow->phase != PHASE_NONE)
			return shard_at(shard, family, number);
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
