/* SPDX-License-Identifier: BSD-3-Clause */
#include "policy/ban_set.h"

#include <errno.h>
#include <stdlib.h>

#define BANS_AT_FIRST 256U
#define KEY_WORDS_MAX 6U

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
		         (bits < 32 ? ~(UINT32_MAX >> bits) : UINT32_MAX);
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
		if (cuckoo_table_create(&config, &set->tables[family]) != 0)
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
	error = copy ? cuckoo_table_insert(set->tables[prefix->family], key, NULL, NULL) : -ENOMEM;
	if (!error)
		tally(set, prefix, 1);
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
	for (unsigned family = 0; family < FAMILY_COUNT; family++)
		cuckoo_table_reclaim(set->tables[family],
		                     cuckoo_table_retired(set->tables[family]));
}

/* The lengths in use, longest first. Returns how many. */
static unsigned list_lengths(const struct ban_set *set, enum ip_family family,
                             uint8_t lengths[PREFIX_LENGTHS])
{
	unsigned count = 0;

	for (unsigned word = PREFIX_LENGTHS / 64 + 1; word-- > 0;) {
		uint64_t mask =
			atomic_load_explicit(&set->lengths[family][word], memory_order_relaxed);

		for (; mask; mask &= UINT64_MAX >> __builtin_clzll(mask) >> 1)
			lengths[count++] = (uint8_t)(64 * word + 63 - __builtin_clzll(mask));
	}
	return count;
}

const struct ban *ban_set_covering(const struct ban_set *set, const struct flow_key *key)
{
	uint8_t lengths[PREFIX_LENGTHS];
	unsigned count = list_lengths(set, key->family, lengths);
	const struct ban *ban = NULL;

	for (unsigned i = 0; i < 2 * count && !ban; i++) {
		uint32_t wanted[KEY_WORDS_MAX];

		make_key(wanted, key->family, i % 2 ? flow_key_dst(key) : flow_key_src(key),
		         lengths[i / 2]);
		ban = cuckoo_table_lookup(set->tables[key->family], wanted);
	}
	return first_in_force(ban);
}

static inline __attribute__((always_inline)) uint64_t
match_family(const struct ban_set *set, enum ip_family family, const uint8_t *keys, uint64_t wanted)
{
	uint8_t lengths[PREFIX_LENGTHS];
	unsigned count = list_lengths(set, family, lengths);
	uint64_t banned = 0;

	for (unsigned turn = 0; turn < 2 * count && wanted != banned; turn++) {
		const uint8_t *addresses = keys + offsetof(struct flow_key, addresses) +
		                           turn % 2 * address_size(family);
		_Alignas(64) uint32_t asked[CUCKOO_BURST_MAX * KEY_WORDS_MAX];
		void *bans[CUCKOO_BURST_MAX];

		CUCKOO_FOR_EACH_BIT(i, wanted & ~banned)
			make_key(&asked[i * key_words(family)], family,
			         addresses + i * flow_key_size(family), lengths[turn / 2]);
		banned |= cuckoo_table_lookup_array(set->tables[family], asked, wanted & ~banned,
		                                    bans, NULL);
	}
	return banned;
}

uint64_t ban_set_match(const struct ban_set *set, enum ip_family family, const void *keys,
                       uint64_t wanted)
{
	return family == FAMILY_IPV4 ? match_family(set, FAMILY_IPV4, keys, wanted)
	                             : match_family(set, FAMILY_IPV6, keys, wanted);
}

size_t ban_set_bytes(const struct ban_set *set)
{
	return cuckoo_table_stats(set->tables[FAMILY_IPV4]).memory_bytes +
	       cuckoo_table_stats(set->tables[FAMILY_IPV6]).memory_bytes;
}
