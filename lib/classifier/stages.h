/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A classifier is a row of stages, in the order of their first rules, so a packet that has matched
 * an earlier rule is done. A stage only proposes rules, which are then checked. There are two
 * kinds.
 *
 * A hash table holds rules under one mask, which is looser than their own (TupleMerge: Daly and
 * others, IEEE/ACM Transactions on Networking, 2019). It costs a packet one probe however many
 * rules it holds, so most rules of a large set go into a few of these.
 *
 * Bit vectors take the rest, such as overlapping ranges and negations, and all of a small set
 * (Lakshman and Stiliadis, SIGCOMM 1998). Each value of a packet's byte has a vector with a bit for
 * each rule that allows it, and the AND of a packet's vectors leaves the rules that it may match.
 *
 * Both lead to blocks of eight rules, which one pass of vector comparisons checks together. A block
 * has each rule's box, which is a range for each lane of a query. Where the box is more than the
 * rule, as for sets and lists, the pattern has the last word.
 */
#ifndef CLASSIFIER_STAGES_H
#define CLASSIFIER_STAGES_H

#include "classifier/pattern.h"

#define QUERY_WORDS ((offsetof(struct query, addresses) + 32) / sizeof(uint32_t))
#define VECTOR_BYTES_MAX 64U
#define BLOCK_RULES 8U

/* A box's tag is its rule's number above these bits. */
#define BOX_IS_LOOSE 1U
#define BOX_HAS_NEXT 2U /* it is the last of a block, and its bucket goes on in the next */
#define BOX_NEEDS_PATTERN 4U /* it is loose in more than the flags */
#define BOX_RULE_SHIFT 3U

/* Each word is two lanes. A query is inside if no lane exceeds its low by more than its span. */
struct box {
	uint32_t lows[QUERY_WORDS];
	uint32_t spans[QUERY_WORDS];
	uint32_t rule;
	uint32_t loose; /* the fields in which it exceeds its rule, with FIELDS for the flags */
};

/* A block has one of these for each word that its stage checks. */
struct block_word {
	_Alignas(64) uint32_t lows[BLOCK_RULES];
	uint32_t spans[BLOCK_RULES];
};

/* A bucket is its first block's number, above a bit for the low hash bits of each key in it. */
#define BUCKET_TAGS 8U

struct stage {
	uint32_t first_rule;
	unsigned shift; /* from a hash to its bucket; 0 for bit vectors */
	size_t index; /* where its buckets or vectors start in the classifier's memory */
	size_t blocks;
	size_t tags; /* of its boxes, block after block */
	unsigned checked_count;
	uint8_t checked[QUERY_WORDS]; /* the words of a query that any of its boxes narrows */
	unsigned column_count;
	uint8_t columns[sizeof(struct query)]; /* the query's words that it hashes, or its bytes */
	uint32_t masks[QUERY_WORDS]; /* for each of those words */
};

struct classifier;

struct classifier_path {
	void (*match)(const struct classifier *classifier, struct query_batch *batch);
	unsigned vector_bytes;
};

struct classifier {
	const struct classifier_path *path;
	struct pattern *const *patterns;
	enum ip_family family;
	uint32_t hashed_words; /* the mask of those that any stage reads */
	struct stage *stages;
	size_t stage_count;
	uint8_t *memory;
	size_t size;
	struct cuckoo_allocator allocator;
};

static inline uint32_t *stage_tags(const struct classifier *classifier, const struct stage *stage)
{
	return (uint32_t *)(classifier->memory + stage->tags);
}

/* Macros, so that they serve numbers and vectors alike. */
#define HASH_STEP(hash, word) (((hash) ^ (hash) >> 15 ^ (word)) * 0x9e3779b1U)
#define HASH_END(hash) (HASH_STEP(hash, 0) ^ HASH_STEP(hash, 0) >> 24)

extern const struct classifier_path classifier_portable;
extern const struct classifier_path classifier_avx2;
extern const struct classifier_path classifier_avx512;

/* For compiling. Those that return a bool or a pointer fail only when out of memory. */

/* Round all of a rule, or unless `split` is FIELDS, round that `part` of that field. */
struct box box_of(const struct classifier *classifier, uint32_t rule, enum field split,
                  struct range part);
/* Has the stage check whatever the box narrows. It comes before stage_add(). */
void stage_admit(struct stage *stage, const struct box *box);
/* Returns the stage's zeroed index, which moves with the next call. */
uint8_t *stage_add(struct classifier *classifier, struct stage stage, size_t index_bytes,
                   size_t places);
/* Into the latest stage. Places are counted through all its blocks. */
void stage_put(const struct classifier *classifier, size_t place, const struct box *box);
/* Takes what hashes well, and leaves the other rules in `rules`, whose numbers rise. */
bool hash_tables_add(struct classifier *classifier, uint32_t rules[], size_t *count);
/* For no more rules than a vector has bits. */
bool bit_vectors_add(struct classifier *classifier, const uint32_t rules[], size_t count);

#endif
