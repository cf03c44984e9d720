/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The search goes from a watched prefix through its networks to their hosts. Where a few parts
 * have most of the traffic, each is a target of its own. Otherwise the flood is spread, and its
 * target is the smallest prefix that holds it.
 */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "flood/flood.h"
#include "sketch/scramble.h"

#define TIMES_USUAL 4
#define USUAL_SECONDS 1800.0
#define SAMPLES_LEAST 32U /* fewer could pass the threshold by chance */
#define FEW 8 /* parts */
#define STRAYS 64U /* one in so many samples at either end is taken for other traffic */

struct flood_load samples_load(struct flood_samples samples)
{
	struct flood_load load = {0};

	for (size_t i = 0; i < samples.count; i++)
		load_add(&load, samples.each[i]);
	return load;
}

bool samples_are_new(const struct flood_detector *detector, struct flood_samples samples)
{
	struct flood_load early = {0};

	for (size_t i = 0; i < samples.count; i++) {
		if (samples.each[i]->time < detector->window_start + FLOOD_TICK)
			load_add(&early, samples.each[i]);
	}
	return early.packets < samples_load(samples).packets / 5;
}

struct prefix sample_prefix(const struct flood_sample *sample, unsigned length)
{
	struct prefix prefix = {.length = 8 * address_size(sample->key.family),
	                        .family = sample->key.family};

	address_copy(prefix.bytes, flow_key_dst(&sample->key), prefix.family);
	prefix_shorten(&prefix, length);
	return prefix;
}

unsigned network_length(enum ip_family family)
{
	return family == FAMILY_IPV4 ? 24 : 48;
}

/* Of the parts that a prefix is searched by. For a host it is 0. */
static unsigned part_length(enum ip_family family, unsigned length)
{
	const unsigned host = 8 * address_size(family);

	return length < network_length(family) ? network_length(family) : length < host ? host : 0;
}

static size_t slot_of(const struct flood_detector *detector, const struct prefix *prefix)
{
	return scramble_bytes(detector->seed ^ prefix->length, prefix->bytes,
	                      sizeof(prefix->bytes)) %
	       USUAL_SLOTS;
}

static struct flood_load usual_now(const struct flood_detector *detector, const struct usual *usual)
{
	const double left =
		exp(-(double)(detector->window_start - usual->time) / (USUAL_SECONDS * 1e6));

	return (struct flood_load){usual->load.packets * left, usual->load.bytes * left};
}

/* The first second stands for all the time before it. */
void usual_add(struct flood_detector *detector, const struct flood_sample *sample)
{
	unsigned length = sample->watched_length;
	const double packets =
		sample->weight /
		(sample->time < detector->first_sample + FLOOD_WINDOW ? 1 : USUAL_SECONDS);

	do {
		const struct prefix prefix = sample_prefix(sample, length);
		struct usual *usual = &detector->usual[slot_of(detector, &prefix)];
		const struct flood_load load = usual_now(detector, usual);

		*usual = (struct usual){
			{load.packets + packets, load.bytes + packets * sample->facts.bytes},
			detector->window_start};
	} while ((length = part_length(sample->key.family, length)) > 0);
}

double usual_level(const struct flood_detector *detector, const struct prefix *prefix)
{
	return fmin(1,
	            flood_level(detector,
	                        usual_now(detector, &detector->usual[slot_of(detector, prefix)])));
}

static int compare_destinations(const void *left, const void *right)
{
	const struct flow_key *a = &(*(const struct flood_sample *const *)left)->key;
	const struct flow_key *b = &(*(const struct flood_sample *const *)right)->key;

	return a->family != b->family
	               ? a->family - b->family
	               : memcmp(flow_key_dst(a), flow_key_dst(b), address_size(a->family));
}

void samples_sort(struct flood_samples samples)
{
	qsort(samples.each, samples.count, sizeof(void *), compare_destinations);
}

struct flood_samples samples_take(struct flood_samples *sorted, unsigned length)
{
	const struct prefix prefix = sample_prefix(sorted->each[0], length);
	struct flood_samples part = {sorted->each};

	while (part.count < sorted->count && sample_goes_to(sorted->each[part.count], &prefix))
		part.count++;
	sorted->each += part.count;
	sorted->count -= part.count;
	return part;
}

static struct prefix smallest_prefix(struct flood_samples sorted)
{
	const struct flood_sample *first = sorted.each[sorted.count / STRAYS];
	const struct flood_sample *last = sorted.each[sorted.count - 1 - sorted.count / STRAYS];
	struct prefix prefix = sample_prefix(first, 8 * address_size(first->key.family));

	while (!sample_goes_to(last, &prefix))
		prefix_shorten(&prefix, prefix.length - 1U);
	return prefix;
}

// NOLINTNEXTLINE(misc-no-recursion): it goes two levels down at most
size_t targets_find(const struct flood_detector *detector, struct flood_samples samples,
                    unsigned length, struct prefix targets[], size_t room)
{
	const struct prefix whole = sample_prefix(samples.each[0], length);
	const unsigned finer = room > FEW ? part_length(whole.family, length) : 0;
	const double level = flood_level(detector, samples_load(samples));
	double largest = 0;
	double of_few = 0;
	size_t found = 0;
	bool is_flood;

	if (level <= 1 || samples.count < SAMPLES_LEAST || room == 0)
		return 0;
	is_flood = level > TIMES_USUAL * usual_level(detector, &whole);
	for (struct flood_samples left = samples; finer && left.count > 0;) {
		const double part = flood_level(detector, samples_load(samples_take(&left, finer)));

		largest = MAX(largest, part);
		of_few += part >= level / FEW ? part : 0;
	}
	for (struct flood_samples left = samples;
	     finer && left.count > 0 && (of_few >= level / 2 || !is_flood);)
		found += targets_find(detector, samples_take(&left, finer), finer, targets + found,
		                      room - found);
	/* One of the few may yet pass the threshold by itself. */
	if (found || !is_flood ||
	    (of_few >= level / 2 &&
	     (largest >= level * 3 / 4 || samples_are_new(detector, samples))))
		return found;
	targets[0] = smallest_prefix(samples);
	return 1;
}
