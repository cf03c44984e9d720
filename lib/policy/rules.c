/* SPDX-License-Identifier: BSD-3-Clause */
#include "policy/rules.h"

#include <stdlib.h>

#include <rte_common.h>

#include "memory/huge_pages.h"
#include "policy/rules_acl.h"
#include "policy/rules_split.h"

/* What a context may take is not known until it is built. One that needs more is split. */
#define HEAP_BYTES_PER_RULE ((size_t)32 << 10)
#define HEAP_BYTES_PER_PART_MIN ((size_t)1 << 20)
#define HEAP_BYTES_PER_PART_MAX ((size_t)32 << 20)

struct part {
	struct rte_acl_ctx *acl;
	const uint32_t *numbers; /* of its rules, rising */
	size_t count;
	bool borrowed; /* the context belongs to an IPv4 part */
};

struct parts {
	struct part *items; /* by their first rule, so that a match can stop early */
	size_t count;
	uint32_t *numbers; /* those of all the parts */
};

struct rules {
	struct parts parts[FAMILY_COUNT];
	struct rule_list list;
	struct dpdk_heap heap;
	size_t acl_bytes;
};

static bool make_room(struct rule_list *list)
{
	size_t allocated = 2 * list->allocated + 16;
	struct rule *rules = reallocarray(list->rules, allocated, sizeof(*rules));
	struct rule_pattern *patterns;

	if (!rules)
		return false;
	list->rules = rules;
	patterns = reallocarray(list->patterns, allocated, sizeof(*patterns));
	if (!patterns)
		return false;
	list->patterns = patterns;
	list->allocated = allocated;
	return true;
}

bool rule_list_append(struct rule_list *list, struct rule rule, const struct rule_pattern *pattern)
{
	if (list->count == list->allocated && !make_room(list))
		return false;
	rule.label = strdup(rule.label);
	if (!rule.label)
		return false;
	list->label_bytes += strlen(rule.label) + 1;
	list->patterns[list->count] = *pattern;
	list->rules[list->count++] = rule;
	return true;
}

void rule_list_free(struct rule_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		free((void *)list->rules[i].label);
	free(list->rules);
	free(list->patterns);
}

static bool suits_both_families(const struct rule_pattern *pattern)
{
	return pattern->in_family[FAMILY_IPV4] && pattern->in_family[FAMILY_IPV6] &&
	       pattern->protos[FAMILY_IPV4] == pattern->protos[FAMILY_IPV6];
}

/* A context whose rules name no address reads the same bytes of a key in either family. */
static bool borrow_ipv4_context(const struct rules *rules, struct part *part)
{
	const struct parts *ipv4 = &rules->parts[FAMILY_IPV4];

	for (size_t i = 0; i < part->count; i++) {
		if (!suits_both_families(&rules->list.patterns[part->numbers[i]]))
			return false;
	}
	for (size_t i = 0; i < ipv4->count && !part->borrowed; i++) {
		const struct part *other = &ipv4->items[i];

		part->borrowed = other->count == part->count &&
		                 memcmp(other->numbers, part->numbers,
		                        part->count * sizeof(*part->numbers)) == 0;
		if (part->borrowed)
			part->acl = other->acl;
	}
	return part->borrowed;
}

/* If its rules will not compile together, it is cut short. */
static bool compile_part(struct rules *rules, enum ip_family family, struct part *part)
{
	size_t room = RTE_MIN(HEAP_BYTES_PER_PART_MIN + part->count * HEAP_BYTES_PER_RULE,
	                      HEAP_BYTES_PER_PART_MAX);

	if (family == FAMILY_IPV6 && borrow_ipv4_context(rules, part))
		return true;
	if (dpdk_heap_reserve(&rules->heap, room) != 0)
		return false;
	for (; part->count > 0; part->count /= 2) {
		part->acl = rules_acl_build(rules->list.patterns, part->numbers, part->count,
		                            family, rules->heap.socket);
		if (part->acl)
			return true;
	}
	return false;
}

static int compare_parts(const void *left, const void *right)
{
	return (int)((const struct part *)left)->numbers[0] -
	       (int)((const struct part *)right)->numbers[0];
}

static bool compile_family(struct rules *rules, enum ip_family family)
{
	const struct rule_pattern *patterns = rules->list.patterns;
	struct parts *parts = &rules->parts[family];
	size_t count;

	parts->numbers = calloc(rules->list.count, sizeof(*parts->numbers));
	if (!parts->numbers)
		return false;
	count = rules_select(patterns, rules->list.count, family, parts->numbers);
	for (size_t done = 0; done < count;) {
		struct part *items = reallocarray(parts->items, parts->count + 1, sizeof(*items));
		struct part part = {.numbers = parts->numbers + done};

		if (!items)
			return false;
		parts->items = items;
		part.count = rules_next_part(patterns, part.numbers, count - done);
		if (!compile_part(rules, family, &part))
			return false;
		items[parts->count++] = part;
		done += part.count;
	}
	if (parts->count > 1)
		qsort(parts->items, parts->count, sizeof(*parts->items), compare_parts);
	return true;
}

static bool compile(struct rules *rules, int node)
{
	size_t used_before;

	if (rules->list.count == 0)
		return true;
	if (dpdk_heap_create(&rules->heap, HEAP_BYTES_PER_PART_MIN, node) != 0)
		return false;
	used_before = dpdk_heap_used(&rules->heap);
	if (!compile_family(rules, FAMILY_IPV4) || !compile_family(rules, FAMILY_IPV6))
		return false;
	rules->acl_bytes = dpdk_heap_used(&rules->heap) - used_before;
	return true;
}

static void free_parts(struct parts *parts)
{
	for (size_t i = 0; i < parts->count; i++) {
		if (!parts->items[i].borrowed)
			rules_acl_free(parts->items[i].acl);
	}
	free(parts->items);
	free(parts->numbers);
}

struct rules *rules_create(struct rule_list *list, int node)
{
	struct rules *rules = calloc(1, sizeof(*rules));

	if (!rules)
		return NULL;
	rules->list = *list;
	*list = (struct rule_list){0};
	if (compile(rules, node))
		return rules;
	rules_free(rules);
	return NULL;
}

void rules_free(struct rules *rules)
{
	if (!rules)
		return;
	for (unsigned family = 0; family < FAMILY_COUNT; family++)
		free_parts(&rules->parts[family]);
	dpdk_heap_destroy(&rules->heap);
	rule_list_free(&rules->list);
	free(rules);
}

/* The packets whose addresses are in the lists that a part's rules name. */
static uint64_t in_lists(const struct rule_pattern *pattern, struct blocklist *const lists[],
                         enum ip_family family, const struct packet *const packets[],
                         unsigned count)
{
	uint64_t listed = UINT64_MAX;

	for (unsigned end = 0; end < ENDS && listed; end++) {
		const void *addresses[CUCKOO_BURST_MAX];
		uint32_t files[CUCKOO_BURST_MAX];

		if (!pattern->lists[end])
			continue;
		for (unsigned i = 0; i < count; i++)
			addresses[i] = packets[i]->key.addresses + end * address_size(family);
		listed &= blocklist_match_addresses(lists[pattern->lists[end] - 1], family,
		                                    addresses, count, files);
	}
	return listed;
}

void rules_match(const struct rules *rules, struct blocklist *const lists[], enum ip_family family,
                 const struct packet *const packets[], unsigned count, const struct rule *matches[])
{
	const struct parts *parts = &rules->parts[family];
	struct acl_burst burst;

	acl_burst_init(&burst, packets, count);
	for (size_t i = 0; i < parts->count; i++) {
		uint32_t lowest = parts->items[i].numbers[0];
		uint64_t wanted =
			in_lists(&rules->list.patterns[lowest], lists, family, packets, count);

		if (!rules_acl_match(parts->items[i].acl, lowest, wanted, &burst))
			break;
	}
	for (unsigned i = 0; i < count; i++)
		matches[i] = burst.best[i] == NO_RULE ? NULL : &rules->list.rules[burst.best[i]];
}

const struct rule *rules_list(const struct rules *rules, size_t *count)
{
	*count = rules->list.count;
	return rules->list.rules;
}

const struct rule_pattern *rules_patterns(const struct rules *rules)
{
	return rules->list.patterns;
}

size_t rules_memory_bytes(const struct rules *rules)
{
	return sizeof(*rules) + rules->acl_bytes + rules->list.label_bytes +
	       rules->list.allocated * (sizeof(struct rule) + sizeof(struct rule_pattern));
}
