/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The banned addresses and prefixes: a table for each family, behind hints that say which lengths
 * of an address are worth looking up, and mostly say none.
 *
 * Contract: that of <cuckoo/table.h> with `concurrent` set. Workers call only ban_set_is_empty()
 * and ban_set_match(), and see a change after the next grace period.
 */
#ifndef POLICY_BAN_SET_H
#define POLICY_BAN_SET_H

#include <cuckoo/table.h>
#include <stdatomic.h>

#include "packet/prefix.h"

#define BANS_MAX 2000000U /* of each family */
#define BAN_LABELS_MAX 1024U /* of each prefix */
#define BAN_DUE_ANYWAY UINT64_MAX /* also takes bans that have no end */
#define PREFIX_LENGTHS 129U

struct ban_hints;

/*
 * The writer's alone. The table holds a prefix's first ban, and the others hang from that. One that
 * has ended leaves its place vacant, so that a listing never loses its own.
 */
struct ban {
	uint64_t expires_at; /* 0 for never */
	char *label; /* NULL if the place is vacant */
	struct ban *next;
};

struct ban_set {
	struct cuckoo_table *tables[FAMILY_COUNT];
	struct ban_hints *_Atomic hints[FAMILY_COUNT]; /* written by the writer, with release */
	/* Written by the writer, relaxed. */
	_Atomic size_t count; /* of bans, and not of prefixes */
	_Atomic uint64_t lengths[FAMILY_COUNT][PREFIX_LENGTHS / 64 + 1]; /* masks of those in use */

	uint32_t counts_by_length[FAMILY_COUNT][PREFIX_LENGTHS];
};

/* The set starts as zero. Returns false when out of memory. Free it either way. */
bool ban_set_init(struct ban_set *set);
void ban_set_free(struct ban_set *set);

/*
 * Finds the ban or makes one with no end, and gives its prefix's number. Fails with -ENOMEM, with
 * -ENOSPC for too many prefixes, and with -EMLINK for too many labels.
 */
int ban_set_add(struct ban_set *set, const struct prefix *prefix, const char *label,
                struct ban **ban, uint32_t *number);
/* The first place of just that prefix, or NULL. `number` may be NULL. */
struct ban *ban_set_find(const struct ban_set *set, const struct prefix *prefix, uint32_t *number);
/* Ends those that are due by then and have that label, or any for NULL. Returns how many. */
__attribute__((nonnull(3))) unsigned ban_set_end(struct ban_set *set, enum ip_family family,
                                                 struct ban *first, const char *label,
                                                 uint64_t due_by);
struct prefix ban_set_prefix(const struct ban_set *set, enum ip_family family,
                             const struct ban *ban);
/* After a grace period: frees what was removed or outgrown before it. */
void ban_set_reclaim(struct ban_set *set);
/* A ban that covers the key's source or destination, or NULL. */
const struct ban *ban_set_covering(const struct ban_set *set, const struct flow_key *key);
size_t ban_set_bytes(const struct ban_set *set);

static inline bool ban_set_is_empty(const struct ban_set *set)
{
	return atomic_load_explicit(&set->count, memory_order_relaxed) == 0;
}

/* Of the `wanted` among 64 keys as a flow table has them, those with a banned address. */
uint64_t ban_set_match(const struct ban_set *set, enum ip_family family, const void *keys,
                       uint64_t wanted);

#endif
