/* SPDX-License-Identifier: BSD-3-Clause */
#include "flow/address_marks.h"

#include <stdlib.h>

#include "sketch/scramble.h"

#define WORDS (1U << 20)

static unsigned network_length(enum ip_family family)
{
	return family == FAMILY_IPV4 ? 24 : 64;
}

/* Of the address's first `length` bits, which are whole bytes. */
static uint64_t hash_of(const uint8_t *address, unsigned length)
{
	uint8_t bytes[16] = {0};

	return scramble_bytes(length, memcpy(bytes, address, length / 8), sizeof(bytes));
}

static uint64_t bits_of(uint64_t hash)
{
	return (uint64_t)1 << (hash >> 58) | (uint64_t)1 << (hash >> 52) % 64 |
	       (uint64_t)1 << (hash >> 46) % 64;
}

void address_marks_clear(struct address_marks *marks)
{
	free(marks->words);
	*marks = (struct address_marks){calloc(WORDS, sizeof(*marks->words))};
}

void address_marks_free(struct address_marks *marks)
{
	free(marks->words);
}

size_t address_marks_bytes(const struct address_marks *marks)
{
	return marks->words ? WORDS * sizeof(*marks->words) : 0;
}

void address_marks_add(struct address_marks *marks, const struct flow_key *key,
                       enum ip_family family)
{
	for (size_t i = 0; marks->words && i < 4; i++) {
		uint64_t hash = hash_of(key->addresses + i / 2 * address_size(family),
		                        i % 2 ? 8 * address_size(family) : network_length(family));

		marks->words[hash % WORDS] |= bits_of(hash);
	}
	marks->keys++;
}

bool address_marks_rule_out(const struct address_marks *marks, const struct prefix *prefix)
{
	uint64_t hash;

	if (!marks->is_complete || prefix->length < network_length(prefix->family))
		return false;
	hash = hash_of(prefix->bytes,
	               prefix_is_host(prefix) ? prefix->length : network_length(prefix->family));
	return ~marks->words[hash % WORDS] & bits_of(hash);
}
