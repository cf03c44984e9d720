/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What the cuckoo table and the cuckoo filter share: hashing, memory and CPU paths.
 * Every call that can fail returns 0 or a negative errno value.
 */
#ifndef CUCKOO_COMMON_H
#define CUCKOO_COMMON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define CUCKOO_API __attribute__((visibility("default")))

/* A burst call answers with one bit a key, so it looks at no more than this many. */
#define CUCKOO_BURST_MAX 64U
#define CUCKOO_KEY_SIZE_MAX 65536U
#define CUCKOO_CAPACITY_MAX 2000000000U

/* Runs the statement that follows with `i` set to each 1 bit of `mask`, lowest first. */
#define CUCKOO_FOR_EACH_BIT(i, mask) \
	for (uint64_t i##_rest = (mask), i; \
	     i##_rest != 0 && ((i) = (uint64_t)__builtin_ctzll(i##_rest), true); \
	     i##_rest &= i##_rest - 1)

enum cuckoo_hash_kind {
	CUCKOO_HASH_AES, /* a few keyed AES rounds: the fastest */
	CUCKOO_HASH_TABULATION, /* simple tabulation: 2 KiB of tables for each key byte */
	CUCKOO_HASH_CUSTOM,
};

/* Readers call it concurrently. Its result is mixed again, so any of its bits may be weak. */
typedef uint64_t cuckoo_hash_fn(const void *key, size_t size, uint64_t seed);

struct cuckoo_hash_config {
	enum cuckoo_hash_kind kind;
	cuckoo_hash_fn *custom;
	/* 0 draws a secret from the kernel. Any other value makes runs repeatable. */
	uint64_t seed;
};

/* Only the writer calls it. All zero means the C library's allocator. */
struct cuckoo_allocator {
	/* Returns zeroed memory aligned to 64 bytes, or NULL. */
	void *(*allocate)(void *context, size_t size);
	void (*release)(void *context, void *memory, size_t size);
	void *context;
};

/* Every path gives the same answers. */
enum cuckoo_cpu_path {
	CUCKOO_CPU_BEST,
	CUCKOO_CPU_PORTABLE,
	CUCKOO_CPU_AVX2, /* with AES-NI and BMI2 */
	CUCKOO_CPU_NEON, /* on 64-bit Arm, with the AES instructions */
	CUCKOO_CPU_AVX512, /* F, BW and VL, with VAES */
};

/* The path's name, or NULL if this CPU or this build lacks it. */
CUCKOO_API const char *cuckoo_cpu_path_name(enum cuckoo_cpu_path path);

#ifdef __cplusplus
}
#endif

#endif
