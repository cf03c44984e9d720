/* SPDX-License-Identifier: BSD-3-Clause */
#include "engine/incident.h"

#include <math.h>

#include "engine/control.h"
#include "sketch/scramble.h"

#define QUIET_AFTER (30 * (uint64_t)MICROS_PER_SECOND)
#define NARROW_VECTORS 12U /* the later ones take all that is left of a kind */
#define SAMPLES_LEAST 16U
#define SAMPLES_ENOUGH 256U /* to find a vector before it has lasted for a whole window */

/* Parts of the threshold. */
#define LEVEL_OF_A_FLOOD (1. / 4) /* that goes on */
#define LEVEL_OF_A_VECTOR (1. / 32)
#define LEVEL_OF_PROBES (1. / 100)

struct incident *incident_create(uint32_t id, const struct prefix *target, bool is_protected,
                                 bool only_reports)
{
	struct incident *made = aligned_alloc(_Alignof(struct incident), sizeof(*made));

	if (!made)
		return NULL;
	memset(made, 0, sizeof(*made));
	made->target = *target;
	made->is_protected = is_protected;
	made->shown = (struct cuckooflow_incident){id,
	                                           prefix_to_public(target),
	                                           is_protected && !only_reports,
	                                           .start = NEVER,
	                                           .vectors = made->shown_vectors,
	                                           .droppers = made->droppers};
	return made;
}

void incident_free(struct incident *incident)
{
	for (size_t i = 0; i < incident->shown.droppers_count; i++) {
		free((char *)incident->droppers[i].label);
		free((char *)incident->droppers[i].path);
	}
	free(incident);
}

static struct mitigation *mitigation_of(const struct cuckooflow *engine,
                                        const struct incident_vector *vector)
{
	for (size_t i = 0; i < engine->mitigations.count; i++) {
		if (engine->mitigations.list[i]->vector == vector)
			return engine->mitigations.list[i];
	}
	return NULL;
}

/* The latest vectors come first, as they were found in what the earlier ones let through. */
static size_t vector_of(const struct incident *incident, const struct flood_sample *sample)
{
	for (size_t i = incident->shown.vectors_count; i-- > 0;) {
		if (vector_matches(&incident->vectors[i].traits, sample))
			return i;
	}
	return VECTORS_MAX;
}

/* A SYN that has got through a challenge, and yet has come to nothing, needs a better remedy. */
static bool is_unexplained(const struct incident *incident, const struct flood_sample *sample)
{
	const size_t i = vector_of(incident, sample);

	return i == VECTORS_MAX ||
	       (incident->shown_vectors[i].remedy.challenges && incident->vectors[i].mitigated_at &&
	        sample->time > incident->vectors[i].mitigated_at && !sample->is_dropped);
}

static void adopt_vector(struct incident *incident, const struct vector *found)
{
	size_t i = 0;
	struct incident_vector *vector = incident->vectors;
	struct vector before = {0};

	for (; i < incident->shown.vectors_count; i++, vector++) {
		before = vector->traits;
		if (vector_absorb(&vector->traits, found))
			break;
	}
	if (i == VECTORS_MAX)
		return;
	if (i == incident->shown.vectors_count) {
		incident->shown.vectors_count++;
		vector->traits = *found;
	} else if (before.shortest == vector->traits.shortest &&
	           before.longest == vector->traits.longest &&
	           before.counts[TRAIT_DST] == vector->traits.counts[TRAIT_DST]) {
		return;
	}
	vector->has_changed = true;
	vector_describe(&vector->traits, &incident->target, &vector->text);
	incident->shown_vectors[i].name = vector_name(found);
	incident->shown_vectors[i].remedy = (struct cuckooflow_mitigation){
		sizeof(struct cuckooflow_mitigation),
		.cells = vector->text.cells,
		.cells_count = vector->text.count,
		.action = {.kind = CUCKOOFLOW_ACTION_DROP},
		.challenges = vector_remedy(found) == REMEDY_CHALLENGE,
		.label = vector_name(found),
		.incident = incident->shown.id};
}

/* It takes little to add to a flood that goes on, and a whole one to renew it after a pause. */
static void find_vectors(struct incident *incident, const struct flood_detector *detector,
                         struct flood_samples samples)
{
	const double usual = 2 * usual_level(detector, &incident->target);
	const bool goes_on = incident->shown.vectors_count == 0 ||
	                     incident->active_at + FLOOD_TICK >= detector->window_start;
	struct flood_samples left = {samples.each};

	for (size_t i = 0; i < samples.count; i++) {
		struct flood_sample *sample = samples.each[i];

		if (!sample->is_answered && is_unexplained(incident, sample)) {
			samples.each[i] = left.each[left.count];
			left.each[left.count++] = sample;
		}
	}
	if (!goes_on && flood_level(detector, samples_load(left)) <= 1)
		return;
	while (left.count >= SAMPLES_LEAST &&
	       flood_level(detector, samples_load(left)) > fmax(LEVEL_OF_A_VECTOR, usual)) {
		struct flood_samples taken = left;
		struct vector found;

		vector_find(detector, &left, incident->shown.vectors_count < NARROW_VECTORS,
		            &found);
		taken.count -= left.count;
		if (taken.count >= SAMPLES_ENOUGH ||
		    (taken.count >= SAMPLES_LEAST && !samples_are_new(detector, taken) &&
		     flood_level(detector, samples_load(taken)) > LEVEL_OF_A_VECTOR))
			adopt_vector(incident, &found);
	}
}

static void count_dropper(struct incident *incident, struct cuckooflow *engine,
                          const struct flood_sample *sample)
{
	struct cuckooflow_decider *dropper = incident->droppers;
	size_t i = 0;

	for (; i < incident->shown.droppers_count; i++, dropper++) {
		if (dropper->number == sample->decider &&
		    incident->dropper_reloads[i] == sample->reloads)
			break;
	}
	if (i == incident->shown.droppers_count) {
		if (i == DROPPERS_MAX || sample->reloads != engine_generation(engine, 0)->reloads)
			return;
		*dropper = *cuckooflow_decider(engine, sample->decider);
		dropper->label = strdup(dropper->label);
		if (!dropper->label)
			return;
		dropper->path = dropper->path ? strdup(dropper->path) : NULL;
		dropper->packets = dropper->bytes = 0;
		incident->dropper_reloads[incident->shown.droppers_count++] = sample->reloads;
	}
	dropper->packets += sample->weight;
	dropper->bytes += (uint64_t)sample->weight * sample->facts.bytes;
}

static void count_sample(struct incident *incident, struct cuckooflow *engine, size_t vector,
                         struct flood_sample *sample)
{
	struct cuckooflow_incident *shown = &incident->shown;
	uint64_t source[2] = {0};

	sample->is_counted = true;
	incident->shown_vectors[vector].packets += sample->weight;
	shown->packets += sample->weight;
	shown->bytes += (uint64_t)sample->weight * sample->facts.bytes;
	shown->start = MIN(shown->start, sample->time);
	shown->last = MAX(shown->last, sample->time);
	if (!sample->repeats_source) {
		address_copy(source, flow_key_src(&sample->key), sample->key.family);
		hyperloglog_add(&incident->vectors[vector].sources,
		                scramble_bytes(1, source, sizeof(source)));
		incident->vectors[vector].samples++;
		incident->vectors[vector].datagrams += sample->weight;
	}
	if (sample->is_dropped) {
		shown->dropped += sample->weight;
		count_dropper(incident, engine, sample);
	}
}

/*
 * What could be real requests is limited, to a trickle and twice what was answered. So if a server
 * was only down for a moment, its clients are not shut out for as long as they keep asking. If
 * the rules let less than that trickle through, a limit would only cost real requests.
 */
static void keep_mitigation(struct incident *incident, struct cuckooflow *engine,
                            const struct flood_detector *detector, size_t i, double probes,
                            struct flood_load passed)
{
	struct incident_vector *vector = &incident->vectors[i];
	struct cuckooflow_mitigation *remedy = &incident->shown_vectors[i].remedy;
	struct mitigation *mitigation = mitigation_of(engine, vector);
	const bool limits = vector_remedy(&vector->traits) == REMEDY_LIMIT;
	const bool is_needed = !limits || flood_level(detector, passed) > LEVEL_OF_PROBES;

	if (limits)
		remedy->action = (struct cuckooflow_action){.kind = CUCKOOFLOW_ACTION_PASS,
		                                            .bound = CUCKOOFLOW_BOUND_LIMIT,
		                                            .amount = (uint64_t)ceil(probes)};
	remedy->id = mitigation ? mitigation->given.id : 0;
	if (incident->shown.has_ended || vector->active_at + QUIET_AFTER < detector->window_start) {
		if (mitigation)
			cuckooflow_unmitigate(engine, remedy->id, NULL);
		vector->mitigated_at = 0;
	} else if (mitigation && !vector->has_changed) {
		relaxed_store(&mitigation->rate, remedy->action.amount);
	} else if (incident->shown.is_protected &&
	           (mitigation || (is_needed && !vector->mitigated_at)) &&
	           mitigations_put(engine, remedy, NULL) == 0) { /* unless a command has ended it */
		mitigations_find(&engine->mitigations, remedy->id)->vector = vector;
		vector->mitigated_at = engine->ageing.now;
		vector->has_changed = false;
	}
}

bool incident_review(struct incident *incident, struct cuckooflow *engine,
                     const struct flood_detector *detector, struct flood_samples samples,
                     bool only_counts)
{
	struct cuckooflow_incident *shown = &incident->shown;
	const size_t known = shown->vectors_count;
	const double least = fmax(LEVEL_OF_A_FLOOD, 2 * usual_level(detector, &incident->target));
	struct flood_load loads[VECTORS_MAX + 1][2] = {0}; /* by whether it was answered */
	struct flood_load passed[VECTORS_MAX + 1] = {0}; /* and was not */
	struct flood_load whole = {0};

	if (!only_counts)
		find_vectors(incident, detector, samples);
	for (size_t i = 0; i < samples.count; i++) {
		struct flood_sample *sample = samples.each[i];
		const size_t vector = vector_of(incident, sample);

		load_add(&loads[vector][sample->is_answered], sample);
		if (!sample->is_answered && !sample->is_dropped)
			load_add(&passed[vector], sample);
		if (vector < VECTORS_MAX && !sample->is_answered)
			load_add(&whole, sample);
	}
	if (flood_level(detector, whole) > least || known == 0)
		incident->active_at = detector->window_start;
	for (size_t i = 0;
	     incident->active_at + FLOOD_WINDOW >= detector->window_start && i < samples.count;
	     i++) {
		struct flood_sample *sample = samples.each[i];

		if (!sample->is_counted && !sample->is_answered &&
		    vector_of(incident, sample) < VECTORS_MAX)
			count_sample(incident, engine, vector_of(incident, sample), sample);
	}
	shown->peak_packets = MAX(shown->peak_packets, (uint64_t)whole.packets);
	shown->peak_bytes = MAX(shown->peak_bytes, (uint64_t)whole.bytes);
	shown->has_ended = !only_counts && MAX(shown->last, incident->active_at) + QUIET_AFTER <=
	                                           detector->window_start + FLOOD_WINDOW;
	for (size_t i = 0; !only_counts && i < shown->vectors_count; i++) {
		const struct flood_load load = loads[i][false];
		const double level = flood_level(detector, load);

		if (level > LEVEL_OF_A_VECTOR || i >= known)
			incident->vectors[i].active_at = detector->window_start;
		keep_mitigation(incident, engine, detector, i,
		                2 * loads[i][true].packets +
		                        LEVEL_OF_PROBES * (level > 0 ? load.packets / level
		                                                     : threshold_packets(detector)),
		                passed[i]);
	}
	return shown->has_ended || shown->vectors_count > known;
}

/* How many sources, if they all send alike, would show so many in the sample, and in the flood. */
static double estimate_sources(double seen, double samples, double packets)
{
	double all = seen;

	if (seen >= 0.93 * samples) /* as far as the sketch can tell, none came twice */
		return packets;
	for (unsigned i = 0; i < 64; i++)
		all = seen / -expm1(-samples / all);
	return all * -expm1(-packets / all);
}

/* The vectors may share the sources that were seen, but hardly those that were not. */
static uint64_t count_sources(const struct incident *incident)
{
	struct hyperloglog all = {0};
	double unseen = 0;

	for (size_t i = 0; i < incident->shown.vectors_count; i++) {
		const struct incident_vector *vector = &incident->vectors[i];
		const double seen = (double)hyperloglog_estimate(&vector->sources);

		hyperloglog_merge(&all, &vector->sources);
		unseen +=
			estimate_sources(seen, (double)vector->samples, (double)vector->datagrams) -
			seen;
	}
	return MIN(hyperloglog_estimate(&all) + (uint64_t)llround(fmax(0, unseen)),
	           incident->shown.packets);
}

const struct cuckooflow_incident *incident_show(struct incident *incident,
                                                struct cuckooflow *engine)
{
	incident->shown.sources = count_sources(incident);
	for (size_t i = 0; i < incident->shown.vectors_count; i++) {
		const struct mitigation *mitigation = mitigation_of(engine, &incident->vectors[i]);

		incident->shown_vectors[i].remedy.id = mitigation ? mitigation->given.id : 0;
	}
	return &incident->shown;
}
