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

#define RULE_LISTS_MAX 255U

/* What rules can ask of a packet beside its key, as one word. */
static inline uint32_t rule_context(uint8_t port, uint8_t tcp_flags, bool has_tcp_flags)
{
	return (uint32_t)port << 16 | (uint32_t)tcp_flags << 8 | has_tcp_flags;
}

/* Equal patterns have equal bytes. */
struct rule_pattern {
	uint32_t zone;
	/* A packet's rule_context() must have `context` in the bits of `context_mask`. */
	uint32_t context;
	uint32_t context_mask;
	struct prefix addresses[ENDS]; /* all zero for any address */
	struct port_range ports[ENDS];
	uint8_t protos[FAMILY_COUNT]; /* they differ for the name "icmp" */
	bool in_family[FAMILY_COUNT];
	bool any_proto;
	uint8_t port_need;
	bool has_zone;
	uint8_t lists[ENDS]; /* the number of a named list that must hold the address, from 1; or 0
	                      */
	uint8_t zero[3];
};

_Static_assert(sizeof(struct rule_pattern) == 68, "a pattern has no padding, so it can be a key");

/* In a family that it applies to. */
static inline uint8_t rule_pattern_proto(const struct rule_pattern *pattern)
{
	return pattern->protos[pattern->in_family[FAMILY_IPV4] ? FAMILY_IPV4 : FAMILY_IPV6];
}

#endif
