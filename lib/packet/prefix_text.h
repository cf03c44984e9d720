/* SPDX-License-Identifier: BSD-3-Clause */
/* Address prefixes, as rules and blocklists write them. */
#ifndef PACKET_PREFIX_TEXT_H
#define PACKET_PREFIX_TEXT_H

#include "packet/key_text.h"
#include "packet/prefix.h"

/* Follows the quoted value, where prefix_parse() says that it masked. */
#define PREFIX_MASKED_WARNING \
	"has host bits set; taking the whole prefix, here and in lines like it (for one host, " \
	"leave out the length)"

/*
 * A bare address is a prefix of full length. Returns NULL, or what is wrong, in words that follow
 * the quoted value in a message. `masked` tells whether bits past the length had to be cleared.
 */
const char *prefix_parse(const char *text, struct prefix *prefix, bool *masked);

#define PREFIX_TEXT_SIZE (ADDRESS_TEXT_SIZE + sizeof("/128"))

/* A host has no length. Returns `text`. */
const char *prefix_format(char text[PREFIX_TEXT_SIZE], const struct prefix *prefix);

#endif
