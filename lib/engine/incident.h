/* SPDX-License-Identifier: BSD-3-Clause */
/* One target's flood: its vectors, its counts and its mitigations. Control thread only. */
#ifndef ENGINE_INCIDENT_H
#define ENGINE_INCIDENT_H

#include "engine/internal.h"
#include "flood/flood.h"
#include "sketch/hyperloglog.h"

#define DROPPERS_MAX 8U

struct incident {
	struct cuckooflow_incident shown;
	struct prefix target;
	bool is_protected; /* its target is, even if it only proposes remedies */
	uint64_t active_at;
	struct cuckooflow_decider droppers[DROPPERS_MAX];
	uint32_t dropper_reloads[DROPPERS_MAX]; /* the statistic, for which each number holds */
	struct cuckooflow_vector shown_vectors[VECTORS_MAX];
	struct incident_vector {
		struct hyperloglog sources; /* of its samples */
		uint64_t samples;
		uint64_t datagrams; /* that those stand for */
		struct vector traits;
		struct vector_text text;
		uint64_t active_at;
		uint64_t mitigated_at; /* 0 unless it has been, and has not been quiet since */
		bool has_changed;
	} vectors[VECTORS_MAX];
};

/* NULL when out of memory. */
struct incident *incident_create(uint32_t id, const struct prefix *target, bool is_protected,
                                 bool only_reports);
void incident_free(struct incident *incident);

/*
 * At each tick, with the window's samples that go to its target. Returns whether it has a new
 * vector or has ended. With `only_counts` it looks for neither.
 */
bool incident_review(struct incident *incident, struct cuckooflow *engine,
                     const struct flood_detector *detector, struct flood_samples samples,
                     bool only_counts);
/* Brings what is shown up to date. */
const struct cuckooflow_incident *incident_show(struct incident *incident,
                                                struct cuckooflow *engine);

#endif
