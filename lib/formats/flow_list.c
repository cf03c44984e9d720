/* SPDX-License-Identifier: BSD-3-Clause */
#include "formats/flow_list.h"

#include <stdlib.h>

#define PILES 256U
#define ROWS_FOR_QSORT 512U
#define ADDRESS_BYTES sizeof(((struct flow_key *)0)->addresses)
#define KEY_BYTES (1 + ADDRESS_BYTES + 8)

bool flow_list_resize(struct flow_list *list, size_t allocated)
{
	struct flow_row *rows = reallocarray(list->rows, allocated, sizeof(*rows));

	if (rows) {
		list->rows = rows;
		list->allocated = allocated;
	}
	return rows != NULL;
}

bool flow_list_pop(struct flow_list *list, struct flow_row *row)
{
	if (list->count == 0)
		return false;
	if (list->allocated - list->count >= FLOW_ROWS_STEP)
		flow_list_resize(list, list->count);
	*row = list->rows[--list->count];
	return true;
}

void flow_list_free(struct flow_list *list)
{
	free(list->rows);
	free(list->labels);
	*list = (struct flow_list){0};
}

static int compare_numbers(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

static uint64_t head_of(const struct flow_key *key)
{
	return (uint64_t)key->zone << 40 | (uint64_t)key->proto << 32 | (uint64_t)key->sport << 16 |
	       key->dport;
}

int flow_key_order(const struct flow_key *a, const struct flow_key *b)
{
	int order = a->family != b->family
	                    ? compare_numbers(a->family, b->family)
	                    : memcmp(a->addresses, b->addresses, sizeof(a->addresses));

	return order ? order : compare_numbers(head_of(a), head_of(b));
}

static int compare_rows(const void *left, const void *right)
{
	const struct flow_row *a = left;
	const struct flow_row *b = right;
	int order = flow_key_order(&b->key, &a->key);

	return order ? order
	             : compare_numbers((uint64_t)a->file << 32 | a->line,
	                               (uint64_t)b->file << 32 | b->line);
}

/* The key's byte at `depth`, in the order of flow_key_order(), inverted so that keys fall. */
static uint8_t pile_of(const struct flow_row *row, size_t depth)
{
	if (depth == 0)
		return (uint8_t)~row->key.family;
	if (depth <= ADDRESS_BYTES)
		return (uint8_t)~row->key.addresses[depth - 1];
	return (uint8_t) ~(head_of(&row->key) >> 8 * (KEY_BYTES - 1 - depth));
}

static void deal(struct flow_row *rows, size_t count, size_t depth, size_t ends[PILES])
{
	size_t next[PILES];

	memset(ends, 0, sizeof(next));
	for (size_t i = 0; i < count; i++)
		ends[pile_of(&rows[i], depth)]++;
	for (unsigned pile = 0; pile < PILES; pile++) {
		next[pile] = pile > 0 ? ends[pile - 1] : 0;
		ends[pile] += next[pile];
	}
	for (unsigned pile = 0; pile < PILES; pile++) {
		while (next[pile] < ends[pile]) {
			struct flow_row *row = &rows[next[pile]];
			struct flow_row *place = &rows[next[pile_of(row, depth)]++];

			if (place != row) {
				struct flow_row displaced = *place;

				*place = *row;
				*row = displaced;
			}
		}
	}
}

/* The first depth at which some keys differ, or KEY_BYTES. */
static size_t first_difference(const struct flow_row *rows, size_t count, size_t depth)
{
	size_t first = KEY_BYTES;

	for (size_t i = 1; i < count && first > depth; i++) {
		for (size_t at = depth; at < first; at++) {
			if (pile_of(&rows[i], at) != pile_of(&rows[0], at))
				first = at;
		}
	}
	return first;
}

/*
 * qsort() alone misses the cache at each comparison of a long list, and borrows 16 bytes a row. So
 * rows are first dealt into piles in place, by one byte of the key after another.
 */
/* NOLINTNEXTLINE(misc-no-recursion): at most KEY_BYTES deep */
static void sort_from(struct flow_row *rows, size_t count, size_t depth)
{
	size_t ends[PILES];
	size_t start = 0;

	depth = count > ROWS_FOR_QSORT ? first_difference(rows, count, depth) : KEY_BYTES;
	if (depth == KEY_BYTES) {
		if (count > 1)
			qsort(rows, count, sizeof(*rows), compare_rows);
		return;
	}
	deal(rows, count, depth, ends);
	for (unsigned pile = 0; pile < PILES; start = ends[pile++])
		sort_from(rows + start, ends[pile] - start, depth + 1);
}

void flow_rows_sort(struct flow_row *rows, size_t count)
{
	sort_from(rows, count, 0);
}

/* The flow keeps the first label given, and lives as long as any of its rows asks. */
static void merge_row(struct flow_row *kept, const struct flow_row *later,
                      const char *const paths[], struct problems *problems)
{
	char actions[2][CUCKOOFLOW_ACTION_TEXT_SIZE];

	if (kept->from_records && kept->file == later->file)
		*kept = *later;
	if (!action_equal(&kept->action, &later->action))
		problem_at(
			problems, paths[later->file], later->line,
			"this flow has action %s here, but %s at %s:%u; keep one of the two rows",
			cuckooflow_action_format(actions[0], &later->action),
			cuckooflow_action_format(actions[1], &kept->action), paths[kept->file],
			kept->line);
	if (kept->label == 0)
		kept->label = later->label;
	if (kept->ttl != 0 && (later->ttl == 0 || later->ttl > kept->ttl))
		kept->ttl = later->ttl;
}

void flow_list_merge(struct flow_list *list, bool across_files, const char *const paths[],
                     struct problems *problems)
{
	struct flow_row *rows = list->rows;

	flow_rows_sort(rows, list->count);
	/* A records file must settle on its last row before it is compared with other files. */
	for (unsigned across = false; across <= across_files; across++) {
		size_t kept = 0;

		for (size_t i = 0; i < list->count; i++) {
			if (kept > 0 && flow_key_order(&rows[kept - 1].key, &rows[i].key) == 0 &&
			    (across || rows[kept - 1].file == rows[i].file))
				merge_row(&rows[kept - 1], &rows[i], paths, problems);
			else
				rows[kept++] = rows[i];
		}
		list->repeats += list->count - kept;
		list->count = kept;
	}
}
