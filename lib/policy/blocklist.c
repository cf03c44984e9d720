/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Hosts are in a cuckoo table. Prefixes are in a sorted array, behind DPDK's FIB, which says what
 * the first 32 bits of an address tell about them and leaves the rest to a search.
 *
 * That serves IPv6 too. The tries of rte_lpm6 and rte_fib6 take up to 1 KiB for each byte of a
 * prefix past the third, which is 500 MB for 100,000 scattered /64s. This stays under 50 MB, plus
 * the FIB's own copy of the routes.
 */
#include "policy/blocklist.h"

#include <cuckoo/table.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include <rte_common.h>
#include <rte_fib.h>

#define HOSTS_AT_FIRST 64U
/* A FIB takes 16 MiB however little it holds, and so few prefixes are quick to search. */
#define SEARCH_ONLY_MAX 64U

/* A FIB's first table has an entry for each /24. A split one leads to a group of 256 more. */
#define FIRST_DEPTH 24U
#define FULL_DEPTH 32U
#define GROUP_ENTRIES 256U
/* An entry has one bit less for a group's number, and rte_fib_add() needs a spare group. */
#define GROUPS_MAX_IN_1_BYTE 126U
#define GROUPS_MAX_IN_2_BYTES 32766U

/* Each route takes two nodes of the FIB's tree, with their share of a mempool and its ring. */
#define HEAP_BYTES_PER_ROUTE 512U
#define HEAP_BYTES_SPARE ((size_t)4 << 20)

/* A FIB's answers. */
enum coverage {
	COVERS_NONE,
	COVERS_SOME,
	COVERS_ALL, /* plus the number of the file that has the prefix */
};

struct blocklist *blocklist_create(const char *const paths[], size_t count, int node)
{
	struct blocklist *list = calloc(1, sizeof(*list) + count * sizeof(*list->files));

	for (; list && list->file_count < count; list->file_count++) {
		list->files[list->file_count].path = strdup(paths[list->file_count]);
		if (!list->files[list->file_count].path) {
			blocklist_free(list);
			return NULL;
		}
	}
	if (list)
		list->node = node;
	return list;
}

void blocklist_free(struct blocklist *list)
{
	if (!list)
		return;
	for (struct address_set *set = list->sets; set < list->sets + FAMILY_COUNT; set++) {
		cuckoo_table_destroy(set->hosts);
		rte_fib_free(set->fib);
		dpdk_heap_destroy(&set->heap);
		free(set->prefixes);
	}
	while (list->file_count > 0)
		free(list->files[--list->file_count].path);
	free(list);
}

static int add_host(struct address_set *set, const struct prefix *host, struct listing listing,
                    int node)
{
	int error = 0;

	if (!set->hosts) {
		struct cuckoo_table_config config = cuckoo_table_defaults(
			address_size(host->family), sizeof(listing), HOSTS_AT_FIRST);

		config.max_capacity = BLOCKLIST_HOSTS_MAX;
		config.allocator = huge_page_allocator(node);
		error = cuckoo_table_create(&config, &set->hosts);
	}
	if (!error)
		error = cuckoo_table_insert(set->hosts, host->bytes, &listing, NULL);
	return error == -EEXIST ? 0 : error;
}

int blocklist_add(struct blocklist *list, const struct prefix *prefix, struct listing listing)
{
	struct address_set *set = &list->sets[prefix->family];

	if (prefix_is_host(prefix))
		return add_host(set, prefix, listing, list->node);
	if (set->count == BLOCKLIST_PREFIXES_MAX)
		return -ENOSPC;
	if (set->count == set->allocated) {
		size_t allocated = set->count + set->count / 2 + 16;
		struct listed_prefix *prefixes =
			reallocarray(set->prefixes, allocated, sizeof(*prefixes));

		if (!prefixes)
			return -ENOMEM;
		set->prefixes = prefixes;
		set->allocated = allocated;
	}
	set->prefixes[set->count++] = (struct listed_prefix){*prefix, listing};
	return 0;
}

/* By address, then widest first, then in the order read. */
static int compare_entries(const void *left, const void *right)
{
	const struct listed_prefix *a = left;
	const struct listed_prefix *b = right;
	int order = memcmp(&a->prefix, &b->prefix, sizeof(a->prefix));

	order = order ? order : (int)a->listing.file - (int)b->listing.file;
	return order ? order : (int)a->listing.line - (int)b->listing.line;
}

static void drop_covered(struct address_set *set)
{
	struct prefix previous;
	size_t kept = 0;

	for (size_t i = 0; i < set->count; i++) {
		const struct prefix *prefix = &set->prefixes[i].prefix;

		set->distinct += i == 0 || memcmp(&previous, prefix, sizeof(previous)) != 0;
		previous = *prefix;
		if (kept == 0 || !prefix_contains(&set->prefixes[kept - 1].prefix, prefix->bytes))
			set->prefixes[kept++] = set->prefixes[i];
	}
	set->count = kept;
}

/* Whether this is the first prefix to split its /24. */
static bool opens_group(const struct listed_prefix *entries, size_t i)
{
	return entries[i].prefix.length > FIRST_DEPTH &&
	       (i == 0 ||
	        memcmp(entries[i - 1].prefix.bytes, entries[i].prefix.bytes, FIRST_DEPTH / 8) != 0);
}

static bool add_routes(struct rte_fib *fib, const struct listed_prefix *entries, size_t count)
{
	size_t groups = 0;

	for (size_t i = 0; i < count; i++) {
		const struct prefix *prefix = &entries[i].prefix;
		unsigned depth_max;

		groups += opens_group(entries, i);
		depth_max = groups <= GROUPS_MAX_IN_2_BYTES ? FULL_DEPTH : FIRST_DEPTH;
		if (rte_fib_add(fib, address_word(prefix->bytes),
		                (uint8_t)RTE_MIN(prefix->length, depth_max),
		                prefix->length <= depth_max ? COVERS_ALL + entries[i].listing.file
		                                            : COVERS_SOME) != 0)
			return false;
	}
	return true;
}

static struct rte_fib_conf config_for(const struct listed_prefix *entries, size_t count)
{
	struct rte_fib_conf config = {
		.type = RTE_FIB_DIR24_8, .default_nh = COVERS_NONE, .max_routes = (int)count};
	uint32_t greatest = 0;
	uint32_t groups = 0;

	for (size_t i = 0; i < count; i++) {
		groups += groups < GROUPS_MAX_IN_2_BYTES && opens_group(entries, i);
		greatest = RTE_MAX(greatest, COVERS_ALL + entries[i].listing.file);
	}
	config.dir24_8.nh_sz = RTE_MAX(groups, greatest) <= GROUPS_MAX_IN_1_BYTE
	                               ? RTE_FIB_DIR24_8_1B
	                               : RTE_FIB_DIR24_8_2B;
	config.dir24_8.num_tbl8 = groups + 1;
	return config;
}

static bool build_fib(struct address_set *set, int node)
{
	static atomic_uint fibs_made;
	struct rte_fib_conf config = config_for(set->prefixes, set->count);
	size_t table_bytes = (((size_t)1 << FIRST_DEPTH) + config.dir24_8.num_tbl8 * GROUP_ENTRIES)
	                     << config.dir24_8.nh_sz;
	size_t used_before;
	char name[24];

	if (dpdk_heap_create(&set->heap,
	                     table_bytes + set->count * HEAP_BYTES_PER_ROUTE + HEAP_BYTES_SPARE,
	                     node) != 0)
		return false;
	used_before = dpdk_heap_used(&set->heap);
	snprintf(name, sizeof(name), "prefixes%u", fibs_made++);
	set->fib = rte_fib_create(name, set->heap.socket, &config);
	set->fib_bytes = dpdk_heap_used(&set->heap) - used_before;
	return set->fib && add_routes(set->fib, set->prefixes, set->count);
}

bool blocklist_seal(struct blocklist *list, unsigned *fibs_left)
{
	for (struct address_set *set = list->sets; set < list->sets + FAMILY_COUNT; set++) {
		if (set->count > 0)
			qsort(set->prefixes, set->count, sizeof(*set->prefixes), compare_entries);
		drop_covered(set);
		if (set->count <= SEARCH_ONLY_MAX || *fibs_left == 0)
			continue;
		--*fibs_left;
		if (!build_fib(set, list->node))
			return false;
	}
	return true;
}

static int compare_address(const void *address, const void *entry)
{
	return prefix_order(&((const struct listed_prefix *)entry)->prefix, address);
}

/* That of the widest prefix that holds the address, or NULL. */
static const struct listing *search(const struct address_set *set, const uint8_t *address)
{
	const struct listed_prefix *found = set->count == 0
	                                            ? NULL
	                                            : bsearch(address, set->prefixes, set->count,
	                                                      sizeof(*found), compare_address);

	return found ? &found->listing : NULL;
}

static uint64_t match_prefixes(const struct address_set *set, const void *const addresses[],
                               unsigned count, uint32_t files[])
{
	uint64_t coverage[CUCKOO_BURST_MAX];
	uint32_t words[CUCKOO_BURST_MAX];
	uint64_t listed = 0;

	if (set->fib) {
		for (unsigned i = 0; i < count; i++)
			words[i] = address_word(addresses[i]);
		rte_fib_lookup_bulk(set->fib, words, coverage, (int)count);
	}
	for (unsigned i = 0; i < count; i++) {
		uint64_t covers = set->fib ? coverage[i] : COVERS_SOME;
		const struct listing *found =
			covers == COVERS_SOME ? search(set, addresses[i]) : NULL;

		files[i] = found ? found->file : (uint32_t)covers - COVERS_ALL;
		listed |= (uint64_t)(found || covers >= COVERS_ALL) << i;
	}
	return listed;
}

uint64_t blocklist_match_addresses(const struct blocklist *list, enum ip_family family,
                                   const void *const addresses[], unsigned count, uint32_t files[])
{
	const struct address_set *set = &list->sets[family];
	uint64_t listed = set->count > 0 ? match_prefixes(set, addresses, count, files) : 0;
	void *listings[CUCKOO_BURST_MAX];
	uint64_t hosts =
		set->hosts ? cuckoo_table_lookup_burst(set->hosts, addresses, count, listings) : 0;

	CUCKOO_FOR_EACH_BIT(i, hosts)
		files[i] = ((const struct listing *)listings[i])->file;
	return listed | hosts;
}

uint64_t blocklist_match(const struct blocklist *list, enum ip_family family,
                         const void *const sources[], const void *const destinations[],
                         unsigned count, uint32_t files[])
{
	const void *addresses[CUCKOO_BURST_MAX];
	uint32_t other_files[CUCKOO_BURST_MAX];
	uint8_t places[CUCKOO_BURST_MAX];
	unsigned others = 0;
	uint64_t listed;

	if (count == 0)
		return 0;
	listed = blocklist_match_addresses(list, family, sources, count, files);
	CUCKOO_FOR_EACH_BIT(i, ~listed & UINT64_MAX >> (64 - count)) {
		addresses[others] = destinations[i];
		places[others++] = (uint8_t)i;
	}
	CUCKOO_FOR_EACH_BIT(
		i, others ? blocklist_match_addresses(list, family, addresses, others, other_files)
			  : 0) {
		files[places[i]] = other_files[i];
		listed |= (uint64_t)1 << places[i];
	}
	return listed;
}

bool blocklist_has(const struct blocklist *list, const struct flow_key *key)
{
	const void *ends[] = {flow_key_src(key), flow_key_dst(key)};
	uint32_t files[2];

	return blocklist_match_addresses(list, key->family, ends, 2, files);
}

const struct listing *blocklist_find(const struct blocklist *list, const struct flow_key *key)
{
	const struct address_set *set = &list->sets[key->family];
	const uint8_t *ends[] = {flow_key_src(key), flow_key_dst(key)};
	const struct listing *found = NULL;

	for (unsigned end = 0; end < 2 && !found; end++) {
		found = set->hosts ? cuckoo_table_lookup(set->hosts, ends[end]) : NULL;
		found = found ? found : search(set, ends[end]);
	}
	return found;
}

struct blocklist_stats blocklist_stats(const struct blocklist *list)
{
	struct blocklist_stats stats = {.memory_bytes = sizeof(*list)};

	for (unsigned i = 0; i < FAMILY_COUNT; i++) {
		const struct address_set *set = &list->sets[i];
		const struct cuckoo_table_stats hosts = set->hosts ? cuckoo_table_stats(set->hosts)
		                                                   : (struct cuckoo_table_stats){0};

		stats.hosts[i] = hosts.count;
		stats.prefixes[i] = set->distinct;
		stats.memory_bytes += hosts.memory_bytes + set->allocated * sizeof(*set->prefixes) +
		                      set->fib_bytes;
	}
	return stats;
}
