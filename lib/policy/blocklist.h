/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The addresses and prefixes of a named list, or of all the blocklists. Needs the EAL.
 *
 * Contract: a list is constant once sealed, so any number of threads may match against it.
 */
#ifndef POLICY_BLOCKLIST_H
#define POLICY_BLOCKLIST_H

#include "memory/huge_pages.h"
#include "packet/parse.h"
#include "packet/prefix.h"

#define BLOCKLIST_FILES_MAX 4096U
/* Of each family. */
#define BLOCKLIST_HOSTS_MAX 16000000U
#define BLOCKLIST_PREFIXES_MAX 2000000U

struct listing {
	uint32_t file;
	uint32_t line;
};

struct listed_prefix {
	struct prefix prefix;
	struct listing listing;
};

/* Those of one family. */
struct address_set {
	struct cuckoo_table *hosts; /* from address to listing; NULL if there are none */
	struct listed_prefix *prefixes; /* once sealed: in rising order, and none inside another */
	size_t count;
	size_t allocated;
	size_t distinct; /* also counts the prefixes inside another */
	struct rte_fib *fib; /* NULL if they are only searched */
	struct dpdk_heap heap;
	size_t fib_bytes;
};

struct blocklist {
	struct address_set sets[FAMILY_COUNT];
	int node;
	size_t file_count;
	struct {
		char *path;
		uint64_t entries; /* as the file's reader counts them */
	} files[];
};

struct blocklist_stats {
	size_t hosts[FAMILY_COUNT];
	size_t prefixes[FAMILY_COUNT];
	size_t memory_bytes;
};

/* An empty list for workers on NUMA `node`. Entries name their file by its place in `paths`. */
struct blocklist *blocklist_create(const char *const paths[], size_t count, int node);
/* Fails with -ENOMEM, or with -ENOSPC past a limit. */
int blocklist_add(struct blocklist *list, const struct prefix *prefix, struct listing listing);
/*
 * Comes after the last add and before any match. A family with many prefixes takes one of
 * `fibs_left`, and without one is searched, which is slower. Returns false when out of memory.
 */
bool blocklist_seal(struct blocklist *list, unsigned *fibs_left);
/* NULL is allowed. */
void blocklist_free(struct blocklist *list);

/* For up to 64 addresses of one family: the mask of those that are listed, and for those a file. */
uint64_t blocklist_match_addresses(const struct blocklist *list, enum ip_family family,
                                   const void *const addresses[], unsigned count, uint32_t files[]);
/* The same for IP packets, by their source or else their destination. */
uint64_t blocklist_match(const struct blocklist *list, enum ip_family family,
                         const void *const sources[], const void *const destinations[],
                         unsigned count, uint32_t files[]);
/* Whether it has either address of one key. */
bool blocklist_has(const struct blocklist *list, const struct flow_key *key);
/* The same, more slowly: where that address is listed, or NULL. */
const struct listing *blocklist_find(const struct blocklist *list, const struct flow_key *key);

struct blocklist_stats blocklist_stats(const struct blocklist *list);

#endif
