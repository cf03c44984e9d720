/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The writer's side of the grid.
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
#include "grid.h"

#include <errno.h>
#include <string.h>

#define STASH_CHOICE GRID_CHOICES_MAX
#define UNMARKED_STUCK UINT8_MAX /* a count that overflowed stays, which is slow but safe */
#define FILTER_LOAD_PERCENT 85U /* where about one home in a thousand runs out of marks */

#define peek(field) atomic_load_explicit(field, memory_order_relaxed)
#define publish(field, value) atomic_store_explicit(field, value, memory_order_release)

_Static_assert(LINE_FILTER_SLOTS <= SEARCH_EXITS_MAX &&
                       LINE_TABLE_SLOTS * (GRID_CHOICES_MAX - 1) <= SEARCH_EXITS_MAX,
               "the search queue has room for any bucket's exits");

/* A slot in the bucket that is an item's choice `choice`, or in the stash. */
struct place {
	uint32_t bucket;
	unsigned slot;
	unsigned choice;
};

int grid_init(struct cuckoo_grid *grid, const struct grid_shape *shape,
              struct cuckoo_memory *memory)
{
	bool wide = shape->slots >= LINE_TABLE_SLOTS;

	*grid = (struct cuckoo_grid){.shape = *shape};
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
	if (!grid->buckets || (shape->stash_size && !grid->stash))
		return -ENOMEM;
	return cuckoo_search_init(&grid->search, shape->search_budget, memory);
}

void grid_free(struct cuckoo_grid *grid, struct cuckoo_memory *memory)
{
	cuckoo_search_free(&grid->search, memory);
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

/* Which of four tags, under `mask`, are `tag`. Nobody else writes, so plain loads do not race. */
ALWAYS_INLINE uint32_t four_with(const _Atomic uint16_t *tags, uint16_t tag, uint16_t mask)
{
	const uint64_t each = 0x0001000100010001U;
	const uint64_t low = 0x7fff * each;
	uint16_t lanes[4];
	uint64_t differ;

	memcpy(lanes, (const void *)tags, sizeof(lanes));
	differ = lanes[0] | (uint64_t)lanes[1] << 16 | (uint64_t)lanes[2] << 32 |
	         (uint64_t)lanes[3] << 48;
	differ = (differ & mask * each) ^ tag * each;
	/* The sum carries into the top bit of each nonzero lane. The product gathers those. */
	return (uint32_t)((~(((differ & low) + low) | differ) >> 15 & each) * 0x1000200040008000U >>
	                  60);
}

/* The slots of a bucket whose tag, under `mask`, is `tag`: one bit a slot. */
ALWAYS_INLINE uint32_t slots_with(const struct cuckoo_grid *grid, uint32_t bucket, uint16_t tag,
                                  uint16_t mask)
{
	const _Atomic uint16_t *tags = grid_tags(grid, bucket);
	uint32_t slots = 0;
	unsigned slot = 0;

	for (; slot + 4 <= grid->shape.slots; slot += 4)
		slots |= four_with(&tags[slot], tag, mask) << slot;
	for (; slot < grid->shape.slots; slot++)
		slots |= (uint32_t)((peek(&tags[slot]) & mask) == tag) << slot;
	return slots;
}

static uint32_t empty_slots(const struct cuckoo_grid *grid, uint32_t bucket)
{
	return slots_with(grid, bucket, 0, UINT16_MAX);
}

/* 0 if there is none. Only for buckets with LINE_MARKS marks. */
static uint8_t first_mark(const struct cuckoo_grid *grid, uint32_t home)
{
	const _Atomic uint8_t *marks = grid_bucket(grid, home)->marks;
	uint64_t eight;

	/* Marks fill from the front, so the last three alone are seldom worth a look. */
	memcpy(&eight, (const void *)marks, sizeof(eight));
	return eight ? (uint8_t)(eight >> (__builtin_ctzll(eight) & 56)) : 0;
}

/* Changes one mark from `from` to `to`. If there is none, `unmarked` takes the change. */
static void swap_mark(struct cuckoo_grid *grid, uint32_t home, uint8_t from, uint8_t to)
{
	_Atomic uint8_t *marks = grid_bucket(grid, home)->marks;
	_Atomic uint8_t *unmarked = &marks[grid->mark_count];

	for (unsigned i = 0; i < grid->mark_count; i++) {
		if (peek(&marks[i]) == from) {
			publish(&marks[i], to);
			return;
		}
	}
	if (peek(unmarked) != UNMARKED_STUCK)
		publish(unmarked, (uint8_t)(peek(unmarked) + (to ? 1 : -1)));
}

/* Step 1. The reference goes first, so that whoever sees the tag finds it. */
static void occupy(struct cuckoo_grid *grid, struct place place, struct grid_item item,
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
static void vacate(struct cuckoo_grid *grid, struct place place, struct grid_item item)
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

static uint32_t ref_at(const struct cuckoo_grid *grid, struct place place)
{
	if (!grid->shape.has_refs)
		return 0;
	if (place.choice == STASH_CHOICE)
		return peek(&grid->stash[place.slot].ref);
	return peek(&grid_refs(grid, place.bucket)[place.slot]);
}

/* Works out from a tag alone whose it is, and fills in `place->choice`. */
static struct grid_item occupant(const struct cuckoo_grid *grid, struct place *place)
{
	uint16_t stored = peek(&grid_tags(grid, place->bucket)[place->slot]);
	uint16_t tag = stored & grid->tag_mask;
	uint32_t step;

	place->choice = stored >> grid->choice_shift;
	step = grid_step(grid, tag, place->choice);
	return (struct grid_item){
		place->bucket - step + (place->bucket < step ? grid->shape.buckets : 0), tag};
}

static struct place vacancy(const struct cuckoo_grid *grid, uint32_t bucket, unsigned choice)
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

static void move(void *owner, uint32_t bucket, const struct cuckoo_hop *hop)
{
	struct cuckoo_grid *grid = owner;
	struct place from = {bucket, hop->slot, 0};
	struct grid_item item = occupant(grid, &from);

	occupy(grid, vacancy(grid, hop->bucket, hop->choice), item, ref_at(grid, from));
	vacate(grid, from, item);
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

int grid_add(struct cuckoo_grid *grid, uint64_t hash, uint32_t ref)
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
 * Gives the free slot in `home` to an item that had to live elsewhere. Without this, churn
 * leaves ever more items away from home, and each costs its readers a second cache line.
 */
static void bring_one_home(struct cuckoo_grid *grid, uint32_t home)
{
	struct grid_item item = {home, first_mark(grid, home)};
	uint32_t away;
	uint32_t slots;

	if (item.tag == 0)
		return;
	away = grid_position(grid, item, 1);
	slots = slots_with(grid, away, grid_stored_tag(grid, item, 1),
	                   (uint16_t)(grid->step_mask | ~grid->tag_mask));
	if (slots)
		move(grid, away,
		     &(struct cuckoo_hop){.bucket = home, .slot = (uint8_t)__builtin_ctz(slots)});
}

static bool locate(const struct cuckoo_grid *grid, struct grid_item item, uint32_t ref,
                   struct place *place)
{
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

int grid_remove(struct cuckoo_grid *grid, uint64_t hash, uint32_t ref)
{
	struct grid_item item = grid_item_of(grid, hash);
	struct place place;

	if (!locate(grid, item, grid->shape.has_refs ? ref : 0, &place))
		return -ENOENT;
	vacate(grid, place, item);
	if (grid->stash_used && drain_stash(grid, place.bucket))
		return 0;
	if (place.choice != STASH_CHOICE && grid->step_mask == 0xff)
		bring_one_home(grid, place.bucket);
	return 0;
}

void grid_prefetch_for_add(const struct cuckoo_grid *grid, uint64_t hash)
{
	struct grid_item item = grid_item_of(grid, hash);

	cuckoo_prefetch(grid_bucket(grid, grid_position(grid, item, !has_room(grid, item.home))));
}

void grid_prefetch_for_remove(const struct cuckoo_grid *grid, uint64_t hash)
{
	struct grid_item item = grid_item_of(grid, hash);
	bool at_home = slots_with(grid, item.home, item.tag, UINT16_MAX) != 0;

	/* Either the item is away, or one that is may come home in its place. */
	if (at_home)
		item.tag = grid->step_mask == 0xff ? first_mark(grid, item.home) : 0;
	cuckoo_prefetch(grid_bucket(grid, grid_position(grid, item, item.tag != 0)));
}
