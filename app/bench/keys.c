/* SPDX-License-Identifier: BSD-3-Clause */
#include "keys.h"

#include "sketch/scramble.h"

#define HIGH_PORT 1024U /* flow meters treat some low ports, such as DNS, in their own way */

/* Each step can be undone, so different states give different results. */
static uint64_t next_random(uint64_t *state)
{
	return scramble(*state += GOLDEN_RATIO);
}

uint32_t random_below(uint64_t *state, uint32_t bound)
{
	return (uint32_t)((next_random(state) >> 32) * bound >> 32);
}

uint64_t numbered_word(uint64_t number)
{
	return next_random(&number);
}

struct flow_key numbered_key(uint64_t number, enum ip_family family)
{
	const size_t size = address_size(family);
	const uint64_t ports = next_random(&number);
	uint64_t addresses[4];
	struct flow_key key;

	for (size_t i = 0; i < 2 * size / sizeof(*addresses); i++)
		addresses[i] = next_random(&number);
	flow_key_set(&key, family, IPPROTO_UDP, addresses, (uint16_t)ports | HIGH_PORT,
	             (const char *)addresses + size, (uint16_t)(ports >> 16) | HIGH_PORT);
	return key;
}
