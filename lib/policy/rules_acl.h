/* SPDX-License-Identifier: BSD-3-Clause */
/* One rte_acl context: some of a file's rules, compiled for one family. */
#ifndef POLICY_RULES_ACL_H
#define POLICY_RULES_ACL_H

#include "packet/parse.h"
#include "policy/rules_pattern.h"

#define NO_RULE UINT32_MAX

struct rte_acl_ctx;

/* Compiles patterns[numbers[0]] and so on. NULL if they are too tangled, or memory is short. */
struct rte_acl_ctx *rules_acl_build(const struct rule_pattern *patterns, const uint32_t *numbers,
                                    size_t count, enum ip_family family, int socket);
void rules_acl_free(struct rte_acl_ctx *acl);

/* A packet as rte_acl reads it, in network byte order. */
struct acl_input {
	uint32_t zone;
	uint32_t context;
	uint16_t ports[ENDS];
	uint8_t addresses[32];
	uint8_t proto;
};

struct acl_burst {
	struct acl_input inputs[64];
	uint8_t categories[64];
	uint32_t best[64]; /* the lowest number of a rule that has matched so far, or NO_RULE */
	unsigned count;
};

void acl_burst_init(struct acl_burst *burst, const struct packet *const packets[], unsigned count);
/*
 * Updates `best` for the packets in the mask `wanted`. `lowest` is the context's first rule:
 * packets that have matched an earlier one are left out. Returns false if that is all of the burst.
 */
bool rules_acl_match(const struct rte_acl_ctx *acl, uint32_t lowest, uint64_t wanted,
                     struct acl_burst *burst);

#endif
