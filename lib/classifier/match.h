/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Matching a batch, for each instruction set. The file that includes this defines VECTOR_BYTES, the
 * type `vector` of that many bytes in 32-bit words, and these:
 *
 * boxes_holding(block, query, checked, count)  the mask of a block's boxes that hold the query
 * nonzero_bytes(vector)                        the mask of its bytes that are not zero
 * above(vector, number)                        the mask of its words that are greater
 *
 * Which rule a packet meets cannot be predicted, so no loop here branches on that. Each goes over a
 * mask of packets and makes the mask for the next, and their loads overlap.
 */
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define VECTOR_WORDS (VECTOR_BYTES / sizeof(uint32_t))
#define FIVE_TUPLE_WORDS 4U /* of IPv4, which most stages check */
#define CACHED_BYTES (256U << 10) /* the blocks of a larger classifier are worth prefetching */
#define GROUP 4U /* packets, or vectors of them, that share a pass over a stage's columns */

/* One stage's work on a batch. */
struct pass {
	const struct classifier *classifier;
	struct query_batch *batch;
	const struct block_word *blocks;
	const uint32_t *tags;
	uint32_t doubts; /* BOX_IS_LOOSE if every box counts as that */
	size_t checked[QUERY_WORDS];
};

ALWAYS_INLINE vector load(const void *at)
{
	vector loaded;

	memcpy(&loaded, at, sizeof(loaded));
	return loaded;
}

/* The first rule of these boxes that the packet really matches. */
static __attribute__((noinline)) uint32_t confirm(const struct classifier *classifier,
                                                  const struct query_batch *batch, size_t place,
                                                  const uint32_t tags[], unsigned boxes)
{
	CUCKOO_FOR_EACH_BIT(i, boxes) {
		const uint32_t rule = tags[i] >> BOX_RULE_SHIFT;

		if (rule >= batch->rules[place])
			break;
		if (batch->accepts ? batch->accepts(batch, rule)
		    : tags[i] & BOX_NEEDS_PATTERN
		            ? pattern_matches(classifier->patterns[rule], &batch->queries[place])
		            : pattern_allows_flags(classifier->patterns[rule],
		                                   batch->queries[place].tcp_flags))
			return rule;
	}
	return NO_RULE;
}

/* Returns whether rules after the block's could still be better. */
ALWAYS_INLINE bool check(const struct pass *pass, size_t place, size_t block, unsigned allowed,
                         size_t words)
{
	struct query_batch *batch = pass->batch;
	const uint32_t *tags = pass->tags + block * BLOCK_RULES;
	const unsigned boxes =
		allowed & boxes_holding(pass->blocks + block * words, &batch->queries[place],
	                                pass->checked, words);
	const uint32_t none = -(uint32_t)(boxes == 0);
	const uint32_t tag = tags[__builtin_ctz(boxes | 1U << (BLOCK_RULES - 1))];
	uint32_t rule = (tag | none) >> BOX_RULE_SHIFT;

	if (__builtin_expect((tag | pass->doubts) & ~none & BOX_IS_LOOSE, 0))
		rule = confirm(pass->classifier, batch, place, tags, boxes);
	rule = rule < batch->rules[place] ? rule : batch->rules[place];
	batch->rules[place] = rule;
	return tags[BLOCK_RULES - 1] >> BOX_RULE_SHIFT < rule;
}

ALWAYS_INLINE void probe_table(const struct pass *pass, const struct stage *stage, uint64_t wanted,
                               const uint32_t keys[][CUCKOO_BURST_MAX], size_t words)
{
	const uint32_t *buckets = (const uint32_t *)(pass->classifier->memory + stage->index);
	const size_t count = pass->batch->count;
	_Alignas(VECTOR_BYTES) uint32_t places[CUCKOO_BURST_MAX];
	_Alignas(VECTOR_BYTES) uint32_t tags[CUCKOO_BURST_MAX];
	_Alignas(VECTOR_BYTES) uint32_t found[CUCKOO_BURST_MAX];
	uint64_t tagged = 0;

	for (size_t at = 0; at < count; at += GROUP * VECTOR_WORDS) {
		vector hashes[GROUP] = {0};

		for (unsigned i = 0; i < stage->column_count; i++) {
			const vector *column = (const vector *)&keys[stage->columns[i]][at];

			for (size_t k = 0; k < GROUP; k++)
				hashes[k] = HASH_STEP(hashes[k], column[k] & stage->masks[i]);
		}
		for (size_t k = 0; k < GROUP; k++) {
			const vector hash = HASH_END(hashes[k]);

			((vector *)&places[at])[k] = hash >> stage->shift;
			((vector *)&tags[at])[k] = hash % BUCKET_TAGS;
		}
	}
	CUCKOO_FOR_EACH_BIT(i, wanted)
		found[i] = buckets[places[i]];
	for (size_t at = 0; at < count; at += VECTOR_WORDS)
		tagged |= above(load(&found[at]) >> load(&tags[at]) & 1, 0) << at;
	wanted &= tagged;
	for (size_t round = 0; wanted; round++) {
		uint64_t further = 0;

		CUCKOO_FOR_EACH_BIT(i, pass->classifier->size > CACHED_BYTES ? wanted : 0) {
			const size_t block = (found[i] >> BUCKET_TAGS) + round;

			for (size_t k = 0; k < words; k++)
				__builtin_prefetch(&pass->blocks[block * words + k]);
			__builtin_prefetch(&pass->tags[block * BLOCK_RULES]);
		}
		CUCKOO_FOR_EACH_BIT(i, wanted) {
			const size_t block = (found[i] >> BUCKET_TAGS) + round;

			further |=
				(uint64_t)(check(pass, i, block, UINT8_MAX, words) &
			                   pass->tags[(block + 1) * BLOCK_RULES - 1] / BOX_HAS_NEXT)
				<< i;
		}
		wanted = further;
	}
}

ALWAYS_INLINE void intersect_vectors(const struct pass *pass, const struct stage *stage,
                                     uint64_t wanted, size_t words)
{
	const vector *first = (const vector *)(pass->classifier->memory + stage->index);
	const struct query *queries = pass->batch->queries;
	_Alignas(VECTOR_BYTES) uint8_t candidates[CUCKOO_BURST_MAX][VECTOR_BYTES];
	uint64_t blocks_left[CUCKOO_BURST_MAX];
	uint64_t open = 0;

	while (wanted) {
		const uint64_t last = (uint64_t)1 << (63 - __builtin_clzll(wanted));
		const vector *vectors = first;
		size_t places[GROUP];
		vector rules[GROUP];

		for (size_t k = 0; k < GROUP; k++, wanted &= wanted - 1) {
			places[k] = __builtin_ctzll(wanted | last);
			rules[k] = ~(vector){0};
		}
		for (size_t i = 0; i < stage->column_count; i++, vectors += 256) {
			const uint8_t *bytes = (const uint8_t *)queries + stage->columns[i];

			for (size_t k = 0; k < GROUP; k++)
				rules[k] &= vectors[bytes[places[k] * sizeof(*queries)]];
		}
		for (size_t k = 0; k < GROUP; k++) {
			*(vector *)candidates[places[k]] = rules[k];
			blocks_left[places[k]] = nonzero_bytes(rules[k]);
			open |= (uint64_t)(blocks_left[places[k]] != 0) << places[k];
		}
	}
	while (open) {
		uint64_t further = 0;

		CUCKOO_FOR_EACH_BIT(i, open) {
			const size_t block = __builtin_ctzll(blocks_left[i]);

			blocks_left[i] &= blocks_left[i] - 1;
			further |= (uint64_t)(check(pass, i, block, candidates[i][block], words) &
			                      (blocks_left[i] != 0))
			           << i;
		}
		open = further;
	}
}

ALWAYS_INLINE void run_stage(const struct classifier *classifier, struct query_batch *batch,
                             const struct stage *stage, uint64_t wanted,
                             const uint32_t keys[][CUCKOO_BURST_MAX], size_t words)
{
	struct pass pass;

	pass.classifier = classifier;
	pass.batch = batch;
	pass.blocks = (const struct block_word *)(classifier->memory + stage->blocks);
	pass.tags = stage_tags(classifier, stage);
	pass.doubts = batch->accepts ? BOX_IS_LOOSE : 0;
	for (size_t i = 0; i < words; i++)
		pass.checked[i] = stage->checked[i];
	if (stage->shift)
		probe_table(&pass, stage, wanted, keys, words);
	else
		intersect_vectors(&pass, stage, wanted, words);
}

static void match(const struct classifier *classifier, struct query_batch *batch)
{
	_Alignas(VECTOR_BYTES) uint32_t keys[QUERY_WORDS][CUCKOO_BURST_MAX]; /* word by word */
	const size_t count = batch->count;

	CUCKOO_FOR_EACH_BIT(word, classifier->hashed_words) {
#pragma GCC unroll 4
		for (size_t i = 0; i < count; i++)
			keys[word][i] = query_word(&batch->queries[i], word);
	}
	for (size_t i = 0; count > 0 && i < classifier->stage_count; i++) {
		const struct stage *stage = &classifier->stages[i];
		uint64_t wanted = 0;

		for (size_t at = 0; at < count; at += VECTOR_WORDS)
			wanted |= above(load(&batch->rules[at]), stage->first_rule) << at;
		wanted &= UINT64_MAX >> (64 - count);
		if (!wanted)
			break;
		if (stage->checked_count == FIVE_TUPLE_WORDS)
			run_stage(classifier, batch, stage, wanted, keys, FIVE_TUPLE_WORDS);
		else
			run_stage(classifier, batch, stage, wanted, keys, stage->checked_count);
	}
}
