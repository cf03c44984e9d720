/* SPDX-License-Identifier: BSD-3-Clause */
#include "formats/feed_paths.h"

#include <string.h>

#include "formats/feed_fields.h"
#include "text/text.h"

#define PATH_SIZE 200U
#define CENSUS_PATHS_MAX 100U

struct walk {
	feed_visitor *visit;
	void *context;
};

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

static bool follow(const struct walk *walk, json_t *object, json_t *value, const char *path)
{
	bool found = json_is_null(value) || (json_is_array(value) && json_array_size(value) == 0);
	const char *name;
	json_t *inner;
	size_t i;

	if (!*path && !json_is_array(value)) {
		walk->visit(walk->context, object, value);
		return true;
	}
	json_array_foreach(value, i, inner)
		found |= follow(walk, NULL, inner, path);
	json_object_foreach(value, name, inner) {
		const char *rest = path_below(path, name, inner);

		found |= rest && follow(walk, value, inner, rest);
	}
	return found;
}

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

bool feed_path_follow(json_t *document, const char *path, feed_visitor *visit, void *context)
{
	return follow(&(struct walk){visit, context}, NULL, document, path);
}

static void count_value(void *count, json_t *object, json_t *value)
{
	(void)object;
	(void)value;
	++*(size_t *)count;
}

size_t feed_path_count(json_t *document, const char *path)
{
	size_t count = 0;

	feed_path_follow(document, path, count_value, &count);
	return count;
}

bool feed_census_add(json_t *census, json_t *document)
{
	return take_census(census, document, "");
}

void feed_census_format(char text[FEED_CENSUS_SIZE], json_t *census)
{
	char digits[COUNT_TEXT_SIZE];
	const char *path;
	json_t *count;
	char *end = text;

	*end = '\0';
	json_object_foreach(census, path, count) {
		if (end + PATH_SIZE + 2 * sizeof(digits) > text + FEED_CENSUS_SIZE) {
			stpcpy(end, " and more");
			return;
		}
		end += sprintf(end, "%s%s (%s)", end > text ? ", " : "", path,
		               format_count(digits, (uint64_t)json_integer_value(count)));
	}
}
