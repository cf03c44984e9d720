/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Wildcard rules: the first that matches wins.
 *
 * Contract: a set is constant once compiled, so any number of threads may match against it.
 */
#ifndef POLICY_RULES_H
#define POLICY_RULES_H

#include "classifier/classifier.h"
#include "policy/action.h"
#include "policy/blocklist.h"

struct rule {
	struct cuckooflow_action action;
	const char *label; /* never NULL */
	uint64_t fingerprint; /* the same for rules that match the same packets */
	uint32_t line;
	struct cuckooflow_limits limits;
};

static inline bool rule_limits_sources(const struct rule *rule)
{
	return rule->limits.max_src_conn_rate.count || rule->limits.max_src_conns;
}

static inline bool rule_has_limits(const struct rule *rule)
{
	return rule->limits.max_conn_rate.count || rule_limits_sources(rule);
}

/* It owns its arrays, the labels and the patterns. All zero is an empty set. */
struct rules {
	struct rule *list;
	struct pattern **patterns[FAMILY_COUNT]; /* by rule; NULL where it is not of that family */
	size_t count;
	size_t limiting; /* how many have limits on connections */
	size_t allocated;
	size_t bytes; /* of labels and patterns */
	struct byte_set lists_named[ENDS];
	struct classifier *classifiers[FAMILY_COUNT];
};

/* Copies the label, and takes over the patterns either way. These two fail when out of memory. */
bool rules_append(struct rules *rules, struct rule rule, struct pattern *patterns[FAMILY_COUNT]);
/* For workers on NUMA `node`. */
bool rules_compile(struct rules *rules, const struct classifier_path *path, int node);
void rules_free(struct rules *rules);

/*
 * Sets the batch's `rules`, for packets of one family. `lists` are the named ones, in their order,
 * and `addresses` are those of the packets, in network byte order.
 */
void rules_match(const struct rules *rules, struct blocklist *const lists[], enum ip_family family,
                 const void *const *const addresses[ENDS], struct query_batch *batch);

/* The first rule before this one that takes all its packets, or NO_RULE. */
uint32_t rules_find_cover(const struct rules *rules, uint32_t rule);
/* Whether the rule asks for no flags, or for these. They are as a query has them. */
bool rules_allow_flags(const struct rules *rules, uint32_t rule, unsigned tcp_flags);
size_t rules_bytes(const struct rules *rules);

#endif
