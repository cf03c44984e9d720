/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The mitigations in force.
 *
 * Contract: with each change the control thread releases a new set, and frees the old
 * one after a grace period. Workers acquire the set in mitigate(), and write only budgets, counts
 * and proofs.
 */
#ifndef ENGINE_MITIGATION_SET_H
#define ENGINE_MITIGATION_SET_H

#include "flood/challenge.h"
#include "policy/budget.h"
#include "policy/rules.h"

#define VECTORS_MAX 24U /* of one incident */
#define MITIGATIONS_ALL_MAX \
	(CUCKOOFLOW_MITIGATIONS_MAX + CUCKOOFLOW_OPEN_INCIDENTS_MAX * VECTORS_MAX)

struct mitigation {
	/* Constant. */
	struct cuckooflow_mitigation given;
	struct rules rule;

	_Atomic uint64_t rate; /* of a limit; written by the control thread, relaxed */

	/* Control thread only, as is the id. */
	uint64_t expires_at; /* 0 until the clock has started */
	const void *vector; /* of the incident that has put it in force */

	/* Written by any worker, relaxed. */
	_Alignas(64) budget_t budget;
	_Atomic uint64_t packets;
	_Atomic uint64_t bytes;

	struct cuckooflow_cell cells[]; /* and then their text */
};

/* Constant. Trusted sources come first, with no mitigation, then the drops, and then the rest. */
struct mitigation_set {
	struct query asked[FAMILY_COUNT]; /* a mask of the fields that any of them has */
	struct classifier *classifiers[FAMILY_COUNT];
	size_t count;
	bool challenges;
	struct mitigation *each[MITIGATIONS_ALL_MAX + 1];
	struct pattern *patterns[FAMILY_COUNT][MITIGATIONS_ALL_MAX + 1];
};

struct mitigations {
	struct mitigation_set *_Atomic in_force; /* NULL while there are none */
	struct challenger *_Atomic challenger; /* released once it is needed, and then constant */
	struct rules trusted; /* constant: one rule or none */

	/* Control thread only. */
	struct mitigation *list[MITIGATIONS_ALL_MAX];
	size_t count;
	uint32_t last_id;
	uint64_t due; /* when one may end */
	struct cuckooflow_mitigation shown;
};

static inline bool rule_matches(const struct rules *rule, const struct flow_key *key)
{
	const struct pattern *pattern = rule->count > 0 ? rule->patterns[key->family][0] : NULL;
	struct query query;

	if (!pattern)
		return false;
	query_set(&query, key, key->family, (struct packet_facts){0});
	return pattern_matches(pattern, &query);
}

#endif
