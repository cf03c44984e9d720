/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The public filter: a chain of links of one form, each twice the size of the one before.
 *
 * Why a delete cannot cause a false negative. All links use one hash, and each refines the ones
 * before it: keys that look alike in a link look alike in every older link. A delete takes the
 * newest match. If that was another key's fingerprint, the deleted key's own stays behind in the
 * same or an older link, where it stands in for the other. A key's cover thus only ever moves
 * toward the oldest link, and readers, who go the same way, cannot pass it.
 */
#include <cuckoo/filter.h>
#include <errno.h>

#include "cpu_path.h"
#include "packed.h"

#define LINKS_MAX 32U
#define DEFAULT_FINGERPRINT_BITS 16U
#define LINE_FINGERPRINT_BITS 15U
#define FULL_LOAD 0.98 /* no filter of two times four slots gets fuller */

struct link {
	union {
		struct cuckoo_grid lines;
		struct packed_filter packed;
	};
	size_t count; /* writer only */
};

struct cuckoo_filter {
	/* The writer sets links[i], then raises the count in add_link() with release order. */
	_Atomic unsigned link_count;
	struct link *links[LINKS_MAX];

	/* Constant. */
	const struct cpu_path *path;
	struct cuckoo_filter_config config;
	struct cuckoo_hasher hasher;

	/* Writer only. */
	struct cuckoo_memory memory;
};

static bool is_lines(const struct cuckoo_filter *filter)
{
	return filter->config.form == CUCKOO_FILTER_LINES;
}

static unsigned link_count(const struct cuckoo_filter *filter)
{
	return atomic_load_explicit(&filter->link_count, memory_order_acquire);
}

static uint64_t chain_capacity(const struct cuckoo_filter_config *config, unsigned links)
{
	return ((uint64_t)config->capacity << links) - config->capacity;
}

static void destroy_link(struct cuckoo_filter *filter, struct link *link)
{
	if (is_lines(filter))
		grid_free(&link->lines, &filter->memory);
	else
		packed_free(&link->packed, &filter->memory);
	cuckoo_release(&filter->memory, link, sizeof(*link));
}

static int add_link(struct cuckoo_filter *filter)
{
	const struct cuckoo_filter_config *config = &filter->config;
	unsigned doublings = link_count(filter);
	struct grid_shape lines = grid_filter_shape(config->capacity);
	struct packed_shape packed = {packed_buckets_for(config->capacity), doublings,
	                              config->fingerprint_bits,
	                              config->form == CUCKOO_FILTER_SEMI_SORTED};
	struct link *link;
	int error;

	if ((uint64_t)packed.base_buckets << doublings > UINT32_MAX)
		return -ENOMEM;
	link = cuckoo_allocate(&filter->memory, sizeof(*link));
	if (!link)
		return -ENOMEM;
	lines.buckets <<= doublings;
	error = is_lines(filter) ? grid_init(&link->lines, &lines, &filter->memory)
	                         : packed_init(&link->packed, &packed, &filter->memory);
	if (error) {
		destroy_link(filter, link);
		return error;
	}
	filter->links[doublings] = link;
	atomic_store_explicit(&filter->link_count, doublings + 1, memory_order_release);
	return 0;
}

/* The width to use, or one out of range if the request makes no sense. */
static unsigned fingerprint_bits(const struct cuckoo_filter_config *config)
{
	double rate = config->false_positive_rate;
	unsigned bits = CUCKOO_FINGERPRINT_BITS_MIN;
	unsigned links = 1;

	if (config->form == CUCKOO_FILTER_LINES)
		return config->fingerprint_bits == 0 && rate == 0 ? LINE_FINGERPRINT_BITS : 0;
	if (rate == 0)
		return config->fingerprint_bits ? config->fingerprint_bits
		                                : DEFAULT_FINGERPRINT_BITS;
	if (config->fingerprint_bits || !(rate > 0 && rate < 1))
		return 0;
	while (chain_capacity(config, links) < config->max_capacity)
		links++;
	/* A query is compared with every fingerprint in two buckets of every link. */
	while (bits <= CUCKOO_FINGERPRINT_BITS_MAX &&
	       2 * PACKED_SLOTS * FULL_LOAD * links > rate * (double)(((uint64_t)1 << bits) - 1))
		bits++;
	return bits;
}

static bool config_valid(const struct cuckoo_filter_config *c)
{
	return cuckoo_hash_config_valid(&c->hash, c->key_size) && c->capacity >= 1 &&
	       c->capacity <= CUCKOO_CAPACITY_MAX && c->max_capacity <= CUCKOO_CAPACITY_MAX &&
	       (c->max_capacity == 0 || c->max_capacity >= c->capacity) &&
	       (unsigned)c->form <= CUCKOO_FILTER_LINES &&
	       fingerprint_bits(c) >= CUCKOO_FINGERPRINT_BITS_MIN &&
	       fingerprint_bits(c) <= CUCKOO_FINGERPRINT_BITS_MAX;
}

int cuckoo_filter_create(const struct cuckoo_filter_config *config, struct cuckoo_filter **filter)
{
	struct cuckoo_memory memory;
	struct cuckoo_filter *made;
	int error;

	if (!config || !filter || !config_valid(config) ||
	    cuckoo_memory_init(&memory, &config->allocator) != 0)
		return -EINVAL;
	if (!cpu_path_find(config->cpu_path))
		return -ENOTSUP;
	made = cuckoo_allocate(&memory, sizeof(*made));
	if (!made)
		return -ENOMEM;
	made->memory = memory;
	made->config = *config;
	made->config.fingerprint_bits = fingerprint_bits(config);
	made->path = cpu_path_find(config->cpu_path);
	error = cuckoo_hasher_init(&made->hasher, &config->hash, config->key_size, 0,
	                           &made->memory);
	if (!error)
		error = add_link(made);
	if (error)
		cuckoo_filter_destroy(made);
	else
		*filter = made;
	return error;
}

void cuckoo_filter_destroy(struct cuckoo_filter *filter)
{
	if (!filter)
		return;
	for (unsigned i = 0; i < link_count(filter); i++)
		destroy_link(filter, filter->links[i]);
	cuckoo_hasher_free(&filter->hasher, &filter->memory);
	cuckoo_release(&filter->memory, filter, sizeof(*filter));
}

static bool add_to_link(const struct cuckoo_filter *filter, struct link *link, uint64_t hash)
{
	if (is_lines(filter) ? grid_add(&link->lines, hash, 0) : packed_add(&link->packed, hash))
		return false;
	link->count++;
	return true;
}

static bool under_capacity(const struct cuckoo_filter *filter, unsigned link)
{
	return filter->links[link]->count < (uint64_t)filter->config.capacity << link;
}

int cuckoo_filter_add(struct cuckoo_filter *filter, const void *key)
{
	unsigned links = link_count(filter);
	bool at_capacity = true;
	uint64_t hash;

	filter->path->hash(&filter->hasher, &key, 1, &hash);
	for (unsigned i = links; i-- > 0;) {
		if (!under_capacity(filter, i))
			continue;
		if (add_to_link(filter, filter->links[i], hash))
			return 0;
		at_capacity = false;
	}
	/* Only the count causes growth, so copies of one key cannot. */
	if (at_capacity && chain_capacity(&filter->config, links) < filter->config.max_capacity) {
		int error = add_link(filter);

		if (error)
			return error;
		return add_to_link(filter, filter->links[links], hash) ? 0 : -ENOSPC;
	}
	for (unsigned i = links; i-- > 0;) {
		if (!under_capacity(filter, i) && add_to_link(filter, filter->links[i], hash))
			return 0;
	}
	return -ENOSPC;
}

int cuckoo_filter_delete(struct cuckoo_filter *filter, const void *key)
{
	uint64_t hash;

	filter->path->hash(&filter->hasher, &key, 1, &hash);
	for (unsigned i = link_count(filter); i-- > 0;) {
		struct link *link = filter->links[i];

		if ((is_lines(filter) ? grid_remove(&link->lines, hash, 0)
		                      : packed_remove(&link->packed, hash)) == 0) {
			link->count--;
			return 0;
		}
	}
	return -ENOENT;
}

uint64_t cuckoo_filter_contains_burst(const struct cuckoo_filter *filter, const void *const keys[],
                                      unsigned count)
{
	uint64_t hashes[CUCKOO_BURST_MAX];
	uint64_t present = 0;

	count = (unsigned)cuckoo_min(count, CUCKOO_BURST_MAX);
	filter->path->hash(&filter->hasher, keys, count, hashes);
	for (unsigned i = link_count(filter); i-- > 0 && present != burst_mask(count);) {
		const struct link *link = filter->links[i];

		present |= is_lines(filter) ? filter->path->filter(&link->lines, hashes, count)
		                            : packed_contains(&link->packed, hashes, count);
	}
	return present;
}

bool cuckoo_filter_contains(const struct cuckoo_filter *filter, const void *key)
{
	return cuckoo_filter_contains_burst(filter, &key, 1) != 0;
}

struct cuckoo_filter_stats cuckoo_filter_stats(const struct cuckoo_filter *filter)
{
	struct cuckoo_filter_stats stats = {
		.capacity = chain_capacity(&filter->config, link_count(filter)),
		.memory_bytes = filter->memory.bytes,
		.fingerprint_bits = filter->config.fingerprint_bits,
		.links = link_count(filter),
		.cpu_path = filter->path->name};

	for (unsigned i = 0; i < stats.links; i++) {
		const struct link *link = filter->links[i];

		stats.count += link->count;
		if (is_lines(filter)) {
			stats.slots += (size_t)link->lines.shape.buckets * LINE_FILTER_SLOTS;
			stats.moves += link->lines.search.moves;
		} else {
			stats.slots += (size_t)link->packed.shape.base_buckets * PACKED_SLOTS << i;
			stats.moves += link->packed.moves;
		}
	}
	return stats;
}
