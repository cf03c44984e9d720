/* SPDX-License-Identifier: BSD-3-Clause */
#include "filter.h"

#include "packet/key_text.h"
#include "reply.h"

json_t *filter_read(struct filter *filter, const json_t *members)
{
	const char *net = json_string_value(json_object_get(members, "net"));
	const char *proto = json_string_value(json_object_get(members, "proto"));
	const char *port = json_string_value(json_object_get(members, "port"));
	const char *label = json_string_value(json_object_get(members, "label"));
	const char *problem;
	bool masked;

	*filter = (struct filter){net != NULL, proto != NULL, port != NULL, label != NULL};
	if (net && (problem = prefix_parse(net, &filter->net, &masked)))
		return failure("net '%s' %s", net, problem);
	for (unsigned family = 0; proto && family < FAMILY_COUNT; family++) {
		if ((problem = parse_proto(proto, family, &filter->protos[family])))
			return failure("proto '%s' %s", proto, problem);
	}
	if (port && (problem = parse_port(port, &filter->port)))
		return failure("port '%s' %s", port, problem);
	if (label && (problem = label_problem(label)))
		return failure("the label %s", problem);
	stpcpy(filter->label, label ? label : "");
	return NULL;
}

bool filter_matches_key(const struct filter *filter, const struct cuckooflow_key *key)
{
	const enum ip_family family = key->ip_version == 4 ? FAMILY_IPV4 : FAMILY_IPV6;

	if (filter->has_net &&
	    (filter->net.family != family ||
	     !(prefix_contains(&filter->net, key->src) || prefix_contains(&filter->net, key->dst))))
		return false;
	if (filter->has_port && (!proto_has_ports(key->proto) ||
	                         (key->sport != filter->port && key->dport != filter->port)))
		return false;
	return !filter->has_proto || key->proto == filter->protos[family];
}

bool filter_matches_label(const struct filter *filter, const char *label)
{
	return !filter->has_label || strcmp(label, filter->label) == 0;
}
