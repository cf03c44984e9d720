/* SPDX-License-Identifier: BSD-3-Clause */
#include "classifier/stages.h"

#include <stdlib.h>
#include <sys/param.h>

#define LINE_BYTES 64U

/* Returns whether the lanes hold just the range. Those below one that varies hold anything. */
static bool fill_lanes(uint16_t lows[], uint16_t spans[], unsigned lanes, struct range range)
{
	bool varies = false;
	bool is_exact = true;

	while (lanes-- > 0) {
		uint16_t low = (uint16_t)(range.low >> 16 * lanes);
		uint16_t high = (uint16_t)(range.high >> 16 * lanes);

		if (varies) {
			is_exact &= low == 0 && high == UINT16_MAX;
		} else {
			lows[lanes] = low;
			spans[lanes] = high - low;
			varies = low != high;
		}
	}
	return is_exact;
}

struct box box_of(const struct classifier *classifier, uint32_t rule, enum field split,
                  struct range part)
{
	const struct pattern *pattern = classifier->patterns[rule];
	uint16_t lows[2 * QUERY_WORDS] = {0};
	uint16_t spans[2 * QUERY_WORDS];
	struct box box = {.rule = rule};

	memset(spans, UINT8_MAX, sizeof(spans));
	for (unsigned field = 0; field < QUERY_FIELDS; field++) {
		const size_t count = pattern_needs(pattern, field);
		struct field_place place;
		struct range hull;

		if (count == 0)
			continue;
		place = field_place(field, pattern->family);
		hull = field == split ? part : pattern_hull(pattern, field);
		if (!fill_lanes(lows + place.offset / 2, spans + place.offset / 2, place.size / 2,
		                hull) ||
		    (field != split && count > 1))
			box.loose |= 1U << field;
	}
	for (unsigned field = FIELD_LISTS; field < FIELDS; field++)
		box.loose |= (unsigned)(pattern_count(pattern, field) > 0) << field;
	if (!byte_set_is_empty(&pattern->flags)) {
		lows[offsetof(struct query, tcp_flags) / 2] = QUERY_HAS_FLAGS;
		spans[offsetof(struct query, tcp_flags) / 2] = UINT8_MAX;
		box.loose |= 1U << FIELDS;
	}
	memcpy(box.lows, lows, sizeof(lows));
	memcpy(box.spans, spans, sizeof(spans));
	return box;
}

void stage_admit(struct stage *stage, const struct box *box)
{
	for (size_t word = 0; word < QUERY_WORDS; word++) {
		if (box->spans[word] != UINT32_MAX &&
		    !memchr(stage->checked, (int)word, stage->checked_count))
			stage->checked[stage->checked_count++] = (uint8_t)word;
	}
}

uint8_t *stage_add(struct classifier *classifier, struct stage stage, size_t index_bytes,
                   size_t places)
{
	const size_t blocks = howmany(places, BLOCK_RULES);
	struct stage *stages =
		reallocarray(classifier->stages, classifier->stage_count + 1, sizeof(stage));
	uint8_t *memory;
	size_t size;

	if (!stages)
		return NULL;
	classifier->stages = stages;
	stage.index = classifier->size;
	stage.blocks = stage.index + roundup(index_bytes, LINE_BYTES);
	stage.tags = stage.blocks + blocks * stage.checked_count * sizeof(struct block_word);
	size = stage.tags + roundup(blocks * BLOCK_RULES * sizeof(uint32_t), LINE_BYTES);
	memory = realloc(classifier->memory, size);
	if (!memory)
		return NULL;
	stages[classifier->stage_count++] = stage;
	classifier->memory = memory;
	classifier->size = size;
	for (size_t i = 0; i < blocks * BLOCK_RULES; i++)
		stage_tags(classifier, &stage)[i] = NO_RULE << BOX_RULE_SHIFT;
	return memset(memory + stage.index, 0, stage.tags - stage.index);
}

void stage_put(const struct classifier *classifier, size_t place, const struct box *box)
{
	const struct stage *stage = &classifier->stages[classifier->stage_count - 1];
	uint32_t *lane = (uint32_t *)(classifier->memory + stage->blocks) + place % BLOCK_RULES +
	                 place / BLOCK_RULES * stage->checked_count * 2 * BLOCK_RULES;

	for (size_t i = 0; i < stage->checked_count; i++) {
		lane[2 * i * BLOCK_RULES] = box->lows[stage->checked[i]];
		lane[(2 * i + 1) * BLOCK_RULES] = box->spans[stage->checked[i]];
	}
	stage_tags(classifier, stage)[place] =
		box->rule << BOX_RULE_SHIFT | (box->loose ? BOX_IS_LOOSE : 0) |
		(box->loose & ~(1U << FIELDS) ? BOX_NEEDS_PATTERN : 0);
}
