/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds the rules that can never match, because an earlier one takes all their packets. */
#ifndef POLICY_RULES_COVER_H
#define POLICY_RULES_COVER_H

#include "policy/rules_pattern.h"

#define NOT_COVERED UINT32_MAX

/* Whether `wide` matches every packet of the family that `narrow` does. Both must apply to it. */
bool rule_pattern_covers(const struct rule_pattern *wide, const struct rule_pattern *narrow,
                         enum ip_family family);

/* For each rule, the first one before it that covers it. Free it. NULL when out of memory. */
uint32_t *rules_find_covers(const struct rule_pattern *patterns, size_t count);

#endif
