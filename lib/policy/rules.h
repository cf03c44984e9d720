/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Wildcard rules: the first that matches wins. Needs the EAL.
 *
 * Contract: a set is constant once made, so any number of threads may match against it.
 */
#ifndef POLICY_RULES_H
#define POLICY_RULES_H

#include "packet/parse.h"
#include "policy/action.h"
#include "policy/blocklist.h"
#include "policy/rules_pattern.h"

struct rule {
	struct action action;
	const char *label; /* never NULL */
	uint32_t line;
};

/* It owns its arrays and the labels. All zero is an empty list. */
struct rule_list {
	struct rule *rules;
	struct rule_pattern *patterns; /* one for each rule */
	size_t count;
	size_t allocated;
	size_t label_bytes;
};

/* Copies the label. Returns false when out of memory. */
bool rule_list_append(struct rule_list *list, struct rule rule, const struct rule_pattern *pattern);
void rule_list_free(struct rule_list *list);

struct rules;

/* Compiles the list for workers on NUMA `node`, and empties it. NULL when out of memory. */
struct rules *rules_create(struct rule_list *list, int node);
/* NULL is allowed. */
void rules_free(struct rules *rules);

/* For up to 64 IP packets of one family: the rule that decides each, or NULL. `lists` are the named
 * ones, in their order. */
void rules_match(const struct rules *rules, struct blocklist *const lists[], enum ip_family family,
                 const struct packet *const packets[], unsigned count,
                 const struct rule *matches[]);

/* In the order of the file. */
const struct rule *rules_list(const struct rules *rules, size_t *count);
const struct rule_pattern *rules_patterns(const struct rules *rules);
size_t rules_memory_bytes(const struct rules *rules);

#endif
