/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Feeds as JSON documents or JSON Lines, whose entries are found by paths: member names joined by
 * dots, with arrays passed through. A name that ends in * stands for all that start so, and as the
 * last, for those that are arrays of addresses.
 */
#include "formats/feed.h"

#define PATH_SIZE 200U
#define CENSUS_PATHS_MAX 100U

/*
 * A document is a publisher's if it has all the signs, or where none are given, a value at one of
 * the paths. Signs are for paths that anybody might use, and for lists that may be empty.
 */
static const struct publisher {
	const char *paths[5];
	const char *signs[3];
} publishers[] = {
	{{"cidr"}}, /* Spamhaus DROP */
	{{"ip_address"}}, /* Feodo Tracker */
	{{"*.ioc_value", "data.ioc", "ioc_value", "ioc"}}, /* ThreatFox's export and API */
	{{"prefixes.ip_prefix", "ipv6_prefixes.ipv6_prefix"}}, /* AWS */
	{{"prefixes.ipv4Prefix", "prefixes.ipv6Prefix"}}, /* Google */
	{{"values.properties.addressPrefixes"}}, /* Azure */
	{{"regions.cidrs.cidr", "regions.ipv4_cidrs.cidr", "regions.ipv6_cidrs.cidr"}}, /* Oracle */
	{{"result.ipv4_cidrs", "result.ipv6_cidrs", "result.jdcloud_cidrs"}}, /* Cloudflare */
	{{"addresses", "ipv6_addresses"}, {"addresses", "ipv6_addresses"}}, /* Fastly */
	{{"*"}, {"hooks", "web"}}, /* GitHub, which adds a member for each new service */
	{{"items.cidr"}}, /* Atlassian */
	{{"zs*.continent*.city*.range", "svpnIPs"}}, /* Zscaler's data centres */
	{{"hubPrefixes", "prefixes"}, {"cloudName"}}, /* Zscaler's hubs and future ranges */
	{{"ips"}, {"serviceArea"}}, /* Microsoft 365 */
	{{"new.value", "new.decisions.value"}, {"new", "deleted"}}, /* CrowdSec's stream */
	{{"value"}, {"scope", "value"}}, /* CrowdSec's list of decisions */
	{{"decisions.value"}, {"decisions.scope"}}, /* cscli's alerts */
	{{"nftables.set.elem"}, {"nftables.set"}}, /* nft -j list set */
};

/* Why a decision of CrowdSec's is not to be listed, or NULL: it may be a captcha for a country. */
static const char *other_decision(json_t *object)
{
	const char *type = "ban";
	const char *scope;
	json_t *simulated = NULL;

	if (!json_object_get(object, "value") ||
	    json_unpack(object, "{sss?o}", "scope", &scope, "simulated", &simulated) != 0 ||
	    !*scope)
		return NULL;
	if (strcasecmp(scope, "ip") != 0 && strcasecmp(scope, "range") != 0)
		return scope;
	json_unpack(object, "{ss}", "type", &type);
	if (json_is_true(simulated))
		return "simulated";
	return *type && strcasecmp(type, "ban") != 0 ? type : NULL;
}

static void add_text(struct feed *feed, json_t *object, const char *text)
{
	const bool is_address = resembles_address(text);
	const char *decision = other_decision(object);
	/* A prefix needs nothing from the members beside it. */
	json_t *members = is_address && strchr(text, '/') ? NULL : object;
	const char *name;
	json_t *value;

	feed->field_count = 0;
	json_object_foreach(members, name, value) {
		const unsigned i = feed->field_count;

		if (i == ROW_FIELDS_MAX)
			break;
		feed->fields[i] = source_json_text(feed->source, value, i);
		feed->roles[feed->field_count++] = field_role(name);
	}
	if (decision)
		feed_warn_of_type(feed, decision);
	else if ((is_address || !feed_has_other_type(feed)) && *text)
		feed_add_field(feed, text);
}

/* An entry is a string, or one of the objects that nft writes for the elements of a set. */
static void add_value(struct feed *feed, json_t *object, json_t *value)
{
	char range[2 * PREFIX_TEXT_SIZE];
	const char *first;
	const char *last;

	json_unpack(value, "{s{so}}", "elem", "val", &value);
	if (json_is_string(value)) {
		add_text(feed, object, json_string_value(value));
	} else if (json_unpack(value, "{s{ss}}", "prefix", "addr", &first) == 0) {
		add_text(feed, json_object_get(value, "prefix"), first);
	} else if (json_unpack(value, "{s[ss!]}", "range", &first, &last) == 0) {
		snprintf(range, sizeof(range), "%s-%s", first, last);
		add_text(feed, NULL, range);
	} else if (!json_is_null(value)) {
		give_up_at(feed->source->at, "an entry is not an address, but an object, a number "
		                             "or a truth value; list addresses alone, or give the "
		                             "whole path to them, as in FILE#prefixes.ip_prefix");
	}
}

static bool is_address(const json_t *value)
{
	return json_is_string(value) && resembles_address(json_string_value(value));
}

/* What is left of the path below this member, or NULL. A name may itself have dots. */
static const char *path_below(const char *path, const char *name, const json_t *value)
{
	size_t size = strcspn(path, ".");

	if (size > 0 && path[size - 1] == '*') {
		if (strncmp(name, path, size - 1) != 0 ||
		    (!path[size] && !is_address(json_array_get(value, 0))))
			return NULL;
	} else {
		size = strlen(name);
		if (strncmp(name, path, size) != 0)
			return NULL;
	}
	return path[size] == '.' ? path + size + 1 : path[size] ? NULL : "";
}

/* NOLINTBEGIN(misc-no-recursion): Jansson limits the depth */

/*
 * Counts the values at the path, and adds them to any `feed`. `object` has `value` as a member, or
 * is NULL. The path is `found` also where it ends early, at null or an empty list.
 */
static size_t follow(struct feed *feed, json_t *object, json_t *value, const char *path,
                     bool *found)
{
	const bool is_end = !*path && !json_is_array(value);
	size_t count = 0;
	const char *name;
	json_t *inner;
	size_t i;

	*found |= is_end || json_is_null(value) ||
	          (json_is_array(value) && json_array_size(value) == 0);
	if (is_end && feed)
		add_value(feed, object, value);
	if (is_end)
		return 1;
	json_array_foreach(value, i, inner)
		count += follow(feed, NULL, inner, path, found);
	json_object_foreach(value, name, inner) {
		const char *rest = path_below(path, name, inner);

		count += rest ? follow(feed, value, inner, rest, found) : 0;
	}
	return count;
}

/* Counts addresses by path, in the object `census`. Returns false when out of memory. */
static bool take_census(json_t *census, json_t *value, const char *path)
{
	const char *name;
	bool good = true;
	json_t *inner;
	size_t i;

	if (is_address(value)) {
		json_t *count = json_object_get(census, path);

		if (count)
			json_integer_set(count, json_integer_value(count) + 1);
		else if (json_object_size(census) < CENSUS_PATHS_MAX)
			good = json_object_set_new_nocheck(census, path, json_integer(1)) == 0;
	}
	json_array_foreach(value, i, inner)
		good = good && take_census(census, inner, path);
	json_object_foreach(value, name, inner) {
		/* Serial numbers would make a path each, and a comma ends a path. */
		bool is_any = !name[strspn(name, "0123456789")] || strchr(name, ',');
		char below[PATH_SIZE];

		snprintf(below, sizeof(below), "%s%s%s", path, *path ? "." : "",
		         is_any ? "*" : name);
		good = good && take_census(census, inner, below);
	}
	return good;
}

/* NOLINTEND(misc-no-recursion) */

static size_t read_path(struct feed *feed, json_t *document, const char *path)
{
	return follow(feed, NULL, document, path, &(bool){false});
}

static bool is_from(json_t *document, const struct publisher *publisher)
{
	bool found = *publisher->signs != NULL;

	for (const char *const *path = publisher->paths; !found && *path; path++)
		found = json_object_get(document, *path) || read_path(NULL, document, *path);
	for (const char *const *sign = publisher->signs; found && *sign; sign++)
		found = json_object_get(document, *sign) || read_path(NULL, document, *sign);
	return found;
}

/* Returns false for a document of no known publisher, unless it is a plain array. */
static bool read_published(struct feed *feed, json_t *document)
{
	if (read_path(NULL, document, "nftables.set") > 1)
		give_up_at(feed->source->at,
		           "there are several sets here; write one alone, with nft -j list set");
	if (json_is_array(document) && !json_is_object(json_array_get(document, 0))) {
		read_path(feed, document, "");
		return true;
	}
	for (size_t i = 0; i < ARRAY_SIZE(publishers); i++) {
		if (!is_from(document, &publishers[i]))
			continue;
		for (const char *const *path = publishers[i].paths; *path; path++)
			read_path(feed, document, *path);
		return true;
	}
	return false;
}

/* Spamhaus ends each list with a line that counts its records. `*counted` is of those before. */
static bool is_metadata(struct feed *feed, json_t *document, uint64_t *counted)
{
	const char *type;
	double records;

	if (json_unpack(document, "{sssF}", "type", &type, "records", &records) != 0 ||
	    strcmp(type, "metadata") != 0)
		return false;
	if (feed->entries > *counted && records > (double)(feed->entries - *counted))
		warn_once(feed->source->at, "this line counts more records than there are; unless "
		                            "you removed some, fetch the file again");
	*counted = feed->entries;
	return true;
}

/* Takes the entries at the user's paths. Returns the first path that no document has had. */
static const char *read_chosen(struct feed *feed, json_t *document, bool found[FEED_CHOICES_MAX])
{
	const char *missing = NULL;

	for (unsigned i = 0; i < feed->choice_count; i++) {
		follow(feed, NULL, document, feed->choices[i], &found[i]);
		if (!found[i] && !missing)
			missing = feed->choices[i];
	}
	return missing;
}

/* As in "hosts.current (2), hosts.cleared (1)". */
static void list_census(char list[LIST_TEXT_SIZE], json_t *census)
{
	char item[PATH_SIZE + 2 * COUNT_TEXT_SIZE];
	char digits[COUNT_TEXT_SIZE];
	const char *path;
	json_t *count;

	json_object_foreach(census, path, count) {
		snprintf(item, sizeof(item), "%s (%s)", path,
		         format_count(digits, (uint64_t)json_integer_value(count)));
		list_text_add(list, item);
	}
}

void feed_read_json(struct feed *feed)
{
	struct place *at = feed->source->at;
	json_t *census = json_object();
	bool found[FEED_CHOICES_MAX] = {0};
	const char *missing = NULL;
	char paths[LIST_TEXT_SIZE] = "";
	bool is_known = false;
	uint64_t counted = 0;
	json_t *document;

	while ((document = source_next_json(feed->source, JSON_REJECT_DUPLICATES))) {
		const json_t *error = json_object_get(document, "error");

		/* Such a reply may well hold an address: that of whoever asked. */
		if (json_string_length(error) > 0 || json_object_size(error) > 0)
			give_up_at(at,
			           "this JSON is a server's error message; fetch the file again");
		else if (feed->choice_count > 0 ? !(missing = read_chosen(feed, document, found))
		                                : is_metadata(feed, document, &counted) ||
		                                          read_published(feed, document))
			is_known = true;
		else if (!take_census(census, document, ""))
			give_up_at(at, OUT_OF_MEMORY);
		json_decref(document);
	}
	/* A known publisher's numbers, such as an id of 24, are no prefix lengths. */
	if (feed->choice_count == 0)
		feed->doubt = 0;
	at->line = 0;
	list_census(paths, census);
	if (missing)
		give_up_at(at,
		           "this JSON has no path '%.200s'; after the #, give one that holds "
		           "addresses: %s",
		           missing, *paths ? paths : "there are none");
	else if (*paths && feed->choice_count == 0)
		give_up_at(at,
		           "this JSON is of no known publisher; give it as FILE#PATH[,PATH], "
		           "choosing among the paths that hold addresses: %s",
		           paths);
	else if (!is_known)
		give_up_at(at, "this JSON has no addresses among its values; if it is a "
		               "server's error message, fetch it again");
	json_decref(census);
}
