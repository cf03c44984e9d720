/* SPDX-License-Identifier: BSD-3-Clause */
/* From the key's columns of a rule to the packets that it matches. */
#ifndef FORMATS_PATTERN_TEXT_H
#define FORMATS_PATTERN_TEXT_H

#include "formats/prefix_text.h"
#include "policy/rules_pattern.h"

struct pattern_options {
	struct key_options key_options;
	const char *const *list_names;
	size_t list_count;
};

struct pattern_notes {
	enum key_field bad_field;
	bool ports_ignored; /* ports were given for a protocol that has none */
	bool masked[ENDS]; /* the prefix had bits set past its length */
};

/* Returns NULL, or what is wrong, in words that follow the quoted value in a message. */
const char *rule_pattern_parse(const char *const fields[KEY_FIELDS],
                               const struct pattern_options *options, struct rule_pattern *pattern,
                               struct pattern_notes *notes);

/* These two add to a pattern. They return false, and leave it alone, for text of another form. */
bool rule_pattern_add_port(struct rule_pattern *pattern, const char *text);
bool rule_pattern_add_flags(struct rule_pattern *pattern, const char *text);

/* Letters of FSRPAUEC, in any case and order. Returns where they end. */
const char *read_tcp_flags(const char *text, uint8_t *flags);

static inline enum key_field address_field(enum tuple_end end)
{
	return end == END_SRC ? KEY_SRC : KEY_DST;
}

#endif
