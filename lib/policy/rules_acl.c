/* SPDX-License-Identifier: BSD-3-Clause */
#include "policy/rules_acl.h"

#include <stdatomic.h>
#include <stdio.h>

#include <rte_acl.h>
#include <rte_byteorder.h>

#define WORD_BITS 32U
#define FIELDS_MAX (1 + ENDS * 4 + 2 + ENDS)

/* A lookup gives a result for each category, and a packet's is the port_need that it can meet. */
#define CATEGORIES RTE_ACL_RESULTS_MULTIPLIER /* the least above one that rte_acl takes */

RTE_ACL_RULE_DEF(acl_rule, FIELDS_MAX);

/* Each word that a context reads costs every lookup a step, so these are left out if they can be.
 */
struct optional_words {
	bool zone;
	bool context;
};

static void define_field(struct rte_acl_config *config, uint8_t type, size_t size, size_t offset,
                         unsigned input)
{
	uint32_t index = config->num_fields++;

	config->defs[index] = (struct rte_acl_field_def){.type = type,
	                                                 .size = (uint8_t)size,
	                                                 .field_index = (uint8_t)index,
	                                                 .input_index = (uint8_t)input,
	                                                 .offset = (uint32_t)offset};
}

/* rte_acl reads one byte and then 32-bit words: protocol, addresses, any others, and both ports. */
static struct rte_acl_config config_for(enum ip_family family, struct optional_words words)
{
	struct rte_acl_config config = {.num_categories = CATEGORIES};
	unsigned input = 0;

	define_field(&config, RTE_ACL_FIELD_TYPE_BITMASK, sizeof(uint8_t),
	             offsetof(struct acl_input, proto), input++);
	for (size_t at = 0; at < ENDS * address_size(family); at += sizeof(uint32_t))
		define_field(&config, RTE_ACL_FIELD_TYPE_MASK, sizeof(uint32_t),
		             offsetof(struct acl_input, addresses) + at, input++);
	if (words.zone)
		define_field(&config, RTE_ACL_FIELD_TYPE_MASK, sizeof(uint32_t),
		             offsetof(struct acl_input, zone), input++);
	if (words.context)
		define_field(&config, RTE_ACL_FIELD_TYPE_BITMASK, sizeof(uint32_t),
		             offsetof(struct acl_input, context), input++);
	define_field(&config, RTE_ACL_FIELD_TYPE_RANGE, sizeof(uint16_t),
	             offsetof(struct acl_input, ports[END_SRC]), input);
	define_field(&config, RTE_ACL_FIELD_TYPE_RANGE, sizeof(uint16_t),
	             offsetof(struct acl_input, ports[END_DST]), input);
	return config;
}

/* Returns the field after those that it filled. */
static struct rte_acl_field *fill_prefix(struct rte_acl_field *field, const struct prefix *prefix,
                                         enum ip_family family)
{
	unsigned bits_left = prefix->length;

	for (size_t at = 0; at < address_size(family); at += sizeof(uint32_t), field++) {
		field->value.u32 = address_word(prefix->bytes + at);
		field->mask_range.u32 = RTE_MIN(bits_left, WORD_BITS);
		bits_left -= field->mask_range.u32;
	}
	return field;
}

static int add_rule(struct rte_acl_ctx *acl, const struct rule_pattern *pattern, uint32_t number,
                    enum ip_family family, struct optional_words words)
{
	struct acl_rule rule;
	struct rte_acl_field *field = rule.field;

	memset(&rule, 0, sizeof(rule));
	rule.data.category_mask =
		pattern->port_need ? 1U << pattern->port_need : (1U << CATEGORIES) - 1;
	rule.data.priority = (int32_t)(RTE_ACL_MAX_PRIORITY - number);
	rule.data.userdata = number + 1; /* 0 means no match */
	field->value.u8 = pattern->protos[family];
	field->mask_range.u8 = pattern->any_proto ? 0 : UINT8_MAX;
	field++;
	for (unsigned end = 0; end < ENDS; end++)
		field = fill_prefix(field, &pattern->addresses[end], family);
	if (words.zone) {
		field->value.u32 = pattern->zone;
		field->mask_range.u32 = pattern->has_zone ? WORD_BITS : 0;
		field++;
	}
	if (words.context) {
		field->value.u32 = pattern->context;
		field->mask_range.u32 = pattern->context_mask;
		field++;
	}
	for (unsigned end = 0; end < ENDS; end++, field++) {
		field->value.u16 = pattern->ports[end].low;
		field->mask_range.u16 = pattern->ports[end].high;
	}
	return rte_acl_add_rules(acl, (const struct rte_acl_rule *)&rule, 1);
}

static struct optional_words words_used(const struct rule_pattern *patterns,
                                        const uint32_t *numbers, size_t count)
{
	struct optional_words words = {0};

	for (size_t i = 0; i < count; i++) {
		words.zone |= patterns[numbers[i]].has_zone;
		words.context |= patterns[numbers[i]].context_mask != 0;
	}
	return words;
}

struct rte_acl_ctx *rules_acl_build(const struct rule_pattern *patterns, const uint32_t *numbers,
                                    size_t count, enum ip_family family, int socket)
{
	static atomic_uint contexts_made;
	const struct optional_words words = words_used(patterns, numbers, count);
	struct rte_acl_config config = config_for(family, words);
	char name[RTE_ACL_NAMESIZE];
	const struct rte_acl_param parameters = {.name = name,
	                                         .socket_id = socket,
	                                         .rule_size = RTE_ACL_RULE_SZ(config.num_fields),
	                                         .max_rule_num = (uint32_t)count};
	struct rte_acl_ctx *acl;
	int error = 0;

	/* For a name in use, rte_acl_create() would return the context that has it. */
	snprintf(name, sizeof(name), "rules%u", contexts_made++);
	acl = rte_acl_create(&parameters);
	if (!acl)
		return NULL;
	for (size_t i = 0; i < count && !error; i++)
		error = add_rule(acl, &patterns[numbers[i]], numbers[i], family, words);
	if (!error && rte_acl_build(acl, &config) == 0)
		return acl;
	rte_acl_free(acl);
	return NULL;
}

void rules_acl_free(struct rte_acl_ctx *acl)
{
	rte_acl_free(acl);
}

void acl_burst_init(struct acl_burst *burst, const struct packet *const packets[], unsigned count)
{
	burst->count = count;
	for (unsigned i = 0; i < count; i++) {
		const struct flow_key *key = &packets[i]->key;
		struct acl_input *input = &burst->inputs[i];

		input->zone = rte_cpu_to_be_32(key->zone);
		input->context = rte_cpu_to_be_32(rule_context(
			packets[i]->port, packets[i]->tcp_flags, !packets[i]->lacks_tcp_flags));
		input->ports[END_SRC] = rte_cpu_to_be_16(key->sport);
		input->ports[END_DST] = rte_cpu_to_be_16(key->dport);
		memcpy(input->addresses, key->addresses, sizeof(input->addresses));
		input->proto = key->proto;
		burst->categories[i] = packets[i]->unmatched_fragment ? NEEDS_NOTHING
		                       : proto_has_ports(key->proto)  ? NEEDS_PORTS
		                       : key->has_icmp_type           ? NEEDS_ICMP_TYPE
		                                                      : NEEDS_NOTHING;
		burst->best[i] = NO_RULE;
	}
}

bool rules_acl_match(const struct rte_acl_ctx *acl, uint32_t lowest, uint64_t wanted,
                     struct acl_burst *burst)
{
	const uint8_t *inputs[RTE_DIM(burst->inputs)];
	uint8_t places[RTE_DIM(burst->inputs)];
	uint32_t results[RTE_DIM(burst->inputs) * CATEGORIES];
	bool any_is_open = false;
	unsigned count = 0;

	for (unsigned i = 0; i < burst->count; i++) {
		inputs[count] = (const uint8_t *)&burst->inputs[i];
		places[count] = (uint8_t)i;
		any_is_open |= burst->best[i] > lowest;
		count += (burst->best[i] > lowest) & wanted >> i;
	}
	if (count == 0)
		return any_is_open;
	rte_acl_classify(acl, inputs, results, count, CATEGORIES);
	for (unsigned i = 0; i < count; i++) {
		unsigned place = places[i];
		/* No match wraps round to NO_RULE. */
		uint32_t number = results[i * CATEGORIES + burst->categories[place]] - 1;

		burst->best[place] = RTE_MIN(burst->best[place], number);
	}
	return true;
}
