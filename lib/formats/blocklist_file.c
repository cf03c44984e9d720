/* SPDX-License-Identifier: BSD-3-Clause */
#include "formats/blocklist_file.h"

#include <errno.h>

#include "formats/feed_checks.h"
#include "formats/feed_json.h"
#include "formats/feed_lines.h"
#include "formats/json_reader.h"
#include "text/list_path.h"

struct loading {
	struct blocklist *list;
	struct blocklist_facts *facts;
	struct listed_prefix entry;
	int error;
};

/* Splits what follows the # in place. */
static bool choose(struct feed *feed, char *paths)
{
	while (paths && feed->choice_count < FEED_CHOICES_MAX) {
		const char *path = trim(strsep(&paths, ","));

		if (!*path)
			return false;
		feed->choices[feed->choice_count++] = path;
	}
	return !paths;
}

void blocklist_file_read(struct feed *feed)
{
	if (json_opening(&feed->lines))
		feed_read_json(feed);
	else
		feed_read_lines(feed);
}

static bool add_prefix(void *context, const struct prefix *prefix, uint32_t line)
{
	struct loading *loading = context;

	loading->entry.prefix = *prefix;
	loading->entry.line = line;
	loading->facts->private_ranges |= private_ranges_in(prefix);
	loading->error = blocklist_add(loading->list, &loading->entry);
	return loading->error == 0;
}

static int report_if_full(const struct loading *loading, struct problems *problems)
{
	const bool is_host = prefix_is_host(&loading->entry.prefix);
	char limit[COUNT_TEXT_SIZE];

	if (loading->error == -ENOSPC)
		problem_at(problems, loading->facts->path, loading->entry.line,
		           "the blocklists have more than %s %s of one family; load shorter lists",
		           format_count(limit, is_host ? BLOCKLIST_HOSTS_MAX : PREFIX_SET_MAX),
		           is_host ? "hosts" : "prefixes");
	return loading->error;
}

/* These two return as blocklist_add() does. */
static int read_file(struct blocklist *list, const char *path, uint32_t number,
                     struct problems *problems)
{
	struct loading loading = {list, blocklist_facts(list, number), {.file = number}};
	struct feed feed = {.add = add_prefix, .context = &loading};
	char paths[PATH_MAX];
	char file[PATH_MAX];
	const char *name = list_file_name(path, file);

	snprintf(paths, sizeof(paths), "%s", path + strlen(name));
	if (*paths && !choose(&feed, paths + 1)) {
		problem_at(problems, path, 0,
		           "a path after the # is empty, or there are more than 64; give "
		           "FILE#PATH[,PATH]");
		return 0;
	}
	if (!line_reader_open(&feed.lines, name, problems))
		return 0;
	blocklist_file_read(&feed);
	line_reader_close(&feed.lines);
	loading.facts->entries = feed.entries;
	loading.facts->cut_line = feed.cut_line;
	return report_if_full(&loading, problems);
}

static int add_addresses(struct blocklist *list, const struct cuckooflow_addresses *part,
                         uint32_t number, struct problems *problems)
{
	struct loading loading = {list, blocklist_facts(list, number), {.file = number}};

	for (size_t i = 0; i < part->count && !loading.error; i++) {
		struct prefix prefix;

		if (prefix_from_public(&prefix, &part->prefixes[i]))
			add_prefix(&loading, &prefix, (uint32_t)i + 1);
		else
			problem_at(problems, part->name, (uint32_t)i + 1,
			           "this is no prefix; give ip_version 4 or 6, and a length that "
			           "fits");
	}
	return report_if_full(&loading, problems);
}

/* With `parts`, the paths only name them. */
static struct blocklist *make(const char *const paths[], const struct cuckooflow_addresses parts[],
                              size_t count, int node, unsigned *fibs_left, FILE *messages)
{
	struct problems problems = {messages};
	struct blocklist *list = blocklist_create(paths, count, node);
	const char *path = paths[0];
	int error = list ? 0 : -ENOMEM;

	for (uint32_t i = 0; !error && i < count; i++) {
		path = paths[i];
		error = parts ? add_addresses(list, &parts[i], i, &problems)
		              : read_file(list, path, i, &problems);
	}
	if (!error && problems.count == 0 && !blocklist_seal(list, fibs_left))
		error = -ENOMEM;
	if (error == -ENOMEM)
		problem_at(
			&problems, path, 0,
			"out of memory for the blocklists; free some (on hugepages, reserve more), "
			"or load shorter lists");
	if (problems.count == 0)
		return list;
	blocklist_free(list);
	return NULL;
}

struct blocklist *blocklist_load(const char *const paths[], size_t count, int node,
                                 unsigned *fibs_left, FILE *messages)
{
	return make(paths, NULL, count, node, fibs_left, messages);
}

struct blocklist *blocklist_build(const struct cuckooflow_addresses parts[], size_t count, int node,
                                  unsigned *fibs_left, FILE *messages)
{
	const char *names[BLOCKLIST_FILES_MAX] = {NULL};

	for (size_t i = 0; i < count; i++)
		names[i] = parts[i].name;
	return make(names, parts, count, node, fibs_left, messages);
}
