/* SPDX-License-Identifier: BSD-3-Clause */
/* From the options to what the engine takes: its configuration, and the files of its policy. */
#ifndef APP_ENGINE_OPTIONS_H
#define APP_ENGINE_OPTIONS_H

#include "base/options.h"

/* It points into itself, so it must not be copied. */
struct engine_options {
	struct cuckooflow_config config;
	char decap[DECAP_TEXT_SIZE];
};

/* `ports` is the mask of those that actions may name. Reports an action that names another. */
bool engine_options_init(struct engine_options *engine, const struct options *options,
                         uint32_t ports);

struct cuckooflow_files policy_files_of(const struct options *options);

/* A pipe that both name, or NULL. */
const char *policy_files_shared_pipe(const struct options *one, const struct options *other);
/* One that cannot be read again, such as a pipe, or NULL. */
const char *policy_files_irregular(const struct options *options);

/* As in struct cuckooflow_files. */
struct file_counts {
	uint64_t entries[2 * PATH_LIST_MAX + NAMED_LISTS_MAX + 1];
};

#endif
