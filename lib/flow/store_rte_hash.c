/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Flows in DPDK's rte_hash, set up for speed: lock-free readers, bulk lookups, CRC32C inlined
 * here, and each flow prefetched as soon as it is known.
 *
 * In lock-free mode a delete does not free the key's slot. We free it in reclaim(), after the
 * same RCU grace period that lets the flow's counters be read. rte_hash_rcu_qsbr_add() would do
 * so at a time of its own choosing.
 */
#include <cuckoo/filter.h>
#include <errno.h>
#include <stdlib.h>

#include <rte_bitops.h>
#include <rte_hash.h>
#include <rte_hash_crc.h>
#include <rte_prefetch.h>

#include "flow/store.h"
#include "memory/huge_pages.h"

#define LINE 64U
#define BUCKET_SLOTS 8U
#define SPARE_ENTRIES 4096U /* for deleted flows that wait out their grace period */
#define IPV4_KEY_SIZE 16U
#define IPV6_KEY_SIZE 40U

struct hash_store {
	/* Constant. */
	struct rte_hash *hash;
	struct cuckoo_filter *filter;
	struct cuckoo_table_config config;
	struct dpdk_heap heap;
	unsigned char *entries;
	size_t stride;
	size_t value_offset;
	uint32_t entry_count;

	/*
	 * Writer only. Entries from `touched` on have never been used. The others are live, or in
	 * the ring `queue`: free from `reused` to `reclaimed`, and retired from there to `retired`.
	 */
	_Alignas(LINE) uint32_t touched;
	uint32_t *queue;
	uint64_t reused;
	uint64_t reclaimed;
	uint64_t retired;
	int32_t *positions; /* of each entry's key in the rte_hash; ~position once deleted */
	struct cuckoo_table_stats stats;
};

static inline hash_sig_t signature(const void *key, size_t size)
{
	return size == IPV4_KEY_SIZE ? rte_hash_crc(key, IPV4_KEY_SIZE, 0)
	                             : rte_hash_crc(key, IPV6_KEY_SIZE, 0);
}

/* rte_hash has vector comparisons only for multiples of 16 bytes, and calls memcmp() for others. */
static int ipv6_keys_differ(const void *a, const void *b, size_t size)
{
	const uint64_t *left = a;
	const uint64_t *right = b;
	uint64_t difference = 0;

	(void)size;
	for (unsigned i = 0; i < IPV6_KEY_SIZE / sizeof(uint64_t); i++)
		difference |= left[i] ^ right[i];
	return difference != 0;
}

/* What rte_hash_create() allocates: two bucket arrays, the keys, and the rings of free slots. */
static size_t hash_bytes(const struct hash_store *store)
{
	size_t slots = rte_align32pow2(store->entry_count + 1);

	return slots / BUCKET_SLOTS * (2 * LINE + 2 * sizeof(uint32_t)) + slots * sizeof(uint32_t) +
	       (store->entry_count + 1) *
	               (RTE_ALIGN_CEIL(store->config.key_size + sizeof(void *), 16) +
	                sizeof(uint32_t));
}

static void destroy(struct cuckoo_table *opaque)
{
	struct hash_store *store = (void *)opaque;

	if (!store)
		return;
	rte_hash_free(store->hash);
	dpdk_heap_destroy(&store->heap);
	cuckoo_filter_destroy(store->filter);
	if (store->entries)
		store->config.allocator.release(store->config.allocator.context, store->entries,
		                                store->entry_count * store->stride);
	free(store->queue);
	free(store->positions);
	free(store);
}

static int create_hash(struct hash_store *store, int node)
{
	char name[RTE_HASH_NAMESIZE];
	struct rte_hash_parameters parameters = {
		.name = name,
		.entries = store->entry_count,
		.key_len = (uint32_t)store->config.key_size,
		/* Without the extension buckets, capacity N does not hold N. */
		.extra_flag =
			RTE_HASH_EXTRA_FLAGS_RW_CONCURRENCY_LF | RTE_HASH_EXTRA_FLAGS_EXT_TABLE,
	};

	if (dpdk_heap_create(&store->heap, hash_bytes(store) + hash_bytes(store) / 8 + (1U << 20),
	                     node))
		return -ENOMEM;
	snprintf(name, sizeof(name), "%p", (void *)store);
	parameters.socket_id = store->heap.socket;
	store->hash = rte_hash_create(&parameters);
	if (!store->hash)
		return -ENOMEM;
	if (store->config.key_size == IPV6_KEY_SIZE)
		rte_hash_set_cmp_func(store->hash, ipv6_keys_differ);
	return 0;
}

static int create(struct cuckoo_table_config config, int node, struct cuckoo_table **out)
{
	struct cuckoo_filter_config filter = {.key_size = config.key_size,
	                                      .capacity = config.capacity,
	                                      .form = CUCKOO_FILTER_LINES,
	                                      .allocator = huge_page_allocator(node)};
	struct hash_store *store = aligned_alloc(LINE, sizeof(*store));

	if (!store)
		return -ENOMEM;
	config.allocator = filter.allocator;
	*store = (struct hash_store){.config = config, .value_offset = config.key_size};
	*out = (void *)store;
	store->entry_count = (uint32_t)config.capacity + SPARE_ENTRIES;
	/* Readers never look at our copy of the key, so it must not cost them a second line. */
	if (config.key_size + config.value_size > LINE)
		store->value_offset = LINE;
	store->stride = RTE_ALIGN_CEIL(store->value_offset + config.value_size, LINE);
	store->entries = store->config.allocator.allocate(store->config.allocator.context,
	                                                  store->entry_count * store->stride);
	store->queue = calloc(store->entry_count, sizeof(*store->queue));
	store->positions = calloc(store->entry_count, sizeof(*store->positions));
	if (!store->entries || !store->queue || !store->positions ||
	    create_hash(store, node) != 0 ||
	    (config.prefilter && cuckoo_filter_create(&filter, &store->filter) != 0))
		return -ENOMEM;
	return 0;
}

/* Returns how many keys there are. */
static unsigned point_at(const void *keys, size_t key_size, uint64_t wanted, const void *pointers[])
{
	unsigned count = 0;

	CUCKOO_FOR_EACH_BIT(i, wanted)
		pointers[count++] = (const char *)keys + i * key_size;
	return count;
}

/* Moves the low bits to the places of `wanted`. */
static uint64_t spread(uint64_t bits, uint64_t wanted)
{
	uint64_t result = 0;

	if ((wanted & (wanted + 1)) == 0)
		return bits;
	CUCKOO_FOR_EACH_BIT(i, wanted) {
		result |= (bits & 1) << i;
		bits >>= 1;
	}
	return result;
}

static uint64_t look_up(const struct hash_store *store, const void *keys, uint64_t wanted,
                        void *values[], uint64_t *rejected)
{
	size_t key_size = store->config.key_size;
	const void *pointers[CUCKOO_BURST_MAX];
	hash_sig_t signatures[CUCKOO_BURST_MAX];
	void *found[CUCKOO_BURST_MAX];
	unsigned count = point_at(keys, key_size, wanted, pointers);
	uint64_t hits = 0;
	uint64_t places;

	if (rejected && store->filter && count > 0) {
		places = spread(cuckoo_filter_contains_burst(store->filter, pointers, count),
		                wanted);
		*rejected = wanted & ~places;
		wanted = places;
		count = point_at(keys, key_size, wanted, pointers);
	}
	if (count == 0)
		return 0;
	for (unsigned i = 0; i < count; i++)
		signatures[i] = signature(pointers[i], key_size);
	rte_hash_lookup_with_hash_bulk_data(store->hash, pointers, signatures, count, &hits, found);
	places = spread(hits, wanted);
	CUCKOO_FOR_EACH_BIT(i, places) {
		values[i] = found[__builtin_ctzll(hits)];
		hits &= hits - 1;
		/* Measured to beat rte_prefetch0(), of which a whole burst is too many at once. */
		rte_prefetch1(values[i]);
	}
	return places;
}

/* rte_hash has no steps, so the first does it all, and leaves the hits and the rejected keys. */
static void lookup_start(const struct cuckoo_table *opaque, struct cuckoo_lookup *lookup,
                         const void *keys, uint64_t wanted, void *values[], bool filtered)
{
	uint64_t masks[2] = {0};

	masks[0] = look_up((const void *)opaque, keys, wanted, values, filtered ? &masks[1] : NULL);
	memcpy(lookup->opaque, masks, sizeof(masks));
}

static void lookup_advance(struct cuckoo_lookup *lookup)
{
	(void)lookup;
}

static uint64_t lookup_finish(struct cuckoo_lookup *lookup, uint64_t *rejected)
{
	uint64_t masks[2];

	memcpy(masks, lookup->opaque, sizeof(masks));
	*rejected = masks[1];
	return masks[0];
}

static unsigned char *value_of(const struct hash_store *store, size_t entry)
{
	return store->entries + entry * store->stride + store->value_offset;
}

static void *find(const struct cuckoo_table *opaque, const void *key, uint32_t *number)
{
	const struct hash_store *store = (const void *)opaque;
	hash_sig_t hash = signature(key, store->config.key_size);
	void *value;

	if (rte_hash_lookup_with_hash_data(store->hash, key, hash, &value) < 0)
		return NULL;
	*number = (uint32_t)((size_t)((unsigned char *)value - store->entries) / store->stride);
	return value;
}

static int insert(struct cuckoo_table *opaque, const void *key, const void *value, size_t limit,
                  void **stored, uint32_t *number)
{
	struct hash_store *store = (void *)opaque;
	size_t key_size = store->config.key_size;
	bool reuse = store->reused < store->reclaimed;
	uint32_t entry = reuse ? store->queue[store->reused % store->entry_count] : store->touched;
	unsigned char *place = value_of(store, entry);

	*stored = find(opaque, key, number);
	if (*stored)
		return -EEXIST;
	if (store->stats.count == limit)
		return -ENOSPC;
	if (entry == store->entry_count)
		return -EAGAIN;
	memcpy(place - key_size, key, key_size);
	memcpy(place, value, store->config.value_size);
	if (store->filter && cuckoo_filter_add(store->filter, key) != 0)
		return -ENOSPC;
	if (rte_hash_add_key_with_hash_data(store->hash, key, signature(key, key_size), place) !=
	    0) {
		if (store->filter)
			cuckoo_filter_delete(store->filter, key);
		return -ENOSPC;
	}
	*stored = place;
	*number = entry;
	store->positions[entry] = 0;
	store->reused += reuse;
	store->touched += !reuse;
	store->stats.count++;
	store->stats.inserts++;
	return 0;
}

static void remove_entries(struct cuckoo_table *opaque, const uint32_t numbers[], size_t count)
{
	struct hash_store *store = (void *)opaque;
	size_t key_size = store->config.key_size;

	for (size_t i = 0; i < count; i++) {
		const void *key = value_of(store, numbers[i]) - key_size;

		store->positions[numbers[i]] =
			~rte_hash_del_key_with_hash(store->hash, key, signature(key, key_size));
		if (store->filter)
			cuckoo_filter_delete(store->filter, key);
		store->queue[store->retired++ % store->entry_count] = numbers[i];
		store->stats.count--;
	}
}

static uint64_t retired(const struct cuckoo_table *opaque)
{
	return ((const struct hash_store *)(const void *)opaque)->retired;
}

static void reclaim(struct cuckoo_table *opaque, uint64_t mark)
{
	struct hash_store *store = (void *)opaque;

	for (; store->reclaimed < mark; store->reclaimed++) {
		uint32_t entry = store->queue[store->reclaimed % store->entry_count];

		rte_hash_free_key_with_position(store->hash, ~store->positions[entry]);
	}
}

static uint64_t live_values(const struct cuckoo_table *opaque, uint32_t first, unsigned count,
                            void *values[])
{
	const struct hash_store *store = (const void *)opaque;
	uint64_t live = 0;

	for (size_t i = 0; i < count && first + i < store->touched; i++) {
		values[i] = value_of(store, first + i);
		rte_prefetch1(values[i]);
		live |= (uint64_t)(store->positions[first + i] == 0) << i;
	}
	return live;
}

static uint32_t numbers_used(const struct cuckoo_table *opaque)
{
	return ((const struct hash_store *)(const void *)opaque)->touched;
}

static struct cuckoo_table_stats stats(const struct cuckoo_table *opaque)
{
	const struct hash_store *store = (const void *)opaque;
	struct cuckoo_table_stats stats = store->stats;

	stats.capacity = store->config.capacity;
	stats.slots = rte_align32pow2(store->entry_count);
	stats.memory_bytes =
		hash_bytes(store) + store->entry_count * (store->stride + 2 * sizeof(uint32_t));
	if (store->filter)
		stats.memory_bytes += cuckoo_filter_stats(store->filter).memory_bytes;
	stats.cpu_path = "dpdk";
	return stats;
}

const struct store_kind store_rte_hash = {
	.name = "rte_hash",
	.create = create,
	.destroy = destroy,
	.lookup_start = lookup_start,
	.lookup_advance = lookup_advance,
	.lookup_finish = lookup_finish,
	.insert = insert,
	.find = find,
	.remove = remove_entries,
	.values = live_values,
	.numbers_used = numbers_used,
	.retired = retired,
	.reclaim = reclaim,
	.stats = stats,
};
