/* SPDX-License-Identifier: BSD-3-Clause */
#include "classifier/classifier.h"

#include <stdlib.h>
#include <sys/param.h>

#include "classifier/stages.h"
#include "memory/huge_pages.h"

const struct classifier_path *classifier_path(enum cuckoo_cpu_path wanted)
{
#ifdef __x86_64__
	if ((wanted == CUCKOO_CPU_BEST || wanted == CUCKOO_CPU_AVX512) &&
	    cuckoo_cpu_path_name(CUCKOO_CPU_AVX512))
		return &classifier_avx512;
	if ((wanted == CUCKOO_CPU_BEST || wanted == CUCKOO_CPU_AVX2) &&
	    cuckoo_cpu_path_name(CUCKOO_CPU_AVX2))
		return &classifier_avx2;
#endif
	return wanted == CUCKOO_CPU_BEST || wanted == CUCKOO_CPU_PORTABLE ? &classifier_portable
	                                                                  : NULL;
}

static bool add_stages(struct classifier *classifier, const uint32_t given[], size_t given_count)
{
	const size_t width = 8 * classifier->path->vector_bytes;
	uint32_t *rules = calloc(given_count + 1, sizeof(*rules));
	size_t count = 0;
	bool good;

	for (size_t i = 0; rules && i < given_count; i++) {
		if (classifier->patterns[given[i]])
			rules[count++] = given[i];
	}
	good = rules && hash_tables_add(classifier, rules, &count);
	for (size_t done = 0; good && done < count; done += width)
		good = bit_vectors_add(classifier, rules + done, MIN(width, count - done));
	free(rules);
	return good;
}

static int compare_stages(const void *left, const void *right)
{
	return (int)((const struct stage *)left)->first_rule -
	       (int)((const struct stage *)right)->first_rule;
}

struct classifier *classifier_create(struct pattern *const patterns[], const uint32_t rules[],
                                     size_t count, enum ip_family family,
                                     const struct classifier_path *path, int node)
{
	struct classifier *classifier = malloc(sizeof(*classifier));
	uint8_t *draft;
	bool good;

	if (!classifier)
		return NULL;
	*classifier =
		(struct classifier){path, patterns, family, .allocator = huge_page_allocator(node)};
	good = add_stages(classifier, rules, count);
	draft = classifier->memory;
	classifier->memory = NULL;
	if (good && draft) {
		qsort(classifier->stages, classifier->stage_count, sizeof(struct stage),
		      compare_stages);
		classifier->memory = classifier->allocator.allocate(classifier->allocator.context,
		                                                    classifier->size);
		good = classifier->memory && memcpy(classifier->memory, draft, classifier->size);
	}
	free(draft);
	if (good)
		return classifier;
	classifier_free(classifier);
	return NULL;
}

void classifier_free(struct classifier *classifier)
{
	if (!classifier)
		return;
	if (classifier->memory)
		classifier->allocator.release(classifier->allocator.context, classifier->memory,
		                              classifier->size);
	free(classifier->stages);
	free(classifier);
}

size_t classifier_bytes(const struct classifier *classifier)
{
	return sizeof(*classifier) + classifier->size +
	       classifier->stage_count * sizeof(struct stage);
}

void classifier_match(const struct classifier *classifier, struct query_batch *batch)
{
	classifier->path->match(classifier, batch);
}
