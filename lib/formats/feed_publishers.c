/* SPDX-License-Identifier: BSD-3-Clause */
#include "formats/feed_publishers.h"

#include "formats/feed_paths.h"
#include "text/text.h"

/*
 * A document is a publisher's if it has all the signs, or where none are given, a value at one of
 * the paths. Signs are for paths that anybody might use, and for lists that may be empty.
 */
static const struct publisher {
	const char *paths[5];
	const char *signs[3];
} publishers[] = {
	/* Spamhaus DROP */
	{{"cidr"}},
	/* abuse.ch: Feodo Tracker, and ThreatFox's export and API */
	{{"ip_address"}},
	{{"*.ioc_value", "data.ioc", "ioc_value", "ioc"}},
	/* AWS */
	{{"prefixes.ip_prefix", "ipv6_prefixes.ipv6_prefix"}},
	/* Google */
	{{"prefixes.ipv4Prefix", "prefixes.ipv6Prefix"}},
	/* Azure */
	{{"values.properties.addressPrefixes"}},
	/* Oracle */
	{{"regions.cidrs.cidr", "regions.ipv4_cidrs.cidr", "regions.ipv6_cidrs.cidr"}},
	/* Cloudflare */
	{{"result.ipv4_cidrs", "result.ipv6_cidrs", "result.jdcloud_cidrs"}},
	/* Fastly */
	{{"addresses", "ipv6_addresses"}, {"addresses", "ipv6_addresses"}},
	/* GitHub, which adds a member for each new service */
	{{"*"}, {"hooks", "web"}},
	/* Atlassian */
	{{"items.cidr"}},
	/* Zscaler: its data centres, and its hubs and future ranges */
	{{"zs*.continent*.city*.range", "svpnIPs"}},
	{{"hubPrefixes", "prefixes"}, {"cloudName"}},
	/* Microsoft 365 */
	{{"ips"}, {"serviceArea"}},
	/* CrowdSec: a stream of decisions, a list of them, and cscli's alerts */
	{{"new.value", "new.decisions.value"}, {"new", "deleted"}},
	{{"value"}, {"scope", "value"}},
	{{"decisions.value"}, {"decisions.scope"}},
	/* nft -j list set */
	{{"nftables.set.elem"}, {"nftables.set"}},
};

static bool has(json_t *document, const char *path)
{
	return json_object_get(document, path) || feed_path_count(document, path) > 0;
}

static bool is_from(json_t *document, const struct publisher *publisher)
{
	bool found = *publisher->signs != NULL;

	for (const char *const *path = publisher->paths; !found && *path; path++)
		found = has(document, *path);
	for (const char *const *sign = publisher->signs; found && *sign; sign++)
		found = has(document, *sign);
	return found;
}

const char *const *feed_publisher_paths(json_t *document)
{
	static const char *const whole[] = {"", NULL};

	if (json_is_array(document) && !json_is_object(json_array_get(document, 0)))
		return whole;
	for (size_t i = 0; i < ARRAY_SIZE(publishers); i++) {
		if (is_from(document, &publishers[i]))
			return publishers[i].paths;
	}
	return NULL;
}
