/* SPDX-License-Identifier: BSD-3-Clause */
#include "sketch/heavy_hitters.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "sketch/scramble.h"

/* Past so many packets of keys without slots, a sample of them is as good, and much cheaper. */
#define SAMPLED_FROM (1 << 19)
#define SAMPLE_BITS 3U
/* A key may go unsampled for a hundred packets, which must be under a thousandth of all bytes. */
#define SAMPLED_SHARE_BITS 17U

_Static_assert(COUNT_MIN_ROWS == 2, "add_light() and count_min_estimate() name each row");

/* Each row takes 16 of the hash's low bits, which a mask alone turns into an offset. */
static inline volume *count_min_cell(const struct count_min *sketch, uint64_t hash, unsigned row)
{
	return (volume *)((char *)sketch->cells[row] +
	                  ((uint32_t)hash >> 16 * row & (COUNT_MIN_WIDTH - 1) * sizeof(volume)));
}

static void count_min_add(struct count_min *sketch, uint64_t hash, volume amount)
{
	for (unsigned row = 0; row < COUNT_MIN_ROWS; row++)
		*count_min_cell(sketch, hash, row) += amount;
	sketch->total += amount;
}

/*
 * What other keys leave in a cell: the mean, and a margin that chance seldom crosses. That is three
 * standard deviations of single packets, and a quarter for keys that send several.
 */
static volume count_min_noise(const struct count_min *sketch)
{
	double mean = (double)sketch->total[MEASURE_PACKETS] / COUNT_MIN_WIDTH;
	double share = mean > 0 ? (1.25 + 3 / sqrt(mean)) / COUNT_MIN_WIDTH : 0;

	return (volume){(int64_t)(share * (double)sketch->total[MEASURE_PACKETS]),
	                (int64_t)(share * (double)sketch->total[MEASURE_BYTES])};
}

/* A key's least cell less that noise, and so nothing for a key that does not stand out. */
static volume count_min_estimate(const struct count_min *sketch, uint64_t hash)
{
	const volume first = *count_min_cell(sketch, hash, 0);
	const volume second = *count_min_cell(sketch, hash, 1);
	const volume least =
		first + ((second - first) & (second < first)) - count_min_noise(sketch);

	return least & (least > 0);
}

static unsigned set_of(uint64_t hash)
{
	return (hash >> 37) % HEAVY_SETS;
}

static uint16_t tag_of(uint64_t hash)
{
	return (uint16_t)(hash >> 48) | 1;
}

static bool is_full(const struct heavy_set *set)
{
	return set->tags[HEAVY_WAYS - 1] != 0;
}

/* A mask with two bits for each way whose tag is the key's. */
static inline unsigned match_tags(const struct heavy_set *set, uint64_t hash)
{
	const heavy_tags equal = (heavy_tags)(set->tags == tag_of(hash));
#ifdef __SSE2__
	return (unsigned)_mm_movemask_epi8((__m128i)equal);
#else
	unsigned matches = 0;

	for (unsigned way = 0; way < HEAVY_WAYS; way++)
		matches |= equal[way] & 3U << 2 * way;
	return matches;
#endif
}

static inline bool has_negative(volume amount)
{
#ifdef __SSE2__
	return _mm_movemask_pd((__m128d)amount) != 0;
#else
	return (amount[MEASURE_PACKETS] | amount[MEASURE_BYTES]) < 0;
#endif
}

/* The key's way in its set, or HEAVY_WAYS. */
static unsigned find(const struct heavy_hitters *self, uint64_t hash)
{
	const unsigned set = set_of(hash);

	for (unsigned left = match_tags(&self->sets[set], hash); left; left &= left - 1) {
		unsigned way = (unsigned)__builtin_ctz(left) / 2;

		if (self->slots[set][way].hash == hash)
			return way;
	}
	return HEAVY_WAYS;
}

/* For a key without a slot. While its set has room, it can have had no traffic. */
static volume estimate_other(const struct heavy_hitters *self, uint64_t hash)
{
	return is_full(&self->sets[set_of(hash)]) ? count_min_estimate(&self->others, hash)
	                                          : (volume){0};
}

/* Packets or bytes, whichever is the greater share of all, in packets of the mean size. */
static double weight_of(volume amount, double mean_size)
{
	double by_bytes = (double)amount[MEASURE_BYTES] / mean_size;

	return by_bytes > (double)amount[MEASURE_PACKETS] ? by_bytes
	                                                  : (double)amount[MEASURE_PACKETS];
}

/* A way that is free or has been freed for a key of this volume, or else HEAVY_WAYS. */
static unsigned make_room(struct heavy_hitters *self, unsigned set, volume claim)
{
	const struct heavy_slot *slots = self->slots[set];
	const double mean_size = (double)(self->total[MEASURE_BYTES] + 1) /
	                         (double)(self->total[MEASURE_PACKETS] + 1);
	unsigned lightest = 0;
	double least = INFINITY;

	for (unsigned way = 0; way < HEAVY_WAYS; way++) {
		double weight;

		if (!self->sets[set].tags[way])
			return way;
		weight = weight_of(slots[way].counted + slots[way].earlier, mean_size);
		if (weight < least) {
			least = weight;
			lightest = way;
		}
	}
	/* The margin keeps equal keys from taking turns, and losing their peers each time. */
	least *= 1.25;
	self->sets[set].bar = count_min_noise(&self->others) +
	                      (volume){(int64_t)least, (int64_t)(least * mean_size)};
	if (weight_of(claim, mean_size) <= least)
		return HEAVY_WAYS;
	count_min_add(&self->others, slots[lightest].hash, slots[lightest].counted);
	return lightest;
}

/* Counts traffic of a key that has no slot. Returns the slot if it takes one, with no name yet. */
static struct heavy_slot *offer(struct heavy_hitters *self, uint64_t hash, volume counted,
                                volume earlier)
{
	const unsigned set = set_of(hash);
	struct heavy_slot *slot;
	unsigned way;

	earlier += estimate_other(self, hash);
	way = make_room(self, set, counted + earlier);
	if (way == HEAVY_WAYS) {
		count_min_add(&self->others, hash, counted);
		return NULL;
	}
	self->taken += !self->sets[set].tags[way];
	self->sets[set].tags[way] = tag_of(hash);
	slot = &self->slots[set][way];
	slot->hash = hash;
	slot->counted = counted;
	slot->earlier = earlier;
	hyperloglog_clear(&slot->peers);
	return slot;
}

/* Any packet, with no short cut. */
__attribute__((noinline)) static void add_slowly(struct heavy_hitters *self,
                                                 const struct heavy_batch *batch, unsigned index)
{
	const uint64_t hash = batch->keys[index];
	const unsigned way = find(self, hash);
	struct heavy_slot *slot;

	self->total += batch->amounts[index];
	if (way < HEAVY_WAYS) {
		slot = &self->slots[set_of(hash)][way];
		slot->counted += batch->amounts[index];
	} else {
		slot = offer(self, hash, batch->amounts[index], (volume){0});
		if (!slot)
			return;
		slot->name = batch->name(batch->context, index);
	}
	hyperloglog_add(&slot->peers, batch->peers[index]);
}

/* It has no branch, since in most traffic neither kind is rare. */
static void split(const struct heavy_hitters *self, const struct heavy_batch *batch,
                  struct heavy_plan *plan)
{
	const uint64_t *keys = batch->keys;
	const size_t count = batch->count;
	size_t light = 0;

	for (size_t i = 0; i < count; i++) {
		const uint64_t hash = keys[i];

		plan->light[light] = plan->tagged[i - light] = (uint8_t)i;
		light += !match_tags(&self->sets[set_of(hash)], hash);
	}
	plan->light_count = light;
	plan->tagged_count = count - light;
}

/* Returns how many remain. */
static size_t leave_out(uint8_t indexes[], size_t count, uint64_t unwanted)
{
	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		indexes[kept] = indexes[i];
		kept += !(unwanted >> indexes[i] & 1);
	}
	return kept;
}

/* While a slot is free, a new key must get it with its first packet. */
static bool may_sample(const struct heavy_hitters *self, const struct heavy_batch *batch)
{
	return self->taken == HEAVY_SLOTS && self->others.total[MEASURE_PACKETS] >= SAMPLED_FROM &&
	       self->total[MEASURE_BYTES] >> SAMPLED_SHARE_BITS >= batch->largest;
}

static void sample_light(struct heavy_hitters *self, const struct heavy_batch *batch,
                         struct heavy_plan *plan)
{
	const size_t stride = (size_t)1 << SAMPLE_BITS;
	const size_t count = plan->light_count;
	size_t kept = 0;

	for (size_t i = scramble(batch->keys[0] + (uint64_t)self->total[MEASURE_PACKETS]) % stride;
	     i < count; i += stride) {
		const uint8_t index = plan->light[i];

		plan->light[kept++] = index;
		for (unsigned row = 0; row < COUNT_MIN_ROWS; row++)
			__builtin_prefetch(count_min_cell(&self->others, batch->keys[index], row));
	}
	plan->light_count = kept;
	plan->sample_bits = SAMPLE_BITS;
}

void heavy_hitters_plan(struct heavy_hitters *self, const struct heavy_batch *batch,
                        struct heavy_plan *plan)
{
	split(self, batch, plan);
	if (batch->left_out) {
		plan->light_count = leave_out(plan->light, plan->light_count, batch->left_out);
		plan->tagged_count = leave_out(plan->tagged, plan->tagged_count, batch->left_out);
	}
	plan->sample_bits = 0;
	if (plan->light_count > 0 && may_sample(self, batch))
		sample_light(self, batch, plan);
	for (size_t i = 0, count = plan->tagged_count; i < count; i++) {
		const uint64_t hash = batch->keys[plan->tagged[i]];
		const unsigned set = set_of(hash);
		struct heavy_slot *slot =
			&self->slots[set][__builtin_ctz(match_tags(&self->sets[set], hash)) / 2];

		plan->slots[i] = slot;
		__builtin_prefetch(slot);
		hyperloglog_prefetch(&slot->peers, batch->peers[plan->tagged[i]]);
	}
}

/*
 * Returns how many of them may have earned a slot, and leaves those in `light` with their own
 * amount still to be counted.
 */
static size_t add_light(struct heavy_hitters *self, const struct heavy_batch *batch,
                        struct heavy_plan *plan)
{
	const uint64_t *keys = batch->keys;
	const volume *amounts = batch->amounts;
	const unsigned sample_bits = plan->sample_bits;
	volume total = {0};
	size_t left = 0;

	for (size_t i = 0, count = plan->light_count; i < count; i++) {
		const uint8_t index = plan->light[i];
		const uint64_t hash = keys[index];
		const volume bar = self->sets[set_of(hash)].bar;
		volume *first = count_min_cell(&self->others, hash, 0);
		volume *second = count_min_cell(&self->others, hash, 1);
		volume amount = amounts[index] << sample_bits;

		if (__builtin_expect(
			    has_negative((bar - *first - amount) & (bar - *second - amount)),
			    false)) {
			amount -= amounts[index];
			plan->light[left++] = index;
		}
		*first += amount;
		*second += amount;
		total += amount;
	}
	self->others.total += total;
	self->total += total;
	return left;
}

/* No key moves until the plan has been carried out. */
void heavy_hitters_add(struct heavy_hitters *self, const struct heavy_batch *batch,
                       struct heavy_plan *plan)
{
	size_t left = add_light(self, batch, plan);
	volume total = {0};

	for (size_t i = 0; i < plan->tagged_count; i++) {
		const uint8_t index = plan->tagged[i];
		struct heavy_slot *slot = plan->slots[i];

		if (__builtin_expect(slot->hash != batch->keys[index], false)) {
			plan->light[left++] = index;
			continue;
		}
		slot->counted += batch->amounts[index];
		total += batch->amounts[index];
		hyperloglog_add(&slot->peers, batch->peers[index]);
	}
	self->total += total;
	for (size_t i = 0; i < left; i++)
		add_slowly(self, batch, plan->light[i]);
}

static void merge_set(struct heavy_hitters *self, const struct heavy_hitters *other, unsigned set)
{
	for (unsigned way = 0; way < HEAVY_WAYS && self->sets[set].tags[way]; way++) {
		struct heavy_slot *slot = &self->slots[set][way];
		unsigned twin = find(other, slot->hash);

		if (twin == HEAVY_WAYS) {
			slot->earlier += estimate_other(other, slot->hash);
			continue;
		}
		slot->counted += other->slots[set][twin].counted;
		slot->earlier += other->slots[set][twin].earlier;
		hyperloglog_merge(&slot->peers, &other->slots[set][twin].peers);
	}
}

/* Which are new is settled first, since one of them may displace a key that both have. */
static void adopt_new_keys(struct heavy_hitters *self, const struct heavy_hitters *other,
                           unsigned set)
{
	const struct heavy_slot *newcomers[HEAVY_WAYS];
	unsigned count = 0;

	for (unsigned way = 0; way < HEAVY_WAYS && other->sets[set].tags[way]; way++) {
		if (find(self, other->slots[set][way].hash) == HEAVY_WAYS)
			newcomers[count++] = &other->slots[set][way];
	}
	for (unsigned i = 0; i < count; i++) {
		const struct heavy_slot *from = newcomers[i];
		struct heavy_slot *slot = offer(self, from->hash, from->counted, from->earlier);

		if (slot) {
			slot->name = from->name;
			hyperloglog_merge(&slot->peers, &from->peers);
		}
	}
}

void heavy_hitters_merge(struct heavy_hitters *self, const struct heavy_hitters *other)
{
	self->total += other->total;
	for (unsigned set = 0; set < HEAVY_SETS; set++) {
		merge_set(self, other, set);
		adopt_new_keys(self, other, set);
	}
	for (unsigned row = 0; row < COUNT_MIN_ROWS; row++) {
		for (unsigned column = 0; column < COUNT_MIN_WIDTH; column++)
			self->others.cells[row][column] += other->others.cells[row][column];
	}
	self->others.total += other->others.total;
}

void heavy_hitters_clear(struct heavy_hitters *self)
{
	memset(self, 0, offsetof(struct heavy_hitters, slots));
}

static int compare_ranks(const void *left, const void *right, void *context)
{
	const struct heavy_rank *a = left;
	const struct heavy_rank *b = right;
	const enum measure first = *(const enum measure *)context;

	for (unsigned i = 0; i < MEASURES; i++) {
		unsigned measure = (first + i) % MEASURES;

		if (a->estimate[measure] != b->estimate[measure])
			return a->estimate[measure] > b->estimate[measure] ? -1 : 1;
	}
	return memcmp(&a->slot->name, &b->slot->name, sizeof(a->slot->name));
}

size_t heavy_hitters_rank(const struct heavy_hitters *self, enum measure measure,
                          struct heavy_rank ranks[HEAVY_SLOTS])
{
	size_t count = 0;

	for (unsigned set = 0; set < HEAVY_SETS; set++) {
		for (unsigned way = 0; way < HEAVY_WAYS && self->sets[set].tags[way]; way++) {
			const struct heavy_slot *slot = &self->slots[set][way];
			/* A key that got its slot by others' traffic has little to show since. */
			volume is_borne_out = slot->earlier <= slot->counted;

			ranks[count++] = (struct heavy_rank){
				slot, slot->counted + (slot->earlier & is_borne_out)};
		}
	}
	qsort_r(ranks, count, sizeof(*ranks), compare_ranks, &measure);
	return count;
}
