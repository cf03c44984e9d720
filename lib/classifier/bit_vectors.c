/* SPDX-License-Identifier: BSD-3-Clause */
/* Compiles a stage of bit vectors. See stages.h. */
#include <stdlib.h>

#include "classifier/stages.h"

#define VALUES 256U
/* These have so few values that one byte tells all. */
#define SMALL_FIELDS (1U << FIELD_PROTO | 1U << FIELD_IN_PORT | 1U << FIELD_FRAGMENT)
#define COLUMNS sizeof(struct query)

/*
 * For each byte of a query and each value, the rules whose answer differs from that for the value
 * before. So a rule costs two bits for a range, however long that is.
 */
struct edges {
	uint8_t vectors[COLUMNS][VALUES][VECTOR_BYTES_MAX];
	bool is_used[COLUMNS];
	uint32_t settled[8 * VECTOR_BYTES_MAX]; /* by rule, what the vectors leave in no doubt */
};

static void note(struct edges *edges, size_t column, unsigned bit, const struct byte_set *set)
{
	uint64_t before = 1; /* before the first value, every rule allows it */

	for (unsigned word = 0; word < BYTE_SET_WORDS; word++) {
		CUCKOO_FOR_EACH_BIT(i, set->bits[word] ^ (set->bits[word] << 1 | before)) {
			edges->vectors[column][64 * word + i][bit / 8] |= 1U << bit % 8;
			edges->is_used[column] = true;
		}
		before = set->bits[word] >> 63;
	}
}

static void note_field(struct edges *edges, const struct pattern *pattern, unsigned bit,
                       enum field field)
{
	const struct field_place place = field_place(field, pattern->family);

	for (unsigned byte = 0; byte < (SMALL_FIELDS >> field & 1 ? 1 : place.size); byte++) {
		struct byte_set set = {0};

		for (size_t i = 0; i < pattern_count(pattern, field); i++) {
			const struct range range = pattern_range(pattern, field, i);
			const field_value low = range.low >> 8 * byte;
			const field_value high = range.high >> 8 * byte;

			if (high - low >= VALUES) {
				byte_set_add(&set, 0, VALUES - 1);
			} else if ((uint8_t)low <= (uint8_t)high) {
				byte_set_add(&set, (uint8_t)low, (uint8_t)high);
			} else {
				byte_set_add(&set, (uint8_t)low, VALUES - 1);
				byte_set_add(&set, 0, (uint8_t)high);
			}
		}
		note(edges, place.offset + byte, bit, &set);
	}
}

/* One byte of a query tells if an address is in a forbidden list, or in none of a few. */
static void note_lists(struct edges *edges, const struct pattern *pattern, unsigned bit,
                       enum tuple_end end)
{
	const size_t count = pattern_count(pattern, FIELD_LISTS + end);
	const bool excludes = pattern->excludes_lists[end];
	const unsigned byte = count ? pattern_list(pattern, end, 0) / 8 : 0;
	struct byte_set set = {0};
	unsigned mask = 0;

	if (count == 0 || (!excludes && (pattern_list(pattern, end, count - 1) / 8 != byte ||
	                                 pattern_count(pattern, (enum field)end) > 0)))
		return;
	for (size_t i = 0; i < count && pattern_list(pattern, end, i) / 8 == byte; i++)
		mask |= 1U << pattern_list(pattern, end, i) % 8;
	for (unsigned value = 0; value < VALUES; value++)
		set.bits[value / 64] |= (uint64_t)(!(value & mask) == excludes) << value % 64;
	if (pattern_list(pattern, end, count - 1) / 8 == byte)
		edges->settled[bit] |= 1U << (FIELD_LISTS + end);
	note(edges, offsetof(struct query, lists) + end * sizeof(set) + byte, bit, &set);
}

static void note_rule(struct edges *edges, const struct pattern *pattern, unsigned bit)
{
	edges->settled[bit] = SMALL_FIELDS | 1U << FIELDS;
	for (unsigned field = 0; field < QUERY_FIELDS; field++) {
		/* The kind of ports tells few rules apart. */
		if (pattern_needs(pattern, field) && field != FIELD_PORT_KIND)
			note_field(edges, pattern, bit, field);
	}
	for (unsigned end = 0; end < ENDS; end++)
		note_lists(edges, pattern, bit, end);
	if (!byte_set_is_empty(&pattern->flags))
		note(edges, offsetof(struct query, tcp_flags), bit, &pattern->flags);
}

static void fill_vectors(uint8_t *vectors, const struct edges *edges, unsigned column, size_t size,
                         size_t count)
{
	uint8_t vector[VECTOR_BYTES_MAX] = {0};

	for (size_t bit = 0; bit < count; bit++)
		vector[bit / 8] |= 1U << bit % 8;
	for (unsigned value = 0; value < VALUES; value++) {
		for (size_t i = 0; i < sizeof(vector); i++)
			vector[i] ^= edges->vectors[column][value][i];
		memcpy(vectors + value * size, vector, size);
	}
}

bool bit_vectors_add(struct classifier *classifier, const uint32_t rules[], size_t count)
{
	const size_t size = classifier->path->vector_bytes;
	struct edges *edges = calloc(1, sizeof(*edges));
	struct stage stage = {rules[0]};
	struct box box;
	uint8_t *at;

	if (!edges)
		return false;
	for (unsigned bit = 0; bit < count; bit++) {
		box = box_of(classifier, rules[bit], FIELDS, (struct range){0});
		stage_admit(&stage, &box);
		note_rule(edges, classifier->patterns[rules[bit]], bit);
	}
	for (unsigned column = 0; column < COLUMNS; column++) {
		if (edges->is_used[column])
			stage.columns[stage.column_count++] = (uint8_t)column;
	}
	/* Some vector must say which rules there are. */
	stage.column_count += stage.column_count == 0;
	at = stage_add(classifier, stage, stage.column_count * VALUES * size, count);
	for (unsigned i = 0; at && i < stage.column_count; i++, at += VALUES * size)
		fill_vectors(at, edges, stage.columns[i], size, count);
	for (size_t i = 0; at && i < count; i++) {
		box = box_of(classifier, rules[i], FIELDS, (struct range){0});
		box.loose &= ~edges->settled[i];
		stage_put(classifier, i, &box);
	}
	free(edges);
	return at != NULL;
}
