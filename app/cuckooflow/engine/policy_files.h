/* SPDX-License-Identifier: BSD-3-Clause */
/* Everything that the options name as policy, read and checked before any of it takes effect. */
#ifndef APP_POLICY_FILES_H
#define APP_POLICY_FILES_H

#include "base/options.h"
#include "formats/flow_list.h"
#include "miss_policy.h"

/* Which of the files had content: the flows files, the blocklists, and the rules. */
struct filled_files {
	bool filled[2 * PATH_LIST_MAX + 1];
};

struct policy_files {
	struct filled_files filled;
	struct flow_list flows;
	struct miss_policy misses;
};

/* `ports` is the mask of those that actions may name. Free the files whatever the result. */
bool policy_files_read(struct policy_files *files, const struct options *options, uint32_t ports,
                       FILE *messages);
void policy_files_free(struct policy_files *files);

/* Refuses a pipe, and a file that has been emptied: a download that failed looks like that. */
bool policy_files_can_be_reread(const struct options *options, const struct filled_files *before,
                                FILE *messages);

struct flow_list_options flow_list_options_of(const struct options *options, uint32_t ports);
/* The action for a flow that names none. */
struct action default_flow_action(const struct options *options);

#endif
