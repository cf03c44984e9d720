/* SPDX-License-Identifier: BSD-3-Clause */
/* The packets that a rule matches. */
#ifndef POLICY_RULES_PATTERN_H
#define POLICY_RULES_PATTERN_H

#include "policy/prefix.h"

enum tuple_end {
	END_SRC,
	END_DST,
	ENDS,
};

struct port_range {
	uint16_t low;
	uint16_t high;
};

/* Which packets a rule's ports can match. */
enum port_need {
	NEEDS_NOTHING, /* it gives none, and not even 0-65535 */
	NEEDS_PORTS,
	NEEDS_ICMP_TYPE,
};

/* Equal patterns have equal bytes. */
struct rule_pattern {
	uint32_t zone;
	struct prefix addresses[ENDS]; /* all zero for any address */
	struct port_range ports[ENDS];
	uint8_t protos[FAMILY_COUNT]; /* they differ for the name "icmp" */
	bool in_family[FAMILY_COUNT];
	bool any_proto;
	uint8_t port_need;
	bool has_zone;
	uint8_t zero;
};

_Static_assert(sizeof(struct rule_pattern) == 56, "a pattern has no padding, so it can be a key");

/* In a family that it applies to. */
static inline uint8_t rule_pattern_proto(const struct rule_pattern *pattern)
{
	return pattern->protos[pattern->in_family[FAMILY_IPV4] ? FAMILY_IPV4 : FAMILY_IPV6];
}

#endif
