/* SPDX-License-Identifier: BSD-3-Clause */
/* The keys numbered below `items` are the members. Those that follow are the queries. */
#include "filter_trial.h"

#include <limits.h>
#include <math.h>
#include <string.h>

#if HAVE_LIBBLOOM
#include <bloom.h>
#endif

#include "keys.h"
#include "text/text.h"

#define RATE_TOLERANCE 0.02 /* worth 0.04 bits an item to a Bloom filter */
#define BLOOM_TRIES 4U

static size_t count_present(const struct cuckoo_filter *filter, size_t first, size_t count)
{
	uint64_t words[CUCKOO_BURST_MAX];
	const void *keys[CUCKOO_BURST_MAX];
	size_t present = 0;

	for (size_t done = 0; done < count;) {
		unsigned burst = 0;

		for (; burst < CUCKOO_BURST_MAX && done < count; burst++, done++) {
			words[burst] = numbered_word_key(first + done);
			keys[burst] = &words[burst];
		}
		present += (size_t)__builtin_popcountll(
			cuckoo_filter_contains_burst(filter, keys, burst));
	}
	return present;
}

static bool measure_cuckoo_filter(const struct cuckoo_filter *filter, struct filter_trial *trial)
{
	struct cuckoo_filter_stats stats = cuckoo_filter_stats(filter);

	if (count_present(filter, 0, trial->items) != trial->items) {
		report("the filter lost a key; this is a bug");
		return false;
	}
	trial->bits_per_item = (double)stats.memory_bytes * CHAR_BIT / (double)stats.count;
	trial->rate = (double)count_present(filter, trial->items, trial->queries) /
	              (double)trial->queries;
	trial->load = (double)stats.count / (double)stats.slots;
	trial->fingerprint_bits = stats.fingerprint_bits;
	return true;
}

bool try_cuckoo_filter(struct cuckoo_filter_config config, struct filter_trial *trial)
{
	struct cuckoo_filter *filter = NULL;
	bool done;
	int error;

	config.key_size = sizeof(uint64_t);
	config.capacity = trial->items;
	config.hash.seed = 1;
	error = cuckoo_filter_create(&config, &filter);
	for (size_t i = 0; !error && i < trial->items; i++) {
		uint64_t key = numbered_word_key(i);

		error = cuckoo_filter_add(filter, &key);
	}
	if (error)
		report("cannot fill a filter with %zu keys: %s", trial->items, strerror(-error));
	done = !error && measure_cuckoo_filter(filter, trial);
	cuckoo_filter_destroy(filter);
	return done;
}

#if HAVE_LIBBLOOM
static bool measure_bloom_filter(double asked_rate, struct filter_trial *trial)
{
	struct bloom bloom;
	size_t present = 0;

	if (bloom_init(&bloom, (int)trial->items, asked_rate) != 0) {
		report("libbloom cannot make a filter for %zu keys", trial->items);
		return false;
	}
	for (size_t i = 0; i < trial->items + trial->queries; i++) {
		uint64_t key = numbered_word_key(i);

		if (i < trial->items)
			bloom_add(&bloom, &key, sizeof(key));
		else
			present += bloom_check(&bloom, &key, sizeof(key)) == 1;
	}
	trial->bits_per_item =
		(double)(sizeof(bloom) + (size_t)bloom.bytes) * CHAR_BIT / (double)trial->items;
	trial->rate = (double)present / (double)trial->queries;
	bloom_free(&bloom);
	return true;
}

bool try_bloom_filter(double rate, struct filter_trial *trial)
{
	struct filter_trial latest = *trial;
	double asked_rate = rate;
	double least_error = INFINITY;

	for (unsigned i = 0; i < BLOOM_TRIES && least_error > RATE_TOLERANCE; i++) {
		if (!measure_bloom_filter(asked_rate, &latest))
			return false;
		if (fabs(latest.rate / rate - 1) < least_error) {
			least_error = fabs(latest.rate / rate - 1);
			*trial = latest;
		}
		asked_rate *= rate / latest.rate;
	}
	return true;
}
#else
bool try_bloom_filter(double rate, struct filter_trial *trial)
{
	(void)rate;
	(void)trial;
	return true;
}
#endif
