/* SPDX-License-Identifier: BSD-3-Clause */
#include "flow_tally.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "memory/huge_pages.h"
#include "sketch/scramble.h"
#include "text/text.h"

#define PARTS_MAX (1U << 20)
#define SLOTS (2 * PARTS_MAX)
#define INDEX_BYTES (SLOTS * sizeof(uint32_t))
#define LOG_BYTES ((PARTS_MAX + 1) * sizeof(struct tally_entry))
#define LOG_START 1U /* so that place 0 can mean none */
#define APPEND_AHEAD 16U
#define PLACE_MASK ((1U << 24) - 1)

_Static_assert(LOG_BYTES / sizeof(uint64_t) <= PLACE_MASK, "a slot can hold any place");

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

static size_t entry_size(enum ip_family family)
{
	return offsetof(struct tally_entry, key) + flow_key_size(family);
}

static struct tally_entry *entry_at(const struct flow_tally *tally, uint32_t place)
{
	return (struct tally_entry *)&tally->log[place];
}

static uint32_t place_after(const struct flow_tally *tally, uint32_t place)
{
	return place + entry_size(entry_at(tally, place)->part.family) / sizeof(uint64_t);
}

static uint64_t hash_of(struct hash_key hash_key, const struct tally_entry *entry)
{
	uint64_t words[sizeof(entry->key) / sizeof(uint64_t)];
	uint64_t hash;

	memcpy(words, &entry->key, sizeof(words));
	hash = keyed_hash(hash_key, words[0], words[1]);
	if (entry->part.family == FAMILY_IPV4)
		return hash;
	return keyed_hash(hash_key, keyed_hash(hash_key, hash, words[2]),
	                  keyed_hash(hash_key, words[3], words[4]));
}

static void empty_memory(struct flow_tally *tally)
{
	if (tally->count > 0)
		memset(tally->index, 0, INDEX_BYTES);
	tally->end = LOG_START;
	tally->count = 0;
}

static void visit_memory(const struct flow_tally *tally, part_visitor *visit, void *context)
{
	for (uint32_t place = LOG_START; place < tally->end; place = place_after(tally, place)) {
		const struct flow_part *part = &entry_at(tally, place)->part;
		struct flow_key key;

		if (part->is_further)
			continue;
		flow_key_load(&key, &entry_at(tally, place)->key, part->family, tally->key_options);
		for (; part->next; part = &entry_at(tally, part->next)->part)
			visit(context, &key, part, false);
		visit(context, &key, part, true);
	}
}

static bool spill(struct flow_tally *tally)
{
	for (unsigned i = 0; i < TALLY_FILES; i++) {
		if (!tally->files[i] && !(tally->files[i] = open_temporary()))
			return report_file_failure();
	}
	for (uint32_t place = LOG_START; place < tally->end; place = place_after(tally, place)) {
		const struct tally_entry *entry = entry_at(tally, place);
		/* With no secret, so that the flows come out in the same order every time. */
		const uint64_t hash = scramble_bytes(tally->depth, &entry->key,
		                                     flow_key_size(entry->part.family));

		fwrite_unlocked(entry, entry_size(entry->part.family), 1,
		                tally->files[hash % TALLY_FILES]);
	}
	empty_memory(tally);
	for (unsigned i = 0; i < TALLY_FILES; i++) {
		if (fflush(tally->files[i]) != 0 || ferror(tally->files[i]))
			return report_file_failure();
	}
	return true;
}

static bool set_up(struct flow_tally *tally)
{
	if (getentropy(&tally->hash_key, sizeof(tally->hash_key)) != 0) {
		report("cannot get random bytes: %s; allow the getrandom system call",
		       strerror(errno));
		return false;
	}
	tally->log = transparent_page_allocator.allocate(NULL, LOG_BYTES + INDEX_BYTES);
	if (!tally->log) {
		report(OUT_OF_MEMORY);
		return false;
	}
	tally->index = (uint32_t *)&tally->log[LOG_BYTES / sizeof(uint64_t)];
	tally->end = LOG_START;
	return true;
}

static uint32_t append(struct flow_tally *tally, const struct tally_entry *entry, bool is_further)
{
	const uint32_t place = tally->end;
	struct tally_entry *added = entry_at(tally, place);

	__builtin_prefetch(added + APPEND_AHEAD, 1);
	*added = *entry;
	added->part.next = 0;
	added->part.is_further = is_further;
	tally->end = place_after(tally, place);
	tally->count++;
	return place;
}

static void add_part(struct flow_tally *tally, struct flow_part *part,
                     const struct tally_entry *more)
{
	while (part->group != more->part.group && part->next)
		part = &entry_at(tally, part->next)->part;
	if (part->group == more->part.group) {
		part->packets += more->part.packets;
		part->bytes += more->part.bytes;
		return;
	}
	part->next = append(tally, more, true);
	entry_at(tally, part->next)->part.is_reversed = part->is_reversed;
}

static bool is_same_flow(const struct tally_entry *a, const struct tally_entry *b)
{
	return a->part.family == b->part.family &&
	       (a->part.family == FAMILY_IPV4
	                ? memcmp(&a->key, &b->key, flow_key_size(FAMILY_IPV4))
	                : memcmp(&a->key, &b->key, flow_key_size(FAMILY_IPV6))) == 0;
}

static void add_entry(struct flow_tally *tally, const struct tally_entry *entry, uint64_t hash)
{
	const uint32_t tag = (uint32_t)hash & ~PLACE_MASK;
	uint32_t at = hash % SLOTS;

	for (; tally->index[at]; at = (at + 1) % SLOTS) {
		struct tally_entry *known = entry_at(tally, tally->index[at] & PLACE_MASK);

		if ((tally->index[at] & ~PLACE_MASK) == tag && is_same_flow(known, entry)) {
			add_part(tally, &known->part, entry);
			return;
		}
	}
	tally->index[at] = tag | append(tally, entry, false);
}

bool flow_tally_add(struct flow_tally *tally, const struct tally_entry entries[], size_t count)
{
	uint64_t hashes[CUCKOOFLOW_BURST_MAX];

	if (count == 0)
		return true;
	if ((!tally->log && !set_up(tally)) || (tally->count + count > PARTS_MAX && !spill(tally)))
		return false;
	for (size_t i = 0; i < count; i++) {
		hashes[i] = hash_of(tally->hash_key, &entries[i]);
		__builtin_prefetch(&tally->index[hashes[i] % SLOTS]);
	}
	/* A new flow prefetches place 0, because a branch here would often be mispredicted. */
	for (size_t i = 0; i < count; i++) {
		const uint32_t slot = tally->index[hashes[i] % SLOTS];
		const bool may_be_known = (slot ^ (uint32_t)hashes[i]) <= PLACE_MASK;
		const struct tally_entry *known =
			entry_at(tally, may_be_known * (slot & PLACE_MASK));

		__builtin_prefetch(known);
		__builtin_prefetch(known->key.addresses);
	}
	for (size_t i = 0; i < count; i++)
		add_entry(tally, &entries[i], hashes[i]);
	return true;
}

static bool read_entry(FILE *file, struct tally_entry *entry)
{
	const size_t least = entry_size(FAMILY_IPV4);

	return fread_unlocked(entry, least, 1, file) &&
	       (entry->part.family == FAMILY_IPV4 ||
	        fread_unlocked((char *)entry + least, entry_size(FAMILY_IPV6) - least, 1, file));
}

static bool read_back(struct flow_tally *tally, FILE *file)
{
	struct tally_entry entries[CUCKOOFLOW_BURST_MAX] = {0};
	size_t count;

	if (fseek(file, 0, SEEK_SET) != 0)
		return report_file_failure();
	do {
		for (count = 0; count < ARRAY_SIZE(entries) && read_entry(file, &entries[count]);)
			count++;
		if (!flow_tally_add(tally, entries, count))
			return false;
	} while (count == ARRAY_SIZE(entries));
	return !ferror(file) || report_file_failure();
}

/* NOLINTNEXTLINE(misc-no-recursion): each level has a 64th of the flows of the one before */
bool flow_tally_drain(struct flow_tally *tally, part_visitor *visit, void *context)
{
	FILE *files[TALLY_FILES];
	bool good = true;

	if (!tally->files[0]) {
		visit_memory(tally, visit, context);
		empty_memory(tally);
		return true;
	}
	if (!spill(tally))
		return false;
	memcpy(files, tally->files, sizeof(files));
	memset(tally->files, 0, sizeof(files));
	tally->depth++;
	for (unsigned i = 0; i < TALLY_FILES; i++) {
		good = good && read_back(tally, files[i]) &&
		       flow_tally_drain(tally, visit, context);
		fclose(files[i]);
	}
	tally->depth--;
	return good;
}

void flow_tally_free(struct flow_tally *tally)
{
	for (unsigned i = 0; i < TALLY_FILES && tally->files[i]; i++)
		fclose(tally->files[i]);
	if (tally->log)
		transparent_page_allocator.release(NULL, tally->log, LOG_BYTES + INDEX_BYTES);
}
