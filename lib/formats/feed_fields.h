/* SPDX-License-Identifier: BSD-3-Clause */
/* Tells which fields of a feed hold its entries, for a table's columns and JSON's members alike. */
#ifndef FORMATS_FEED_FIELDS_H
#define FORMATS_FEED_FIELDS_H

#include <stdbool.h>

enum field_role {
	FIELD_UNKNOWN, /* it holds an entry if that looks like one */
	FIELD_ADDRESS,
	FIELD_REMARK, /* never an entry, whatever it looks like */
	FIELD_TYPE, /* of the indicator, in a feed that also lists domains or hashes */
	FIELD_LENGTH, /* of a prefix whose address is in another field */
	FIELD_EXEMPTION, /* what is not to be listed */
};

enum field_role field_role(const char *name);

/* Also true for an address with a flaw, so that it is refused and not passed over. */
bool resembles_address(const char *text);
/* For the value of a FIELD_TYPE: whether it is a domain, a URL, a hash or the like. */
bool is_other_type(const char *type);

#endif
