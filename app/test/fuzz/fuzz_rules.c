/* SPDX-License-Identifier: BSD-3-Clause */
/* Rules files. At the edges of each accepted rule, the matcher must agree with a linear scan. */
#include "formats/rules_file.h"
#include "support.h"

static const struct rule_list_options options = {FUZZ_PORTS, {{CUCKOOFLOW_ZONE_VLAN, true}}};

static bool end_matches(const struct rule_pattern *pattern, enum tuple_end end,
                        const uint8_t *address, uint16_t port)
{
	return prefix_contains(&pattern->addresses[end], address) &&
	       port >= pattern->ports[end].low && port <= pattern->ports[end].high;
}

static bool matches(const struct rule_pattern *pattern, const struct packet *packet)
{
	const struct flow_key *key = &packet->key;
	bool has_ports = pattern->port_need == NEEDS_PORTS ? proto_has_ports(key->proto)
	                                                   : key->has_icmp_type;

	return pattern->in_family[key->family] &&
	       (!pattern->port_need || (has_ports && !packet->unmatched_fragment)) &&
	       (rule_context(packet->port, packet->tcp_flags, !packet->lacks_tcp_flags) &
	        pattern->context_mask) == pattern->context &&
	       (!pattern->has_zone || pattern->zone == key->zone) &&
	       (pattern->any_proto || pattern->protos[key->family] == key->proto) &&
	       end_matches(pattern, END_SRC, flow_key_src(key), key->sport) &&
	       end_matches(pattern, END_DST, flow_key_dst(key), key->dport);
}

static uint16_t port_edge(const struct port_range *range, unsigned edge)
{
	return edge % 2 ? range->high + edge / 2 : range->low - edge / 2;
}

/* Probes 0 to 15 take each edge of each address and port, and the next lacks its ports. */
#define PROBES (4 * PREFIX_EDGES + 1)

static struct packet probe_of(const struct rule_pattern *pattern, enum ip_family family,
                              unsigned probe)
{
	struct packet packet = {.unmatched_fragment = probe == PROBES - 1,
	                        .port = (pattern->context >> 16) + (probe == 2),
	                        .tcp_flags = (pattern->context >> 8) + (probe == 3)};
	uint8_t proto = pattern->any_proto ? IPPROTO_UDP : pattern->protos[family];
	uint8_t addresses[ENDS][16];
	uint16_t ports[ENDS] = {0};
	unsigned edges[4 + 1] = {0};

	edges[probe / PREFIX_EDGES] = probe % PREFIX_EDGES;
	for (unsigned end = 0; end < ENDS; end++) {
		prefix_edge(&pattern->addresses[end], edges[end], addresses[end]);
		if ((proto_has_ports(proto) || proto_is_icmp(proto)) && !packet.unmatched_fragment)
			ports[end] = port_edge(&pattern->ports[end], edges[ENDS + end]);
	}
	flow_key_set(&packet.key, family, proto, addresses[END_SRC], ports[END_SRC],
	             addresses[END_DST], ports[END_DST]);
	flow_key_qualify(&packet.key, options.patterns.key_options, pattern->zone + (probe == 1));
	return packet;
}

static void check_match(const struct rules *rules, const struct rule_list *file,
                        const struct packet *packet)
{
	const struct rule *found;
	size_t first = 0;

	while (first < file->count && !matches(&file->patterns[first], packet))
		first++;
	rules_match(rules, NULL, packet->key.family, &packet, 1, &found);
	require(first < file->count ? found && found->line == file->rules[first].line : !found);
}

static void check_matcher(const char *path, const struct rule_list *file)
{
	struct rules *rules = rules_load(path, &options, NUMA_NODE_ANY, NULL);

	require(rules);
	for (size_t i = 0; i < file->count; i++) {
		require(!action_check_ports(&file->rules[i].action, FUZZ_PORTS));
		for (unsigned probe = 0; probe < FAMILY_COUNT * PROBES; probe++) {
			struct packet packet =
				probe_of(&file->patterns[i], probe / PROBES, probe % PROBES);

			check_match(rules, file, &packet);
		}
	}
	rules_free(rules);
}

void fuzz(const uint8_t *data, size_t size)
{
	struct memory_file input = memory_file_of(data, size);
	struct rule_list file = {0};

	need_eal();
	if (rule_list_read(&file, input.path, &options, &(struct problems){0}))
		check_matcher(input.path, &file);
	else
		require(has_reported());
	rule_list_free(&file);
	fclose(input.stream);
}
