/* SPDX-License-Identifier: BSD-3-Clause */
#include "policy/ban_set.h"

#include <endian.h>
#include <errno.h>
#include <stdlib.h>

#include "sketch/scramble.h"

#define BANS_AT_FIRST 256U
#define KEY_WORDS_MAX 6U
#define HINT_BITS_AT_FIRST 12U
#define HINT_BITS_MAX 22U /* more would miss the cache as the table does */
#define CELLS_A_MARK 16U /* at least, so that few addresses meet another's mark */

/*
 * A prefix of 8 * n + k bits marks bit k of the cell that its first n bytes hash to, so one load
 * rules out eight lengths. Most addresses do not get that far: the sieve, which is small enough for
 * the nearest cache, has a bit for the bytes that even the shortest prefix spells out.
 *
 * A mark outlives its prefix, until the hints fill up and are built anew.
 */
struct ban_hints {
	/* Constant. */
	unsigned bits; /* of a cell's number */
	unsigned sieve_bytes; /* of an address */
	_Atomic uint8_t *cells; /* which lie after the sieve */

	/* The writer's alone. */
	size_t marks;
	struct ban_hints *outgrown; /* waits for a grace period */

	/* Written by the writer, relaxed, as are the cells. */
	_Atomic uint32_t sieve[];
};

/* The first `count` of eight bytes, as a number. */
static inline uint64_t leading_bytes(const uint8_t *bytes, unsigned count)
{
	uint64_t word;

	memcpy(&word, bytes, sizeof(word));
	return count > 0 ? be64toh(word) >> (64 - 8 * count) : 0;
}

/* The golden ratio spreads neighbouring numbers evenly, so the last byte must be the lowest. */
static inline __attribute__((always_inline)) size_t
cell_of(enum ip_family family, const uint8_t *address, uint64_t bytes, unsigned bits)
{
	uint64_t number;

	if (family == FAMILY_IPV4)
		number = (uint64_t)address_word(address) >> (32 - 8 * bytes);
	else if (bytes <= 8)
		number = leading_bytes(address, bytes);
	else
		number =
			scramble(leading_bytes(address, 8)) + leading_bytes(address + 8, bytes - 8);
	return (number + (bytes << 32)) * GOLDEN_RATIO >> (64 - bits);
}

static inline uint32_t marks_of(const struct ban_hints *hints, enum ip_family family,
                                const uint8_t *address, unsigned bytes)
{
	return atomic_load_explicit(&hints->cells[cell_of(family, address, bytes, hints->bits)],
	                            memory_order_relaxed);
}

/* The sieve has half as many bits as there are cells. */
static size_t sieve_size(unsigned bits)
{
	return (size_t)1 << bits >> 4;
}

static size_t hints_size(unsigned bits)
{
	return sizeof(struct ban_hints) + sieve_size(bits) + ((size_t)1 << bits);
}

static inline __attribute__((always_inline)) void
mark(struct ban_hints *hints, enum ip_family family, const struct prefix *prefix)
{
	const size_t bit = cell_of(family, prefix->bytes, hints->sieve_bytes, hints->bits - 1);
	_Atomic uint32_t *word = &hints->sieve[bit / 32];
	_Atomic uint8_t *cell =
		&hints->cells[cell_of(family, prefix->bytes, prefix->length / 8, hints->bits)];

	atomic_store_explicit(word, *word | 1U << bit % 32, memory_order_relaxed);
	atomic_store_explicit(cell, *cell | 1U << prefix->length % 8, memory_order_relaxed);
	hints->marks++;
}

/* The mask of those in use among the eight lengths from 8 * `bytes` on. */
static inline unsigned lengths_from(const struct ban_set *set, enum ip_family family,
                                    unsigned bytes)
{
	return atomic_load_explicit(&set->lengths[family][bytes / 8], memory_order_relaxed) >>
	               bytes % 8 * 8 &
	       UINT8_MAX;
}

/* Makes the hints fit for one more prefix, of that length. Returns false when out of memory. */
static bool prepare_hints(struct ban_set *set, enum ip_family family, unsigned length)
{
	const size_t prefixes = cuckoo_table_stats(set->tables[family]).count;
	struct ban_hints *old = set->hints[family];
	/* They never shrink, because the walk that renews them does not. */
	unsigned bits = old ? old->bits : HINT_BITS_AT_FIRST;
	struct ban_hints *hints;
	const struct ban *ban;
	size_t cursor = 0;

	if (old && length / 8 >= old->sieve_bytes &&
	    (old->marks * CELLS_A_MARK < (size_t)1 << bits ||
	     (bits == HINT_BITS_MAX && old->marks < 2 * prefixes)))
		return true;
	while (bits < HINT_BITS_MAX && (prefixes + prefixes / 2) * CELLS_A_MARK > (size_t)1 << bits)
		bits++;
	hints = calloc(1, hints_size(bits));
	if (!hints)
		return false;
	hints->bits = bits;
	hints->cells = (void *)((char *)hints->sieve + sieve_size(bits));
	hints->outgrown = old;
	while (hints->sieve_bytes < length / 8 && !lengths_from(set, family, hints->sieve_bytes))
		hints->sieve_bytes++;
	while ((ban = cuckoo_table_next(set->tables[family], &cursor))) {
		struct prefix prefix = ban_set_prefix(set, family, ban);

		mark(hints, family, &prefix);
	}
	atomic_store_explicit(&set->hints[family], hints, memory_order_release);
	return true;
}

static void free_hints(struct ban_hints *hints)
{
	for (struct ban_hints *next; hints; hints = next) {
		next = hints->outgrown;
		free(hints);
	}
}

/* A key is an address with its host bits cleared, and then the length, in words of 32 bits. */
static size_t key_words(enum ip_family family)
{
	return family == FAMILY_IPV4 ? 2 : KEY_WORDS_MAX;
}

static inline void make_key(uint32_t key[], enum ip_family family, const uint8_t *address,
                            unsigned length)
{
	const unsigned words = address_size(family) / 4;

	for (unsigned i = 0; i < words; i++) {
		unsigned bits = length > 32 * i ? length - 32 * i : 0;

		key[i] = address_word(address + sizeof(*key) * i) &
		         ~(uint32_t)((uint64_t)UINT32_MAX >> (bits < 32 ? bits : 32));
	}
	key[key_words(family) - 1] = 0;
	key[words] = length;
}

bool ban_set_init(struct ban_set *set)
{
	for (unsigned family = 0; family < FAMILY_COUNT; family++) {
		struct cuckoo_table_config config = cuckoo_table_defaults(
			key_words(family) * sizeof(uint32_t), sizeof(struct ban), BANS_AT_FIRST);

		config.max_capacity = BANS_MAX;
		config.concurrent = true;
		if (cuckoo_table_create(&config, &set->tables[family]) != 0 ||
		    !prepare_hints(set, family, 8 * address_size(family)))
			return false;
	}
	return true;
}

static void free_places(struct ban *first)
{
	free(first->label);
	for (struct ban *ban = first->next, *next; ban; ban = next) {
		next = ban->next;
		free(ban->label);
		free(ban);
	}
}

void ban_set_free(struct ban_set *set)
{
	for (unsigned family = 0; family < FAMILY_COUNT && set->tables[family]; family++) {
		struct ban *ban;
		size_t cursor = 0;

		while ((ban = cuckoo_table_next(set->tables[family], &cursor)))
			free_places(ban);
		cuckoo_table_destroy(set->tables[family]);
		free_hints(set->hints[family]);
	}
}

static void tally(struct ban_set *set, const struct prefix *prefix, int step)
{
	_Atomic uint64_t *lengths = &set->lengths[prefix->family][prefix->length / 64];
	uint32_t *count = &set->counts_by_length[prefix->family][prefix->length];

	*count += step;
	if (*count == (step > 0))
		atomic_fetch_xor_explicit(lengths, (uint64_t)1 << prefix->length % 64,
		                          memory_order_relaxed);
}

/* The place that has the label, or else a vacant one. */
static int find_place(struct ban *first, const char *label, struct ban **place)
{
	struct ban **link = &first;
	unsigned count = 0;

	*place = NULL;
	for (; *link; link = &(*link)->next, count++) {
		if ((*link)->label ? strcmp((*link)->label, label) == 0 : !*place)
			*place = *link;
	}
	if (!*place && count == BAN_LABELS_MAX)
		return -EMLINK;
	if (!*place)
		*place = *link = calloc(1, sizeof(**link));
	return *place ? 0 : -ENOMEM;
}

int ban_set_add(struct ban_set *set, const struct prefix *prefix, const char *label,
                struct ban **ban, uint32_t *number)
{
	uint32_t key[KEY_WORDS_MAX];
	char *copy = strdup(label);
	int error;

	make_key(key, prefix->family, prefix->bytes, prefix->length);
	error = copy && prepare_hints(set, prefix->family, prefix->length)
	                ? cuckoo_table_insert(set->tables[prefix->family], key, NULL, NULL)
	                : -ENOMEM;
	if (!error) {
		tally(set, prefix, 1);
		mark(set->hints[prefix->family], prefix->family, prefix);
	}
	if (!error || error == -EEXIST)
		error = find_place(ban_set_find(set, prefix, number), label, ban);
	if (error || (*ban)->label) {
		free(copy);
		return error;
	}
	(*ban)->label = copy;
	atomic_fetch_add_explicit(&set->count, 1, memory_order_relaxed);
	return 0;
}

struct ban *ban_set_find(const struct ban_set *set, const struct prefix *prefix, uint32_t *number)
{
	uint32_t key[KEY_WORDS_MAX];

	make_key(key, prefix->family, prefix->bytes, prefix->length);
	return cuckoo_table_find(set->tables[prefix->family], key,
	                         number ? number : &(uint32_t){0});
}

struct prefix ban_set_prefix(const struct ban_set *set, enum ip_family family,
                             const struct ban *ban)
{
	const uint32_t *key = cuckoo_table_key(set->tables[family], ban);
	const size_t words = address_size(family) / 4;
	struct prefix prefix = {.length = (uint8_t)key[words], .family = (uint8_t)family};

	for (size_t i = 0; i < words; i++)
		memcpy(prefix.bytes + sizeof(*key) * i, &(uint32_t){htonl(key[i])}, sizeof(*key));
	return prefix;
}

static const struct ban *first_in_force(const struct ban *ban)
{
	while (ban && !ban->label)
		ban = ban->next;
	return ban;
}

unsigned ban_set_end(struct ban_set *set, enum ip_family family, struct ban *first,
                     const char *label, uint64_t due_by)
{
	struct prefix prefix = ban_set_prefix(set, family, first);
	unsigned ended = 0;

	for (struct ban *ban = first; ban; ban = ban->next) {
		if (!ban->label || (label && strcmp(ban->label, label) != 0) ||
		    (ban->expires_at ? ban->expires_at : BAN_DUE_ANYWAY) > due_by)
			continue;
		free(ban->label);
		ban->label = NULL;
		ban->expires_at = 0;
		ended++;
	}
	atomic_fetch_sub_explicit(&set->count, ended, memory_order_relaxed);
	if (!first_in_force(first)) {
		tally(set, &prefix, -1);
		free_places(first);
		cuckoo_table_delete(set->tables[family],
		                    cuckoo_table_key(set->tables[family], first));
	}
	return ended;
}

void ban_set_reclaim(struct ban_set *set)
{
	for (unsigned family = 0; family < FAMILY_COUNT; family++) {
		struct ban_hints *hints = set->hints[family];

		cuckoo_table_reclaim(set->tables[family],
		                     cuckoo_table_retired(set->tables[family]));
		if (hints->outgrown) {
			free_hints(hints->outgrown);
			hints->outgrown = NULL;
		}
	}
}

const struct ban *ban_set_covering(const struct ban_set *set, const struct flow_key *key)
{
	const struct ban *ban = NULL;

	for (unsigned turn = 2 * (8 * address_size(key->family) + 1); turn-- > 0 && !ban;) {
		const unsigned length = turn / 2;
		uint32_t wanted[KEY_WORDS_MAX];

		if (!(lengths_from(set, key->family, length / 8) >> length % 8 & 1))
			continue;
		make_key(wanted, key->family, turn % 2 ? flow_key_src(key) : flow_key_dst(key),
		         length);
		ban = cuckoo_table_lookup(set->tables[key->family], wanted);
	}
	return first_in_force(ban);
}

/* Of the `wanted` packets, those with an address that the sieve lets through. */
static inline __attribute__((always_inline)) uint64_t sift(const struct ban_hints *hints,
                                                           enum ip_family family,
                                                           const uint8_t *addresses,
                                                           uint64_t wanted)
{
	const unsigned bytes = hints->sieve_bytes;
	const unsigned bits = hints->bits - 1;
	uint64_t passed = 0;

	CUCKOO_FOR_EACH_BIT(i, wanted) {
		const uint8_t *address = addresses + i * flow_key_size(family);
		uint32_t either = 0;

		for (unsigned end = 0; end < 2; end++, address += address_size(family)) {
			const size_t bit = cell_of(family, address, bytes, bits);

			either |= atomic_load_explicit(&hints->sieve[bit / 32],
			                               memory_order_relaxed) >>
			          bit % 32;
		}
		passed |= (uint64_t)(either & 1) << i;
	}
	return passed;
}

/* Prefixes that wait to be looked up together. */
struct questions {
	_Alignas(64) uint32_t keys[CUCKOO_BURST_MAX * KEY_WORDS_MAX];
	uint8_t places[CUCKOO_BURST_MAX]; /* of their packets */
	unsigned count;
};

/* Returns the mask of the packets that they show to be banned. */
static uint64_t answer(const struct cuckoo_table *table, struct questions *questions)
{
	const uint64_t asked = UINT64_MAX >> (CUCKOO_BURST_MAX - questions->count);
	void *bans[CUCKOO_BURST_MAX];
	uint64_t found = cuckoo_table_lookup_array(table, questions->keys, asked, bans, NULL);
	uint64_t banned = 0;

	CUCKOO_FOR_EACH_BIT(i, found)
		banned |= (uint64_t)1 << questions->places[i];
	questions->count = 0;
	return banned;
}

static inline __attribute__((always_inline)) uint64_t
match_family(const struct ban_set *set, enum ip_family family, const uint8_t *keys, uint64_t wanted)
{
	/* Pairs with the release in prepare_hints(). */
	const struct ban_hints *hints =
		atomic_load_explicit(&set->hints[family], memory_order_acquire);
	const uint8_t *addresses = keys + offsetof(struct flow_key, addresses);
	const size_t size = address_size(family);
	struct questions questions;
	uint64_t banned = 0;

	wanted = sift(hints, family, addresses, wanted);
	questions.count = 0;
	for (unsigned bytes = hints->sieve_bytes; wanted && bytes <= size; bytes++) {
		const unsigned lengths = lengths_from(set, family, bytes);
		uint16_t leads[CUCKOO_BURST_MAX]; /* the lengths to try, for both addresses */
		uint64_t left = 0;

		if (!lengths)
			continue;
		CUCKOO_FOR_EACH_BIT(i, wanted) {
			const uint8_t *src = addresses + i * flow_key_size(family);

			leads[i] = (marks_of(hints, family, src, bytes) |
			            marks_of(hints, family, src + size, bytes) << 8) &
			           lengths * 0x101;
			left |= (uint64_t)(leads[i] != 0) << i;
		}
		/* A packet with several leads goes round again, with no branch of its own. */
		for (; left; left &= ~banned) {
			CUCKOO_FOR_EACH_BIT(i, left) {
				const unsigned bit = (unsigned)__builtin_ctz(leads[i]);

				make_key(&questions.keys[questions.count * key_words(family)],
				         family,
				         addresses + i * flow_key_size(family) + bit / 8 * size,
				         8 * bytes + bit % 8);
				questions.places[questions.count++] = (uint8_t)i;
				if (questions.count == CUCKOO_BURST_MAX)
					banned |= answer(set->tables[family], &questions);
				leads[i] &= leads[i] - 1;
				left ^= (uint64_t)(leads[i] == 0) << i;
			}
		}
	}
	return questions.count > 0 ? banned | answer(set->tables[family], &questions) : banned;
}

uint64_t ban_set_match(const struct ban_set *set, enum ip_family family, const void *keys,
                       uint64_t wanted)
{
	return family == FAMILY_IPV4 ? match_family(set, FAMILY_IPV4, keys, wanted)
	                             : match_family(set, FAMILY_IPV6, keys, wanted);
}

size_t ban_set_bytes(const struct ban_set *set)
{
	size_t bytes = 0;

	for (unsigned family = 0; family < FAMILY_COUNT; family++)
		bytes += cuckoo_table_stats(set->tables[family]).memory_bytes +
		         hints_size(set->hints[family]->bits);
	return bytes;
}
