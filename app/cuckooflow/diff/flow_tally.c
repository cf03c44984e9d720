/* SPDX-License-Identifier: BSD-3-Clause */
#include "flow_tally.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "memory/huge_pages.h"
#include "sketch/scramble.h"
#include "text/text.h"

#define PARTS_MAX (1U << 19)

/* Not /tmp, which is often in memory. */
static const char *temporary_directory(void)
{
	const char *given = getenv("TMPDIR");

	return given && *given ? given : "/var/tmp";
}

static bool report_file_failure(void)
{
	report("cannot keep the changed flows in a temporary file in %s: %s; set TMPDIR to a "
	       "directory with room",
	       temporary_directory(), strerror(errno));
	return false;
}

static FILE *open_temporary(void)
{
	char path[PATH_MAX];
	int descriptor;

	snprintf(path, sizeof(path), "%s/cuckooflow-XXXXXX", temporary_directory());
	descriptor = mkstemp(path);
	if (descriptor < 0)
		return NULL;
	unlink(path);
	return fdopen(descriptor, "w+");
}

/* Visits what is in memory, and forgets it. */
static void empty_table(struct flow_tally *tally, part_visitor *visit, void *context)
{
	const struct flow_part *first;
	size_t cursor = 0;

	while (tally->table && (first = cuckoo_table_next(tally->table, &cursor))) {
		const struct flow_key *key = cuckoo_table_key(tally->table, first);
		const struct flow_part *part = first;

		for (; part->next; part = &tally->further[part->next])
			visit(context, key, part, false);
		visit(context, key, part, true);
	}
	cuckoo_table_destroy(tally->table);
	tally->table = NULL;
	tally->count = tally->further_count = 0;
}

static void write_part(void *context, const struct flow_key *key, const struct flow_part *part,
                       bool is_last)
{
	struct flow_tally *tally = context;
	struct tally_entry entry = {*key, *part};
	uint64_t hash = scramble_bytes(tally->depth, key, flow_key_size(key->family));

	(void)is_last;
	entry.part.next = 0;
	fwrite_unlocked(&entry, sizeof(entry), 1, tally->files[hash % TALLY_FILES]);
}

static bool spill(struct flow_tally *tally)
{
	for (unsigned i = 0; i < TALLY_FILES; i++) {
		if (!tally->files[i] && !(tally->files[i] = open_temporary()))
			return report_file_failure();
	}
	empty_table(tally, write_part, tally);
	for (unsigned i = 0; i < TALLY_FILES; i++) {
		if (fflush(tally->files[i]) != 0 || ferror(tally->files[i]))
			return report_file_failure();
	}
	return true;
}

static bool make_room(struct flow_tally *tally, size_t count)
{
	struct cuckoo_table_config config =
		cuckoo_table_defaults(sizeof(struct flow_key), sizeof(struct flow_part), PARTS_MAX);

	config.allocator = transparent_page_allocator;
	if (tally->count + count > PARTS_MAX && !spill(tally))
		return false;
	if (!tally->further)
		tally->further = calloc(PARTS_MAX + 1, sizeof(*tally->further));
	if (tally->further && (tally->table || cuckoo_table_create(&config, &tally->table) == 0))
		return true;
	report(OUT_OF_MEMORY);
	return false;
}

static void add_part(struct flow_tally *tally, struct flow_part *part, const struct flow_part *more)
{
	while (part->group != more->group && part->next)
		part = &tally->further[part->next];
	if (part->group == more->group) {
		part->packets += more->packets;
		part->bytes += more->bytes;
		return;
	}
	part->next = ++tally->further_count;
	tally->further[part->next] = *more;
	tally->further[part->next].is_reversed = part->is_reversed;
	tally->count++;
}

bool flow_tally_add(struct flow_tally *tally, const struct tally_entry entries[], size_t count)
{
	const void *keys[CUCKOOFLOW_BURST_MAX];
	const void *parts[CUCKOOFLOW_BURST_MAX];
	void *stored[CUCKOOFLOW_BURST_MAX];
	int results[CUCKOOFLOW_BURST_MAX];

	if (count == 0)
		return true;
	if (!make_room(tally, count))
		return false;
	for (size_t i = 0; i < count; i++) {
		keys[i] = &entries[i].key;
		parts[i] = &entries[i].part;
	}
	tally->count +=
		cuckoo_table_insert_burst(tally->table, keys, parts, count, stored, results);
	for (size_t i = 0; i < count; i++) {
		if (results[i] == -EEXIST) {
			add_part(tally, stored[i], &entries[i].part);
		} else if (results[i] != 0) {
			report(OUT_OF_MEMORY);
			return false;
		}
	}
	return true;
}

static bool read_back(struct flow_tally *tally, FILE *file)
{
	struct tally_entry entries[CUCKOOFLOW_BURST_MAX];
	size_t count;

	rewind(file);
	while ((count = fread(entries, sizeof(*entries), ARRAY_SIZE(entries), file)) > 0) {
		if (!flow_tally_add(tally, entries, count))
			return false;
		if (count < ARRAY_SIZE(entries))
			break;
	}
	return !ferror(file) || report_file_failure();
}

/* NOLINTNEXTLINE(misc-no-recursion): each level has a 64th of the flows of the one before */
bool flow_tally_drain(struct flow_tally *tally, part_visitor *visit, void *context)
{
	bool good;

	if (!tally->files[0]) {
		empty_table(tally, visit, context);
		return true;
	}
	good = spill(tally);
	for (unsigned i = 0; good && i < TALLY_FILES; i++) {
		struct flow_tally share = {.depth = tally->depth + 1};

		good = read_back(&share, tally->files[i]) &&
		       flow_tally_drain(&share, visit, context);
		flow_tally_free(&share);
	}
	return good;
}

void flow_tally_free(struct flow_tally *tally)
{
	for (unsigned i = 0; i < TALLY_FILES && tally->files[i]; i++)
		fclose(tally->files[i]);
	cuckoo_table_destroy(tally->table);
	free(tally->further);
}
