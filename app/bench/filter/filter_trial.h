/* SPDX-License-Identifier: BSD-3-Clause */
/* Fills one filter, ours or libbloom's, and measures its size and its false positives. */
#ifndef BENCH_FILTER_TRIAL_H
#define BENCH_FILTER_TRIAL_H

#include <cuckoo/filter.h>

struct filter_trial {
	size_t items;
	size_t queries; /* for absent keys */

	/* What was measured. */
	double bits_per_item;
	double rate;
	double load; /* ours only */
	unsigned fingerprint_bits; /* ours only */
};

/*
 * `config` gives the form, and the width or the rate. The filter is filled to its capacity.
 * Both functions return false, having said why, if they could not run or lost a key.
 */
bool try_cuckoo_filter(struct cuckoo_filter_config config, struct filter_trial *trial);

/* Resizes a Bloom filter until it measures about `rate`. Without libbloom it measures nothing. */
bool try_bloom_filter(double rate, struct filter_trial *trial);

#endif
