/* SPDX-License-Identifier: BSD-3-Clause */
#include "policy/blocklist.h"

#include <cuckoo/table.h>
#include <errno.h>
#include <stdlib.h>

#define HOSTS_AT_FIRST 64U

struct host_source {
	uint32_t file;
	uint32_t line;
};

struct family_list {
	struct cuckoo_table *hosts; /* address to host_source; NULL if there are none */
	struct prefix_set prefixes;
};

struct blocklist {
	struct family_list families[FAMILY_COUNT];
	int node;
	size_t path_count;
	struct blocklist_facts files[];
};

static int add_host(struct family_list *list, const struct listed_prefix *entry, int node)
{
	const struct host_source source = {entry->file, entry->line};
	int error = 0;

	if (!list->hosts) {
		struct cuckoo_table_config config = cuckoo_table_defaults(
			address_size(entry->prefix.family), sizeof(source), HOSTS_AT_FIRST);

		config.max_capacity = BLOCKLIST_HOSTS_MAX;
		config.allocator = huge_page_allocator(node);
		error = cuckoo_table_create(&config, &list->hosts);
	}
	if (!error)
		error = cuckoo_table_insert(list->hosts, entry->prefix.bytes, &source, NULL);
	return error == -EEXIST ? 0 : error;
}

struct blocklist *blocklist_create(const char *const paths[], size_t count, int node)
{
	struct blocklist *list = calloc(1, sizeof(*list) + count * sizeof(*list->files));

	for (; list && list->path_count < count; list->path_count++) {
		list->files[list->path_count].path = strdup(paths[list->path_count]);
		if (!list->files[list->path_count].path) {
			blocklist_free(list);
			return NULL;
		}
	}
	if (list)
		list->node = node;
	return list;
}

int blocklist_add(struct blocklist *list, const struct listed_prefix *entry)
{
	struct family_list *family = &list->families[entry->prefix.family];

	return prefix_is_host(&entry->prefix) ? add_host(family, entry, list->node)
	                                      : prefix_set_add(&family->prefixes, entry);
}

bool blocklist_seal(struct blocklist *list, unsigned *fibs_left)
{
	return prefix_set_seal(&list->families[FAMILY_IPV4].prefixes, list->node, fibs_left) &&
	       prefix_set_seal(&list->families[FAMILY_IPV6].prefixes, list->node, fibs_left);
}

void blocklist_free(struct blocklist *list)
{
	if (!list)
		return;
	for (unsigned family = 0; family < FAMILY_COUNT; family++) {
		cuckoo_table_destroy(list->families[family].hosts);
		prefix_set_free(&list->families[family].prefixes);
	}
	while (list->path_count > 0)
		free(list->files[--list->path_count].path);
	free(list);
}

uint64_t blocklist_match_addresses(const struct blocklist *list, enum ip_family family,
                                   const void *const addresses[], unsigned count, uint32_t files[])
{
	const struct family_list *part = &list->families[family];
	uint64_t listed = prefix_set_match(&part->prefixes, addresses, count, files);
	void *sources[CUCKOO_BURST_MAX];
	uint64_t hosts =
		part->hosts ? cuckoo_table_lookup_burst(part->hosts, addresses, count, sources) : 0;

	CUCKOO_FOR_EACH_BIT(i, hosts)
		files[i] = ((const struct host_source *)sources[i])->file;
	return listed | hosts;
}

uint64_t blocklist_match(const struct blocklist *list, enum ip_family family,
                         const void *const sources[], const void *const destinations[],
                         unsigned count, uint32_t files[])
{
	const void *addresses[CUCKOO_BURST_MAX];
	uint32_t other_files[CUCKOO_BURST_MAX];
	uint8_t places[CUCKOO_BURST_MAX];
	unsigned others = 0;
	uint64_t listed;

	if (count == 0)
		return 0;
	listed = blocklist_match_addresses(list, family, sources, count, files);
	CUCKOO_FOR_EACH_BIT(i, ~listed & UINT64_MAX >> (64 - count)) {
		addresses[others] = destinations[i];
		places[others++] = (uint8_t)i;
	}
	CUCKOO_FOR_EACH_BIT(
		i, others ? blocklist_match_addresses(list, family, addresses, others, other_files)
			  : 0) {
		files[places[i]] = other_files[i];
		listed |= (uint64_t)1 << places[i];
	}
	return listed;
}

bool blocklist_has(const struct blocklist *list, const struct flow_key *key)
{
	const void *ends[] = {flow_key_src(key), flow_key_dst(key)};
	uint32_t files[2];

	return blocklist_match_addresses(list, key->family, ends, 2, files);
}

static bool find_address(const struct blocklist *list, const struct family_list *family,
                         const uint8_t *address, struct blocklist_source *source)
{
	const struct host_source *host =
		family->hosts ? cuckoo_table_lookup(family->hosts, address) : NULL;
	const struct listed_prefix *prefix = prefix_set_find(&family->prefixes, address);

	if (host)
		*source = (struct blocklist_source){list->files[host->file].path, host->line};
	else if (prefix)
		*source = (struct blocklist_source){list->files[prefix->file].path, prefix->line};
	return host || prefix;
}

bool blocklist_find(const struct blocklist *list, const struct flow_key *key,
                    struct blocklist_source *source)
{
	const struct family_list *family = &list->families[key->family];

	return find_address(list, family, flow_key_src(key), source) ||
	       find_address(list, family, flow_key_dst(key), source);
}

size_t blocklist_file_count(const struct blocklist *list)
{
	return list->path_count;
}

const char *blocklist_path(const struct blocklist *list, size_t file)
{
	return list->files[file].path;
}

struct blocklist_facts *blocklist_facts(struct blocklist *list, size_t file)
{
	return &list->files[file];
}

struct blocklist_stats blocklist_stats(const struct blocklist *list)
{
	struct blocklist_stats stats = {.memory_bytes = sizeof(*list)};

	for (unsigned i = 0; i < FAMILY_COUNT; i++) {
		const struct family_list *family = &list->families[i];

		if (family->hosts) {
			struct cuckoo_table_stats hosts = cuckoo_table_stats(family->hosts);

			stats.hosts[i] = hosts.count;
			stats.memory_bytes += hosts.memory_bytes;
		}
		stats.prefixes[i] = family->prefixes.distinct;
		stats.memory_bytes += prefix_set_memory_bytes(&family->prefixes);
	}
	return stats;
}
