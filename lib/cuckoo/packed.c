/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A bucket may straddle words and is reordered when semi-sorted, so a reader can see it torn.
 * Each write is therefore bracketed by a version. A reader takes the versions of both buckets
 * before and after it reads them, and where it cannot trust what it saw, it answers "maybe"
 * and does not wait. A move writes the destination first, so the fingerprint is always in one.
 */
#include "packed.h"

#include <errno.h>
#include <pthread.h>

#define LOAD_PER_MILLE 965U /* the first refusal comes at about 97.5% */
#define VERSIONS_MAX 256U
#define NIBBLE_CODE_BITS 12U

/* A fingerprint is never 0, which marks an empty slot. */
struct item {
	uint32_t fingerprint;
	uint32_t buckets[2];
};

struct bucket {
	uint32_t slots[PACKED_SLOTS];
};

/* Written once, before the first semi-sorted filter exists. */
static uint16_t nibbles_of_code[1U << NIBBLE_CODE_BITS];
static pthread_once_t nibbles_once = PTHREAD_ONCE_INIT;

/* Four nibbles in rising order have only 3,876 combinations, so their rank fits 12 bits. */
static unsigned nibble_code(unsigned a, unsigned b, unsigned c, unsigned d)
{
	return a + b * (b + 1) / 2 + c * (c + 1) * (c + 2) / 6 +
	       d * (d + 1) * (d + 2) * (d + 3) / 24;
}

static void build_nibble_table(void)
{
	for (unsigned all = 0; all <= UINT16_MAX; all++) {
		unsigned a = all & 15;
		unsigned b = all >> 4 & 15;
		unsigned c = all >> 8 & 15;
		unsigned d = all >> 12;

		if (a <= b && b <= c && c <= d)
			nibbles_of_code[nibble_code(a, b, c, d)] = (uint16_t)all;
	}
}

uint32_t packed_buckets_for(size_t capacity)
{
	uint64_t slots = (uint64_t)(capacity + cuckoo_slack(capacity)) * 1000 / LOAD_PER_MILLE;

	return (uint32_t)(slots / PACKED_SLOTS / 2 + 1) * 2;
}

static size_t word_bytes(const struct packed_filter *filter)
{
	uint64_t buckets = (uint64_t)filter->shape.base_buckets << filter->shape.doublings;

	/* read_bits() looks one word past the field. */
	return (buckets * filter->bucket_bits / 64 + 2) * sizeof(uint64_t);
}

static size_t version_bytes(const struct packed_filter *filter)
{
	return ((size_t)filter->version_mask + 1) * sizeof(uint32_t);
}

int packed_init(struct packed_filter *filter, const struct packed_shape *shape,
                struct cuckoo_memory *memory)
{
	uint32_t buckets = shape->base_buckets << shape->doublings;

	*filter = (struct packed_filter){
		.shape = *shape,
		.bucket_bits = PACKED_SLOTS * (shape->fingerprint_bits - shape->semi_sorted),
		.version_mask = buckets >= 64 * VERSIONS_MAX ? VERSIONS_MAX - 1 : 15};
	if (shape->semi_sorted)
		pthread_once(&nibbles_once, build_nibble_table);
	filter->words = cuckoo_allocate(memory, word_bytes(filter));
	filter->versions = cuckoo_allocate(memory, version_bytes(filter));
	return filter->words && filter->versions ? 0 : -ENOMEM;
}

void packed_free(struct packed_filter *filter, struct cuckoo_memory *memory)
{
	cuckoo_release(memory, (void *)filter->versions, version_bytes(filter));
	cuckoo_release(memory, (void *)filter->words, word_bytes(filter));
}

ALWAYS_INLINE uint32_t low_bits(uint64_t value, unsigned width)
{
	return (uint32_t)(value & (((uint64_t)1 << width) - 1));
}

/*
 * A bucket number is a base part and `doublings` low bits. Dropping the highest of those gives
 * the same item's bucket in the chain's previous filter, which filter.c relies on. The base parts
 * of the two buckets add up to an odd number, so they differ and need no power of two.
 */
ALWAYS_INLINE uint32_t other_bucket(const struct packed_shape *shape, uint32_t bucket,
                                    uint32_t fingerprint)
{
	uint64_t random = cuckoo_mix(fingerprint);
	uint32_t sum = cuckoo_scale((uint32_t)(random >> 32), shape->base_buckets) | 1;
	uint32_t base = bucket >> shape->doublings;

	base = sum - base + (sum < base ? shape->base_buckets : 0);
	return base << shape->doublings | low_bits(bucket ^ random, shape->doublings);
}

ALWAYS_INLINE struct item item_of(const struct packed_shape *shape, uint64_t hash)
{
	uint64_t more = cuckoo_mix(hash);
	uint32_t values = low_bits(UINT64_MAX, shape->fingerprint_bits);
	uint32_t fingerprint = 1 + cuckoo_scale((uint32_t)(more >> 32), values);
	uint32_t base = cuckoo_scale((uint32_t)(hash >> 32), shape->base_buckets);
	uint32_t bucket = base << shape->doublings | low_bits(more, shape->doublings);

	return (struct item){fingerprint, {bucket, other_bucket(shape, bucket, fingerprint)}};
}

/* The 64 bits from bit `at` on. */
ALWAYS_INLINE uint64_t read_bits(const struct packed_filter *filter, uint64_t at)
{
	const _Atomic uint64_t *word = &filter->words[at / 64];

	return atomic_load_explicit(&word[0], memory_order_acquire) >> at % 64 |
	       atomic_load_explicit(&word[1], memory_order_acquire) << 1 << (63 - at % 64);
}

static void write_bits(struct packed_filter *filter, uint64_t at, unsigned width, uint64_t value)
{
	_Atomic uint64_t *word = &filter->words[at / 64];
	uint64_t change = low_bits(read_bits(filter, at) ^ value, width);
	uint64_t parts[2] = {change << at % 64, change >> 1 >> (63 - at % 64)};

	for (unsigned i = 0; i < 2; i++) {
		if (parts[i])
			publish(&word[i], peek(&word[i]) ^ parts[i]);
	}
}

ALWAYS_INLINE struct bucket read_bucket(const struct packed_filter *filter, uint32_t position)
{
	uint64_t at = (uint64_t)position * filter->bucket_bits;
	unsigned width = filter->shape.fingerprint_bits;
	uint64_t bits = read_bits(filter, at);
	uint64_t nibbles = 0;
	struct bucket bucket;

	if (filter->shape.semi_sorted) {
		nibbles = nibbles_of_code[low_bits(bits, NIBBLE_CODE_BITS)];
		bits >>= NIBBLE_CODE_BITS;
		at += NIBBLE_CODE_BITS;
		width -= 4;
	}
	for (unsigned i = 0; i < PACKED_SLOTS; i++, at += width, bits >>= width, nibbles >>= 4) {
		if (filter->bucket_bits > 64)
			bits = read_bits(filter, at);
		bucket.slots[i] = (uint32_t)((nibbles & 15) << width) | low_bits(bits, width);
	}
	return bucket;
}

static void sort_slots(uint32_t slots[PACKED_SLOTS])
{
	static const uint8_t network[][2] = {{0, 1}, {2, 3}, {0, 2}, {1, 3}, {1, 2}};

	for (size_t i = 0; i < sizeof(network) / sizeof(network[0]); i++) {
		uint32_t a = slots[network[i][0]];
		uint32_t b = slots[network[i][1]];

		slots[network[i][0]] = a < b ? a : b;
		slots[network[i][1]] = a < b ? b : a;
	}
}

static void write_bucket(struct packed_filter *filter, uint32_t position, struct bucket bucket)
{
	_Atomic uint32_t *version = &filter->versions[position & filter->version_mask];
	uint32_t before = peek(version);
	uint64_t at = (uint64_t)position * filter->bucket_bits;
	unsigned width = filter->shape.fingerprint_bits;
	uint32_t *slots = bucket.slots;

	publish(version, before + 1);
	if (filter->shape.semi_sorted) {
		width -= 4;
		sort_slots(slots);
		write_bits(filter, at, NIBBLE_CODE_BITS,
		           nibble_code(slots[0] >> width, slots[1] >> width, slots[2] >> width,
		                       slots[3] >> width));
		at += NIBBLE_CODE_BITS;
	}
	for (unsigned i = 0; i < PACKED_SLOTS; i++, at += width)
		write_bits(filter, at, width, slots[i]);
	publish(version, before + 2);
}

ALWAYS_INLINE bool holds(const struct packed_filter *filter, uint32_t position,
                         uint32_t fingerprint)
{
	struct bucket bucket = read_bucket(filter, position);
	bool found = false;

	for (unsigned i = 0; i < PACKED_SLOTS; i++)
		found |= bucket.slots[i] == fingerprint;
	return found;
}

static bool exchange(struct packed_filter *filter, uint32_t position, uint32_t from, uint32_t to)
{
	struct bucket bucket = read_bucket(filter, position);

	for (unsigned i = 0; i < PACKED_SLOTS; i++) {
		if (bucket.slots[i] == from) {
			bucket.slots[i] = to;
			write_bucket(filter, position, bucket);
			return true;
		}
	}
	return false;
}

ALWAYS_INLINE void prefetch_bucket(const struct packed_filter *filter, uint32_t position)
{
	cuckoo_prefetch(
		(const void *)&filter->words[(uint64_t)position * filter->bucket_bits / 64]);
}

static bool has_room(const void *filter, uint32_t position)
{
	return holds(filter, position, 0);
}

static unsigned list_exits(const void *owner, uint32_t position, struct cuckoo_hop *hops)
{
	const struct packed_filter *filter = owner;
	struct bucket bucket = read_bucket(filter, position);

	for (uint8_t i = 0; i < PACKED_SLOTS; i++) {
		hops[i] = (struct cuckoo_hop){
			.bucket = other_bucket(&filter->shape, position, bucket.slots[i]),
			.slot = i};
		prefetch_bucket(filter, hops[i].bucket);
	}
	return PACKED_SLOTS;
}

static void move(void *filter, uint32_t from, const struct cuckoo_hop *hop)
{
	uint32_t fingerprint = read_bucket(filter, from).slots[hop->slot];

	exchange(filter, hop->bucket, 0, fingerprint);
	exchange(filter, from, fingerprint, 0);
}

/*
 * The queue is on the stack, because it would outweigh a small filter that kept it. Not inlined,
 * so that only the adds which search pay for the large frame.
 */
NOINLINE int add_by_moving(struct packed_filter *filter, struct item item)
{
	static const struct cuckoo_search_ops ops = {has_room, list_exits, move};
	struct cuckoo_hop queue[SEARCH_BUDGET_DEFAULT + PACKED_SLOTS];
	size_t buckets = (size_t)filter->shape.base_buckets << filter->shape.doublings;
	struct cuckoo_search search = {
		.queue = queue, .budget = (uint32_t)cuckoo_min(SEARCH_BUDGET_DEFAULT, 8 * buckets)};
	int choice = cuckoo_make_room(&search, &ops, filter, item.buckets, 2);

	if (choice < 0)
		return choice;
	filter->moves += search.moves;
	exchange(filter, item.buckets[choice], 0, item.fingerprint);
	return 0;
}

int packed_add(struct packed_filter *filter, uint64_t hash)
{
	struct item item = item_of(&filter->shape, hash);

	if (exchange(filter, item.buckets[0], 0, item.fingerprint) ||
	    exchange(filter, item.buckets[1], 0, item.fingerprint))
		return 0;
	return add_by_moving(filter, item);
}

int packed_remove(struct packed_filter *filter, uint64_t hash)
{
	struct item item = item_of(&filter->shape, hash);

	if (exchange(filter, item.buckets[0], item.fingerprint, 0) ||
	    exchange(filter, item.buckets[1], item.fingerprint, 0))
		return 0;
	return -ENOENT;
}

ALWAYS_INLINE uint32_t version_of(const struct packed_filter *filter, uint32_t position)
{
	return atomic_load_explicit(&filter->versions[position & filter->version_mask],
	                            memory_order_acquire);
}

uint64_t packed_contains(const struct packed_filter *filter, const uint64_t hashes[],
                         unsigned count)
{
	struct item items[CUCKOO_BURST_MAX];
	uint64_t present = 0;

	for (unsigned i = 0; i < count; i++) {
		items[i] = item_of(&filter->shape, hashes[i]);
		prefetch_bucket(filter, items[i].buckets[0]);
		prefetch_bucket(filter, items[i].buckets[1]);
	}
	for (unsigned i = 0; i < count; i++) {
		const uint32_t *buckets = items[i].buckets;
		uint32_t first = version_of(filter, buckets[0]);
		uint32_t second = version_of(filter, buckets[1]);
		bool maybe = (first | second) & 1;

		maybe |= holds(filter, buckets[0], items[i].fingerprint);
		maybe |= holds(filter, buckets[1], items[i].fingerprint);
		maybe |= version_of(filter, buckets[0]) != first;
		maybe |= version_of(filter, buckets[1]) != second;
		present |= (uint64_t)maybe << i;
	}
	return present;
}
