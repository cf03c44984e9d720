/* SPDX-License-Identifier: BSD-3-Clause */
/* What the name of a feed's column or member says of it. */
#ifndef FORMATS_FEED_FIELDS_H
#define FORMATS_FEED_FIELDS_H

#include <stdbool.h>

enum field_role {
	FIELD_UNKNOWN, /* it holds an entry if that looks like one */
	FIELD_ADDRESS,
	FIELD_PREFIX, /* an entry, or if it is a number, a FIELD_SIZE */
	FIELD_REMARK, /* neither an entry nor a length, whatever it looks like */
	FIELD_TYPE, /* of the indicator, in a feed that also lists domains or hashes */
	FIELD_LENGTH, /* of a prefix whose address is in another field */
	FIELD_SIZE, /* the same, but only where its number could be one */
};

enum field_role field_role(const char *name);

/* Also true for an address with a flaw, so that it is refused and not passed over. */
bool resembles_address(const char *text);
/* For the value of a FIELD_TYPE: whether it is a domain, a URL, a hash or the like. */
bool is_other_type(const char *type);

#endif
