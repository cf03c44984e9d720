/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Prints a digest of all that a CPU path decides, for test_arm.py to compare between paths. With
 * a fixed seed even the false positives and the number of moves must agree, so the hashes do.
 */
#include <cuckoo/filter.h>
#include <cuckoo/table.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define KEYS 20000U
#define KEY_SIZE_MAX 48U

static uint64_t fold(uint64_t digest, uint64_t value)
{
	return (digest ^ value) * 0x100000001b3U + (digest >> 32);
}

/* Odd numbers are present. Returns the number of wrong answers. */
static unsigned try_size(enum cuckoo_cpu_path path, size_t size, uint64_t *digest)
{
	static uint32_t keys[2 * KEYS][KEY_SIZE_MAX / sizeof(uint32_t)];
	struct cuckoo_table_config config = cuckoo_table_defaults(size, 0, KEYS);
	struct cuckoo_filter *filter = NULL;
	struct cuckoo_table *table = NULL;
	unsigned wrong = 0;

	config.max_load = 0.98;
	config.prefilter = true;
	config.hash.seed = size;
	config.cpu_path = path;
	if (cuckoo_table_create(&config, &table) != 0 ||
	    cuckoo_filter_create(
		    &(struct cuckoo_filter_config){size, KEYS, .form = CUCKOO_FILTER_LINES,
	                                           .hash = config.hash, .cpu_path = path},
		    &filter) != 0)
		return 1;
	for (uint32_t i = 0; i < 2 * KEYS; i++) {
		memset(keys[i], 0, sizeof(keys[i]));
		keys[i][i / 2 % (size / sizeof(uint32_t))] = i;
		if (i % 2)
			wrong += cuckoo_table_insert(table, keys[i], NULL, NULL) != 0 ||
			         cuckoo_filter_add(filter, keys[i]) != 0;
	}
	for (uint32_t first = 0; first < 2 * KEYS; first += CUCKOO_BURST_MAX) {
		const uint64_t odd = 0xaaaaaaaaaaaaaaaaU;
		const void *burst[CUCKOO_BURST_MAX];
		uint8_t array[CUCKOO_BURST_MAX * KEY_SIZE_MAX];
		void *values[CUCKOO_BURST_MAX];
		uint64_t rejected;
		uint64_t maybe;

		for (unsigned i = 0; i < CUCKOO_BURST_MAX; i++)
			burst[i] = keys[first + i];
		maybe = cuckoo_filter_contains_burst(filter, burst, CUCKOO_BURST_MAX);
		wrong += (maybe & odd) != odd;
		wrong += cuckoo_table_lookup_burst(table, burst, CUCKOO_BURST_MAX, values) != odd;
		wrong += cuckoo_table_lookup_filtered(table, burst, CUCKOO_BURST_MAX, values,
		                                      &rejected) != odd;
		for (unsigned i = 0; i < CUCKOO_BURST_MAX; i++)
			memcpy(&array[i * size], burst[i], size);
		wrong += cuckoo_table_lookup_array(table, array, first, values, NULL) !=
		         (first & odd);
		*digest = fold(fold(*digest, maybe), rejected);
	}
	for (uint32_t i = 0; i < KEYS; i++)
		wrong += cuckoo_table_delete(table, keys[i]) != (i % 2 ? 0 : -ENOENT);
	wrong += cuckoo_table_values(table, KEYS / 2 - 8, 16, (void *[16]){0}) != 0xff00;
	*digest = fold(fold(*digest, cuckoo_table_stats(table).moves),
	               cuckoo_table_stats(table).displaced);
	cuckoo_filter_destroy(filter);
	cuckoo_table_destroy(table);
	return wrong;
}

int main(void)
{
	static const enum cuckoo_cpu_path paths[] = {CUCKOO_CPU_PORTABLE, CUCKOO_CPU_BEST};

	for (unsigned i = 0; i < 2; i++) {
		uint64_t digest = 0;
		unsigned wrong = 0;

		for (size_t size = 4; size <= KEY_SIZE_MAX; size += 4)
			wrong += try_size(paths[i], size, &digest);
		printf("%s %u %" PRIx64 "\n", cuckoo_cpu_path_name(paths[i]), wrong, digest);
	}
	return 0;
}
