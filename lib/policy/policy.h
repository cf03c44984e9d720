/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What decides a packet that has no flow and is not banned: the first matching rule, then the
 * blocklists, then the default action. It is constant once made, so any thread may ask it.
 */
#ifndef POLICY_POLICY_H
#define POLICY_POLICY_H

#include "policy/rules.h"

/* Deciders are numbered as for cuckooflow_decider(). Those after the rules depend on the policy. */
enum {
	POLICY_FLOWS,
	POLICY_BANS,
	POLICY_FIRST_RULE,
};

/* It owns what it points to. */
struct policy {
	struct rules rules;
	struct blocklist *blocklist; /* NULL if there is none */
	struct blocklist **lists; /* those that rules name */
	size_t list_count;
	char *rules_path;
	struct rule fallback;
	bool is_stateful; /* so that the decider after the default is for invalid packets */
};

static inline bool policy_is_only_default(const struct policy *policy)
{
	return policy->rules.count == 0 && !policy->blocklist;
}

static inline uint32_t policy_first_blocklist(const struct policy *policy)
{
	return POLICY_FIRST_RULE + (uint32_t)policy->rules.count;
}

uint32_t policy_default(const struct policy *policy);

static inline uint32_t policy_mitigations(const struct policy *policy)
{
	return policy_default(policy) + policy->is_stateful + 1;
}

/* Every decider is below this. The last is for the rules that reloads have removed. */
static inline uint32_t policy_deciders(const struct policy *policy)
{
	return policy_mitigations(policy) + 2;
}

/* Up to 64 IP packets of one family. */
struct policy_batch {
	struct query_batch queries; /* only its `count` is read unless there are rules */
	const void *addresses[ENDS][CUCKOO_BURST_MAX];
};

void policy_match(const struct policy *policy, enum ip_family family, struct policy_batch *batch,
                  uint32_t deciders[]);
uint32_t policy_match_key(const struct policy *policy, const struct flow_key *key,
                          struct packet_facts facts);

/* The action is CUCKOOFLOW_ACTION_NONE for the flows and the removed rules. */
const struct rule *policy_rule(const struct policy *policy, uint32_t decider);
/* Whether a match can give a plain drop. */
bool policy_may_drop(const struct policy *policy);
size_t policy_bytes(const struct policy *policy);
void policy_free(struct policy *policy);

#endif
