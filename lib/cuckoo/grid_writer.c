/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * How the writer changes a grid.
 *
 * Why a reader cannot miss a present item. Whenever an item leaves a place, the writer
 *
 *	1. copies it to its new place, and marks its home if that place is away;
 *	2. bumps the version of the item's home;
 *	3. erases the old place, and unmarks the home if that place was away.
 *
 * So between two bumps of its home, one place holds the item throughout, and the home points
 * there throughout. A reader that reads the same version before and after its scan has scanned
 * within such a span. There is no "write in progress" state to wait for. A hit needs no version,
 * since the key proves it.
 *
 * Removal takes steps 2 and 3. In a filter, adding a twin in one bucket and removing the first
 * copy from the other amounts to a move, and so does swapping two equal marks.
 *
 * Marks let most misses stop at one cache line (the idea of Cuckoo++, Le Scouarnec, ANCS 2018).
 * They are exact, one for each item, so they do not silt up as items come and go.
 */
#include "grid_writer.h"

#include <errno.h>

#include "grid_slots.h"

#define UNMARKED_STUCK UINT8_MAX /* a count that overflowed stays, which is slow but safe */
#define FILTER_LOAD_PERCENT 85U /* where about one home in a thousand runs out of marks */

_Static_assert(LINE_FILTER_SLOTS <= SEARCH_EXITS_MAX &&
                       LINE_TABLE_SLOTS * (GRID_CHOICES_MAX - 1) <= SEARCH_EXITS_MAX,
               "the search queue has room for any bucket's exits");

static size_t queue_bytes(const struct cuckoo_grid *grid)
{
	return ((size_t)grid->search.budget + SEARCH_EXITS_MAX) * sizeof(*grid->search.queue);
}

int grid_init(struct cuckoo_grid *grid, const struct grid_shape *shape,
              struct cuckoo_memory *memory)
{
	bool wide = shape->slots >= LINE_TABLE_SLOTS;

	*grid = (struct cuckoo_grid){.shape = *shape, .search.budget = shape->search_budget};
	grid->is_line_table = shape->has_refs && shape->choices == 2 &&
	                      shape->slots == LINE_TABLE_SLOTS &&
	                      shape->search_budget >= 2 + LINE_TABLE_SLOTS;
	grid->choice_shift = shape->choices == 2 ? 15 : 14;
	grid->tag_mask = (uint16_t)((1U << grid->choice_shift) - 1);
	grid->tag_shift = shape->has_refs ? 0 : FILTER_TAG_SHIFT;
	/* 255 steps are plenty for wide buckets, and let a mark say where its item went. */
	grid->step_mask = wide ? 0xff : grid->tag_mask;
	grid->mark_count = wide ? LINE_MARKS : shape->slots == 1 ? 1 : 3;
	grid->tags_offset = (uint8_t)(sizeof(struct grid_bucket) + grid->mark_count + 1);
	grid->stride = (uint8_t)(grid->tags_offset + shape->slots * sizeof(uint16_t));
	if (shape->has_refs) {
		grid->refs_offset = grid->stride;
		grid->stride = (uint8_t)(grid->stride + shape->slots * sizeof(uint32_t));
	}

	grid->buckets = cuckoo_allocate(memory, grid_bytes(grid));
	if (shape->stash_size)
		grid->stash = cuckoo_allocate(memory, shape->stash_size * sizeof(*grid->stash));
	grid->search.queue = cuckoo_allocate(memory, queue_bytes(grid));
	return grid->buckets && grid->search.queue && (grid->stash || !shape->stash_size) ? 0
	                                                                                  : -ENOMEM;
}

void grid_free(struct cuckoo_grid *grid, struct cuckoo_memory *memory)
{
	cuckoo_release(memory, grid->search.queue, queue_bytes(grid));
	cuckoo_release(memory, grid->stash, grid->shape.stash_size * sizeof(*grid->stash));
	cuckoo_release(memory, grid->buckets, grid_bytes(grid));
}

struct grid_shape grid_filter_shape(size_t capacity)
{
	uint64_t slots = (uint64_t)(capacity + cuckoo_slack(capacity)) * 100 / FILTER_LOAD_PERCENT;

	return (struct grid_shape){.buckets = (uint32_t)(slots / LINE_FILTER_SLOTS + 2),
	                           .choices = 2,
	                           .slots = LINE_FILTER_SLOTS,
	                           .stash_size = 8,
	                           .search_budget = SEARCH_BUDGET_DEFAULT};
}

/* Changes one mark from `from` to `to`. If there is none, `unmarked` takes the change. */
ALWAYS_INLINE void swap_mark(struct cuckoo_grid *grid, uint32_t home, uint8_t from, uint8_t to)
{
	struct grid_bucket *bucket = grid_bucket(grid, home);
	_Atomic uint8_t *unmarked = &bucket->marks[grid->mark_count];
	uint32_t marks = marks_with(grid, bucket, from);

	if (marks)
		publish(&bucket->marks[__builtin_ctz(marks)], to);
	else if (peek(unmarked) != UNMARKED_STUCK)
		publish(unmarked, (uint8_t)(peek(unmarked) + (to ? 1 : -1)));
}

/* Step 1. The reference goes first, so that whoever sees the tag finds it. */
ALWAYS_INLINE void occupy(struct cuckoo_grid *grid, struct place place, struct grid_item item,
                          uint32_t ref)
{
	if (place.choice == STASH_CHOICE) {
		publish(&grid->stash[place.slot].ref, ref);
		publish(&grid->stash[place.slot].item, grid_stash_item(item));
		grid->stash_used++;
	} else {
		if (grid->shape.has_refs)
			publish(&grid_refs(grid, place.bucket)[place.slot], ref);
		publish(&grid_tags(grid, place.bucket)[place.slot],
		        grid_stored_tag(grid, item, place.choice));
	}
	if (place.choice != 0) {
		swap_mark(grid, item.home, 0, (uint8_t)item.tag);
		grid->displaced++;
	}
}

/* Steps 2 and 3. */
ALWAYS_INLINE void vacate(struct cuckoo_grid *grid, struct place place, struct grid_item item)
{
	_Atomic uint32_t *version = &grid_bucket(grid, item.home)->version;

	publish(version, peek(version) + 1);
	if (place.choice == STASH_CHOICE) {
		publish(&grid->stash[place.slot].item, 0);
		grid->stash_used--;
	} else {
		publish(&grid_tags(grid, place.bucket)[place.slot], 0);
	}
	if (place.choice != 0) {
		swap_mark(grid, item.home, (uint8_t)item.tag, 0);
		grid->displaced--;
	}
}

ALWAYS_INLINE struct place vacancy(const struct cuckoo_grid *grid, uint32_t bucket, unsigned choice)
{
	return (struct place){bucket, (unsigned)__builtin_ctz(empty_slots(grid, bucket)), choice};
}

static bool has_room(const void *grid, uint32_t bucket)
{
	return empty_slots(grid, bucket) != 0;
}

static unsigned list_exits(const void *owner, uint32_t bucket, struct cuckoo_hop *hops)
{
	const struct cuckoo_grid *grid = owner;
	unsigned count = 0;

	for (unsigned slot = 0; slot < grid->shape.slots; slot++) {
		struct place place = {bucket, slot, 0};
		struct grid_item item = occupant(grid, &place);

		for (unsigned choice = 0; choice < grid->shape.choices; choice++) {
			if (choice == place.choice)
				continue;
			hops[count] =
				(struct cuckoo_hop){.bucket = grid_position(grid, item, choice),
			                            .slot = (uint8_t)slot,
			                            .choice = (uint8_t)choice};
			cuckoo_prefetch(grid_bucket(grid, hops[count++].bucket));
		}
	}
	return count;
}

ALWAYS_INLINE void move_item(struct cuckoo_grid *grid, uint32_t bucket,
                             const struct cuckoo_hop *hop)
{
	struct place from = {bucket, hop->slot, 0};
	struct grid_item item = occupant(grid, &from);

	occupy(grid, vacancy(grid, hop->bucket, hop->choice), item, ref_at(grid, from));
	vacate(grid, from, item);
}

static void move(void *grid, uint32_t bucket, const struct cuckoo_hop *hop)
{
	move_item(grid, bucket, hop);
}

static int add_to_buckets(struct cuckoo_grid *grid, struct grid_item item, uint32_t ref)
{
	static const struct cuckoo_search_ops ops = {has_room, list_exits, move};
	uint32_t buckets[GRID_CHOICES_MAX];
	uint32_t empty = empty_slots(grid, item.home);
	int choice;

	if (empty) {
		occupy(grid, (struct place){item.home, (unsigned)__builtin_ctz(empty), 0}, item,
		       ref);
		return 0;
	}
	for (unsigned i = 0; i < grid->shape.choices; i++)
		buckets[i] = grid_position(grid, item, i);
	choice = cuckoo_make_room(&grid->search, &ops, grid, buckets, grid->shape.choices);
	if (choice < 0)
		return choice;
	occupy(grid, vacancy(grid, buckets[choice], (unsigned)choice), item, ref);
	return 0;
}

/* The first steps of that search, which settle nearly every add, for two choices and no queue. */
ALWAYS_INLINE bool add_nearby(struct cuckoo_grid *grid, struct grid_item item, uint32_t ref)
{
	if (!empty_slots(grid, item.home)) {
		uint32_t away = grid_position(grid, item, 1);
		struct cuckoo_hop hop;
		unsigned slot = 0;

		if (empty_slots(grid, away)) {
			occupy(grid, vacancy(grid, away, 1), item, ref);
			return true;
		}
		do {
			if (slot == grid->shape.slots)
				return false;
			hop = first_exit(grid, item.home, slot++);
		} while (!empty_slots(grid, hop.bucket));
		move_item(grid, item.home, &hop);
		grid->search.moves++;
		occupy(grid, (struct place){item.home, hop.slot, 0}, item, ref);
		return true;
	}
	occupy(grid, vacancy(grid, item.home, 0), item, ref);
	return true;
}

NOINLINE int add_anywhere(struct cuckoo_grid *grid, uint64_t hash, uint32_t ref)
{
	struct grid_item item = grid_item_of(grid, hash);

	if (add_to_buckets(grid, item, ref) == 0)
		return 0;
	for (unsigned slot = 0; slot < grid->shape.stash_size; slot++) {
		if (peek(&grid->stash[slot].item) == 0) {
			occupy(grid, (struct place){0, slot, STASH_CHOICE}, item, ref);
			return 0;
		}
	}
	return -ENOSPC;
}

int grid_add(struct cuckoo_grid *grid, uint64_t hash, uint32_t ref)
{
	struct cuckoo_grid line = LINE_TABLE(grid);

	if (!grid->is_line_table || !add_nearby(&line, grid_item_of(&line, hash), ref))
		return add_anywhere(grid, hash, ref);
	grid->displaced += line.displaced;
	grid->search.moves += line.search.moves;
	return 0;
}

static struct grid_item stashed_item(const struct cuckoo_grid *grid, unsigned slot)
{
	uint64_t stashed = peek(&grid->stash[slot].item);

	return (struct grid_item){(uint32_t)(stashed >> 16), (uint16_t)stashed};
}

/* A stashed item that may live in `bucket`. Failing that, each gets its turn. */
static unsigned pick_stashed(struct cuckoo_grid *grid, uint32_t bucket)
{
	for (unsigned slot = 0; slot < grid->shape.stash_size; slot++) {
		struct grid_item item = stashed_item(grid, slot);

		for (unsigned choice = 0; item.tag != 0 && choice < grid->shape.choices; choice++) {
			if (grid_position(grid, item, choice) == bucket)
				return slot;
		}
	}
	do {
		if (++grid->stash_turn == grid->shape.stash_size)
			grid->stash_turn = 0;
	} while (stashed_item(grid, grid->stash_turn).tag == 0);
	return grid->stash_turn;
}

/* One removal frees one slot, so it earns one stashed item another search. */
static bool drain_stash(struct cuckoo_grid *grid, uint32_t freed_bucket)
{
	struct place from = {.slot = pick_stashed(grid, freed_bucket), .choice = STASH_CHOICE};
	struct grid_item item = stashed_item(grid, from.slot);

	if (add_to_buckets(grid, item, ref_at(grid, from)) != 0)
		return false;
	vacate(grid, from, item);
	return true;
}

/*
 * Gives a freed slot to an item whose home it is, and that had to live elsewhere. Without this,
 * churn leaves ever more items away from home, and each costs its readers a second cache line.
 */
ALWAYS_INLINE void bring_one_home(struct cuckoo_grid *grid, struct place freed)
{
	struct grid_item item = {freed.bucket, first_mark(grid, freed.bucket)};
	struct place from = {.choice = 1};
	uint32_t slots;

	if (item.tag == 0)
		return;
	from.bucket = grid_position(grid, item, 1);
	slots = slots_with(grid, from.bucket, grid_stored_tag(grid, item, 1),
	                   (uint16_t)(grid->step_mask | ~grid->tag_mask));
	if (!slots)
		return;
	from.slot = (unsigned)__builtin_ctz(slots);
	item.tag = peek(&grid_tags(grid, from.bucket)[from.slot]) & grid->tag_mask;
	occupy(grid, (struct place){freed.bucket, freed.slot, 0}, item, ref_at(grid, from));
	vacate(grid, from, item);
}

ALWAYS_INLINE bool locate(const struct cuckoo_grid *grid, struct grid_item item, uint32_t ref,
                          struct place *place)
{
#pragma GCC unroll 2
	for (unsigned choice = 0; choice < grid->shape.choices; choice++) {
		uint32_t bucket = grid_position(grid, item, choice);
		uint16_t tag = grid_stored_tag(grid, item, choice);

		CUCKOO_FOR_EACH_BIT(slot, slots_with(grid, bucket, tag, UINT16_MAX)) {
			*place = (struct place){bucket, (unsigned)slot, choice};
			if (ref_at(grid, *place) == ref)
				return true;
		}
	}
	for (unsigned slot = 0; slot < grid->shape.stash_size; slot++) {
		*place = (struct place){0, slot, STASH_CHOICE};
		if (peek(&grid->stash[slot].item) == grid_stash_item(item) &&
		    ref_at(grid, *place) == ref)
			return true;
	}
	return false;
}

NOINLINE int remove_anywhere(struct cuckoo_grid *grid, uint64_t hash, uint32_t ref)
{
	struct grid_item item = grid_item_of(grid, hash);
	struct place place;

	if (!locate(grid, item, grid->shape.has_refs ? ref : 0, &place))
		return -ENOENT;
	vacate(grid, place, item);
	if (grid->stash_used && drain_stash(grid, place.bucket))
		return 0;
	if (place.choice != STASH_CHOICE)
		bring_one_home(grid, place);
	return 0;
}

int grid_remove(struct cuckoo_grid *grid, uint64_t hash, uint32_t ref)
{
	struct cuckoo_grid line = LINE_TABLE(grid);
	struct grid_item item = grid_item_of(&line, hash);
	struct place place;

	if (!grid->is_line_table || grid->stash_used)
		return remove_anywhere(grid, hash, ref);
	if (!locate(&line, item, ref, &place))
		return -ENOENT;
	vacate(&line, place, item);
	bring_one_home(&line, place);
	grid->displaced += line.displaced; /* which may have wrapped below 0 */
	return 0;
}

bool grid_may_hold(const struct cuckoo_grid *grid, uint64_t hash)
{
	struct grid_item item = grid_item_of(grid, hash);

	return grid->is_line_table ? may_hold(&LINE_TABLE(grid), item) : may_hold(grid, item);
}
