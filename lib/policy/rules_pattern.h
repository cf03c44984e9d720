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

/* Equal patterns have equal bytes. */
struct rule_pattern {
	struct prefix addresses[ENDS]; /* all zero for any address */
	struct port_range ports[ENDS];
	uint8_t protos[FAMILY_COUNT]; /* they differ for the name "icmp" */
	bool in_family[FAMILY_COUNT];
	bool any_proto;
	bool needs_ports; /* set by any port that is given, even 0-65535 */
};

_Static_assert(sizeof(struct rule_pattern) == 50, "a pattern has no padding, so it can be a key");

#endif
