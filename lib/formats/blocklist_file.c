/* SPDX-License-Identifier: BSD-3-Clause */
#include "formats/blocklist_file.h"

#include <errno.h>

#define NO_MEMORY \
	"out of memory for the blocklists; free some (on hugepages, reserve more), or load " \
	"shorter lists"

static const struct prefix private_ranges[] = {
	{{10}, 8, FAMILY_IPV4},       {{100, 64}, 10, FAMILY_IPV4},
	{{172, 16}, 12, FAMILY_IPV4}, {{192, 168}, 16, FAMILY_IPV4},
	{{0xfd}, 8, FAMILY_IPV6},     {{0xfe, 0x80}, 10, FAMILY_IPV6},
};

struct loading {
	struct blocklist *list;
	uint32_t file;
	bool covers_private[ARRAY_SIZE(private_ranges)];
	bool is_full;
};

static void add_prefix(void *context, const struct prefix *prefix, struct place *at)
{
	struct loading *loading = context;
	const int error =
		blocklist_add(loading->list, prefix, (struct listing){loading->file, at->line});

	/* A prefix of length 0 has a warning of its own. */
	for (unsigned i = 0; prefix->length > 0 && i < ARRAY_SIZE(private_ranges); i++) {
		const struct prefix *range = &private_ranges[i];

		loading->covers_private[i] |= prefix->length <= range->length &&
		                              prefix->family == range->family &&
		                              prefix_contains(prefix, range->bytes);
	}
	loading->is_full = error != 0;
	if (error == -ENOSPC)
		give_up_at(at, "the blocklists have more than %s of one family; load shorter lists",
		           prefix_is_host(prefix) ? "16,000,000 hosts" : "2,000,000 prefixes");
	else if (error)
		give_up_at(at, NO_MEMORY);
}

static void warn_of_private_ranges(const struct loading *loading, struct place *at)
{
	char list[LIST_TEXT_SIZE] = "";
	char text[PREFIX_TEXT_SIZE];

	for (unsigned i = 0; i < ARRAY_SIZE(private_ranges); i++) {
		if (loading->covers_private[i])
			list_text_add(list, prefix_format(text, &private_ranges[i]));
	}
	if (*list)
		warn_once(at,
		          "it covers private addresses (%s), so a LAN that uses them is blocked "
		          "too; give it as --list NAME=FILE instead, with a rule that drops "
		          "list:NAME as src on the outside's in_port",
		          list);
}

static void add_addresses(struct loading *loading, const struct cuckooflow_addresses *part,
                          struct place at)
{
	for (at.line = 1; at.line <= part->count && !at.gave_up; at.line++) {
		struct prefix prefix;

		if (prefix_from_public(&prefix, &part->prefixes[at.line - 1]))
			add_prefix(loading, &prefix, &at);
		else
			refuse_at(&at, "this is no prefix; give ip_version 4 or 6, and a length "
			               "that fits");
	}
}

/* With `parts`, the paths only name them. */
static struct blocklist *make(const char *const paths[], const struct cuckooflow_addresses parts[],
                              size_t count, struct blocklist_options *options)
{
	struct problems problems = {options->messages};
	struct blocklist *list = blocklist_create(paths, count, options->node);
	struct loading loading = {.is_full = !list};

	for (uint32_t i = 0; !loading.is_full && i < count; i++) {
		struct feed feed = {add_prefix, &loading};
		struct place at = {&problems, paths[i]};

		loading = (struct loading){list, i};
		if (parts)
			add_addresses(&loading, &parts[i], at);
		else
			feed_read(&feed, paths[i], &problems);
		list->files[i].entries = feed.entries;
		/* A damaged file may cover them by accident. */
		if (options->warns_of_private_ranges && problems.count == 0)
			warn_of_private_ranges(&loading, &at);
	}
	if (!list || (problems.count == 0 && !blocklist_seal(list, &options->fibs_left)))
		problem_at(&problems, paths[count - 1], 0, NO_MEMORY);
	if (problems.count == 0)
		return list;
	blocklist_free(list);
	return NULL;
}

struct blocklist *blocklist_load(const char *const paths[], size_t count,
                                 struct blocklist_options *options)
{
	return make(paths, NULL, count, options);
}

struct blocklist *blocklist_build(const struct cuckooflow_addresses parts[], size_t count,
                                  struct blocklist_options *options)
{
	const char *names[BLOCKLIST_FILES_MAX] = {NULL};

	for (size_t i = 0; i < count; i++)
		names[i] = parts[i].name;
	return make(names, parts, count, options);
}
