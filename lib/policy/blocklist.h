/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Addresses and prefixes whose traffic is dropped, in either direction. Needs the EAL.
 *
 * Contract: a list is constant once sealed, so any number of threads may match against it.
 */
#ifndef POLICY_BLOCKLIST_H
#define POLICY_BLOCKLIST_H

#include "packet/parse.h"
#include "policy/prefix_set.h"

#define BLOCKLIST_FILES_MAX 4096U
#define BLOCKLIST_HOSTS_MAX 16000000U

struct blocklist;

struct blocklist_stats {
	size_t hosts[FAMILY_COUNT];
	size_t prefixes[FAMILY_COUNT];
	size_t memory_bytes;
};

/* What the reader found in one of the files. */
struct blocklist_facts {
	char *path;
	uint64_t entries;
	uint32_t cut_line; /* 0 unless it looks cut short */
	unsigned private_ranges; /* a mask */
};

/* Where an address is listed. */
struct blocklist_source {
	const char *path;
	uint32_t line;
};

/* An empty list for workers on NUMA `node`. Entries name their file by its place in `paths`. */
struct blocklist *blocklist_create(const char *const paths[], size_t count, int node);
/* Fails with -ENOMEM, or -ENOSPC past BLOCKLIST_HOSTS_MAX or PREFIX_SET_MAX of one family. */
int blocklist_add(struct blocklist *list, const struct listed_prefix *entry);
/* Comes after the last add and before any match, as prefix_set_seal() does. */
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
/* The same, more slowly, with a line that lists it. */
bool blocklist_find(const struct blocklist *list, const struct flow_key *key,
                    struct blocklist_source *source);

size_t blocklist_file_count(const struct blocklist *list);
const char *blocklist_path(const struct blocklist *list, size_t file);
struct blocklist_facts *blocklist_facts(struct blocklist *list, size_t file);
struct blocklist_stats blocklist_stats(const struct blocklist *list);

#endif
