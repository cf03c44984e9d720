/* SPDX-License-Identifier: BSD-3-Clause */
/* Reading a policy from files, or building it from parts in memory. */
#include <errno.h>
#include <stdlib.h>

#include "engine/control.h"
#include "formats/blocklist_file.h"
#include "formats/rules_file.h"

/* Each FIB may take one of DPDK's 32 heaps, and a reload or a diff holds two policies. */
#define LIST_FIBS_MAX 8U
/* In a shorter file, an ordinary edit may remove a large share. */
#define SHRINK_JUDGED_FROM 100U

/* `place` is the file's in `files->entries`. */
static bool kept_enough(const struct cuckooflow_files *files, const char *path, size_t place,
                        uint64_t count, FILE *messages)
{
	const uint64_t before =
		files->entries && files->entries_before ? files->entries_before[place] : 0;
	char counts[2][COUNT_TEXT_SIZE];

	if (files->entries)
		files->entries[place] = count;
	if (count == 0 ? before == 0
	               : before < SHRINK_JUDGED_FROM || 100 * count >= files->least_kept * before)
		return true;
	write_line(messages,
	           "%s: its entries went from %s to %s%s; fetch or write it again, or if that is "
	           "meant, use reload --force",
	           path, format_count(counts[0], before), format_count(counts[1], count),
	           count ? ", which is a greater loss than --max-shrink allows" : "");
	return false;
}

/* Once all files have been read well, since a bad row is not counted. */
static bool check_tables(const struct policy *policy, const struct cuckooflow_files *files,
                         FILE *messages)
{
	const size_t last = files->flows_count + files->blocklists_count + files->lists_count;
	bool good = true;

	for (size_t i = 0; files->entries && i < files->flows_count; i++)
		good &= kept_enough(files, files->flows[i], i, files->entries[i], messages);
	if (files->rules)
		good &= kept_enough(files, files->rules, last, policy->rules.count, messages);
	return good;
}

/* Gives the distinct names, in the order of the lists that it makes. */
static bool read_lists(struct policy *policy, const struct cuckooflow_files *files, int node,
                       const char *names[RULE_LISTS_MAX], FILE *messages)
{
	struct blocklist_options options = {messages, node, LIST_FIBS_MAX};
	bool good = true;

	for (size_t first = 0; first < files->lists_count; first++) {
		const char *paths[RULE_LISTS_MAX];
		size_t places[RULE_LISTS_MAX];
		struct blocklist *list;
		size_t count = 0;

		for (size_t i = 0; i < files->lists_count && (i <= first || count > 0); i++) {
			if (strcmp(files->lists[i].name, files->lists[first].name) != 0)
				continue;
			if (i < first)
				break;
			places[count] = files->flows_count + files->blocklists_count + i;
			paths[count++] = files->lists[i].path;
		}
		if (count == 0)
			continue;
		names[policy->list_count] = files->lists[first].name;
		list = blocklist_load(paths, count, &options);
		policy->lists[policy->list_count++] = list;
		good = list && good;
		for (size_t i = 0; list && i < count; i++)
			good &= kept_enough(files, paths[i], places[i], list->files[i].entries,
			                    messages);
	}
	return good;
}

static void warn_of_unused_lists(const struct policy *policy, const struct cuckooflow_files *files,
                                 const char *const names[], FILE *messages)
{
	const struct byte_set *named = policy->rules.lists_named;

	for (size_t i = 0; i < policy->list_count; i++) {
		if (!byte_set_has(&named[END_SRC], i) && !byte_set_has(&named[END_DST], i))
			warn_at(&(struct problems){messages},
			        files->rules ? files->rules : files->lists[0].path, 0,
			        "no rule names list:%s, so it has no effect; write a rule with it, "
			        "or give its file as a --blocklist",
			        names[i]);
	}
}

static struct flow_list_options flow_options(const struct engine_config *config)
{
	return (struct flow_list_options){.default_action = config->flow_action,
	                                  .ports = config->given.ports,
	                                  .max_flows = config->given.max_flows,
	                                  .bidirectional = config->given.bidirectional,
	                                  .key_options = config->key_options};
}

static struct rules_options rule_options(const struct engine_config *config,
                                         const char *const names[], size_t count)
{
	return (struct rules_options){config->given.ports,
	                              {config->key_options, names, count},
	                              config->given.learn,
	                              config->node,
	                              .is_stateful = config->given.stateful};
}

static bool read_flows(struct flow_list *list, const struct engine_config *config,
                       const struct cuckooflow_files *files, FILE *messages)
{
	struct flow_list_options flows = flow_options(config);
	char text[CUCKOOFLOW_ACTION_TEXT_SIZE];
	const char *problem;

	flows.stream = files->flows_stream;
	flows.entries = files->entries;
	flows.gives_action = files->action.kind != CUCKOOFLOW_ACTION_NONE;
	flows.needs_action_column = files->needs_actions && !flows.gives_action;
	flows.default_action = flows.gives_action ? files->action : flows.default_action;
	flows.gives_ttl = files->has_ttl;
	flows.default_ttl = files->has_ttl ? ttl_seconds(files->ttl) : 0;
	problem = cuckooflow_action_check(&flows.default_action, flows.ports);
	if (problem)
		write_line(messages, "action '%s' %s",
		           cuckooflow_action_format(text, &files->action), problem);
	return flow_list_read(list, files->flows, files->flows_count, &flows, messages) && !problem;
}

/* One bad file does not hide what is wrong with the next. */
static bool read_files(struct cuckooflow_policy *policy, const struct engine_config *config,
                       const struct cuckooflow_files *files, FILE *messages)
{
	const char *names[RULE_LISTS_MAX];
	struct blocklist_options blocking = {messages, config->node, FAMILY_COUNT,
	                                     .warns_of_private_ranges = true};
	struct rules_options rules;
	struct policy *misses = &policy->misses;
	bool good = read_flows(&policy->flows, config, files, messages);

	good = read_lists(misses, files, config->node, names, messages) && good;
	rules = rule_options(config, names, misses->list_count);
	if (files->rules)
		good = rules_load(&misses->rules, files->rules, &rules, messages) && good;
	if (files->blocklists_count > 0) {
		misses->blocklist =
			blocklist_load(files->blocklists, files->blocklists_count, &blocking);
		good = misses->blocklist && good;
	}
	for (size_t i = 0; misses->blocklist && i < files->blocklists_count; i++)
		good &= kept_enough(files, files->blocklists[i], files->flows_count + i,
		                    misses->blocklist->files[i].entries, messages);
	good = good && check_tables(misses, files, messages);
	if (good && files->lists_count > 0)
		warn_of_unused_lists(misses, files, names, messages);
	return good;
}

static bool build_parts(struct cuckooflow_policy *policy, const struct engine_config *config,
                        const struct cuckooflow_parts *parts, FILE *messages)
{
	const struct flow_list_options flows = flow_options(config);
	const char *names[RULE_LISTS_MAX];
	struct rules_options rules = rule_options(config, names, parts->lists_count);
	struct policy *misses = &policy->misses;
	struct blocklist_options lists = {messages, config->node, LIST_FIBS_MAX};
	bool good =
		flow_list_build(&policy->flows, parts->flows, parts->flows_count, &flows, messages);

	for (size_t i = 0; i < parts->lists_count; i++) {
		names[misses->list_count++] = parts->lists[i].name;
		misses->lists[i] = blocklist_build(&parts->lists[i], 1, &lists);
		good = misses->lists[i] && good;
	}
	rules.given = parts->rules;
	rules.given_count = parts->rules_count;
	if (parts->rules_count > 0)
		good = rules_load(&misses->rules, misses->rules_path, &rules, messages) && good;
	if (parts->blocklists_count == 0)
		return good;
	lists.fibs_left = FAMILY_COUNT;
	misses->blocklist = blocklist_build(parts->blocklists, parts->blocklists_count, &lists);
	return misses->blocklist && good;
}

static int check_list_counts(size_t lists, size_t blocklists, char **message)
{
	if (lists > RULE_LISTS_MAX || blocklists > BLOCKLIST_FILES_MAX)
		return fail(message, -EINVAL,
		            "there are too many lists; give at most 255 named ones, and 4,096 "
		            "blocklists");
	if (lists + blocklists > 0 && !eal_is_running())
		return fail(message, -EINVAL, "lists and blocklists" NEEDS_DPDK);
	return 0;
}

static int check_files(const struct cuckooflow_files *files, char **message)
{
	if (!IS_SIZED(files))
		return fail(message, -EINVAL, UNSIZED_PROBLEM);
	if (files->flows_count > UINT16_MAX || (files->flows_stream && files->flows_count != 1))
		return fail(
			message, -EINVAL,
			"flows_count is out of range; give 1 with a stream, and at most 65,535");
	if (files->least_kept > 100)
		return fail(message, -EINVAL, "least_kept is a percentage; give 0 to 100");
	return check_list_counts(files->lists_count, files->blocklists_count, message);
}

static bool have_own_names(const struct cuckooflow_addresses lists[], size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (!lists[i].name)
			return false;
		for (size_t k = 0; k < i; k++) {
			if (strcmp(lists[i].name, lists[k].name) == 0)
				return false;
		}
	}
	return true;
}

static int check_parts(const struct cuckooflow_parts *parts, char **message)
{
	int error = IS_SIZED(parts) ? check_list_counts(parts->lists_count, parts->blocklists_count,
	                                                message)
	                            : fail(message, -EINVAL, UNSIZED_PROBLEM);

	if (!error && !(have_own_names(parts->lists, parts->lists_count) &&
	                have_own_names(parts->blocklists, parts->blocklists_count)))
		return fail(message, -EINVAL,
		            "a list has no name, or another's; give each its own");
	return error;
}

/* From either `files` or `parts`, which have been checked. */
static int make_policy(const struct engine_config *config, const struct cuckooflow_files *files,
                       const struct cuckooflow_parts *parts, struct cuckooflow_policy **policy,
                       char **message)
{
	const char *rules_path = files ? files->rules : "rules";
	const size_t lists = files ? files->lists_count : parts->lists_count;
	struct cuckooflow_policy *made = calloc(1, sizeof(*made));
	FILE *messages;
	char *text = NULL;
	size_t size = 0;

	if (!made || !(made->misses.lists = calloc(lists + 1, sizeof(void *))) ||
	    (rules_path && !(made->misses.rules_path = strdup(rules_path))) ||
	    !(messages = open_memstream(&text, &size))) {
		cuckooflow_policy_free(made);
		return conclude(message, -ENOMEM);
	}
	if (files ? read_files(made, config, files, messages)
	          : build_parts(made, config, parts, messages))
		*policy = made;
	else
		cuckooflow_policy_free(made);
	fclose(messages);
	if (text && size > 0) /* without the last line's end */
		fail(message, 0, "%.*s", (int)size - 1, text);
	free(text);
	return *policy ? 0 : -EINVAL;
}

int cuckooflow_policy_read(const struct cuckooflow_config *config,
                           const struct cuckooflow_files *files, struct cuckooflow_policy **policy,
                           char **message)
{
	struct engine_config checked;
	int error = engine_config_read(&checked, config, message);

	*policy = NULL;
	error = error ? error : check_files(files, message);
	if (!error && (error = make_policy(&checked, files, NULL, policy, message)) != -ENOMEM)
		return error;
	/* The stream's reader has not run. */
	if (IS_SIZED(files) && files->flows_stream)
		fclose(files->flows_stream);
	return error;
}

int cuckooflow_policy_build(const struct cuckooflow_config *config,
                            const struct cuckooflow_parts *parts, struct cuckooflow_policy **policy,
                            char **message)
{
	struct engine_config checked;
	int error = engine_config_read(&checked, config, message);

	*policy = NULL;
	error = error ? error : check_parts(parts, message);
	return error ? error : make_policy(&checked, NULL, parts, policy, message);
}

void cuckooflow_policy_free(struct cuckooflow_policy *policy)
{
	if (!policy)
		return;
	flow_list_free(&policy->flows);
	policy_free(&policy->misses);
	free(policy);
}
