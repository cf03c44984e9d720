/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What decides a packet that has no flow: the first matching rule, then the blocklists, then the
 * default action. It is constant once read, so any thread may ask it.
 */
#ifndef APP_MISS_POLICY_H
#define APP_MISS_POLICY_H

#include "formats/blocklist_file.h"
#include "formats/rules_file.h"

struct miss_policy {
	struct rules *rules; /* either may be NULL */
	struct blocklist *blocklist;
	struct rule fallback;
};

/* Stands for the blocklists among the answers of miss_policy_judge(). */
extern const struct rule blocklist_rule;

/* For up to 64 IP packets of one family. */
void miss_policy_judge(const struct miss_policy *policy, enum ip_family family,
                       const struct packet *const packets[], unsigned count,
                       const struct rule *answers[]);

const struct rule *miss_policy_judge_key(const struct miss_policy *policy,
                                         const struct flow_key *key);

size_t miss_policy_bytes(const struct miss_policy *policy);
void miss_policy_free(struct miss_policy *policy);

#endif
