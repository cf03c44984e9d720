/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Finds the first of many patterns of one family that each packet of a batch matches.
 *
 * Contract: a classifier is constant once made, so any number of threads may match against it.
 * Matching never locks or allocates.
 */
#ifndef CLASSIFIER_CLASSIFIER_H
#define CLASSIFIER_CLASSIFIER_H

#include "classifier/pattern.h"

struct classifier;

/* The code for one instruction set. */
struct classifier_path;

/* NULL if this CPU or this build lacks it. */
const struct classifier_path *classifier_path(enum cuckoo_cpu_path wanted);

/*
 * For workers on NUMA `node`. It takes the `rules`, whose numbers rise, and borrows the patterns,
 * in which a rule of the other family is NULL. Returns NULL when out of memory.
 */
struct classifier *classifier_create(struct pattern *const patterns[], const uint32_t rules[],
                                     size_t count, enum ip_family family,
                                     const struct classifier_path *path, int node);
/* NULL is allowed. */
void classifier_free(struct classifier *classifier);
size_t classifier_bytes(const struct classifier *classifier);

void classifier_match(const struct classifier *classifier, struct query_batch *batch);

#endif
