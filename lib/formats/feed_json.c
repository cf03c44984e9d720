/* SPDX-License-Identifier: BSD-3-Clause */
#include "formats/feed_json.h"

#include <string.h>
#include <strings.h>

#include "formats/feed_lengths.h"
#include "formats/feed_paths.h"
#include "formats/feed_publishers.h"
#include "formats/json_reader.h"

static const char *text_of(const json_t *object, const char *name)
{
	const char *text = json_string_value(json_object_get(object, name));

	return text ? text : "";
}

/* What the object says that its entry is, if that is no address to list. */
static const char *other_type_of(json_t *object, const char *entry)
{
	const char *scope = text_of(object, "scope");
	const char *name;
	json_t *value;

	/* A decision of CrowdSec's may be about a country, or ask only for a captcha. */
	if (*scope && json_object_get(object, "value")) {
		const char *type = text_of(object, "type");

		if (strcasecmp(scope, "ip") != 0 && strcasecmp(scope, "range") != 0)
			return scope;
		if (json_is_true(json_object_get(object, "simulated")))
			return "simulated";
		return *type && strcasecmp(type, "ban") != 0 ? type : NULL;
	}
	if (resembles_address(entry))
		return NULL;
	json_object_foreach(object, name, value) {
		if (field_role(name) == FIELD_TYPE && is_other_type(text_of(object, name)))
			return json_string_value(value);
	}
	return NULL;
}

static void add_text(struct feed *feed, json_t *object, const char *text)
{
	const char *other_type = other_type_of(object, text);
	struct feed_entry entry;
	const char *name;
	json_t *value;

	if (other_type) {
		feed_skip_other_type(feed, other_type);
		return;
	}
	if (!*text || !feed_parse_field(feed, text, &entry))
		return;
	json_object_foreach(entry.is_bare ? object : NULL, name, value) {
		char number[COUNT_TEXT_SIZE] = "";

		if (json_is_number(value))
			snprintf(number, sizeof(number), "%g", json_number_value(value));
		if (!feed_take_length(feed, &entry, field_role(name),
		                      json_is_string(value) ? json_string_value(value) : number))
			return;
	}
	feed_add(feed, &entry, text);
}

/* An entry is a string, or one of the objects that nft writes for the elements of a set. */
static void add_value(void *context, json_t *object, json_t *value)
{
	struct feed *feed = context;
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
		feed_refuse(feed,
		            "an entry is not an address, but an object, a number or a truth value; "
		            "list addresses alone, or give the whole path to them, as in "
		            "FILE#prefixes.ip_prefix");
	}
}

/* Spamhaus ends its lists with a line that counts their records. */
static bool is_metadata(struct feed *feed, const json_t *document, uint64_t *counted)
{
	const json_t *records = json_object_get(document, "records");

	if (strcmp(text_of(document, "type"), "metadata") != 0 || !json_is_number(records))
		return false;
	if (feed->entries > *counted &&
	    json_number_value(records) > (double)(feed->entries - *counted))
		warn_at(feed->lines.problems, feed->lines.path, feed->line,
		        "this line counts more records than there are; unless you removed some, "
		        "fetch the file again");
	*counted = feed->entries;
	return true;
}

/* Takes the entries at the user's paths. Returns the first path that no document has had. */
static const char *read_chosen(struct feed *feed, json_t *document, bool found[FEED_CHOICES_MAX])
{
	const char *missing = NULL;

	for (unsigned i = 0; i < feed->choice_count; i++) {
		found[i] |= feed_path_follow(document, feed->choices[i], add_value, feed);
		if (!found[i] && !missing)
			missing = feed->choices[i];
	}
	return missing;
}

/* Returns false for a document of no known publisher. */
static bool read_published(struct feed *feed, json_t *document)
{
	const char *const *paths = feed_publisher_paths(document);

	if (feed_path_count(document, "nftables.set") > 1)
		feed_refuse(feed,
		            "there are several sets here; write one alone, with nft -j list set");
	for (size_t i = 0; paths && paths[i]; i++)
		feed_path_follow(document, paths[i], add_value, feed);
	return paths != NULL;
}

void feed_read_json(struct feed *feed)
{
	json_t *census = json_object();
	bool found[FEED_CHOICES_MAX] = {0};
	const char *missing = NULL;
	char paths[FEED_CENSUS_SIZE];
	bool is_known = false;
	uint64_t counted = 0;
	json_t *document;

	while ((document = json_read_next(&feed->lines, JSON_REJECT_DUPLICATES, &feed->line))) {
		const json_t *error = json_object_get(document, "error");

		/* Such a reply may well hold an address: that of whoever asked. */
		if (json_string_length(error) > 0 || json_object_size(error) > 0)
			feed_refuse(feed,
			            "this JSON is a server's error message; fetch the file again");
		else if (feed->choice_count > 0 ? !(missing = read_chosen(feed, document, found))
		                                : is_metadata(feed, document, &counted) ||
		                                          read_published(feed, document))
			is_known = true;
		else if (!feed_census_add(census, document))
			feed_refuse(feed, OUT_OF_MEMORY);
		json_decref(document);
	}
	feed->line = 0;
	feed_census_format(paths, census);
	if (missing)
		feed_refuse(feed,
		            "this JSON has no path '%.200s'; after the #, give one that holds "
		            "addresses: %s",
		            missing, *paths ? paths : "there are none");
	else if (*paths && feed->choice_count == 0)
		feed_refuse(
			feed,
			"this JSON is of no known publisher; give it as FILE#PATH[,PATH], choosing "
			"among the paths that hold addresses: %s",
			paths);
	else if (!is_known)
		feed_refuse(feed,
		            "this JSON has no addresses among its values; if it is a server's "
		            "error message, fetch it again");
	json_decref(census);
}
