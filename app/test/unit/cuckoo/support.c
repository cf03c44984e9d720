/* SPDX-License-Identifier: BSD-3-Clause */
#include "support.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "table_internal.h"

#define CPU_PATH_LIMIT 16 /* past any value that the enum is likely to gain */
#define ALIGNMENT 64U
#define ARRAY_KEY_SIZE_MAX 80U

const struct cuckoo_hash_config test_hashes[] = {
	{CUCKOO_HASH_AES, NULL, TEST_SEED},
	{CUCKOO_HASH_TABULATION, NULL, TEST_SEED},
	{CUCKOO_HASH_CUSTOM, weak_hash, TEST_SEED},
	{CUCKOO_HASH_CUSTOM, constant_hash, TEST_SEED},
};

const struct geometry geometries[] = {{2, 1}, {2, 2}, {2, 4}, {2, 8}, {3, 1}, {3, 2},
                                      {3, 4}, {3, 8}, {4, 1}, {4, 2}, {4, 4}, {4, 8}};

/* At 17 bits a plain bucket first exceeds a word, and a semi-sorted one just fills it. */
const struct filter_kind filter_kinds[] = {
	{CUCKOO_FILTER_LINES, 0},        {CUCKOO_FILTER_PLAIN, 8},
	{CUCKOO_FILTER_PLAIN, 12},       {CUCKOO_FILTER_PLAIN, 16},
	{CUCKOO_FILTER_PLAIN, 17},       {CUCKOO_FILTER_PLAIN, 32},
	{CUCKOO_FILTER_SEMI_SORTED, 8},  {CUCKOO_FILTER_SEMI_SORTED, 12},
	{CUCKOO_FILTER_SEMI_SORTED, 16}, {CUCKOO_FILTER_SEMI_SORTED, 17},
	{CUCKOO_FILTER_SEMI_SORTED, 32},
};

enum cuckoo_cpu_path next_cpu_path(enum cuckoo_cpu_path path)
{
	while (++path < CPU_PATH_LIMIT) {
		if (cuckoo_cpu_path_name(path))
			return path;
	}
	return CUCKOO_CPU_BEST;
}

/* MurmurHash3's finaliser, which the library does not use itself. */
uint64_t scramble(uint64_t number)
{
	number = (number ^ number >> 33) * 0xff51afd7ed558ccdU;
	number = (number ^ number >> 33) * 0xc4ceb9fe1a85ec53U;
	return number ^ number >> 33;
}

size_t random_below(uint64_t *state, size_t limit)
{
	return scramble(++*state) % limit;
}

void make_key(uint8_t *key, size_t size, uint64_t id)
{
	for (size_t i = 0; i < size; i++)
		key[i] = (uint8_t)((i < 4 ? id : scramble(id + i / 8)) >> i % 8 * 8);
}

uint64_t constant_hash(const void *key, size_t size, uint64_t seed)
{
	(void)key;
	(void)size;
	(void)seed;
	return 0;
}

uint64_t weak_hash(const void *key, size_t size, uint64_t seed)
{
	const uint8_t *bytes = key;

	for (size_t i = 0; i < size; i++)
		seed += bytes[i];
	return seed;
}

static void *ledger_allocate(void *context, size_t size)
{
	struct ledger *ledger = context;
	void *block;

	if (++ledger->calls == ledger->failing_call)
		return NULL;
	/* Not rounded up, so that AddressSanitizer sees the smallest overrun. */
	assert_int_equal(posix_memalign(&block, ALIGNMENT, ALIGNMENT + size), 0);
	memset(block, 0, ALIGNMENT + size);
	*(size_t *)block = size;
	ledger->bytes += size;
	return (char *)block + ALIGNMENT;
}

static void ledger_release(void *context, void *memory, size_t size)
{
	struct ledger *ledger = context;
	void *block = (char *)memory - ALIGNMENT;

	assert_int_equal(*(size_t *)block, size);
	ledger->bytes -= size;
	free(block);
}

struct cuckoo_allocator ledger_allocator(struct ledger *ledger)
{
	return (struct cuckoo_allocator){ledger_allocate, ledger_release, ledger};
}

static void *lazy_allocate(void *context, size_t size)
{
	void *block = mmap(NULL, size, PROT_READ | PROT_WRITE,
	                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	(void)context;
	if (block == MAP_FAILED) /* NOLINT(performance-no-int-to-ptr) */
		return NULL;
	madvise(block, size, MADV_NOHUGEPAGE);
	return block;
}

static void lazy_release(void *context, void *memory, size_t size)
{
	(void)context;
	assert_int_equal(munmap(memory, size), 0);
}

const struct cuckoo_allocator lazy_allocator = {lazy_allocate, lazy_release, NULL};

uint64_t value_of(uint64_t key)
{
	return scramble(~key);
}

struct cuckoo_table_config table_config(size_t capacity)
{
	struct cuckoo_table_config config =
		cuckoo_table_defaults(sizeof(uint64_t), sizeof(uint64_t), capacity);

	config.hash.seed = TEST_SEED;
	return config;
}

struct cuckoo_table_config geometry_config(struct geometry geometry, size_t capacity)
{
	struct cuckoo_table_config config = table_config(capacity);

	config.choices = geometry.choices;
	config.slots = geometry.slots;
	return config;
}

struct cuckoo_table *new_table(const struct cuckoo_table_config *config)
{
	struct cuckoo_table *table = NULL;

	assert_int_equal(cuckoo_table_create(config, &table), 0);
	return table;
}

int insert_key(struct cuckoo_table *table, uint64_t key)
{
	uint64_t value = value_of(key);

	return cuckoo_table_insert(table, &key, &value, NULL);
}

int delete_key(struct cuckoo_table *table, uint64_t key)
{
	return cuckoo_table_delete(table, &key);
}

void insert_range(struct cuckoo_table *table, uint64_t first, uint64_t end)
{
	for (uint64_t key = first; key < end; key++)
		assert_int_equal(insert_key(table, key), 0);
}

void delete_range(struct cuckoo_table *table, uint64_t first, uint64_t end)
{
	for (uint64_t key = first; key < end; key++)
		assert_int_equal(delete_key(table, key), 0);
}

void assert_table_holds(const struct cuckoo_table *table, uint64_t first, uint64_t end)
{
	for (uint64_t key = first; key < end; key++) {
		const void *keys[] = {&key};
		uint64_t expected = value_of(key);

		for (enum lookup_kind kind = 0; kind < LOOKUP_KINDS; kind++) {
			void *value = NULL;

			assert_int_equal(lookup_by(kind, table, keys, 1, &value), 1);
			assert_memory_equal(value, &expected, sizeof(expected));
		}
	}
}

void reclaim_all(struct cuckoo_table *table)
{
	cuckoo_table_reclaim(table, cuckoo_table_retired(table));
}

void assert_prefilter_empty(const struct prefilter *filter)
{
	static const struct prefilter_line empty;

	for (uint32_t i = 0; i < filter->line_count; i++)
		assert_memory_equal(&filter->lines[i], &empty, sizeof(empty));
}

uint64_t lookup_by(enum lookup_kind kind, const struct cuckoo_table *table,
                   const void *const keys[], unsigned count, void *values[])
{
	uint64_t hits = 0;
	uint64_t rejected;

	if (kind == LOOKUP_BURST)
		return cuckoo_table_lookup_burst(table, keys, count, values);
	if (kind == LOOKUP_FILTERED)
		return cuckoo_table_lookup_filtered(table, keys, count, values, &rejected);
	if (kind == LOOKUP_ARRAY) {
		uint8_t array[CUCKOO_BURST_MAX * ARRAY_KEY_SIZE_MAX];
		size_t size = table->config.key_size;

		for (unsigned i = 0; i < count; i++)
			memcpy(&array[i * size], keys[i], size);
		return cuckoo_table_lookup_array(table, array, burst_mask(count), values,
		                                 &rejected);
	}
	for (unsigned i = 0; i < count; i++) {
		values[i] = cuckoo_table_lookup(table, keys[i]);
		hits |= (uint64_t)(values[i] != NULL) << i;
	}
	return hits;
}

struct cuckoo_filter_config filter_config(struct filter_kind kind, size_t capacity)
{
	return (struct cuckoo_filter_config){.key_size = sizeof(uint64_t),
	                                     .capacity = capacity,
	                                     .form = kind.form,
	                                     .fingerprint_bits = kind.bits,
	                                     .hash.seed = TEST_SEED};
}

struct cuckoo_filter *new_filter(const struct cuckoo_filter_config *config)
{
	struct cuckoo_filter *filter = NULL;

	assert_int_equal(cuckoo_filter_create(config, &filter), 0);
	return filter;
}

void add_range(struct cuckoo_filter *filter, uint64_t first, uint64_t end)
{
	for (uint64_t key = first; key < end; key++)
		assert_int_equal(cuckoo_filter_add(filter, &key), 0);
}

void assert_filter_holds(const struct cuckoo_filter *filter, uint64_t first, uint64_t end)
{
	for (uint64_t key = first; key < end; key++)
		assert_true(cuckoo_filter_contains(filter, &key));
}
