/* SPDX-License-Identifier: BSD-3-Clause */
#include "flow/shard_index.h"

#include <cuckoo/common.h>

/* Both of a key's buckets, and those of each key in them and in the next: 314 in all. */
#define SEARCH_MAX (2U + 2 * INDEX_SLOTS + 2 * INDEX_SLOTS * INDEX_SLOTS)
#define NO_PARENT UINT16_MAX

struct step {
	struct index_bucket *bucket;
	uint16_t parent;
	uint8_t slot; /* of the parent, whose key could move here */
};

/* A count that has reached its top stays there, which only costs a second look. */
static void count_departure(struct shard_index *index, struct index_bucket *home, uint8_t tag,
                            int step)
{
	uint8_t *count = &home->departed[tag % sizeof(home->departed)];

	*count += *count < UINT8_MAX ? step : 0;
	index->displaced += step;
}

static void move(struct shard_index *index, struct index_bucket *from, unsigned slot,
                 struct index_bucket *to)
{
	const unsigned vacant = __builtin_ctz(index_matches(to, 0));
	const bool goes_home = from->numbers[slot] & INDEX_AWAY;

	to->tags[vacant] = from->tags[slot];
	to->numbers[vacant] = from->numbers[slot] ^ INDEX_AWAY;
	count_departure(index, goes_home ? to : from, from->tags[slot], goes_home ? -1 : 1);
	from->tags[slot] = 0;
	index->moves++;
}

static bool is_on_path(const struct step steps[], unsigned at, const struct index_bucket *bucket)
{
	for (; at != NO_PARENT; at = steps[at].parent) {
		if (steps[at].bucket == bucket)
			return true;
	}
	return false;
}

/* Breadth first, so that the whole chain of moves is known before one is made. */
bool shard_index_insert_away(struct shard_index *index, struct index_bucket *home, uint8_t tag,
                             uint32_t number)
{
	struct step steps[SEARCH_MAX];
	unsigned count = 2;
	unsigned at = 0;
	unsigned slot;

	steps[0] = (struct step){index_other(index, home, tag), NO_PARENT};
	steps[1] = (struct step){home, NO_PARENT};
	for (; !index_matches(steps[at].bucket, 0); at++) {
		for (slot = 0; slot < INDEX_SLOTS && count < SEARCH_MAX; slot++) {
			struct index_bucket *other =
				index_other(index, steps[at].bucket, steps[at].bucket->tags[slot]);

			__builtin_prefetch(other);
			if (!is_on_path(steps, at, other))
				steps[count++] = (struct step){other, at, slot};
		}
		if (at + 1 == count)
			return false;
	}
	for (; steps[at].parent != NO_PARENT; at = steps[at].parent)
		move(index, steps[steps[at].parent].bucket, steps[at].slot, steps[at].bucket);
	slot = __builtin_ctz(index_matches(steps[at].bucket, 0));
	steps[at].bucket->tags[slot] = tag;
	steps[at].bucket->numbers[slot] = number | (at == 0 ? INDEX_AWAY : 0);
	if (at == 0)
		count_departure(index, home, tag, 1);
	return true;
}

void shard_index_remove(struct shard_index *index, uint64_t hash, uint32_t number)
{
	const uint8_t tag = index_tag(hash);
	struct index_bucket *home = index_home(index, hash);

	for (struct index_bucket *bucket = home;;
	     bucket = index_other(index, home, tag), number |= INDEX_AWAY) {
		CUCKOO_FOR_EACH_BIT(slot, index_matches(bucket, tag)) {
			if (bucket->numbers[slot] != number)
				continue;
			bucket->tags[slot] = 0;
			if (number & INDEX_AWAY)
				count_departure(index, home, tag, -1);
			return;
		}
	}
}
