/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Publishers share no layout, so the whole document is searched. An entry is a string in an array
 * of addresses, or the one address of an object. Where an object has an address and further ones,
 * as a source beside a destination or a host beside its network, there is no telling which is
 * meant.
 */
#include "formats/feed_json.h"

#include <string.h>

#include "formats/feed_fields.h"
#include "formats/json_reader.h"

struct search {
	struct feed *feed;
	bool is_a_list; /* even with no entry, unlike a server's error message */
};

static bool search_value(struct search *search, const char *name, json_t *value);

static bool is_entry(enum field_role role, const json_t *value)
{
	return json_is_string(value) && json_string_length(value) > 0 &&
	       (role == FIELD_ADDRESS || resembles_address(json_string_value(value)));
}

/* NOLINTBEGIN(misc-no-recursion): Jansson limits the depth */

/* The searches return whether there was an entry, good or bad. */
static bool search_array(struct search *search, const char *name, json_t *array)
{
	enum field_role role = field_role(name);
	bool of_addresses = false;
	bool found = false;
	json_t *value;
	size_t i;

	search->is_a_list |= role == FIELD_ADDRESS && json_array_size(array) == 0;
	json_array_foreach(array, i, value)
		of_addresses = of_addresses || is_entry(role, value);
	json_array_foreach(array, i, value) {
		if (of_addresses && json_is_string(value))
			feed_add_field(search->feed, json_string_value(value));
		else
			found |= search_value(search, name, value);
	}
	return found || of_addresses;
}

/* As "domain" in a feed of mixed indicators. NULL for an object that may hold addresses. */
static const char *other_type_of(json_t *object)
{
	const char *type = NULL;
	const char *name;
	json_t *value;

	json_object_foreach(object, name, value) {
		enum field_role role = field_role(name);

		if (role == FIELD_TYPE && json_is_string(value) &&
		    is_other_type(json_string_value(value)))
			type = json_string_value(value);
		else if (role == FIELD_ADDRESS && is_entry(FIELD_UNKNOWN, value))
			return NULL;
	}
	return type;
}

/* As in {"address": "192.0.2.0", "prefix": 24}. */
static void doubt_lengths(struct feed *feed, json_t *object, const char *address)
{
	const char *name;
	json_t *value;

	json_object_foreach(object, name, value) {
		enum field_role role = field_role(name);
		char number[COUNT_TEXT_SIZE];

		if (role != FIELD_LENGTH && (role != FIELD_ADDRESS || !json_is_number(value)))
			continue;
		snprintf(number, sizeof(number), "%g", json_number_value(value));
		feed_doubt_number(feed, address,
		                  json_is_string(value) ? json_string_value(value) : number,
		                  "member of its own");
	}
}

static bool search_object(struct search *search, json_t *object)
{
	struct feed *feed = search->feed;
	const char *other_type = other_type_of(object);
	char names[512] = "";
	const char *own = NULL;
	unsigned sources = 0;
	const char *name;
	json_t *value;

	if (other_type) {
		feed_skip_other_type(feed, other_type);
		return false;
	}
	json_object_foreach(object, name, value) {
		enum field_role role = field_role(name);
		size_t used = strlen(names);

		if (role == FIELD_REMARK)
			continue;
		if (is_entry(role, value)) {
			own = json_string_value(value);
			feed_add_field(feed, own);
		} else if (!search_value(search, name, value)) {
			continue;
		}
		if (role == FIELD_EXEMPTION)
			problem_at(feed->lines.problems, feed->lines.path, feed->line,
			           "'%.40s' seems to hold addresses that are not to be listed; "
			           "take out the others with jq",
			           name);
		snprintf(names + used, sizeof(names) - used, "%s%.40s", sources++ ? ", " : "",
		         name);
	}
	if (own && sources > 1)
		feed_report_several(feed, "members", names, "jq");
	else if (own)
		doubt_lengths(feed, object, own);
	return sources > 0;
}

static bool search_value(struct search *search, const char *name, json_t *value)
{
	if (json_is_array(value))
		return search_array(search, name, value);
	return json_is_object(value) && search_object(search, value);
}

/* NOLINTEND(misc-no-recursion) */

/* Spamhaus ends its lists with a line that counts their records. */
static void check_metadata(struct search *search, const json_t *value, uint64_t *counted)
{
	const char *type = json_string_value(json_object_get(value, "type"));
	const json_t *records = json_object_get(value, "records");
	struct feed *feed = search->feed;

	if (!type || strcmp(type, "metadata") != 0 || !json_is_number(records))
		return;
	search->is_a_list = true;
	if (feed->entries > *counted &&
	    json_number_value(records) > (double)(feed->entries - *counted))
		warn_at(feed->lines.problems, feed->lines.path, feed->line,
		        "this line counts more records than there are; unless you removed some, "
		        "fetch the file again");
	*counted = feed->entries;
}

void feed_read_json(struct feed *feed)
{
	struct search search = {feed};
	uint64_t counted = 0;
	json_t *value;

	while ((value = json_read_next(&feed->lines, JSON_REJECT_DUPLICATES, &feed->line))) {
		const json_t *error = json_object_get(value, "error");

		/* Such a reply may well hold an address: that of whoever asked. */
		if (json_string_length(error) > 0 || json_object_size(error) > 0) {
			problem_at(feed->lines.problems, feed->lines.path, feed->line,
			           "this JSON is a server's error message; fetch the file again");
			feed->lines.gave_up = true;
		} else {
			search.is_a_list |= search_value(&search, "addresses", value);
		}
		check_metadata(&search, value, &counted);
		json_decref(value);
	}
	if (!search.is_a_list && !feed->lines.gave_up)
		problem_at(feed->lines.problems, feed->lines.path, 0,
		           "this JSON has no addresses among its values; if it is a server's error "
		           "message, fetch it again, or else take them out with jq -r");
}
