/* SPDX-License-Identifier: BSD-3-Clause */
/* What the cuckoo tests share: seeded numbers, configurations to cover, a watchful allocator. */
#ifndef CUCKOO_TEST_SUPPORT_H
#define CUCKOO_TEST_SUPPORT_H

#include <cuckoo/filter.h>
#include <cuckoo/table.h>
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#include "prefilter.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define FOUR_GIB ((uint64_t)1 << 32)
#define TEST_SEED 20140902U
#define STRANGER ((uint64_t)1 << 40) /* no test stores a sequential key from here on */

/* The head of a `for` loop over the CPU paths that this machine has. */
#define EACH_CPU_PATH(path) \
	enum cuckoo_cpu_path path = CUCKOO_CPU_PORTABLE; \
	(path) != CUCKOO_CPU_BEST; \
	(path) = next_cpu_path(path)
/* Returns CUCKOO_CPU_BEST after the last. */
enum cuckoo_cpu_path next_cpu_path(enum cuckoo_cpu_path path);

/* One-to-one, so distinct numbers give distinct random-looking ones. */
uint64_t scramble(uint64_t number);
size_t random_below(uint64_t *state, size_t limit);
/* Distinct for each `id` that fits in `size` bytes. */
void make_key(uint8_t *key, size_t size, uint64_t id);

uint64_t constant_hash(const void *key, size_t size, uint64_t seed);
/* Sums the key's bytes, so that a few keys share each value under every seed. */
uint64_t weak_hash(const void *key, size_t size, uint64_t seed);
/* AES, tabulation, weak and constant. The first SOUND_HASHES spread keys well. */
extern const struct cuckoo_hash_config test_hashes[4];
#define SOUND_HASHES 2U
#define CONSTANT_HASH test_hashes[3]

/* A test that finds `argument` in `*state`. */
#define TEST_WITH(test, label, argument) \
	{ \
#test " (" label ")", test, NULL, NULL, (void *)(argument) \
	}
#define TESTS_FOR_EACH_HASH(test) \
	TEST_WITH(test, "AES", &test_hashes[0]), TEST_WITH(test, "tabulation", &test_hashes[1]), \
		TEST_WITH(test, "weak", &test_hashes[2]), \
		TEST_WITH(test, "constant", &test_hashes[3])

struct geometry {
	unsigned choices;
	unsigned slots;
};
extern const struct geometry geometries[12];

struct filter_kind {
	enum cuckoo_filter_form form;
	unsigned bits;
};
extern const struct filter_kind filter_kinds[11];

/* Checks that each block is released once, with its own size, and fails on request. */
struct ledger {
	size_t calls;
	size_t failing_call; /* counted from 1; 0 means none */
	size_t bytes;
};
struct cuckoo_allocator ledger_allocator(struct ledger *ledger);
/* Maps address space only, so a huge structure costs just the pages that are touched. */
extern const struct cuckoo_allocator lazy_allocator;

/* Tables from a 64-bit key to value_of(key), so that any value can be checked. */
uint64_t value_of(uint64_t key);
struct cuckoo_table_config table_config(size_t capacity);
struct cuckoo_table_config geometry_config(struct geometry geometry, size_t capacity);
struct cuckoo_table *new_table(const struct cuckoo_table_config *config);
int insert_key(struct cuckoo_table *table, uint64_t key);
int delete_key(struct cuckoo_table *table, uint64_t key);
/* These three take the keys from `first` up to, but not including, `end`. */
void insert_range(struct cuckoo_table *table, uint64_t first, uint64_t end);
void delete_range(struct cuckoo_table *table, uint64_t first, uint64_t end);
void assert_table_holds(const struct cuckoo_table *table, uint64_t first, uint64_t end);
void reclaim_all(struct cuckoo_table *table);

void assert_prefilter_empty(const struct prefilter *filter);

enum lookup_kind {
	LOOKUP_SINGLE,
	LOOKUP_BURST,
	LOOKUP_FILTERED,
	LOOKUP_ARRAY,
	LOOKUP_KINDS,
};
/* Any of the lookups, in the shape of a burst. Safe in any thread: it asserts nothing. */
uint64_t lookup_by(enum lookup_kind kind, const struct cuckoo_table *table,
                   const void *const keys[], unsigned count, void *values[]);

/* Filters of 64-bit keys. */
struct cuckoo_filter_config filter_config(struct filter_kind kind, size_t capacity);
struct cuckoo_filter *new_filter(const struct cuckoo_filter_config *config);
void add_range(struct cuckoo_filter *filter, uint64_t first, uint64_t end);
void assert_filter_holds(const struct cuckoo_filter *filter, uint64_t first, uint64_t end);

/* What a burst lookup asks, for one key. It is inline, so that the stepper sees its loads. */
static inline bool prefilter_may_hold(const struct prefilter *filter, uint64_t hash)
{
	uint32_t left = prefilter_left((uint32_t)hash);
	uint32_t right = prefilter_right(left, prefilter_fingerprint((uint32_t)hash));
	uint32_t buckets[2];
	uint64_t stash;

	prefilter_load(prefilter_line(filter, hash), left, right, buckets, &stash);
	return prefilter_passes(buckets, stash, hash);
}

#endif
