/* SPDX-License-Identifier: BSD-3-Clause */
/* Small pieces that every file of the library uses: attributes, arithmetic, counted memory. */
#ifndef CUCKOO_BASE_H
#define CUCKOO_BASE_H

#include <cuckoo/common.h>

#define CUCKOO_LINE 64
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define NOINLINE static __attribute__((noinline))
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* The writer's own loads and stores of a field that readers load with acquire order. */
#define peek(field) atomic_load_explicit(field, memory_order_relaxed)
#define publish(field, value) atomic_store_explicit(field, value, memory_order_release)

/* Written once, as the library is loaded. */
extern bool cuckoo_prefetches_near __attribute__((visibility("hidden")));

/* Into the first level, for lines that are few, or that a cache is likely to hold already. */
ALWAYS_INLINE void cuckoo_prefetch_near(const void *address)
{
	__builtin_prefetch(address, 0, 3);
}

/*
 * Into the cache that suits this CPU. Intel's first level tracks only a couple of dozen misses, and
 * some models drop the prefetches beyond those, which is most of a burst. AMD's keeps up.
 */
ALWAYS_INLINE void cuckoo_prefetch(const void *address)
{
	if (cuckoo_prefetches_near)
		cuckoo_prefetch_near(address);
	else
		__builtin_prefetch(address, 0, 2);
}

/* Maps 32 random bits onto 0..range-1 without a division, for any range. */
ALWAYS_INLINE uint32_t cuckoo_scale(uint32_t random, uint32_t range)
{
	return (uint32_t)((uint64_t)random * range >> 32);
}

/* The SplitMix64 finaliser: one-to-one, and every input bit reaches every output bit. */
ALWAYS_INLINE uint64_t cuckoo_mix(uint64_t bits)
{
	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
	return bits ^ bits >> 31;
}

ALWAYS_INLINE size_t cuckoo_min(size_t a, size_t b)
{
	return a < b ? a : b;
}

/* Sets the top bit of the first byte of `word` that is `byte`, if any, and maybe of later ones. */
ALWAYS_INLINE uint64_t bytes_equal_to(uint64_t word, uint32_t byte)
{
	const uint64_t each = 0x0101010101010101U;
	uint64_t differ = word ^ byte * each;

	return (differ - each) & ~differ & each << 7;
}

/* The caller's allocator, and how much is taken from it. Writer only. */
struct cuckoo_memory {
	struct cuckoo_allocator allocator;
	size_t bytes;
};

/* Fails with -EINVAL if only one of the two functions is given. */
int cuckoo_memory_init(struct cuckoo_memory *memory, const struct cuckoo_allocator *allocator);
void *cuckoo_allocate(struct cuckoo_memory *memory, size_t size);
/* NULL is allowed, and `memory` may lie inside `block`. */
void cuckoo_release(struct cuckoo_memory *memory, void *block, size_t size);

/* Extra room that lets a small structure hold `capacity` keys despite chance clustering. */
size_t cuckoo_slack(size_t capacity);

#endif
