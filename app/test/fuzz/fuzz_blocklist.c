/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Blocklists. What is accepted must write back, and must match as a linear scan says. What follows
 * a form feed is the PATH of FILE#PATH.
 */
#include <limits.h>

#include "formats/blocklist_file.h"
#include "support.h"

struct entries {
	struct prefix *prefixes;
	size_t count;
};

static void add_entry(void *context, const struct prefix *prefix, struct place *at)
{
	struct entries *entries = context;
	struct prefix copy = *prefix;

	require(at->line > 0 && prefix->length <= 8 * address_size(prefix->family));
	require(!prefix_shorten(&copy, prefix->length));
	entries->prefixes = reallocarray(entries->prefixes, entries->count + 1, sizeof(copy));
	entries->prefixes[entries->count++] = copy;
}

static bool read_entries(struct entries *entries, const char *path)
{
	struct problems problems = {0};
	struct feed feed = {.add = add_entry, .context = entries};

	*entries = (struct entries){0};
	feed_read(&feed, path, &problems);
	return problems.count == 0;
}

static void check_writes_back(const struct entries *entries)
{
	struct memory_file file = memory_file_of("", 0);
	struct entries again;

	fputs("# an empty file would be refused\n", file.stream);
	for (size_t i = 0; i < entries->count; i++) {
		const struct prefix *prefix = &entries->prefixes[i];
		char text[ADDRESS_TEXT_SIZE];

		fprintf(file.stream, "%s/%u\n", format_address(text, prefix->family, prefix->bytes),
		        prefix->length);
	}
	fflush(file.stream);
	require(read_entries(&again, file.path) && again.count == entries->count);
	for (size_t i = 0; i < entries->count; i++)
		require(memcmp(&again.prefixes[i], &entries->prefixes[i], sizeof(struct prefix)) ==
		        0);
	free(again.prefixes);
	fclose(file.stream);
}

static void check_match(const struct blocklist *list, const struct entries *entries,
                        enum ip_family family, const uint8_t *address)
{
	struct packet packet = {0};
	bool listed = false;

	for (size_t i = 0; i < entries->count; i++)
		listed |= entries->prefixes[i].family == family &&
		          prefix_contains(&entries->prefixes[i], address);
	flow_key_set(&packet.key, family, IPPROTO_UDP, address, 0, address, 0);
	require(blocklist_has(list, &packet.key) == listed);
	require((blocklist_find(list, &packet.key) != NULL) == listed);
}

static void check_matcher(const char *path, const struct entries *entries)
{
	struct blocklist *list = blocklist_load(
		&path, 1, &(struct blocklist_options){NULL, NUMA_NODE_ANY, FAMILY_COUNT});
	uint8_t address[16];

	require(list);
	for (size_t i = 0; i < entries->count; i++) {
		for (unsigned edge = 0; edge < PREFIX_EDGES; edge++) {
			prefix_edge(&entries->prefixes[i], edge, address);
			check_match(list, entries, entries->prefixes[i].family, address);
		}
	}
	blocklist_free(list);
}

static void read_by_path(const uint8_t *data, size_t size, const uint8_t *form_feed)
{
	struct memory_file file = memory_file_of(data, (size_t)(form_feed - data));
	char given[PATH_MAX];
	struct blocklist *list;

	snprintf(given, sizeof(given), "%s#%.*s", file.path, (int)(data + size - form_feed - 1),
	         (const char *)form_feed + 1);
	list = blocklist_load(&(const char *){given}, 1,
	                      &(struct blocklist_options){NULL, NUMA_NODE_ANY, FAMILY_COUNT});
	require(list || has_reported());
	blocklist_free(list);
	fclose(file.stream);
}

void fuzz(const uint8_t *data, size_t size)
{
	struct memory_file file = memory_file_of(data, size);
	const uint8_t *form_feed = memchr(data, '\f', size);
	struct entries entries;

	need_eal();
	if (form_feed)
		read_by_path(data, size, form_feed);
	if (read_entries(&entries, file.path)) {
		check_writes_back(&entries);
		check_matcher(file.path, &entries);
	} else {
		require(has_reported());
	}
	free(entries.prefixes);
	fclose(file.stream);
}
