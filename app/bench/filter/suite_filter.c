/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * How fast a filter answers. Then what a full one costs and how often it is wrong, beside theory
 * and beside a Bloom filter that is wrong as often: those are counts, the same in every run.
 */
#include <math.h>

#include "filter_speed.h"
#include "filter_trial.h"
#include "suite.h"
#include "text/text.h"

#define ITEMS 1000000U
#define BUCKET_SLOTS 4
#define CROSSING_BITS_MAX 16U
#define BITS_UNIT "bits/item"
#define RATE_UNIT "share"
#define BLOOM (HAVE_LIBBLOOM ? "libbloom" : NULL)

/* Queries are planned to meet this many false positives, for an error of 0.7% or 2.2%. */
#define POSITIVES 20000
#define POSITIVES_QUICK 2000
#define POSITIVES_TINY 30
#define QUERIES_MIN 2000000

static const double target_rates[] = {0.01, 0.001, 0.0001};
static const unsigned theory_widths[] = {8, 12, 16};
static const size_t smaller_sizes[] = {1000, 10000, 100000};

static const char *const form_names[] = {
	[CUCKOO_FILTER_PLAIN] = "plain",
	[CUCKOO_FILTER_SEMI_SORTED] = "semi-sorted",
};

struct filter_suite {
	struct results *results;
	double positives;
};

struct match {
	struct filter_trial ours;
	struct filter_trial bloom;
};

/* An absent key meets the occupied slots of two buckets. No fingerprint is 0. */
static double rate_in_theory(unsigned bits, double load)
{
	return 1 - pow(1 - 1 / (exp2(bits) - 1), 2 * BUCKET_SLOTS * load);
}

static struct filter_trial plan_trial(const struct filter_suite *suite, double rate)
{
	return (struct filter_trial){
		.items = scaled(ITEMS),
		.queries = (size_t)fmax((double)scaled(QUERIES_MIN), suite->positives / rate)};
}

static bool play_match(const struct filter_suite *suite, struct cuckoo_filter_config config,
                       double rate, struct match *match)
{
	match->ours = match->bloom = plan_trial(suite, rate);
	return try_cuckoo_filter(config, &match->ours) &&
	       try_bloom_filter(match->ours.rate, &match->bloom);
}

static void print_match(const struct filter_suite *suite, const struct match *match,
                        const char *label)
{
	struct result bits = {.unit = BITS_UNIT,
	                      .ours.value = match->ours.bits_per_item,
	                      .peer = BLOOM,
	                      .theirs.value = match->bloom.bits_per_item};
	struct result rate = {.unit = RATE_UNIT,
	                      .ours.value = match->ours.rate,
	                      .peer = BLOOM,
	                      .theirs.value = match->bloom.rate};

	snprintf(bits.name, sizeof(bits.name), "bits %s", label);
	snprintf(rate.name, sizeof(rate.name), "rate %s", label);
	results_print(suite->results, &bits);
	results_print(suite->results, &rate);
}

static bool measure_target_rate(const struct filter_suite *suite, double rate)
{
	struct cuckoo_filter_config config = {.form = CUCKOO_FILTER_SEMI_SORTED,
	                                      .false_positive_rate = rate};
	struct match match;
	char label[CASE_NAME_SIZE / 2];

	if (!play_match(suite, config, rate, &match))
		return false;
	snprintf(label, sizeof(label), "fpr=%g", rate);
	print_match(suite, &match, label);
	return true;
}

/* Shows the fixed part of the memory, which a large filter hides. */
static bool measure_smaller_size(const struct filter_suite *suite, size_t items)
{
	struct cuckoo_filter_config config = {.form = CUCKOO_FILTER_SEMI_SORTED,
	                                      .false_positive_rate = target_rates[0]};
	struct filter_trial trial = {.items = items, .queries = QUERIES_MIN};
	struct result result = {.unit = BITS_UNIT};

	if (!try_cuckoo_filter(config, &trial))
		return false;
	snprintf(result.name, sizeof(result.name), "size items=%zu fpr=%g", items, target_rates[0]);
	result.ours.value = trial.bits_per_item;
	results_print(suite->results, &result);
	return true;
}

static bool measure_width(const struct filter_suite *suite, enum cuckoo_filter_form form,
                          unsigned bits)
{
	struct cuckoo_filter_config config = {.form = form, .fingerprint_bits = bits};
	struct filter_trial trial = plan_trial(suite, rate_in_theory(bits, 1));
	struct result result = {.unit = RATE_UNIT, .peer = "theory"};

	if (!try_cuckoo_filter(config, &trial))
		return false;
	snprintf(result.name, sizeof(result.name), "fpr %s bits=%u", form_names[form], bits);
	result.ours.value = trial.rate;
	result.theirs.value = rate_in_theory(bits, trial.load);
	results_print(suite->results, &result);
	return true;
}

static double bits_saved(const struct match *match)
{
	return match->bloom.bits_per_item - match->ours.bits_per_item;
}

/* Both sizes are straight lines in the logarithm of the rate. */
static double rate_of_equal_size(const struct match *behind, const struct match *ahead)
{
	double part = bits_saved(behind) / (bits_saved(behind) - bits_saved(ahead));

	return behind->ours.rate * pow(ahead->ours.rate / behind->ours.rate, part);
}

/* Widens the fingerprint until ours is the smaller. If it always is, gives its highest rate. */
static bool find_crossing(const struct filter_suite *suite, enum cuckoo_filter_form form)
{
	struct result result = {.unit = RATE_UNIT, .more_is_better = true};
	struct match behind = {0};
	struct match match;

	for (unsigned bits = CUCKOO_FINGERPRINT_BITS_MIN; bits <= CROSSING_BITS_MAX;
	     bits++, behind = match) {
		struct cuckoo_filter_config config = {.form = form, .fingerprint_bits = bits};
		char label[CASE_NAME_SIZE / 2];

		if (!play_match(suite, config, rate_in_theory(bits, 1), &match))
			return false;
		snprintf(label, sizeof(label), "%s bits=%u", form_names[form], bits);
		print_match(suite, &match, label);
		if (bits_saved(&match) <= 0)
			continue;
		snprintf(result.name, sizeof(result.name), "crossing %s", form_names[form]);
		result.ours.value =
			behind.ours.items ? rate_of_equal_size(&behind, &match) : match.ours.rate;
		results_print(suite->results, &result);
		break;
	}
	return true;
}

static bool measure_form(const struct filter_suite *suite, enum cuckoo_filter_form form)
{
	for (size_t i = 0; i < ARRAY_SIZE(theory_widths); i++) {
		if (!measure_width(suite, form, theory_widths[i]))
			return false;
	}
	return !HAVE_LIBBLOOM || find_crossing(suite, form);
}

bool suite_filter(struct results *results, bool quick)
{
	struct filter_suite suite = {results, is_tiny ? POSITIVES_TINY
	                                      : quick ? POSITIVES_QUICK
	                                              : POSITIVES};

	if (!measure_filter_speed(results, quick))
		return false;
	if (!HAVE_LIBBLOOM)
		report("built without libbloom; install libbloom-dev and rebuild to compare with "
		       "it");
	for (size_t i = 0; i < ARRAY_SIZE(target_rates); i++) {
		if (!measure_target_rate(&suite, target_rates[i]))
			return false;
	}
	for (size_t i = 0; i < ARRAY_SIZE(smaller_sizes); i++) {
		if (!measure_smaller_size(&suite, smaller_sizes[i]))
			return false;
	}
	return measure_form(&suite, CUCKOO_FILTER_PLAIN) &&
	       measure_form(&suite, CUCKOO_FILTER_SEMI_SORTED);
}
