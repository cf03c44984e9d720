/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A sample of the packets that belong to no conversation. Each waits in a ring for half a second,
 * and is then marked if a conversation has followed. So nothing has to be counted and taken back.
 *
 * Contract: a worker fills the ring and checks its samples, and releases `checked`. The control
 * thread acquires that, takes them, and releases `taken`. Offline one thread does it all.
 */
#ifndef ENGINE_SAMPLER_H
#define ENGINE_SAMPLER_H

#include "engine/batch.h"
#include "flood/flood.h"

#define SAMPLE_WAIT (2 * (uint64_t)FLOOD_TICK)
#define SAMPLER_QUOTAS 16U /* in a ring */

/* A flood that is dropped must not thin out the sample of what still gets through. */
struct stratum {
	uint64_t tick;
	uint32_t gap; /* the mean, in packets. It doubles with each quota that a tick uses up */
	uint32_t drawn; /* the present gap */
	uint32_t left; /* of that */
	uint32_t count; /* of samples in this tick */
};

struct sampler {
	/* Constant. */
	const struct rules *watched; /* NULL for every destination */
	struct flood_sample *ring;
	uint32_t quota;
	uint32_t least_gap;

	/* The worker's own. */
	const struct cuckooflow_detail *judged; /* if set, the real verdicts of the burst */
	struct stratum strata[2];
	uint64_t draws;
	uint64_t made;

	_Atomic uint64_t checked;
	_Alignas(64) _Atomic uint64_t taken;
};

static inline struct flood_sample *sampler_at(const struct sampler *self, uint64_t number)
{
	return &self->ring[number & ((uint64_t)SAMPLER_QUOTAS * self->quota - 1)];
}

/* For IP packets that have their verdicts. */
void sampler_take(struct sampler *self, const struct classification *work, uint64_t packets);
/* By the owner of the shard, for up to `count` samples from before that time. */
void sampler_check(struct sampler *self, const struct cuckooflow *engine, const struct shard *shard,
                   uint64_t before, size_t count);

#endif
