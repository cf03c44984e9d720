/* SPDX-License-Identifier: BSD-3-Clause */
/* From the options to what the engine takes: its configuration, and the files of its policy. */
#ifndef APP_ENGINE_OPTIONS_H
#define APP_ENGINE_OPTIONS_H

#include "base/options.h"

/* It points into itself, so it must not be copied. */
struct engine_options {
	struct cuckooflow_config config;
	char actions[4][ACTION_TEXT_SIZE];
	char decap[DECAP_TEXT_SIZE];
};

/* `ports` is the mask of those that actions may name. Reports an action that names another. */
bool engine_options_init(struct engine_options *engine, const struct options *options,
                         uint32_t ports);

struct cuckooflow_files policy_files_of(const struct options *options);

/* A pipe that both name, or NULL. */
const char *policy_files_shared_pipe(const struct options *one, const struct options *other);

/* Which of the files had content: the flows files, the blocklists, the lists and the rules. */
struct filled_files {
	bool filled[2 * PATH_LIST_MAX + NAMED_LISTS_MAX + 1];
	uint64_t entries[PATH_LIST_MAX + NAMED_LISTS_MAX]; /* as in struct cuckooflow_files */
};

struct filled_files policy_files_filled(const struct options *options);
/*
 * Refuses a pipe, and a file that has been emptied: a download that failed looks like that. Returns
 * NULL, or what is wrong with `*path`.
 */
const char *policy_files_reread_problem(const struct options *options,
                                        const struct filled_files *before, const char **path);

#endif
