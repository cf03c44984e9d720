/* SPDX-License-Identifier: BSD-3-Clause */
#include "policy/prefix.h"

bool prefix_shorten(struct prefix *prefix, unsigned length)
{
	bool cleared = false;

	for (unsigned i = length / 8; i < sizeof(prefix->bytes); i++) {
		uint8_t host_bits = i == length / 8 ? UINT8_MAX >> length % 8 : UINT8_MAX;

		cleared |= (prefix->bytes[i] & host_bits) != 0;
		prefix->bytes[i] &= (uint8_t)~host_bits;
	}
	prefix->length = (uint8_t)length;
	return cleared;
}

bool prefix_is_mapped(const struct prefix *prefix)
{
	static const struct prefix mapped = {
		{[10] = 0xff, [11] = 0xff}, MAPPED_PREFIX_LENGTH, FAMILY_IPV6};

	return prefix->length > mapped.length && prefix_contains(&mapped, prefix->bytes);
}
