/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A cuckoo hash table from fixed-size keys to fixed-size values.
 *
 * Contract
 * - One thread at a time is the writer and may make any call. With `concurrent` set, any number
 *   of readers may run the cuckoo_table_lookup*() calls beside it. They never lock or wait.
 * - A key that is present for the whole of a lookup is found, whatever the writer moves,
 *   rehashes or grows meanwhile.
 * - A value never moves, and the table does not touch it after the insert. Threads that change
 *   values in place synchronise those changes themselves.
 * - Without `concurrent`, a value is valid until its key is deleted. With it, deleted entries
 *   and outgrown buckets are only retired. To reuse them the writer takes a mark with
 *   cuckoo_table_retired(), waits until every reader has dropped all that it looked up before
 *   (a grace period, by any RCU or epoch scheme), and calls cuckoo_table_reclaim().
 * - An entry's number is its position in the table's store. Numbers are dense from 0, constant
 *   while the entry lives, and reused when its value is.
 * - A call that fails leaves the keys and values as they were.
 */
#ifndef CUCKOO_TABLE_H
#define CUCKOO_TABLE_H

#include <cuckoo/common.h>

#ifdef __cplusplus
extern "C" {
#endif

#define CUCKOO_STASH_MAX 4096U

struct cuckoo_table;

/* What an insert does once both the search budget and the stash are used up. */
enum cuckoo_when_stuck {
	CUCKOO_REHASH,
	CUCKOO_REFUSE,
};

/* Start from cuckoo_table_defaults(), so that fields added later get their defaults. */
struct cuckoo_table_config {
	size_t key_size;
	size_t value_size; /* 0 makes a set */
	size_t capacity; /* keys that fit without growth */
	size_t max_capacity; /* where growth stops; 0 means no growth */
	unsigned choices; /* buckets that a key may use: 2 (default), 3 or 4 */
	unsigned slots; /* keys in a bucket: 1, 2, 4 or 8 (default) */
	double max_load; /* share of slots in use at capacity; 0 picks a safe one */
	unsigned stash_size; /* default 8 */
	unsigned search_budget; /* buckets that one insert may examine; default 2048 */
	enum cuckoo_when_stuck when_stuck;
	bool prefilter; /* keep a cuckoo filter for cuckoo_table_lookup_filtered() */
	bool concurrent;
	struct cuckoo_hash_config hash;
	struct cuckoo_allocator allocator;
	enum cuckoo_cpu_path cpu_path;
};

struct cuckoo_table_stats {
	size_t count;
	size_t capacity;
	size_t slots; /* the load is count / slots */
	size_t displaced; /* keys outside their first bucket */
	size_t stash_used;
	size_t memory_bytes;
	uint64_t inserts;
	uint64_t moves; /* made by inserts to clear a slot */
	uint64_t refusals;
	uint64_t rehashes;
	uint64_t growths;
	const char *cpu_path;
};

CUCKOO_API struct cuckoo_table_config cuckoo_table_defaults(size_t key_size, size_t value_size,
                                                            size_t capacity);

/* Fails with -EINVAL, -ENOMEM, or -ENOTSUP for a CPU path that is not available. */
CUCKOO_API int cuckoo_table_create(const struct cuckoo_table_config *config,
                                   struct cuckoo_table **table);
/* No reader may be running. NULL is allowed. */
CUCKOO_API void cuckoo_table_destroy(struct cuckoo_table *table);

/* Returns the key's value, aligned to 8 bytes, or NULL. */
CUCKOO_API void *cuckoo_table_lookup(const struct cuckoo_table *table, const void *key);

/* Returns a mask with bit i set if keys[i] is present. Only then is values[i] meaningful. */
CUCKOO_API uint64_t cuckoo_table_lookup_burst(const struct cuckoo_table *table,
                                              const void *const keys[], unsigned count,
                                              void *values[]);

/*
 * The same answers, but the prefilter is asked first, which pays when most keys are absent.
 * `rejected` receives the mask of the keys that the prefilter settled alone.
 */
CUCKOO_API uint64_t cuckoo_table_lookup_filtered(const struct cuckoo_table *table,
                                                 const void *const keys[], unsigned count,
                                                 void *values[], uint64_t *rejected);

/*
 * The same for keys that lie side by side, in an array with room for CUCKOO_BURST_MAX of them.
 * Only those in the mask `wanted` are looked up. The others may be uninitialised and may be read,
 * and their values[i] are left alone. The prefilter is asked first unless `rejected` is NULL.
 */
CUCKOO_API uint64_t cuckoo_table_lookup_array(const struct cuckoo_table *table, const void *keys,
                                              uint64_t wanted, void *values[], uint64_t *rejected);

/* A lookup under way. It needs no initialising, and may be abandoned. */
struct cuckoo_lookup {
	unsigned char opaque[1280];
} __attribute__((aligned(64)));

/*
 * cuckoo_table_lookup_array() in steps, each of which ends by starting loads from memory. Other
 * work between them, such as steps of another lookup, hides the wait. There is one step to advance
 * by, or two if a prefilter is asked, and the finish takes any that are left. The keys must stay
 * where they are throughout, and for the reader it is all one lookup. `rejected` may be NULL.
 */
CUCKOO_API void cuckoo_table_lookup_start(const struct cuckoo_table *table,
                                          struct cuckoo_lookup *lookup, const void *keys,
                                          uint64_t wanted, void *values[], bool filtered);
CUCKOO_API void cuckoo_table_lookup_advance(struct cuckoo_lookup *lookup);
CUCKOO_API uint64_t cuckoo_table_lookup_finish(struct cuckoo_lookup *lookup, uint64_t *rejected);

/* Whether the table has a prefilter just now. Any thread may ask, with no grace period. */
CUCKOO_API bool cuckoo_table_has_prefilter(const struct cuckoo_table *table);

/* For the writer: the key's value and its entry's number, or NULL. */
CUCKOO_API void *cuckoo_table_find(const struct cuckoo_table *table, const void *key,
                                   uint32_t *number);

/*
 * Copies in the key and the value (zeros if NULL). `stored`, unless NULL, receives the table's
 * copy of the value, or on -EEXIST the one already there. Other failures: -ENOSPC, -ENOMEM, and
 * -EAGAIN when as many entries as the table can hold wait for cuckoo_table_reclaim().
 */
CUCKOO_API int cuckoo_table_insert(struct cuckoo_table *table, const void *key, const void *value,
                                   void **stored);

/*
 * Inserts any number of keys in order, overlapping their cache misses, and returns how many
 * were new. `values`, `stored` and `results` may each be NULL.
 */
CUCKOO_API size_t cuckoo_table_insert_burst(struct cuckoo_table *table, const void *const keys[],
                                            const void *const values[], size_t count,
                                            void *stored[], int results[]);

/* The same. numbers[i] receives the number of the new entry, or on -EEXIST of the old one. */
CUCKOO_API size_t cuckoo_table_insert_numbered(struct cuckoo_table *table, const void *const keys[],
                                               const void *const values[], size_t count,
                                               void *stored[], uint32_t numbers[], int results[]);

/* Fails with -ENOENT. It never allocates. */
CUCKOO_API int cuckoo_table_delete(struct cuckoo_table *table, const void *key);

/* Deletes any number of keys and returns how many were present. `results` may be NULL. */
CUCKOO_API size_t cuckoo_table_delete_burst(struct cuckoo_table *table, const void *const keys[],
                                            size_t count, int results[]);

/* Deletes any number of entries, which must be live and distinct, without comparing keys. */
CUCKOO_API void cuckoo_table_delete_numbered(struct cuckoo_table *table, const uint32_t numbers[],
                                             size_t count);

/* Grows at once to hold `capacity` keys. Fails with -ENOMEM, or -ENOSPC past `max_capacity`. */
CUCKOO_API int cuckoo_table_reserve(struct cuckoo_table *table, size_t capacity);

/*
 * Starts to grow in slices: allocates buckets for `capacity` keys, with or without a prefilter,
 * and makes that the table's capacity. It may equal the present one, to add or drop the prefilter.
 * A growth under way starts over. Until the end every call works, and inserts may take the old
 * buckets past their capacity; if those refuse a key, the growth is finished at once.
 * Fails with -ENOMEM, -EINVAL below the present capacity, or -ENOSPC past `max_capacity`.
 */
CUCKOO_API int cuckoo_table_begin_growth(struct cuckoo_table *table, size_t capacity,
                                         bool prefilter);
/*
 * Does the work of indexing up to `entries` more entries, and returns whether any is left. The
 * last slice swaps the new buckets in and retires the old. If the keys fit the new buckets under
 * no hash key, the growth is given up and the capacity goes back.
 */
CUCKOO_API bool cuckoo_table_continue_growth(struct cuckoo_table *table, size_t entries);

/* A mark that stands for everything retired so far. */
CUCKOO_API uint64_t cuckoo_table_retired(const struct cuckoo_table *table);
/* Reuses or frees what was retired before the mark was taken. */
CUCKOO_API void cuckoo_table_reclaim(struct cuckoo_table *table, uint64_t mark);

/*
 * Returns the next value, or NULL at the end. Start with `*cursor` at 0. The writer may insert,
 * delete and grow between calls: a key present throughout is returned exactly once, and an
 * entry added or deleted meanwhile at most once. The order does not depend on the hash.
 */
CUCKOO_API void *cuckoo_table_next(const struct cuckoo_table *table, size_t *cursor);

/*
 * Returns the mask of the live entries among the `count` (at most CUCKOO_BURST_MAX) numbered from
 * `first`, which may lie past the end. Sets their values[i], and starts loading them.
 */
CUCKOO_API uint64_t cuckoo_table_values(const struct cuckoo_table *table, uint32_t first,
                                        unsigned count, void *values[]);
/* Every entry's number is below this. */
CUCKOO_API uint32_t cuckoo_table_numbers_used(const struct cuckoo_table *table);

/* The key of a value that the table returned. Readers may call this too. */
CUCKOO_API const void *cuckoo_table_key(const struct cuckoo_table *table, const void *value);

CUCKOO_API struct cuckoo_table_stats cuckoo_table_stats(const struct cuckoo_table *table);

#ifdef __cplusplus
}
#endif

#endif
