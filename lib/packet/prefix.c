/* SPDX-License-Identifier: BSD-3-Clause */
#include "packet/prefix.h"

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

bool prefix_from_public(struct prefix *prefix, const struct cuckooflow_prefix *given)
{
	*prefix = (struct prefix){.family = given->ip_version == 4 ? FAMILY_IPV4 : FAMILY_IPV6};
	address_copy(prefix->bytes, given->address, prefix->family);
	prefix_shorten(prefix, given->length);
	return (given->ip_version == 4 || given->ip_version == 6) &&
	       given->length <= 8 * address_size(prefix->family);
}

struct cuckooflow_prefix prefix_to_public(const struct prefix *prefix)
{
	struct cuckooflow_prefix made = {prefix->family == FAMILY_IPV4 ? 4 : 6, prefix->length};

	memcpy(made.address, prefix->bytes, sizeof(made.address));
	return made;
}

bool prefix_unmap(struct prefix *prefix)
{
	const struct prefix mapped = *prefix;

	if (!prefix_is_mapped(&mapped))
		return false;
	*prefix = (struct prefix){.length = mapped.length - MAPPED_PREFIX_LENGTH,
	                          .family = FAMILY_IPV4};
	address_copy(prefix->bytes, mapped.bytes + MAPPED_PREFIX_LENGTH / 8, FAMILY_IPV4);
	return true;
}
