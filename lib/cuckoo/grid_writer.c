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
 *
 * The vector loads here do not race, because nobody else stores.
 */
#include <errno.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "grid.h"

#define STASH_CHOICE GRID_CHOICES_MAX
#define EXITS_PREFETCHED 6U /* at 90% load, one of this many nearly always has room */
#define UNMARKED_STUCK UINT8_MAX /* a count that overflowed stays, which is slow but safe */
#define FILTER_LOAD_PERCENT 85U /* where about one home in a thousand runs out of marks */

_Static_assert(LINE_FILTER_SLOTS <= SEARCH_EXITS_MAX &&
                       LINE_TABLE_SLOTS * (GRID_CHOICES_MAX - 1) <= SEARCH_EXITS_MAX,
               "the search queue has room for any bucket's exits");

/*
 * A stand-in for a grid with `is_line_table` set, with no stash and with counts that start at 0.
 * Inline code that is given it is compiled with the whole geometry as constants.
 */
#define LINE_TABLE(grid) \
	((struct cuckoo_grid){ \
		.buckets = (grid)->buckets, \
		.shape = {(grid)->shape.buckets, 2, LINE_TABLE_SLOTS, .has_refs = true}, \
		.tag_mask = LINE_TAG_MASK, \
		.step_mask = 0xff, \
		.choice_shift = 15, \
		.mark_count = LINE_MARKS, \
		.tags_offset = LINE_TAGS_OFFSET, \
		.refs_offset = LINE_REFS_OFFSET, \
		.stride = CUCKOO_LINE})

/* A slot in the bucket that is an item's choice `choice`, or in the stash. */
struct place {
	uint32_t bucket;
	unsigned slot;
	unsigned choice;
};

static size_t queue_bytes(const struct cuckoo_grid *grid)
{
	return ((size_t)grid->search.budget + SEARCH_EXITS_MAX) * sizeof(*grid->search.queue);
}

int grid_init(struct cuckoo_grid *grid, const struct grid_shape *shape,
              struct cuckoo_memory *memory)
{
	bool wide = shape->slots >= LINE_TABLE_SLOTS;

	*grid = (struct cuckoo_grid){.shape = *shape, .search.budget = shape->search_budget};
	grid->is_line_table =
		shape->has_refs && shape->choices == 2 && shape->slots == LINE_TABLE_SLOTS;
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

/* The slots of a bucket whose tag, under `mask`, is `tag`: one bit a slot. */
ALWAYS_INLINE uint32_t slots_with(const struct cuckoo_grid *grid, uint32_t bucket, uint16_t tag,
                                  uint16_t mask)
{
	const _Atomic uint16_t *tags = grid_tags(grid, bucket);
	uint32_t slots = 0;
	unsigned slot = 0;

#ifdef __SSE2__
	for (; slot + 8 <= grid->shape.slots; slot += 8) {
		__m128i eight = _mm_loadu_si128((const void *)&tags[slot]);
		__m128i equal = _mm_cmpeq_epi16(eight & _mm_set1_epi16((short)mask),
		                                _mm_set1_epi16((short)tag));

		slots |= (uint32_t)_mm_movemask_epi8(_mm_packs_epi16(equal, _mm_setzero_si128()))
		         << slot;
	}
#endif
	for (; slot < grid->shape.slots; slot++)
		slots |= (uint32_t)((peek(&tags[slot]) & mask) == tag) << slot;
	return slots;
}

ALWAYS_INLINE uint32_t empty_slots(const struct cuckoo_grid *grid, uint32_t bucket)
{
	return slots_with(grid, bucket, 0, UINT16_MAX);
}

/* 0 if there is none, or if the buckets are too narrow for a mark to say where its item went. */
ALWAYS_INLINE uint8_t first_mark(const struct cuckoo_grid *grid, uint32_t home)
{
	const _Atomic uint8_t *marks = grid_bucket(grid, home)->marks;
	uint64_t eight;

	if (grid->mark_count != LINE_MARKS)
		return 0;
	/* Marks fill from the front, so the last three alone are seldom worth a look. */
	memcpy(&eight, (const void *)marks, sizeof(eight));
	return (uint8_t)(eight >> (__builtin_ctzll(eight | (uint64_t)1 << 63) & 56));
}

/* The marks of `home` that are `mark`: one bit a mark. */
ALWAYS_INLINE uint32_t marks_with(const struct cuckoo_grid *grid, const struct grid_bucket *home,
                                  uint8_t mark)
{
	uint32_t marks = 0;

#ifdef __SSE2__
	if (grid->mark_count == LINE_MARKS) {
		__m128i equal = _mm_cmpeq_epi8(_mm_loadu_si128((const void *)home),
		                               _mm_set1_epi8((char)mark));

		return (uint32_t)_mm_movemask_epi8(equal) >> sizeof(*home) &
		       ((1U << LINE_MARKS) - 1);
	}
#endif
	for (unsigned i = 0; i < grid->mark_count; i++)
		marks |= (uint32_t)(peek(&home->marks[i]) == mark) << i;
	return marks;
}

ALWAYS_INLINE uint32_t ref_at(const struct cuckoo_grid *grid, struct place place)
{
	if (!grid->shape.has_refs)
		return 0;
	if (place.choice == STASH_CHOICE)
		return peek(&grid->stash[place.slot].ref);
	return peek(&grid_refs(grid, place.bucket)[place.slot]);
}

/* Works out from a tag alone whose it is, and fills in `place->choice`. */
ALWAYS_INLINE struct grid_item occupant(const struct cuckoo_grid *grid, struct place *place)
{
	uint16_t stored = peek(&grid_tags(grid, place->bucket)[place->slot]);
	uint16_t tag = stored & grid->tag_mask;
	uint32_t step;

	place->choice = stored >> grid->choice_shift;
	step = grid_step(grid, tag, place->choice);
	return (struct grid_item){place->bucket - step +
	                                  (grid->shape.buckets & -(uint32_t)(place->bucket < step)),
	                          tag};
}

/* The other bucket of the occupant of a slot, or one of them if there are more than two choices. */
ALWAYS_INLINE struct cuckoo_hop first_exit(const struct cuckoo_grid *grid, uint32_t bucket,
                                           unsigned slot)
{
	struct place place = {bucket, slot, 0};
	struct grid_item item = occupant(grid, &place);
	unsigned choice = place.choice == 0;

	return (struct cuckoo_hop){.bucket = grid_position(grid, item, choice),
	                           .slot = (uint8_t)slot,
	                           .choice = (uint8_t)choice};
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
	uint32_t buckets[GRID_CHOICES_MAX] = {item.home};
	int choice = 0;

	for (unsigned i = 1; i < grid->shape.choices; i++)
		buckets[i] = grid_position(grid, item, i);
	if (!empty_slots(grid, item.home))
		choice = cuckoo_make_room(&grid->search, &ops, grid, buckets, grid->shape.choices);
	if (choice < 0)
		return choice;
	occupy(grid, vacancy(grid, buckets[choice], (unsigned)choice), item, ref);
	return 0;
}

/* The first steps of that search, which settle nearly every add, for two choices and no queue. */
ALWAYS_INLINE bool add_nearby(struct cuckoo_grid *grid, struct grid_item item, uint32_t ref)
{
	uint32_t away;

	if (empty_slots(grid, item.home)) {
		occupy(grid, vacancy(grid, item.home, 0), item, ref);
		return true;
	}
	away = grid_position(grid, item, 1);
	if (empty_slots(grid, away)) {
		occupy(grid, vacancy(grid, away, 1), item, ref);
		return true;
	}
	for (unsigned slot = 0; slot < grid->shape.slots; slot++) {
		const struct cuckoo_hop hop = first_exit(grid, item.home, slot);

		if (empty_slots(grid, hop.bucket)) {
			move_item(grid, item.home, &hop);
			grid->search.moves++;
			occupy(grid, (struct place){item.home, slot, 0}, item, ref);
			return true;
		}
	}
	return false;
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

	if (!grid->is_line_table || grid->search.budget < 2 + LINE_TABLE_SLOTS ||
	    !add_nearby(&line, grid_item_of(&line, hash), ref))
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

ALWAYS_INLINE bool may_hold(const struct cuckoo_grid *grid, struct grid_item item)
{
	const struct grid_bucket *home = grid_bucket(grid, item.home);

	return (slots_with(grid, item.home, item.tag, UINT16_MAX) |
	        marks_with(grid, home, (uint8_t)item.tag) | peek(&home->marks[grid->mark_count])) !=
	       0;
}

bool grid_may_hold(const struct cuckoo_grid *grid, uint64_t hash)
{
	const struct grid_item item = grid_item_of(grid, hash);

	return grid->is_line_table ? may_hold(&LINE_TABLE(grid), item) : may_hold(grid, item);
}

ALWAYS_INLINE void prepare_adds(const struct cuckoo_grid *grid, const uint64_t hashes[],
                                unsigned count)
{
	uint32_t seconds[CUCKOO_BURST_MAX];
	uint64_t one_full = 0;
	uint64_t both_full = 0;

	for (unsigned i = count; i-- > 0;)
		one_full = 2 * one_full + !empty_slots(grid, grid_item_of(grid, hashes[i]).home);
	CUCKOO_FOR_EACH_BIT(i, one_full) {
		seconds[i] = grid_position(grid, grid_item_of(grid, hashes[i]), 1);
		cuckoo_prefetch(grid_bucket(grid, seconds[i]));
	}
	CUCKOO_FOR_EACH_BIT(i, one_full)
		both_full |= (uint64_t)!empty_slots(grid, seconds[i]) << i;
	CUCKOO_FOR_EACH_BIT(i, both_full) {
		uint32_t home = grid_item_of(grid, hashes[i]).home;

		for (unsigned slot = 0; slot < cuckoo_min(grid->shape.slots, EXITS_PREFETCHED);
		     slot++)
			cuckoo_prefetch(grid_bucket(grid, first_exit(grid, home, slot).bucket));
	}
}

void grid_prepare_adds(const struct cuckoo_grid *grid, const uint64_t hashes[], unsigned count)
{
	if (grid->is_line_table)
		prepare_adds(&LINE_TABLE(grid), hashes, count);
	else
		prepare_adds(grid, hashes, count);
}

/* Looks for the item in one of its buckets, and starts loading one that may come home after it. */
ALWAYS_INLINE bool prepare_removal(const struct cuckoo_grid *grid, struct grid_item item,
                                   unsigned choice, uint32_t *ref)
{
	uint32_t bucket = grid_position(grid, item, choice);
	uint32_t slots = slots_with(grid, bucket, grid_stored_tag(grid, item, choice), UINT16_MAX);
	struct grid_item next = {bucket, first_mark(grid, bucket)};

	if (!slots)
		return false;
	*ref = ref_at(grid, (struct place){bucket, (unsigned)__builtin_ctz(slots), choice});
	cuckoo_prefetch(grid_bucket(grid, grid_position(grid, next, next.tag != 0)));
	return true;
}

ALWAYS_INLINE uint64_t prepare_removals(const struct cuckoo_grid *grid, const uint64_t hashes[],
                                        unsigned count, uint32_t refs[])
{
	uint64_t found = 0;
	uint64_t away = 0;

	for (unsigned i = 0; i < count; i++) {
		struct grid_item item = grid_item_of(grid, hashes[i]);

		if (prepare_removal(grid, item, 0, &refs[i])) {
			found |= (uint64_t)1 << i;
		} else if (may_hold(grid, item)) {
			away |= (uint64_t)1 << i;
			grid_prefetch(grid, item, 1);
		}
	}
	CUCKOO_FOR_EACH_BIT(i, away)
		found |= (uint64_t)prepare_removal(grid, grid_item_of(grid, hashes[i]), 1, &refs[i])
		         << i;
	return found;
}

uint64_t grid_prepare_removals(const struct cuckoo_grid *grid, const uint64_t hashes[],
                               unsigned count, uint32_t refs[])
{
	return grid->is_line_table ? prepare_removals(&LINE_TABLE(grid), hashes, count, refs)
	                           : prepare_removals(grid, hashes, count, refs);
}
