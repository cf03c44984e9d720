/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Compiles the hash tables. See stages.h.
 *
 * A tuple says how many leading bits of each field a table hashes, and a rule fits if it fixes at
 * least those. A looser tuple fits more rules, but puts more under one key. Each table gets the
 * tuple that takes the most of the rules that are left for what it costs a packet, found by
 * changing one field at a time.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "classifier/stages.h"

/* What a packet pays for each, in relation to one another. They were found by trial. */
#define PROBE_COST 16U
#define BLOCK_COST 10U
#define VECTORS_COST 28U

#define PER_KEY_MAX (4 * BLOCK_RULES)
#define SAMPLES 512U
#define HASHED_FIELDS 8U
#define LENGTHS 129U
#define LENGTHS_TRIED 8U
#define ENTRIES_MAX (UINT32_MAX >> BUCKET_TAGS)

struct tuple {
	uint8_t lengths[HASHED_FIELDS];
};

/* A rule, or where it has a set of hosts or ports, its part for one of them. */
struct entry {
	struct tuple fixed;
	uint32_t rule;
	uint32_t part : 24;
	uint32_t split : 8;
};

struct draft {
	struct classifier *classifier;
	struct entry *entries; /* those that no table has taken, in the order of their rules */
	uint32_t *lows; /* the words of each one's box */
	size_t words;
	uint32_t samples[SAMPLES][QUERY_WORDS]; /* packets, drawn from all the rules */
	size_t count;
	uint8_t *loads; /* how many entries have each hash, during a trial */
	unsigned shift; /* from a hash to its load */
};

/* The low bits in which its values differ. */
static unsigned open_bits(struct range range)
{
	const uint64_t top = (range.low ^ range.high) >> 64;
	const uint64_t bottom = (uint64_t)(range.low ^ range.high);

	return top ? 128 - __builtin_clzll(top) : bottom ? 64 - __builtin_clzll(bottom) : 0;
}

/*
 * Each of a field's ranges has two parts, of which the second is mostly empty. A short range such
 * as 1020-1030 fixes few bits as a whole, and many more in each half.
 */
static struct range part_of(const struct pattern *pattern, enum field field, size_t part)
{
	const struct range range = pattern_range(pattern, field, part / 2);
	const unsigned open = open_bits(range);
	field_value middle;

	if (open <= open_bits((struct range){0, range.high - range.low}) + 1)
		return part % 2 ? (struct range){1, 0} : range;
	middle = range.high >> (open - 1) << (open - 1);
	return part % 2 ? (struct range){middle, range.high}
	                : (struct range){range.low, middle - 1};
}

/* The field whose parts gain most by being hashed one by one, or FIELDS. */
static enum field field_to_split(const struct pattern *pattern)
{
	enum field best = FIELDS;
	unsigned best_gain = 0;

	for (unsigned field = 0; field < HASHED_FIELDS; field++) {
		const size_t parts = 2 * pattern_needs(pattern, field);
		unsigned most = 0;

		for (size_t i = 0; i < parts; i++) {
			const struct range part = part_of(pattern, field, i);

			most = MAX(most, part.low <= part.high ? open_bits(part) : 0);
		}
		if (parts > 0 && open_bits(pattern_hull(pattern, field)) > most + best_gain) {
			best_gain = open_bits(pattern_hull(pattern, field)) - most;
			best = field;
		}
	}
	return best;
}

static struct box box_of_entry(const struct draft *draft, const struct entry *entry)
{
	return box_of(draft->classifier, entry->rule, entry->split,
	              entry->split == FIELDS ? (struct range){0}
	                                     : part_of(draft->classifier->patterns[entry->rule],
	                                               entry->split, entry->part));
}

/* Only counts them until the draft has its arrays. */
static void add_entries(struct draft *draft, uint32_t rule)
{
	const struct pattern *pattern = draft->classifier->patterns[rule];
	const enum field split = field_to_split(pattern);

	for (size_t i = 0; i < (split == FIELDS ? 1 : 2 * pattern_count(pattern, split)); i++) {
		const struct range part =
			split == FIELDS ? (struct range){0} : part_of(pattern, split, i);
		struct entry entry = {.rule = rule, .part = i, .split = split};
		struct box box;

		draft->count += part.low <= part.high;
		if (part.low > part.high || !draft->entries)
			continue;
		for (unsigned field = 0; field < HASHED_FIELDS; field++) {
			if (pattern_needs(pattern, field))
				entry.fixed.lengths[field] =
					8 * field_place(field, pattern->family).size -
					open_bits(field == split ? part
				                                 : pattern_hull(pattern, field));
		}
		box = box_of_entry(draft, &entry);
		draft->entries[draft->count - 1] = entry;
		memcpy(draft->lows + (draft->count - 1) * draft->words, box.lows, 4 * draft->words);
	}
}

static bool fits(const struct entry *entry, struct tuple tuple)
{
	typedef uint8_t lengths __attribute__((vector_size(HASHED_FIELDS)));
	lengths fixed;
	lengths hashed;

	memcpy(&fixed, &entry->fixed, sizeof(fixed));
	memcpy(&hashed, &tuple, sizeof(hashed));
	return (uint64_t)(fixed < hashed) == 0;
}

static struct stage stage_of(const struct draft *draft, struct tuple tuple)
{
	uint32_t masks[QUERY_WORDS] = {0};
	struct stage stage = {0};

	for (unsigned field = 0; field < HASHED_FIELDS; field++) {
		const struct field_place place = field_place(field, draft->classifier->family);

		if (tuple.lengths[field])
			memcpy((char *)masks + place.offset,
			       &(field_value){(field_value)-1
			                      << (8 * place.size - tuple.lengths[field])},
			       place.size);
	}
	for (unsigned word = 0; word < QUERY_WORDS; word++) {
		stage.columns[stage.column_count] = (uint8_t)word;
		stage.masks[stage.column_count] = masks[word];
		stage.column_count += masks[word] != 0;
	}
	return stage;
}

static uint32_t hash_of(const struct stage *stage, const uint32_t words[])
{
	uint32_t hash = 0;

	for (unsigned i = 0; i < stage->column_count; i++)
		hash = HASH_STEP(hash, words[stage->columns[i]] & stage->masks[i]);
	return HASH_END(hash);
}

static uint32_t hash_at(const struct draft *draft, const struct stage *stage, size_t entry)
{
	return hash_of(stage, draft->lows + entry * draft->words);
}

/* The entries that such a table takes, over what it costs a packet. Notes the `taken`, if set. */
static double worth_of(const struct draft *draft, struct tuple tuple, bool taken[])
{
	const struct stage stage = stage_of(draft, tuple);
	size_t blocks = 0;
	size_t count = 0;

	memset(draft->loads, 0, (size_t)1 << (32 - draft->shift));
	for (size_t i = 0; i < draft->count; i++) {
		uint8_t *load;

		if (!fits(&draft->entries[i], tuple))
			continue;
		load = &draft->loads[hash_at(draft, &stage, i) >> draft->shift];
		if (taken)
			taken[i] = *load < PER_KEY_MAX;
		count += *load < PER_KEY_MAX;
		*load += *load < PER_KEY_MAX;
	}
	for (size_t i = 0; i < SAMPLES; i++)
		blocks += howmany(draft->loads[hash_of(&stage, draft->samples[i]) >> draft->shift],
		                  BLOCK_RULES);
	return (double)count / (PROBE_COST + BLOCK_COST * (double)blocks / SAMPLES);
}

/* Tries lengths for one field, from the longest down, that each let many more entries fit. */
static bool improve(const struct draft *draft, enum field field, struct tuple *best, double *worth)
{
	const uint8_t before = best->lengths[field];
	struct tuple tuple = *best;
	size_t counts[LENGTHS] = {0};
	size_t total = 0;
	size_t fitting = 0;
	size_t tried = 0;

	tuple.lengths[field] = 0;
	for (size_t i = 0; i < draft->count; i++)
		counts[draft->entries[i].fixed.lengths[field]] += fits(&draft->entries[i], tuple);
	for (unsigned length = 0; length < LENGTHS; length++)
		total += counts[length];
	for (unsigned length = LENGTHS; length-- > 0;) {
		double trial;

		fitting += counts[length];
		if (counts[length] == 0 || length == before ||
		    (double)fitting / PROBE_COST <= *worth ||
		    (fitting - tried < total / LENGTHS_TRIED && fitting + counts[0] < total))
			continue;
		tried = fitting;
		tuple.lengths[field] = (uint8_t)length;
		trial = worth_of(draft, tuple, NULL);
		if (trial > *worth) {
			*worth = trial;
			*best = tuple;
		}
	}
	return best->lengths[field] != before;
}

static unsigned shift_for(size_t places)
{
	return __builtin_clz(MIN(places, INT32_MAX));
}

/* The first field that it narrows decides where a search ends, so there is one for each address. */
static struct tuple choose_tuple(struct draft *draft, double *best_worth)
{
	struct tuple best = {0};

	*best_worth = 0;
	draft->shift = shift_for(8 * draft->count);
	for (unsigned first = 0; first < ENDS; first++) {
		struct tuple tuple = {0};
		double worth = 0;

		for (unsigned field = first, stale = 0; stale < HASHED_FIELDS; field++)
			stale = improve(draft, field % HASHED_FIELDS, &tuple, &worth) ? 1
			                                                              : stale + 1;
		best = worth > *best_worth ? tuple : best;
		*best_worth = MAX(worth, *best_worth);
	}
	return best;
}

/* Turns each bucket's size into its first place, from which it takes the fewest blocks. */
static size_t lay_out(uint32_t places[], size_t bucket_count)
{
	size_t next = 0;

	for (size_t i = 0; i < bucket_count; i++) {
		const size_t size = places[i];

		next = size > BLOCK_RULES - next % BLOCK_RULES ? roundup(next, BLOCK_RULES) : next;
		places[i] = (uint32_t)next;
		next += size;
	}
	return next;
}

/* Each bucket's boxes lie side by side, in the order of their rules. */
static bool add_table(struct draft *draft, struct tuple tuple, const bool taken[], size_t count)
{
	struct classifier *classifier = draft->classifier;
	struct stage stage = stage_of(draft, tuple);
	const size_t bucket_count = (size_t)1 << (32 - (stage.shift = shift_for(2 * count)));
	uint32_t *places = calloc(bucket_count, sizeof(*places));
	uint32_t *buckets = NULL;
	struct box box;

	for (size_t i = draft->count; places && i-- > 0;) {
		if (!taken[i])
			continue;
		places[hash_at(draft, &stage, i) >> stage.shift]++;
		stage.first_rule = draft->entries[i].rule;
		box = box_of_entry(draft, &draft->entries[i]);
		stage_admit(&stage, &box);
	}
	if (places)
		buckets = (uint32_t *)stage_add(classifier, stage, bucket_count * sizeof(*buckets),
		                                lay_out(places, bucket_count));
	for (size_t i = 0; buckets && i < draft->count; i++) {
		const uint32_t hash = hash_at(draft, &stage, i);
		uint32_t *bucket = &buckets[hash >> stage.shift];
		const size_t place = places[hash >> stage.shift];

		if (!taken[i])
			continue;
		if (!*bucket)
			*bucket = (uint32_t)(place / BLOCK_RULES) << BUCKET_TAGS;
		else if (place % BLOCK_RULES == 0)
			stage_tags(classifier,
			           &classifier->stages[classifier->stage_count - 1])[place - 1] |=
				BOX_HAS_NEXT;
		*bucket |= 1U << hash % BUCKET_TAGS;
		box = box_of_entry(draft, &draft->entries[i]);
		stage_put(classifier, places[hash >> stage.shift]++, &box);
	}
	for (unsigned i = 0; i < stage.column_count; i++)
		classifier->hashed_words |= 1U << stage.columns[i];
	free(places);
	return buckets != NULL;
}

static void remove_taken(struct draft *draft, bool taken[])
{
	size_t kept = 0;

	for (size_t i = 0; i < draft->count; i++) {
		if (taken[i])
			continue;
		memmove(draft->lows + kept * draft->words, draft->lows + i * draft->words,
		        4 * draft->words);
		draft->entries[kept++] = draft->entries[i];
	}
	memset(taken, 0, draft->count);
	draft->count = kept;
}

static bool add_tables(struct draft *draft, bool taken[])
{
	const size_t width = 8 * draft->classifier->path->vector_bytes;

	for (size_t i = 0; i < SAMPLES; i++)
		memcpy(draft->samples[i], draft->lows + i * draft->count / SAMPLES * draft->words,
		       4 * draft->words);
	while (draft->count > 0) {
		double worth;
		const struct tuple tuple = choose_tuple(draft, &worth);
		size_t count = 0;

		worth_of(draft, tuple, taken);
		for (size_t i = 0; i < draft->count; i++)
			count += taken[i];
		/* The last bit vectors cost the same however few rules they are left with. */
		if (worth * VECTORS_COST < (double)MIN(width, draft->count) ||
		    (draft->count <= width && count < draft->count))
			break;
		if (!add_table(draft, tuple, taken, count))
			return false;
		remove_taken(draft, taken);
	}
	return true;
}

bool hash_tables_add(struct classifier *classifier, uint32_t rules[], size_t *count)
{
	struct draft draft = {classifier, .words = (offsetof(struct query, addresses) +
	                                            ENDS * address_size(classifier->family)) /
	                                           4};
	size_t total;
	bool *taken;
	bool good;

	for (size_t i = 0; i < *count; i++)
		add_entries(&draft, rules[i]);
	total = draft.count;
	if (total == 0 || total > ENTRIES_MAX)
		return true;
	draft.count = 0;
	draft.entries = calloc(total, sizeof(*draft.entries));
	draft.lows = calloc(total, 4 * draft.words);
	draft.loads = malloc(16 * total);
	taken = calloc(total, sizeof(*taken));
	good = draft.entries && draft.lows && draft.loads && taken;
	for (size_t i = 0; good && i < *count; i++)
		add_entries(&draft, rules[i]);
	good = good && add_tables(&draft, taken);
	*count = 0;
	for (size_t i = 0; good && i < draft.count; i++) {
		if (i == 0 || draft.entries[i].rule != draft.entries[i - 1].rule)
			rules[(*count)++] = draft.entries[i].rule;
	}
	free(taken);
	free(draft.loads);
	free(draft.lows);
	free(draft.entries);
	return good;
}
