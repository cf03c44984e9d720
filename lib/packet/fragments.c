/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A ring of first fragments, numbered as they arrive, with hash chains that run from newer to
 * older. A chain ends where its numbers leave the ring, so nothing has to be evicted.
 *
 * The hash is keyed and a datagram is in its chain only once, so a sender cannot make a chain
 * long. One who had learned the key could not slow us either, because a search gives up after
 * CHAIN_LENGTH_MAX steps. By chance, one chain in 10^19 is longer than that.
 */
#include "packet/fragments.h"

#include <stdlib.h>
#include <sys/random.h>

#include "sketch/scramble.h"

#define CHAIN_BITS 15U
#define CHAIN_LENGTH_MAX 16U
#define DATAGRAM_WORDS 11U

/* What the fragments of one datagram have in common. */
struct datagram {
	uint32_t words[DATAGRAM_WORDS];
};

struct first_fragment {
	struct datagram datagram;
	uint64_t seen_at;
	uint64_t older;
	struct fragment_flow flow;
};

struct fragment_cache {
	uint64_t multipliers[DATAGRAM_WORDS];
	uint64_t newest;
	uint64_t chains[1U << CHAIN_BITS];
	struct first_fragment ring[FRAGMENT_CACHE_SIZE];
};

struct fragment_cache *fragment_cache_create(void)
{
	struct fragment_cache *cache = calloc(1, sizeof(*cache));

	if (!cache || getentropy(cache->multipliers, sizeof(cache->multipliers)) != 0) {
		free(cache);
		return NULL;
	}
	cache->newest = FRAGMENT_CACHE_SIZE; /* so that 0 has already left the ring */
	return cache;
}

void fragment_cache_destroy(struct fragment_cache *cache)
{
	free(cache);
}

static struct datagram datagram_of(const struct flow_key *key, uint32_t id)
{
	/* IPv6 fragments need not agree on the next header. */
	struct datagram datagram = {
		{id, key->family == FAMILY_IPV4 ? key->proto : UINT32_MAX, key->zone}};

	memcpy(&datagram.words[3], key->addresses, sizeof(key->addresses));
	return datagram;
}

uint32_t fragment_datagram_number(const struct flow_key *header, uint32_t id)
{
	const struct datagram datagram = datagram_of(header, 0);
	const size_t size = sizeof(datagram) - sizeof(id);

	/* The ID is added last, so that a sender's consecutive datagrams never share low bits. */
	return ((uint32_t)scramble_bytes(0, datagram.words + 1, size) + id) | 1U << 31;
}

static size_t chain_of(const struct fragment_cache *cache, const struct datagram *datagram)
{
	uint64_t sum = 0;

	for (unsigned i = 0; i < DATAGRAM_WORDS; i++)
		sum += cache->multipliers[i] * datagram->words[i];
	/* A sum alone is linear: under an unlucky key, consecutive IDs would share a chain. */
	return (sum ^ sum >> 32) * GOLDEN_RATIO >> (64 - CHAIN_BITS);
}

static struct first_fragment *numbered(struct fragment_cache *cache, uint64_t number)
{
	if (cache->newest - number >= FRAGMENT_CACHE_SIZE)
		return NULL;
	return &cache->ring[number % FRAGMENT_CACHE_SIZE];
}

/* From the head of a chain, to the link that holds the datagram's number. NULL if none does. */
static uint64_t *find_link(struct fragment_cache *cache, uint64_t *link,
                           const struct datagram *datagram)
{
	struct first_fragment *first;

	for (unsigned i = 0; i < CHAIN_LENGTH_MAX && (first = numbered(cache, *link)); i++) {
		if (memcmp(&first->datagram, datagram, sizeof(*datagram)) == 0)
			return link;
		link = &first->older;
	}
	return NULL;
}

void fragment_remember(struct fragment_cache *cache, const struct flow_key *header, uint32_t id,
                       uint64_t now, const struct fragment_flow *flow)
{
	struct datagram datagram = datagram_of(header, id);
	uint64_t *chain = &cache->chains[chain_of(cache, &datagram)];
	uint64_t *earlier = find_link(cache, chain, &datagram);

	/* An immediate repeat takes no second place, as a chained frame may be parsed twice. */
	cache->newest += !earlier || *earlier != cache->newest;
	if (earlier)
		*earlier = cache->ring[*earlier % FRAGMENT_CACHE_SIZE].older;
	cache->ring[cache->newest % FRAGMENT_CACHE_SIZE] =
		(struct first_fragment){datagram, now, *chain, *flow};
	*chain = cache->newest;
}

const struct fragment_flow *fragment_recall(struct fragment_cache *cache,
                                            const struct flow_key *header, uint32_t id,
                                            uint64_t now)
{
	struct datagram datagram = datagram_of(header, id);
	const uint64_t *link =
		find_link(cache, &cache->chains[chain_of(cache, &datagram)], &datagram);
	const struct first_fragment *first = link ? numbered(cache, *link) : NULL;

	if (!first || (now > first->seen_at && now - first->seen_at > FRAGMENT_LIFETIME))
		return NULL;
	return &first->flow;
}
