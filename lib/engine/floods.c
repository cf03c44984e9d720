/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Watching for floods: the workers' samples go through a window, in which incidents are found.
 * It all runs on the engine's clock, so a replay finds what a live run would.
 */
#include <errno.h>

#include "engine/control.h"
#include "engine/incident.h"
#include "engine/sampler.h"

#define QUOTA_OF_ALL 2048U /* samples in a tick, before the gaps double */
#define QUOTA_LEAST 128U
#define SAMPLES_AT_THRESHOLD 512 /* a second */
#define VICTIMS_FEW 8U
#define ROUND_TRIP 100000U /* at the end of a run, later packets may just await their answers */

struct floods {
	struct cuckooflow *engine;
	struct cuckooflow *watcher; /* whose workers take the samples */
	struct prefix protected[CUCKOOFLOW_PROTECTED_MAX];
	struct rules watched;
	struct flood_detector detector;
	uint64_t next_tick;

	struct flood_sample *window;
	struct flood_sample **chosen; /* room to point to them all */
	size_t count;
	size_t room;

	struct incident *incidents[CUCKOOFLOW_INCIDENTS_KEPT]; /* by rising id */
	size_t kept;
	size_t open;
	uint32_t last_id;

	unsigned sampler_count;
	struct sampler samplers[];
};

/* It needs to remember a connection only for as long as that is busy. */
static int create_witness(struct floods *self, char **message)
{
	const struct cuckooflow_config *given = &self->engine->config.given;
	const struct cuckooflow_config config = {
		sizeof(config),
		.stateful = true,
		.floating_states = true,
		.max_flows = 2000000,
		.idle_timeout = 2 * (uint64_t)MICROS_PER_SECOND,
		.close_timeout = MICROS_PER_SECOND,
		.answered_timeout = 10 * (uint64_t)MICROS_PER_SECOND,
		.decap = given->decap,
		.zone = given->zone,
		.icmp_types = given->icmp_types,
		.floods = {.trust = given->floods.trust, .trust_count = given->floods.trust_count}};
	const int error = cuckooflow_create(&config, NULL, &self->watcher, message);

	if (error)
		return error;
	self->watcher->workers->is_witness = true;
	return cuckooflow_start(self->watcher, message);
}

static bool make_samplers(struct floods *self)
{
	const struct cuckooflow_config *given = &self->engine->config.given;
	const double gap = threshold_packets(&self->detector) / SAMPLES_AT_THRESHOLD;
	const uint32_t quota =
		MAX(QUOTA_LEAST, QUOTA_OF_ALL / rte_align32pow2(self->sampler_count));
	bool good = true;

	for (unsigned i = 0; i < self->sampler_count; i++) {
		self->samplers[i] = (struct sampler){
			given->floods.watches_all ? NULL : &self->watched,
			calloc((size_t)SAMPLER_QUOTAS * quota, sizeof(struct flood_sample)), quota,
			(uint32_t)MAX(1, MIN(gap, 1024))};
		good = good && self->samplers[i].ring;
	}
	for (unsigned i = 0; i < self->watcher->config.given.workers; i++)
		self->watcher->workers[i].sampler = &self->samplers[given->clock ? i : 0];
	self->room = (size_t)2 * SAMPLER_QUOTAS * quota * MAX(self->sampler_count, 1);
	self->window = calloc(self->room, sizeof(*self->window));
	self->chosen = calloc(self->room, sizeof(void *));
	return good && self->window && self->chosen;
}

int floods_create(struct cuckooflow *engine, char **message)
{
	const struct cuckooflow_config *config = &engine->config.given;
	const struct cuckooflow_floods *given = &config->floods;
	const unsigned samplers = config->clock ? config->workers : 1;
	const size_t size = sizeof(struct floods) + samplers * sizeof(struct sampler);
	struct floods *self;
	int error = prefixes_compile(engine, "src", given->trust, given->trust_count,
	                             &engine->mitigations.trusted, message);

	engine->floods_due = NEVER;
	if (error || (given->protect_count == 0 && !given->watches_all))
		return error;
	if (given->watches_all && config->clock)
		return fail(message, -EINVAL,
		            "a live engine cannot watch for floods everywhere; name prefixes to "
		            "protect");
	self = engine->floods = aligned_alloc(_Alignof(struct floods), size);
	if (!self)
		return conclude(message, -ENOMEM);
	memset(self, 0, size);
	self->engine = engine;
	self->watcher = config->stateful ? engine : NULL;
	self->sampler_count = samplers;
	self->detector.threshold =
		(struct flood_load){given->packets ? (double)given->packets : 1e4,
	                            (given->bits ? (double)given->bits : 1e8) / 8};
	self->detector.first_sample = NEVER;
	self->detector.seed = config->clock ? config->clock() : 0;
	error = prefixes_compile(engine, "dst", given->protect, given->protect_count,
	                         &self->watched, message);
	error = error || self->watcher ? error : create_witness(self, message);
	if (error)
		return error;
	for (size_t i = 0; i < given->protect_count; i++)
		prefix_from_public(&self->protected[i], &given -> protect[i]);
	self->watcher->floods = self;
	self->watcher->floods_due = 0;
	return conclude(message, make_samplers(self) && (given->protect_count == 0 ||
	                                                 mitigations_make_challenger(engine))
	                                 ? 0
	                                 : -ENOMEM);
}

struct cuckooflow *floods_witness(const struct floods *floods)
{
	return floods->watcher != floods->engine ? floods->watcher : NULL;
}

void floods_free(struct floods *floods)
{
	if (!floods)
		return;
	if (floods_witness(floods)) {
		floods->watcher->floods = NULL;
		cuckooflow_destroy(floods->watcher);
	}
	for (unsigned i = 0; i < floods->sampler_count; i++)
		free(floods->samplers[i].ring);
	for (size_t i = 0; i < floods->kept; i++)
		incident_free(floods->incidents[i]);
	rules_free(&floods->watched);
	free(floods->window);
	free(floods->chosen);
	free(floods);
}

static void enter_window(struct floods *self, struct flood_sample *sample)
{
	const size_t protect_count = self->engine->config.given.floods.protect_count;
	unsigned length = UINT8_MAX;

	for (size_t i = 0; i < protect_count; i++) {
		if (sample_goes_to(sample, &self->protected[i]))
			length = MIN(length, self->protected[i].length);
	}
	sample->is_protected = length < UINT8_MAX;
	sample->watched_length = sample->is_protected ? length : network_length(sample->key.family);
	if (sample->is_answered && (sample->is_protected || protect_count == 0))
		service_add(&self->detector, sample);
	self->detector.first_sample = MIN(self->detector.first_sample, sample->time);
}

/* Moves the window on, and returns the load of what may be a new flood. */
static struct flood_load move_window(struct floods *self, uint64_t end)
{
	struct flood_detector *detector = &self->detector;
	struct flood_load load = {0};
	size_t count = 0;

	detector->window_start = end - MIN(end, FLOOD_WINDOW);
	for (size_t i = 0; i < self->count; i++) {
		const struct flood_sample *sample = &self->window[i];

		if (sample->time >= detector->window_start)
			self->window[count++] = *sample;
		else if (!sample->incident && !sample->is_answered)
			usual_add(detector, sample);
	}
	for (unsigned i = 0; i < self->sampler_count; i++) {
		struct sampler *sampler = &self->samplers[i];
		const uint64_t checked =
			atomic_load_explicit(&sampler->checked, memory_order_acquire);
		uint64_t next = relaxed_load(&sampler->taken);

		for (;
		     next < checked && sampler_at(sampler, next)->time < end && count < self->room;
		     next++) {
			self->window[count] = *sampler_at(sampler, next);
			enter_window(self, &self->window[count++]);
		}
		atomic_store_explicit(&sampler->taken, next, memory_order_release);
	}
	self->count = count;
	for (size_t i = 0; i < count; i++) {
		if (!self->window[i].incident && !self->window[i].is_answered)
			load_add(&load, &self->window[i]);
	}
	return load;
}

/*
 * An incident takes the samples that go to its target, unless an earlier one has them. A network
 * that is only watched leaves out the protected addresses in it.
 */
static bool review(struct floods *self, struct incident *incident, bool only_counts)
{
	struct flood_samples own = {self->chosen};

	for (struct flood_sample *sample = self->window; sample < self->window + self->count;
	     sample++) {
		if (!sample->incident && sample->is_protected == incident->is_protected &&
		    sample_goes_to(sample, &incident->target))
			sample->incident = incident->shown.id;
		if (sample->incident == incident->shown.id)
			own.each[own.count++] = sample;
	}
	return incident_review(incident, self->engine, &self->detector, own, only_counts);
}

static void announce(const struct floods *self, struct incident *incident)
{
	const struct cuckooflow_config *config = &self->engine->config.given;

	if (config->floods.on_incident)
		config->floods.on_incident(config->context, incident_show(incident, self->engine));
}

/* It is none until it has a vector. */
static void begin_incident(struct floods *self, const struct prefix *target, bool is_protected)
{
	struct incident *incident = incident_create(self->last_id + 1, target, is_protected,
	                                            self->engine->config.given.floods.only_reports);
	size_t oldest = 0;

	if (!incident)
		return;
	if (!review(self, incident, false)) {
		for (size_t i = 0; i < self->count; i++)
			self->window[i].incident *= self->window[i].incident <= self->last_id;
		incident_free(incident);
		return;
	}
	if (self->kept == CUCKOOFLOW_INCIDENTS_KEPT) {
		while (!self->incidents[oldest]->shown.has_ended)
			oldest++;
		incident_free(self->incidents[oldest]);
		memmove(&self->incidents[oldest], &self->incidents[oldest + 1],
		        (--self->kept - oldest) * sizeof(void *));
	}
	self->incidents[self->kept++] = incident;
	self->last_id++;
	self->open++;
	announce(self, incident);
}

/*
 * A flood that moves from host to host would outrun its incidents, and use them up. So after a few
 * in one network the next takes all of that, and the last few take their whole watched prefixes.
 */
static void widen(const struct floods *self, struct prefix *target, unsigned watched, size_t room)
{
	struct prefix network = *target;
	unsigned neighbours = 0;

	prefix_shorten(&network, MIN(target->length, MAX(watched, network_length(target->family))));
	for (size_t i = 0; i < self->kept; i++) {
		const struct incident *other = self->incidents[i];

		neighbours += !other->shown.has_ended && other->target.family == network.family &&
		              prefix_contains(&network, other->target.bytes);
	}
	if (room <= VICTIMS_FEW)
		prefix_shorten(target, watched);
	else if (neighbours >= VICTIMS_FEW)
		*target = network;
}

/* Until `most` are open. */
static void find_incidents(struct floods *self, bool are_protected, size_t most)
{
	struct prefix targets[CUCKOOFLOW_OPEN_INCIDENTS_MAX];
	struct flood_samples left = {self->chosen};
	const size_t room = most - MIN(most, self->open);
	size_t found = 0;

	for (struct flood_sample *sample = self->window; sample < self->window + self->count;
	     sample++) {
		if (!sample->incident && !sample->is_answered &&
		    sample->is_protected == are_protected)
			left.each[left.count++] = sample;
	}
	samples_sort(left);
	while (left.count > 0) {
		const unsigned length = left.each[0]->watched_length;

		for (size_t more = targets_find(&self->detector, samples_take(&left, length),
		                                length, targets + found, room - found);
		     more > 0; more--, found++)
			widen(self, &targets[found], length, room - found);
	}
	for (size_t i = 0; i < found; i++)
		begin_incident(self, &targets[i], are_protected);
}

/* For the window that ends then. */
static void tick(struct floods *self, uint64_t end, bool only_counts)
{
	struct flood_load load;

	for (unsigned i = 0; i < self->sampler_count; i++) {
		if (!self->engine->config.given.clock || self->engine->finished)
			sampler_check(&self->samplers[i], self->watcher,
			              &self->watcher->shards.each[i].shard, end, SIZE_MAX);
	}
	load = move_window(self, end);
	for (size_t i = 0; i < self->kept; i++) {
		struct incident *incident = self->incidents[i];

		if (!incident->shown.has_ended && review(self, incident, only_counts)) {
			self->open -= incident->shown.has_ended;
			announce(self, incident);
		}
	}
	if (only_counts || flood_level(&self->detector, load) <= 1)
		return;
	find_incidents(self, true, CUCKOOFLOW_OPEN_INCIDENTS_MAX);
	/* What is only reported must leave room for what is to be stopped. */
	find_incidents(self, false,
	               CUCKOOFLOW_OPEN_INCIDENTS_MAX /
	                       (self->engine->config.given.floods.protect_count > 0 ? 2 : 1));
}

static bool is_idle(const struct floods *self)
{
	const struct sampler *sampler = self->samplers;

	return self->count == 0 && self->open == 0 &&
	       (self->engine->config.given.clock || sampler->made == sampler->taken);
}

void engine_watch_until(struct cuckooflow *engine, uint64_t clock)
{
	const uint64_t now = MIN(clock, NEVER - FLOOD_TICK - 1);
	struct floods *self = engine->floods;

	mitigations_expire(engine, clock);
	if (engine->floods_due > now)
		return;
	for (; self->next_tick <= now; self->next_tick += FLOOD_TICK) {
		if (is_idle(self))
			self->next_tick = now - now % FLOOD_TICK;
		tick(self, self->next_tick - MIN(self->next_tick, SAMPLE_WAIT), false);
	}
	engine->floods_due = self->next_tick;
}

void floods_finish(struct floods *floods)
{
	const uint64_t now = floods->watcher->ageing.now;

	tick(floods, MAX(now - MIN(now, ROUND_TRIP), floods->detector.window_start + FLOOD_WINDOW),
	     false);
	tick(floods, MAX(now + 1, floods->detector.window_start + FLOOD_WINDOW), true);
}

void floods_add_stats(const struct floods *floods, struct cuckooflow_stats *stats)
{
	stats->incidents = floods->last_id;
	stats->open_incidents = floods->open;
}

const struct cuckooflow_incident *cuckooflow_next_incident(struct cuckooflow *engine,
                                                           uint32_t after)
{
	for (size_t i = 0; engine->floods && i < engine->floods->kept; i++) {
		if (engine->floods->incidents[i]->shown.id > after)
			return incident_show(engine->floods->incidents[i], engine);
	}
	return NULL;
}
