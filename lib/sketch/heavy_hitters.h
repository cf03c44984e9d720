/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The keys with the most packets or bytes, in fixed memory. It has no lock of its own.
 *
 * A key with a slot is counted there exactly, and its peers by HyperLogLog. All others share a
 * Count-Min sketch, and one that outgrows the lightest key of its set there takes that key's slot.
 * Once those others have sent very many packets, the sketch gets only a random sample of them.
 * A key is known by its hash, which must be keyed alike in all that are merged. All zero is empty.
 */
#ifndef SKETCH_HEAVY_HITTERS_H
#define SKETCH_HEAVY_HITTERS_H

#include <stddef.h>

#include "sketch/hyperloglog.h"

#define COUNT_MIN_ROWS 2U
#define COUNT_MIN_WIDTH 4096U
#define HEAVY_SETS 128U
#define HEAVY_WAYS 8U
#define HEAVY_BATCH_MAX 64U
#define HEAVY_SLOTS (HEAVY_SETS * HEAVY_WAYS)

/* Packets and bytes, which one instruction adds. */
typedef int64_t volume __attribute__((vector_size(16)));

enum measure {
	MEASURE_PACKETS,
	MEASURE_BYTES,
	MEASURES
};

struct count_min {
	volume cells[COUNT_MIN_ROWS][COUNT_MIN_WIDTH];
	volume total;
};

/* What the caller needs to show a key. */
struct heavy_name {
	uint8_t kind;
	uint8_t bytes[16];
};

typedef uint16_t heavy_tags __attribute__((vector_size(2 * HEAVY_WAYS)));

struct heavy_set {
	heavy_tags tags; /* 0 is a free slot; they fill in order */
	volume bar; /* a key whose cells are no higher cannot have earned a slot */
};

struct heavy_slot {
	volume counted; /* in this slot */
	volume earlier; /* Count-Min's estimate of the rest */
	uint64_t hash;
	struct heavy_name name;
	struct hyperloglog peers;
};

struct heavy_hitters {
	_Alignas(64) struct heavy_set sets[HEAVY_SETS];
	struct count_min others;
	volume total;
	unsigned taken; /* slots */
	struct heavy_slot slots[HEAVY_SETS][HEAVY_WAYS];
};

struct heavy_batch {
	const uint64_t *keys; /* both are hashes */
	const uint64_t *peers;
	const volume *amounts;
	unsigned count; /* at most HEAVY_BATCH_MAX */
	uint32_t largest; /* the most bytes of any one */
	uint64_t left_out; /* a mask of those that do not count */
	/* Called only for a key that takes a slot. */
	struct heavy_name (*name)(const void *context, unsigned index);
	const void *context;
};

/* The indexes of a batch's packets, by whether their set has their key's tag. */
struct heavy_plan {
	uint8_t light[HEAVY_BATCH_MAX];
	uint8_t tagged[HEAVY_BATCH_MAX];
	struct heavy_slot *slots[HEAVY_BATCH_MAX]; /* of the tagged */
	size_t light_count;
	size_t tagged_count;
	unsigned sample_bits; /* a light packet stands for two to this power */
};

struct heavy_rank {
	const struct heavy_slot *slot;
	volume estimate;
};

/* A batch goes in by two calls. Between them, the memory that it needs is on its way. */
void heavy_hitters_plan(struct heavy_hitters *self, const struct heavy_batch *batch,
                        struct heavy_plan *plan);
void heavy_hitters_add(struct heavy_hitters *self, const struct heavy_batch *batch,
                       struct heavy_plan *plan);
void heavy_hitters_merge(struct heavy_hitters *self, const struct heavy_hitters *other);
void heavy_hitters_clear(struct heavy_hitters *self);
/* Every key that has a slot, the heaviest first. Returns how many. */
size_t heavy_hitters_rank(const struct heavy_hitters *self, enum measure measure,
                          struct heavy_rank ranks[HEAVY_SLOTS]);

#endif
