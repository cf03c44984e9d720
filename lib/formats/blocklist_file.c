/* SPDX-License-Identifier: BSD-3-Clause */
#include "formats/blocklist_file.h"

#include <errno.h>

#include "formats/feed_checks.h"
#include "formats/feed_json.h"
#include "formats/feed_lines.h"
#include "formats/json_reader.h"

struct loading {
	struct blocklist *list;
	struct blocklist_facts *facts;
	struct listed_prefix entry;
	int error;
};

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

/* Returns as blocklist_add() does. */
static int read_file(struct blocklist *list, const char *path, uint32_t number,
                     struct problems *problems)
{
	struct loading loading = {list, blocklist_facts(list, number), {.file = number}};
	struct feed feed = {.add = add_prefix, .context = &loading};
	char limit[COUNT_TEXT_SIZE];

	if (!line_reader_open(&feed.lines, path, problems))
		return 0;
	blocklist_file_read(&feed);
	line_reader_close(&feed.lines);
	loading.facts->entries = feed.entries;
	loading.facts->cut_line = feed.cut_line;
	if (loading.error == -ENOSPC) {
		bool is_host = prefix_is_host(&loading.entry.prefix);

		problem_at(problems, path, loading.entry.line,
		           "the blocklists have more than %s %s of one family; load shorter lists",
		           format_count(limit, is_host ? BLOCKLIST_HOSTS_MAX : PREFIX_SET_MAX),
		           is_host ? "hosts" : "prefixes");
	}
	return loading.error;
}

struct blocklist *blocklist_load(const char *const paths[], size_t count, int node,
                                 unsigned *fibs_left, FILE *messages)
{
	struct problems problems = {messages};
	struct blocklist *list = blocklist_create(paths, count, node);
	const char *path = paths[0];
	int error = list ? 0 : -ENOMEM;

	for (uint32_t i = 0; !error && i < count; i++) {
		path = paths[i];
		error = read_file(list, path, i, &problems);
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
