/* SPDX-License-Identifier: BSD-3-Clause */
#include "flow/shards.h"

#include <errno.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include <rte_pause.h>

#include "packet/traffic.h"

#define AWAY_AFTER_NS 500000U
#define SPINS_BEFORE_SLEEP 4000U /* a few bursts' time, as a sleep is never short */
#define SCAN_STEPS 8192U

/* What a task is to do. */
struct shard_request {
	const struct flow_key *keys;
	const uint64_t *scopes;
	unsigned count; /* of keys, or of copies that were made */
	bool removes;
	bool even_established;
	bool is_start;
	struct flow *const *heirs;
	size_t steps;
	uint64_t cursor;
	const struct cuckooflow_walk *walk;
	struct shard_arrival *arrivals;
	uint64_t now;
};

static bool try_to_hold(struct held_shard *held)
{
	return !atomic_exchange_explicit(&held->is_held, true, memory_order_acquire);
}

void shard_leave(struct held_shard *held)
{
	shard_task *task = atomic_load_explicit(&held->task, memory_order_acquire);

	if (task)
		task(held->all, &held->shard);
	shard_settle(&held->shard);
	if (task)
		atomic_store_explicit(&held->task, NULL, memory_order_release);
	atomic_store_explicit(&held->is_held, false, memory_order_release);
}

struct shard *shard_enter(struct held_shard *held)
{
	relaxed_add(&held->bursts, 1); /* first, so that a stand-in does not come again */
	relaxed_store(&held->thread, pthread_self());
	while (!try_to_hold(held))
		rte_pause();
	shard_refill_reserve(&held->shard);
	return &held->shard;
}

bool shards_create(struct shards *all, const struct shard_config *config, size_t capacity)
{
	const size_t size = config->shard_count * sizeof(*all->each);
	bool good = true;

	all->each = aligned_alloc(_Alignof(struct held_shard), size);
	if (!all->each)
		return false;
	memset(all->each, 0, size);
	for (; good && all->count < config->shard_count; all->count++) {
		all->each[all->count].all = all;
		good = shard_init(&all->each[all->count].shard, config, &all->commons,
		                  capacity / config->shard_count);
	}
	return good;
}

void shards_free(struct shards *all)
{
	while (all->count > 0)
		shard_free(&all->each[--all->count].shard);
	free(all->each);
	all->each = NULL;
}

static bool is_away(struct held_shard *held)
{
	const uint64_t bursts = relaxed_load(&held->bursts);
	struct timespec time;
	uint64_t now;

	if (bursts == 0 || held->shard.config.is_offline ||
	    pthread_equal(relaxed_load(&held->thread), pthread_self()))
		return true;
	clock_gettime(CLOCK_MONOTONIC, &time);
	now = (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
	held->seen_at = bursts == held->seen_bursts ? held->seen_at : now;
	held->seen_bursts = bursts;
	return now - held->seen_at > AWAY_AFTER_NS;
}

bool shards_maintain(struct shards *all, uint64_t now)
{
	bool more = false;

	for (unsigned i = 0; i < all->count; i++) {
		struct held_shard *held = &all->each[i];

		if ((shard_supply(&held->shard) || relaxed_load(&held->shard.due_at) <= now) &&
		    is_away(held) && try_to_hold(held)) {
			more |= shard_maintain(&held->shard, now);
			shard_leave(held);
		}
		more |= held->shard.tables[FAMILY_IPV4].prepared ||
		        held->shard.tables[FAMILY_IPV6].prepared;
	}
	return more;
}

size_t shards_leave_room(struct shards *all, size_t configured)
{
	const int64_t more = (int64_t)(configured - all->configured);
	const int64_t room =
		more ? atomic_fetch_sub_explicit(&all->commons.room, more, memory_order_relaxed) -
				more
		     : relaxed_load(&all->commons.room);

	all->configured = configured;
	return room < 0 ? -room : 0;
}

/* On `count` shards at once. */
static void run(struct shards *all, unsigned first, unsigned count, shard_task *task,
                struct shard_request *request)
{
	all->request = request;
	for (unsigned i = first; i < first + count; i++)
		atomic_store_explicit(&all->each[i].task, task, memory_order_release);
	for (unsigned i = first; i < first + count; i++) {
		struct held_shard *held = &all->each[i];

		for (unsigned spins = 0; atomic_load_explicit(&held->task, memory_order_acquire);
		     spins++) {
			if (is_away(held) && try_to_hold(held))
				shard_leave(held);
			else if (spins >= SPINS_BEFORE_SLEEP) /* the worker may need this CPU */
				usleep(20);
		}
	}
	all->request = NULL;
}

static unsigned owner_of(const struct shards *all, const struct flow_key *key)
{
	return all->count > 1 ? rss_worker(&all->rss, key, key->family) : 0;
}

static struct shard *shard_of(const struct shards *all, const struct flow_key *key)
{
	return &all->each[owner_of(all, key)].shard;
}

static void take(struct shards *all, struct shard *shard, struct learned_ref ref, unsigned place)
{
	all->found[place] = true;
	shard_copy(shard, ref.flow, &all->copies[place]);
	all->copies[place].reason = CUCKOOFLOW_REASON_DELETED;
	if (all->request->heirs)
		flow_inherit(all->request->heirs[place], &all->copies[place].flow,
		             ref.flow->reversed);
	if (all->request->removes)
		shard_remove(shard, ref);
}

/* Names the request's keys that this shard has yet to look for, and loads their buckets. */
static void name_keys(struct shards *all, struct shard *shard, uint32_t known,
                      struct shard_key keys[SHARDS_COPIES_MAX])
{
	const struct shard_request *request = all->request;

	for (unsigned i = 0; i < request->count; i++) {
		const struct flow_key *key = &request->keys[i];

		keys[i].stored = NULL;
		if (shard_of(all, key) != shard || all->found[i])
			continue;
		keys[i] = shard_key(shard, key, key->family,
		                    request->scopes ? request->scopes[i] : known);
		__builtin_prefetch(index_home(shard->tables[key->family].index, keys[i].hash));
	}
}

static void fetch(struct shards *all, struct shard *shard)
{
	const unsigned scopes = all->request->scopes ? 1 : MIN(shard->scope_count, SHARD_SCOPES);
	const unsigned count = all->request->count;
	struct shard_key keys[SHARDS_COPIES_MAX];
	struct learned_ref ref;

	for (unsigned scope = 0; scope < scopes; scope++) {
		name_keys(all, shard, shard->scopes[scope], keys);
		for (unsigned i = 0; i < count; i++) {
			if (keys[i].stored && (ref = shard_find(shard, &keys[i])).flow)
				take(all, shard, ref, i);
		}
	}
}

/* On the shards that may have the request's keys, of which `key` is the first. */
static void run_for_keys(struct shards *all, const struct flow_key *key, shard_task *task,
                         struct shard_request *request)
{
	memset(all->found, false, request->count);
	if (request->count == 1 && all->count > 1)
		run(all, owner_of(all, key), 1, task, request);
	else if (request->count > 0)
		run(all, 0, all->count, task, request);
}

void shards_fetch(struct shards *all, const struct flow_key keys[], const uint64_t scopes[],
                  unsigned count, bool removes)
{
	run_for_keys(all, keys, fetch, &(struct shard_request){keys, scopes, count, removes});
}

void shards_bequeath(struct shards *all, const struct flow_key keys[], struct flow *const heirs[],
                     unsigned count)
{
	run_for_keys(all, keys, fetch,
	             &(struct shard_request){keys, NULL, count, true, .heirs = heirs});
}

static void search(struct shards *all, struct shard *shard)
{
	struct shard_request *request = all->request;
	const struct flow_key *key = request->keys;
	size_t steps = SCAN_STEPS;
	struct learned_ref ref;

	if (request->cursor == 0)
		fetch(all, shard);
	if (shard->scope_count <= SHARD_SCOPES &&
	    !(shard->config.stateful && proto_is_icmp(key->proto)))
		request->cursor = SHARD_CURSOR_END;
	while (!all->found[0] && (ref = shard_next(shard, &request->cursor, &steps)).flow) {
		if (ref.flow->family == key->family &&
		    memcmp(learned_key(ref.flow), key, flow_key_size(key->family)) == 0)
			take(all, shard, ref, 0);
	}
}

bool shards_search(struct shards *all, const struct flow_key *key, bool removes)
{
	struct shard_request request = {key, NULL, 1, removes};

	all->found[0] = false;
	while (all->count > 0 && !all->found[0] && request.cursor < SHARD_CURSOR_END)
		run(all, owner_of(all, key), 1, search, &request);
	return all->found[0];
}

static void shed(struct shards *all, struct shard *shard)
{
	struct shard_request *request = all->request;
	struct learned_ref ref;

	shard_expect(shard, request->steps);
	while (request->count < request->steps &&
	       (ref = shard_least_wanted(shard, request->even_established)).flow)
		take(all, shard, ref, request->count++);
	tally_add(&shard->tally, evicted, request->count);
}

unsigned shards_shed(struct shards *all, size_t count)
{
	struct shard_request request = {.removes = true, .steps = MIN(count, SHARDS_COPIES_MAX)};

	for (unsigned i = 0; count > 0 && request.count == 0 && i < 2 * all->count; i++) {
		request.even_established = i >= all->count;
		run(all, request.even_established ? i - all->count : i, 1, shed, &request);
	}
	return request.count;
}

static void scan(struct shards *all, struct shard *shard)
{
	struct shard_request *request = all->request;
	const struct cuckooflow_walk *walk = request->walk;
	struct learned_ref ref;

	while (request->count < SHARDS_COPIES_MAX &&
	       (ref = shard_next(shard, &request->cursor, &request->steps)).flow) {
		if ((walk->only_changed && !ref.flow->is_changed) ||
		    ref.flow->last < walk->active_since ||
		    (walk->min_bytes &&
		     learned_amount(&shard->extensions, ref.flow, true) < walk->min_bytes))
			continue;
		if (walk->only_changed)
			ref.flow->is_changed = false;
		shard_copy(shard, ref.flow, &all->copies[request->count++]);
	}
	all->records_before =
		relaxed_load(&shard->records_made) - relaxed_load(&shard->records_taken);
}

unsigned shards_scan(struct shards *all, struct cuckooflow_walk *walk, size_t *steps)
{
	const unsigned number = walk->cursor / SHARD_CURSOR_END;
	struct shard_request request = {.steps = MIN(*steps, SCAN_STEPS),
	                                .cursor = walk->cursor % SHARD_CURSOR_END,
	                                .walk = walk};

	*steps -= request.steps;
	run(all, number, 1, scan, &request);
	*steps += request.steps;
	walk->cursor = number * SHARD_CURSOR_END + request.cursor;
	return request.count;
}

/* Before the start it may have the reserve too, and all the memory, so that no flow gives way. */
static bool make_room(struct shard *shard)
{
	if (relaxed_load(&shard->commons->room) <= 0)
		return false;
	relaxed_add(&shard->commons->room, -1);
	shard->credit++;
	while (shard_supply(shard))
		shard_maintain(shard, 0);
	return true;
}

/* Its epoch is that before the start, so the policy judges it at its next packet. */
static int put_back(struct shard *shard, const struct shard_request *request,
                    struct shard_arrival *arrival, const struct shard_key *key)
{
	struct learned_ref ref;
	const int error = request->is_start && !make_room(shard)
	                          ? -ENOSPC
	                          : shard_insert(shard, key, arrival->reversed,
	                                         request->is_start ? 0 : request->now, &ref);

	if (error)
		return error;
	learned_set_first_packet(ref.flow, arrival->first_packet);
	ref.flow->decision = arrival->decision;
	if (shard->config.stateful) {
		tracker_resume(&ref.flow->tracker, arrival->update->flow->connection.state);
		ref.flow->source_place = arrival->source_place;
		arrival->source_place = 0;
	}
	if (!learned_restore(&shard->extensions, ref.flow, arrival->update->flow)) {
		shard_remove(shard, ref);
		return -ENOMEM;
	}
	shard_watch(shard, ref);
	ref.flow->is_changed = false; /* or two engines that follow each other would never rest */
	return 0;
}

static void merge(struct shards *all, struct shard *shard)
{
	const struct shard_request *request = all->request;
	const unsigned count = request->count;
	struct shard_key keys[SHARDS_COPIES_MAX];

	name_keys(all, shard, 0, keys);
	for (unsigned i = 0; i < count; i++) {
		struct cuckooflow_update *update = request->arrivals[i].update;
		const struct cuckooflow_traffic *total = &update->flow->total;
		struct learned_ref ref;

		if (!keys[i].stored)
			continue;
		ref = shard_find(shard, &keys[i]);
		if (ref.flow) {
			/* It has moved here, and the other engine's news of it is old. */
			if (ref.flow->first != NEVER && !traffic_is_empty(total) &&
			    ref.flow->last > total->last)
				continue;
			take(all, shard, ref, i);
			if (!update->has_ended)
				all->copies[i].reason = CUCKOOFLOW_REASON_ACTIVE;
		}
		if (!update->has_ended)
			update->error = put_back(shard, request, &request->arrivals[i], &keys[i]);
	}
}

void shards_merge(struct shards *all, const struct flow_key keys[], const uint64_t scopes[],
                  struct shard_arrival arrivals[], unsigned count, uint64_t now, bool is_start)
{
	for (unsigned i = 0; !is_start && i < all->count; i++)
		shard_supply(&all->each[i].shard);
	run_for_keys(all, keys, merge,
	             &(struct shard_request){keys, scopes, count, true, .is_start = is_start,
	                                     .arrivals = arrivals, .now = now});
}
