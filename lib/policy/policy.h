/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What decides a packet that has no flow: the first matching rule, then the blocklists, then the
 * default action. It is constant once made, so any thread may ask it.
 */
#ifndef POLICY_POLICY_H
#define POLICY_POLICY_H

#include "policy/blocklist.h"
#include "policy/rules.h"

/* An answer is the number of a rule, counted from POLICY_FIRST_RULE, or one of the other two. */
enum {
	POLICY_DEFAULT,
	POLICY_BLOCKLIST,
	POLICY_FIRST_RULE,
};

/* It owns what it points to. */
struct policy {
	struct rules *rules; /* either may be NULL */
	struct blocklist *blocklist;
	char *rules_path;
	struct rule fallback;
};

static inline bool policy_is_only_default(const struct policy *policy)
{
	return !policy->rules && !policy->blocklist;
}

/* For up to 64 IP packets of one family. */
void policy_match(const struct policy *policy, enum ip_family family,
                  const struct packet *const packets[], unsigned count, uint32_t answers[]);
/* `portless` is for a fragment whose ports are not known, which no rule that names any matches. */
uint32_t policy_match_key(const struct policy *policy, const struct flow_key *key, bool portless);

const struct rule *policy_rule(const struct policy *policy, uint32_t answer);
/* Every answer is below this. */
size_t policy_answers(const struct policy *policy);

/* Whether any answer is a plain drop. */
bool policy_may_drop(const struct policy *policy);
size_t policy_bytes(const struct policy *policy);
void policy_free(struct policy *policy);

#endif
