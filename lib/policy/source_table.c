/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A name has one cache line of four places in each half of the table, and a new source takes the
 * emptier one, or at a tie the left (Vöcking's d-left hashing). With SOURCES_MAX sources 40% of the
 * places are taken, and the chance that even one of them has found both lines full is 1 in 20,000.
 *
 * A place's tag and count are one word, so it cannot change hands while it counts a connection.
 * Threads that claim for the same name choose the same place, unless a third changes the lines
 * meanwhile. The name then has two, and so a count is checked against the sum of its places.
 */
#include "policy/source_table.h"

#include "memory/huge_pages.h"
#include "sketch/scramble.h"

#define WAYS 4U
#define HALF_LINES (5U << 16)
#define FIRST_OWN WAYS /* as place 0 is none */
#define FIRST_SHARED (FIRST_OWN + 2 * HALF_LINES * WAYS)
#define PLACES ((42U << 20) / sizeof(struct source_place))
#define INDEX_BITS 24U /* those of a name that are not its tag */

struct source_place {
	_Atomic uint64_t holder; /* a name, with the count in place of its low bits */
	budget_t budget;
};

struct lines {
	uint32_t first[2];
};

bool source_table_init(struct source_table *table, uint64_t seed)
{
	table->seed = seed;
	table->places = transparent_page_allocator.allocate(NULL, PLACES * sizeof(*table->places));
	return table->places != NULL;
}

void source_table_free(struct source_table *table)
{
	if (table->places)
		transparent_page_allocator.release(NULL, table->places,
		                                   PLACES * sizeof(*table->places));
}

uint64_t source_name(const struct source_table *table, uint64_t limit, const struct flow_key *key)
{
	uint64_t words[2] = {limit ^ ((uint64_t)key->zone << 1 | key->family), 0};

	if (key->family == FAMILY_IPV4)
		memcpy(&words[1], flow_key_src(key), sizeof(uint32_t));
	else
		memcpy(&words[1], flow_key_src(key), sizeof(uint64_t));
	return scramble_bytes(table->seed, words, sizeof(words));
}

static struct lines lines_of(uint64_t name)
{
	const uint32_t left = (name & SOURCE_COUNT_MAX) * HALF_LINES >> INDEX_BITS;
	const uint32_t right = (name * GOLDEN_RATIO >> 32) * HALF_LINES >> 32;

	return (struct lines){{FIRST_OWN + left * WAYS, FIRST_OWN + (HALF_LINES + right) * WAYS}};
}

/* `i` is below 2 * WAYS. */
static uint32_t place_in(struct lines lines, unsigned i)
{
	return lines.first[i / WAYS] + i % WAYS;
}

static bool is_of(uint64_t holder, uint64_t name)
{
	return (holder ^ name) <= SOURCE_COUNT_MAX;
}

void source_prefetch(const struct source_table *table, uint64_t name)
{
	const struct lines lines = lines_of(name);

	__builtin_prefetch(&table->places[lines.first[0]], 1);
	__builtin_prefetch(&table->places[lines.first[1]]);
}

/* Returns 0 if another thread was quicker. */
static uint32_t claim(const struct source_table *table, uint64_t name, uint64_t now)
{
	const struct lines lines = lines_of(name);
	uint64_t holders[2 * WAYS];
	unsigned vacant[2] = {0};
	unsigned side;
	unsigned way;

	for (unsigned i = 0; i < 2 * WAYS; i++) {
		struct source_place *place = &table->places[place_in(lines, i)];
		/* First, so that whoever sees a debt also sees the name that has made it. */
		const bool is_full = budget_is_full(&place->budget, now);

		holders[i] = atomic_load(&place->holder);
		if (is_of(holders[i], name))
			return place_in(lines, i);
		vacant[i / WAYS] |= (is_full & !(holders[i] & SOURCE_COUNT_MAX)) << i % WAYS;
	}
	side = __builtin_popcount(vacant[1]) > __builtin_popcount(vacant[0]);
	if (!vacant[side])
		return FIRST_SHARED + name % (PLACES - FIRST_SHARED);
	way = side * WAYS + __builtin_ctz(vacant[side]);
	return atomic_compare_exchange_strong(&table->places[place_in(lines, way)].holder,
	                                      &holders[way], name & ~(uint64_t)SOURCE_COUNT_MAX)
	               ? place_in(lines, way)
	               : 0;
}

uint32_t source_find(const struct source_table *table, uint64_t name, uint64_t now)
{
	uint32_t place;

	do
		place = claim(table, name, now);
	while (!place);
	return place;
}

budget_t *source_budget(const struct source_table *table, uint32_t place)
{
	return &table->places[place].budget;
}

static uint32_t count_of(const struct source_table *table, uint64_t name)
{
	const struct lines lines = lines_of(name);
	uint32_t count = 0;

	for (unsigned i = 0; i < 2 * WAYS; i++) {
		const uint64_t holder = atomic_load(&table->places[place_in(lines, i)].holder);

		count += is_of(holder, name) ? holder & SOURCE_COUNT_MAX : 0;
	}
	return count;
}

/* All is sequentially consistent, so of two that count in different places, one sees the other. */
uint32_t source_hold(const struct source_table *table, uint64_t name, uint64_t now, uint32_t most)
{
	for (;;) {
		const uint32_t place = source_find(table, name, now);
		uint64_t holder = atomic_load(&table->places[place].holder);

		if (place < FIRST_SHARED && !is_of(holder, name))
			continue;
		if ((holder & SOURCE_COUNT_MAX) >= most)
			return 0;
		if (!atomic_compare_exchange_weak(&table->places[place].holder, &holder,
		                                  holder + 1))
			continue;
		if (count_of(table, name) <= most)
			return place;
		source_release(table, place);
		return 0;
	}
}

void source_release(const struct source_table *table, uint32_t place)
{
	if (place)
		atomic_fetch_sub(&table->places[place].holder, 1);
}
