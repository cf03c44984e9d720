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
	struct store_config config;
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

static void destroy(void *opaque)
{
	struct hash_store *store = opaque;

	if (!store)
		return;
	rte_hash_free(store->hash);
	dpdk_heap_destroy(&store->heap);
	cuckoo_filter_destroy(store->filter);
	if (store->entries)
		huge_page_allocator(NUMA_NODE_ANY)
			.release(NULL, store->entries, store->entry_count * store->stride);
	free(store->queue);
	free(store->positions);
	free(store);
}

static int create_hash(struct hash_store *store)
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
	                     NUMA_NODE_ANY))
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

static int create(const struct store_config *config, void **out)
{
	struct cuckoo_filter_config filter = {.key_size = config->key_size,
	                                      .capacity = config->capacity,
	                                      .form = CUCKOO_FILTER_LINES,
	                                      .allocator = huge_page_allocator(NUMA_NODE_ANY)};
	struct hash_store *store = aligned_alloc(LINE, sizeof(*store));

	if (!store)
		return -ENOMEM;
	*store = (struct hash_store){.config = *config, .value_offset = config->key_size};
	store->entry_count = (uint32_t)config->capacity + SPARE_ENTRIES;
	/* Readers never look at our copy of the key, so it must not cost them a second line. */
	if (config->key_size + config->value_size > LINE)
		store->value_offset = LINE;
	store->stride = RTE_ALIGN_CEIL(store->value_offset + config->value_size, LINE);
	store->entries = huge_page_allocator(NUMA_NODE_ANY)
	                         .allocate(NULL, store->entry_count * store->stride);
	store->queue = calloc(store->entry_count, sizeof(*store->queue));
	store->positions = calloc(store->entry_count, sizeof(*store->positions));
	if (!store->entries || !store->queue || !store->positions || create_hash(store) != 0 ||
	    (config->prefilter && cuckoo_filter_create(&filter, &store->filter) != 0)) {
		destroy(store);
		return -ENOMEM;
	}
	*out = store;
	return 0;
}

static uint64_t lookup_unfiltered(const struct hash_store *store, const void *const keys[],
                                  unsigned count, void *values[])
{
	hash_sig_t signatures[CUCKOO_BURST_MAX];
	size_t key_size = store->config.key_size;
	uint64_t hits = 0;

	if (count == 0)
		return 0;
	for (unsigned i = 0; i < count; i++)
		signatures[i] = signature(keys[i], key_size);
	rte_hash_lookup_with_hash_bulk_data(store->hash, (const void **)keys, signatures, count,
	                                    &hits, values);
	/* Measured to beat rte_prefetch0(), of which a whole burst is too many at once. */
	CUCKOO_FOR_EACH_BIT(i, hits)
		rte_prefetch1(values[i]);
	return hits;
}

static uint64_t lookup(const void *opaque, const void *const keys[], unsigned count, void *values[],
                       uint64_t *rejected)
{
	const struct hash_store *store = opaque;
	const void *passed_keys[CUCKOO_BURST_MAX];
	void *passed_values[CUCKOO_BURST_MAX];
	uint8_t places[CUCKOO_BURST_MAX];
	unsigned passed = 0;
	uint64_t maybe;
	uint64_t hits = 0;

	if (!rejected)
		return lookup_unfiltered(store, keys, count, values);
	maybe = cuckoo_filter_contains_burst(store->filter, keys, count);
	*rejected = count ? ~maybe & UINT64_MAX >> (64 - count) : 0;
	CUCKOO_FOR_EACH_BIT(i, maybe) {
		places[passed] = (uint8_t)i;
		passed_keys[passed++] = keys[i];
	}
	maybe = lookup_unfiltered(store, passed_keys, passed, passed_values);
	for (unsigned i = 0; i < passed; i++) {
		if (maybe >> i & 1) {
			values[places[i]] = passed_values[i];
			hits |= (uint64_t)1 << places[i];
		}
	}
	return hits;
}

static unsigned char *value_of(const struct hash_store *store, size_t entry)
{
	return store->entries + entry * store->stride + store->value_offset;
}

static int insert(void *opaque, const void *key, const void *value, void **stored)
{
	struct hash_store *store = opaque;
	size_t key_size = store->config.key_size;
	hash_sig_t hash = signature(key, key_size);
	bool reuse = store->reused < store->reclaimed;
	uint32_t entry = reuse ? store->queue[store->reused % store->entry_count] : store->touched;

	if (rte_hash_lookup_with_hash_data(store->hash, key, hash, stored) >= 0)
		return -EEXIST;
	if (store->stats.count == store->config.capacity)
		return -ENOSPC;
	if (entry == store->entry_count)
		return -EAGAIN;
	*stored = value_of(store, entry);
	memcpy(value_of(store, entry) - key_size, key, key_size);
	memcpy(*stored, value, store->config.value_size);
	if (store->filter && cuckoo_filter_add(store->filter, key) != 0)
		return -ENOSPC;
	if (rte_hash_add_key_with_hash_data(store->hash, key, hash, *stored) != 0) {
		if (store->filter)
			cuckoo_filter_delete(store->filter, key);
		return -ENOSPC;
	}
	store->positions[entry] = 0;
	store->reused += reuse;
	store->touched += !reuse;
	store->stats.count++;
	store->stats.inserts++;
	return 0;
}

static int remove_key(void *opaque, const void *key)
{
	struct hash_store *store = opaque;
	hash_sig_t hash = signature(key, store->config.key_size);
	uint32_t entry;
	void *value;

	if (rte_hash_lookup_with_hash_data(store->hash, key, hash, &value) < 0)
		return -ENOENT;
	entry = (uint32_t)((size_t)((unsigned char *)value - store->entries) / store->stride);
	store->positions[entry] = ~rte_hash_del_key_with_hash(store->hash, key, hash);
	if (store->filter)
		cuckoo_filter_delete(store->filter, key);
	store->queue[store->retired++ % store->entry_count] = entry;
	store->stats.count--;
	return 0;
}

static uint64_t retired(const void *opaque)
{
	return ((const struct hash_store *)opaque)->retired;
}

static void reclaim(void *opaque, uint64_t mark)
{
	struct hash_store *store = opaque;

	for (; store->reclaimed < mark; store->reclaimed++) {
		uint32_t entry = store->queue[store->reclaimed % store->entry_count];

		rte_hash_free_key_with_position(store->hash, ~store->positions[entry]);
	}
}

static void *next(const void *opaque, size_t *cursor)
{
	const struct hash_store *store = opaque;

	while (*cursor < store->touched) {
		if (store->positions[(*cursor)++] == 0)
			return value_of(store, *cursor - 1);
	}
	return NULL;
}

static struct cuckoo_table_stats stats(const void *opaque)
{
	const struct hash_store *store = opaque;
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
	.lookup = lookup,
	.insert = insert,
	.remove = remove_key,
	.retired = retired,
	.reclaim = reclaim,
	.next = next,
	.stats = stats,
};
