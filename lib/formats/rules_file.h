/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads a rules file, and checks it as a whole. */
#ifndef FORMATS_RULES_FILE_H
#define FORMATS_RULES_FILE_H

#include "formats/pattern_text.h"
#include "policy/rules.h"

#define RULES_MAX 100000U

struct rules_options {
	uint32_t ports; /* the mask of those that actions may name */
	struct pattern_options patterns;
	bool learns; /* otherwise there is nothing to count a cutoff in */
	int node; /* the workers' */
	const struct cuckooflow_rule *given; /* if set, the path only names these */
	size_t given_count;
	bool is_stateful; /* otherwise there are no connections to limit */
};

/* Compiles them too. Returns false having reported why. Free them either way. */
bool rules_load(struct rules *rules, const char *path, const struct rules_options *options,
                FILE *messages);

#endif
