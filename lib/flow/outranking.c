/* SPDX-License-Identifier: BSD-3-Clause */
#include "flow/outranking.h"

#include <stdlib.h>

#include "sketch/scramble.h"

#define WORDS (1U << 20)
#define STALE_KEYS_MAX 1000000U

static unsigned network_length(enum ip_family family)
{
	return family == FAMILY_IPV4 ? 24 : 64;
}

/* The word for the address's first `length` bits, which are whole bytes, and their bits in it. */
static uint64_t *word_of(const struct outranking *filter, const uint8_t *address, unsigned length,
                         uint64_t *bits)
{
	uint8_t bytes[16] = {0};
	uint64_t hash = scramble_bytes(length, memcpy(bytes, address, length / 8), sizeof(bytes));

	*bits = 1ULL << (hash >> 58) | 1ULL << (hash >> 52) % 64 | 1ULL << (hash >> 46) % 64;
	return &filter->words[hash % WORDS];
}

void outranking_add(struct outranking *filter, const struct flow_key *key, enum ip_family family)
{
	for (size_t i = 0; i < 4; i++) {
		uint64_t bits;
		uint64_t *word =
			word_of(filter, key->addresses + i / 2 * address_size(family),
		                i % 2 ? 8 * address_size(family) : network_length(family), &bits);

		*word |= bits;
	}
	filter->keys++;
}

bool outranking_may_touch(struct outranking *filter, size_t configured, const struct prefix *prefix)
{
	const unsigned network = network_length(prefix->family);
	const uint64_t *word;
	uint64_t bits;

	if (configured == 0)
		return false;
	/* A key outlives its flow here, so after much coming and going the filter is made anew. */
	if (!filter->words || filter->keys > 2 * configured + STALE_KEYS_MAX) {
		free(filter->words);
		*filter = (struct outranking){calloc(WORDS, sizeof(*word))};
		filter->bytes = filter->words ? WORDS * sizeof(*word) : 0;
	}
	if (!filter->is_complete || prefix->length < network)
		return true;
	word = word_of(filter, prefix->bytes, prefix_is_host(prefix) ? prefix->length : network,
	               &bits);
	return (*word & bits) == bits;
}
