/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What a policy's deciders have decided so far, and their rate limits' budgets.
 *
 * Contract: each worker writes its own counts, relaxed, and any budget. The rest is constant while
 * workers can reach it. The functions are the control thread's.
 */
#ifndef ENGINE_DECIDERS_H
#define ENGINE_DECIDERS_H

#include "flow/decisions.h"
#include "policy/policy.h"

struct decider_count {
	_Atomic uint64_t packets;
	_Atomic uint64_t bytes;
	_Atomic uint64_t dropped; /* only for the sample of drops, and not inherited */
};

/* Any worker writes it: see drops.h. */
struct drop_mark {
	_Atomic uint64_t due; /* the time of the next sample */
	_Atomic uint64_t reported; /* the drops up to the last one */
};

/* Each array goes by decider. All zero is allowed for deciders_free(). */
struct deciders {
	uint32_t *decisions; /* what a flow that is learned from it gets */
	budget_t *budgets;
	struct decider_count
		*counts; /* a row for each worker, and then one from earlier policies */
	size_t row_size;
	unsigned workers;
	budget_t *openings; /* for `max_conn_rate` */
	struct drop_mark *drop_marks;
};

/* Returns false when out of memory. Free them either way. */
bool deciders_init(struct deciders *deciders, const struct policy *policy, unsigned workers);
void deciders_free(struct deciders *deciders);

static inline struct decider_count *deciders_row(const struct deciders *deciders, unsigned worker)
{
	return &deciders->counts[worker * deciders->row_size];
}

void deciders_total(const struct deciders *deciders, uint32_t decider, uint64_t *packets,
                    uint64_t *bytes);

/* For each decider of `old`, the one of `fresh` that takes over its counts. NULL when out of
 * memory.
 */
uint32_t *deciders_find_heirs(const struct policy *old, const struct policy *fresh);
/* Just before workers can reach `fresh`, so that a reload lets no extra connections in. */
void deciders_inherit_openings(struct deciders *fresh, const struct deciders *old,
                               const uint32_t heirs[], size_t count);
/* Once no worker counts in `old` any more. */
void deciders_inherit(struct deciders *fresh, const struct deciders *old, const uint32_t heirs[],
                      size_t count);

#endif
