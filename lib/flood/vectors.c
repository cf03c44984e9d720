/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A vector is narrowed one trait at a time. Where a few values hold a large share of the samples
 * that are left, it takes those, and the other samples are for another vector.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "flood/flood.h"
#include "packet/parse.h"

#define REPEATS_LEAST 4U /* of a value, so that it is no chance */
#define STRAYS 256U /* one in so many samples at either end has another flood's length */

enum kind {
	KIND_SYN,
	KIND_SYN_ACK,
	KIND_RST,
	KIND_ACK,
	KIND_ODD_FLAGS,
	KIND_UDP,
	KIND_ICMP,
	KIND_FRAGMENT, /* of which neither ports nor flags are known */
	KIND_OTHER,
};

static const struct {
	const char *name;
	const char *tcp_flags;
} kinds[] = {
	[KIND_SYN] = {"SYN flood", "S/SA"},
	[KIND_SYN_ACK] = {"SYN-ACK flood", "SA/SA"},
	[KIND_RST] = {"RST flood", "R/SR"},
	[KIND_ACK] = {"ACK flood", "A/SRA"},
	[KIND_ODD_FLAGS] = {"TCP flood", "/SRA"},
	[KIND_UDP] = {"UDP flood"},
	[KIND_ICMP] = {"ICMP flood"},
	[KIND_FRAGMENT] = {"fragment flood"},
	[KIND_OTHER] = {"IP flood"},
};

static const struct {
	unsigned most; /* values */
	double each; /* the least share of one */
	double together;
} narrowings[TRAITS] = {
	[TRAIT_KIND] = {1},
	[TRAIT_PROTO] = {1, 1. / 8},
	[TRAIT_FRAGMENT] = {1},
	[TRAIT_SRC] = {TRAIT_VALUES_MAX, 1. / 128, 1. / 2},
	[TRAIT_SRC_NETWORK] = {8, 1. / 32, 3. / 4},
	[TRAIT_SPORT] = {1, 1. / 10},
	[TRAIT_DPORT] = {8, 1. / 32, 1. / 2},
	[TRAIT_DST] = {1, 3. / 4},
};

static enum kind kind_of(const struct flood_sample *sample)
{
	const uint8_t proto = sample->key.proto;
	const uint8_t flags = sample->facts.tcp_flags;

	if (sample->facts.lacks_ports ||
	    (proto == IPPROTO_TCP && sample->facts.lacks_tcp_flags && sample->facts.is_fragment))
		return KIND_FRAGMENT;
	if (proto != IPPROTO_TCP)
		return proto == IPPROTO_UDP   ? KIND_UDP
		       : proto_is_icmp(proto) ? KIND_ICMP
		                              : KIND_OTHER;
	if (flags & TCP_SYN)
		return flags & TCP_ACK ? KIND_SYN_ACK : KIND_SYN;
	return flags & TCP_RST ? KIND_RST : flags & TCP_ACK ? KIND_ACK : KIND_ODD_FLAGS;
}

static field_value value_of(const struct flood_sample *sample, enum trait trait)
{
	const struct flow_key *key = &sample->key;
	const field_value values[TRAITS] = {kind_of(sample), key->proto,
	                                    sample->facts.is_fragment, [TRAIT_SPORT] = key->sport,
	                                    key->dport};
	field_value value = values[trait];

	/* An address stays in network byte order. */
	if (trait == TRAIT_SRC || trait == TRAIT_SRC_NETWORK)
		memcpy(&value, flow_key_src(key),
		       trait == TRAIT_SRC ? address_size(key->family)
		                          : network_length(key->family) / 8);
	else if (trait == TRAIT_DST)
		memcpy(&value, flow_key_dst(key), address_size(key->family));
	return value;
}

static bool has_value(const struct vector *vector, enum trait trait, field_value value)
{
	for (unsigned i = 0; i < vector->counts[trait]; i++) {
		if (vector->values[trait][i] == value)
			return true;
	}
	return false;
}

bool vector_matches(const struct vector *vector, const struct flood_sample *sample)
{
	for (unsigned trait = 0; trait < TRAITS; trait++) {
		if (vector->counts[trait] &&
		    has_value(vector, trait, value_of(sample, trait)) ==
		            (trait == TRAIT_DPORT && vector->spares_services))
			return false;
	}
	return sample->facts.bytes >= vector->shortest && sample->facts.bytes <= vector->longest;
}

/* Moves those that match to the front, and returns them. */
static struct flood_samples select_matching(const struct vector *vector, struct flood_samples from)
{
	struct flood_samples chosen = {from.each};

	for (size_t i = 0; i < from.count; i++) {
		struct flood_sample *sample = from.each[i];

		if (vector_matches(vector, sample)) {
			from.each[i] = from.each[chosen.count];
			from.each[chosen.count++] = sample;
		}
	}
	return chosen;
}

/* By length if the trait is TRAITS. */
static int compare_samples(const void *left, const void *right, void *context)
{
	const struct flood_sample *a = *(const struct flood_sample *const *)left;
	const struct flood_sample *b = *(const struct flood_sample *const *)right;
	const unsigned trait = *(const unsigned *)context;
	const field_value x = trait < TRAITS ? value_of(a, trait) : a->facts.bytes;
	const field_value y = trait < TRAITS ? value_of(b, trait) : b->facts.bytes;

	return (x > y) - (x < y);
}

static void sort_by(struct flood_samples samples, unsigned trait)
{
	qsort_r(samples.each, samples.count, sizeof(void *), compare_samples, &trait);
}

static void narrow(const struct flood_detector *detector, struct flood_samples samples,
                   enum trait trait, struct vector *vector)
{
	field_value *values = vector->values[trait];
	double levels[TRAIT_VALUES_MAX + 1];
	unsigned count = 0;
	double whole = 0;
	double held = 0;

	sort_by(samples, trait);
	for (size_t i = 0; i < samples.count; i++)
		whole += sample_level(detector, samples.each[i]);
	for (size_t first = 0, end = 0; first < samples.count; first = end) {
		const field_value value = value_of(samples.each[first], trait);
		unsigned lightest = 0;
		double level = 0;

		while (end < samples.count && value_of(samples.each[end], trait) == value)
			level += sample_level(detector, samples.each[end++]);
		if (narrowings[trait].each > 0 &&
		    (end - first < REPEATS_LEAST || level < whole * narrowings[trait].each))
			continue;
		levels[count] = level;
		values[count++] = value;
		held += level;
		if (count <= narrowings[trait].most)
			continue;
		for (unsigned i = 1; i < count; i++)
			lightest = levels[i] < levels[lightest] ? i : lightest;
		held -= levels[lightest];
		for (count--; lightest < count; lightest++) {
			levels[lightest] = levels[lightest + 1];
			values[lightest] = values[lightest + 1];
		}
	}
	vector->counts[trait] = held >= whole * narrowings[trait].together ? count : 0;
}

static enum kind vector_kind(const struct vector *vector)
{
	return (enum kind)vector->values[TRAIT_KIND][0];
}

static bool has_ports(const struct vector *vector)
{
	return vector_kind(vector) != KIND_FRAGMENT && vector->counts[TRAIT_PROTO] &&
	       proto_has_ports((uint8_t)vector->values[TRAIT_PROTO][0]);
}

static bool has_sources(const struct vector *vector)
{
	return vector->counts[TRAIT_SRC] || vector->counts[TRAIT_SRC_NETWORK];
}

/* Halving keeps the busiest ports apart, and forgets none. */
void service_add(struct flood_detector *detector, const struct flood_sample *sample)
{
	if (sample->key.proto != IPPROTO_UDP || ++detector->services[sample->key.dport] < UINT8_MAX)
		return;
	for (unsigned port = 0; port <= UINT16_MAX; port++)
		detector->services[port] -= detector->services[port] / 2;
}

/* A flood at any port must leave open the few at which real requests have been answered. */
static void spare_services(const struct flood_detector *detector, struct vector *vector)
{
	unsigned ports[UINT8_MAX + 1] = {0}; /* by count */
	unsigned least = UINT8_MAX + 1;

	for (unsigned port = 0; port <= UINT16_MAX; port++)
		ports[detector->services[port]]++;
	for (unsigned taken = 0; least > 1 && (taken += ports[least - 1]) <= TRAIT_VALUES_MAX;)
		least--;
	for (unsigned port = 0; port <= UINT16_MAX; port++) {
		if (detector->services[port] >= least)
			vector->values[TRAIT_DPORT][vector->counts[TRAIT_DPORT]++] = port;
	}
	vector->spares_services = vector->counts[TRAIT_DPORT] > 0;
}

static bool can_narrow(const struct vector *vector, enum trait trait, bool is_narrow)
{
	if (!is_narrow)
		return trait == TRAIT_PROTO ? vector_kind(vector) < KIND_FRAGMENT
		                            : trait < TRAIT_SRC;
	if (trait == TRAIT_SPORT || trait == TRAIT_DPORT)
		return has_ports(vector);
	return trait != TRAIT_SRC_NETWORK || !has_sources(vector);
}

void vector_find(const struct flood_detector *detector, struct flood_samples *samples,
                 bool is_narrow, struct vector *vector)
{
	struct flood_samples chosen = *samples;

	*vector = (struct vector){.longest = UINT32_MAX};
	for (unsigned trait = 0; trait < TRAITS; trait++) {
		if (!can_narrow(vector, trait, is_narrow))
			continue;
		narrow(detector, chosen, trait, vector);
		chosen = select_matching(vector, chosen);
	}
	if (is_narrow) {
		sort_by(chosen, TRAITS);
		vector->shortest = chosen.each[chosen.count / STRAYS]->facts.bytes;
		vector->longest =
			chosen.each[chosen.count - 1 - chosen.count / STRAYS]->facts.bytes;
	}
	for (unsigned i = 0; i < vector->counts[TRAIT_DPORT]; i++)
		vector->is_at_service |=
			detector->services[(uint16_t)vector->values[TRAIT_DPORT][i]];
	if (vector_kind(vector) == KIND_UDP && !has_sources(vector) &&
	    !vector->counts[TRAIT_SPORT] && !vector->counts[TRAIT_DPORT]) {
		spare_services(detector, vector);
		/* If most of it goes to them, they are its ports instead. */
		if (2 * select_matching(vector, chosen).count <= chosen.count)
			vector->spares_services = false;
		chosen = select_matching(vector, chosen);
	}
	samples->each += chosen.count;
	samples->count -= chosen.count;
}

bool vector_absorb(struct vector *vector, const struct vector *other)
{
	for (unsigned trait = 0; trait < TRAIT_DST; trait++) {
		if (vector->counts[trait] != other->counts[trait] ||
		    vector->spares_services != other->spares_services ||
		    memcmp(vector->values[trait], other->values[trait],
		           vector->counts[trait] * sizeof(field_value)) != 0)
			return false;
	}
	if (!has_value(other, TRAIT_DST, vector->values[TRAIT_DST][0]))
		vector->counts[TRAIT_DST] = 0;
	vector->shortest = MIN(vector->shortest, other->shortest);
	vector->longest = MAX(vector->longest, other->longest);
	return true;
}

/* Many hosts that all send from one port have been asked to, in the victim's name. */
static bool is_reflection(const struct vector *vector)
{
	return vector->counts[TRAIT_SPORT] && !has_sources(vector);
}

const char *vector_name(const struct vector *vector)
{
	static const struct {
		uint16_t port;
		const char *name;
	} services[] = {{19, "CharGEN reflection"},        {53, "DNS reflection"},
	                {111, "portmap reflection"},       {123, "NTP reflection"},
	                {137, "NetBIOS reflection"},       {161, "SNMP reflection"},
	                {389, "CLDAP reflection"},         {1900, "SSDP reflection"},
	                {3702, "WS-Discovery reflection"}, {5353, "mDNS reflection"},
	                {5683, "CoAP reflection"},         {11211, "memcached reflection"}};

	if (vector_kind(vector) != KIND_UDP || !vector->counts[TRAIT_SPORT])
		return kinds[vector_kind(vector)].name;
	for (size_t i = 0; i < sizeof(services) / sizeof(*services); i++) {
		if (services[i].port == vector->values[TRAIT_SPORT][0])
			return services[i].name;
	}
	return is_reflection(vector) ? "UDP reflection" : kinds[KIND_UDP].name;
}

enum remedy vector_remedy(const struct vector *vector)
{
	const enum kind kind = vector_kind(vector);

	if (kind == KIND_SYN && !has_sources(vector))
		return vector->counts[TRAIT_SPORT] ? REMEDY_DROP : REMEDY_CHALLENGE;
	if (kind == KIND_FRAGMENT || (kind != KIND_SYN && kinds[kind].tcp_flags) ||
	    (has_ports(vector) && ((is_reflection(vector) && !vector->is_at_service) ||
	                           !vector->counts[TRAIT_DPORT] || vector->spares_services)))
		return REMEDY_DROP;
	return REMEDY_LIMIT;
}

static char *append_values(char *at, const struct vector *vector, enum trait trait,
                           enum ip_family family)
{
	for (unsigned i = 0; i < vector->counts[trait]; i++) {
		const field_value value = vector->values[trait][i];
		struct prefix prefix = {.length = trait == TRAIT_SRC_NETWORK
		                                          ? network_length(family)
		                                          : 8 * address_size(family),
		                        .family = family};
		char text[PREFIX_TEXT_SIZE];

		memcpy(prefix.bytes, &value, sizeof(prefix.bytes));
		if (trait == TRAIT_SRC || trait == TRAIT_SRC_NETWORK || trait == TRAIT_DST)
			prefix_format(text, &prefix);
		/* Beside an IPv6 address, a rule's "icmp" is ICMPv6. */
		else if (trait == TRAIT_PROTO && proto_name((uint8_t)value) &&
		         (value != IPPROTO_ICMP || family == FAMILY_IPV4))
			snprintf(text, sizeof(text), "%s", proto_name((uint8_t)value));
		else
			snprintf(text, sizeof(text), "%u", (unsigned)value);
		at = stpcpy(stpcpy(at, i > 0 ? " " : ""), text);
	}
	return at;
}

/* Returns where the next cell's text goes. */
static char *add_cell(struct vector_text *out, const char *column, char *text, char *end)
{
	if (end == text)
		return text;
	out->cells[out->count++] = (struct cuckooflow_cell){column, text};
	return end + 1;
}

void vector_describe(const struct vector *vector, const struct prefix *target,
                     struct vector_text *out)
{
	const enum kind kind = vector_kind(vector);
	const enum ip_family family = target->family;
	char *at = out->text;

	out->count = 0;
	at = add_cell(out, "proto", at,
	              kind == KIND_OTHER && !vector->counts[TRAIT_PROTO]
	                      ? stpcpy(at, "!tcp udp 1 58")
	                      : append_values(at, vector, TRAIT_PROTO, family));
	at = add_cell(out, "src", at,
	              append_values(at, vector,
	                            vector->counts[TRAIT_SRC] ? TRAIT_SRC : TRAIT_SRC_NETWORK,
	                            family));
	at = add_cell(out, "sport", at, append_values(at, vector, TRAIT_SPORT, family));
	at = add_cell(out, "dst", at,
	              vector->counts[TRAIT_DST] ? append_values(at, vector, TRAIT_DST, family)
	                                        : at + strlen(prefix_format(at, target)));
	at = add_cell(out, "dport", at,
	              append_values(stpcpy(at, vector->spares_services ? "!" : ""), vector,
	                            TRAIT_DPORT, family));
	at = add_cell(out, "tcp_flags", at,
	              kinds[kind].tcp_flags ? stpcpy(at, kinds[kind].tcp_flags) : at);
	at = add_cell(out, "fragment", at,
	              vector->values[TRAIT_FRAGMENT][0] ? stpcpy(at, "yes") : at);
	if (vector->shortest <= UINT16_MAX && vector->longest != UINT32_MAX)
		add_cell(out, "length", at,
		         at + (vector->shortest == vector->longest
		                       ? sprintf(at, "%u", vector->shortest)
		                       : sprintf(at, "%u-%u", vector->shortest,
		                                 MIN(vector->longest, UINT16_MAX))));
}
