/* SPDX-License-Identifier: BSD-3-Clause */
#include "engine/policy_files.h"

#include <errno.h>
#include <stdlib.h>

#include "engine/config.h"
#include "engine/message.h"
#include "formats/blocklist_file.h"
#include "formats/feed_checks.h"
#include "formats/rules_file.h"

/* Each FIB may take one of DPDK's 32 heaps, and a reload or a diff holds two policies. */
#define LIST_FIBS_MAX 8U

static bool kept_enough(const struct cuckooflow_files *files, const char *path, uint64_t count,
                        const uint64_t *before, size_t place, FILE *messages)
{
	struct problems problems = {messages};

	if (before)
		file_check_shrinkage(path, before[place], count, files->least_kept, &problems);
	return problems.count == 0;
}

/* `place` is the file's in `files->entries`. */
static bool check_feed(const struct blocklist_facts *facts, const struct cuckooflow_files *files,
                       size_t place, FILE *messages)
{
	struct problems problems = {messages};

	feed_check_whole(facts, &problems);
	if (place < files->blocklists_count)
		feed_warn_of_private_ranges(facts, &problems);
	if (files->entries)
		files->entries[place] = facts->entries;
	return problems.count == 0 && kept_enough(files, facts->path, facts->entries,
	                                          files->entries_before, place, messages);
}

/* Once all files have been read well, since a bad row is not counted. */
static bool check_tables(const struct policy *policy, const struct cuckooflow_files *files,
                         FILE *messages)
{
	bool good = true;

	if (files->rules)
		files->rows[files->flows_count] =
			policy_first_blocklist(policy) - POLICY_FIRST_RULE;
	for (size_t i = 0; i < files->flows_count + (files->rules != NULL); i++)
		good &= kept_enough(files, i < files->flows_count ? files->flows[i] : files->rules,
		                    files->rows[i], files->rows_before, i, messages);
	return good;
}

/* Gives the distinct names, in the order of the lists that it makes. */
static bool read_lists(struct policy *policy, const struct cuckooflow_files *files, int node,
                       const char *names[RULE_LISTS_MAX], FILE *messages)
{
	unsigned fibs_left = LIST_FIBS_MAX;
	bool good = true;

	policy->lists = calloc(files->lists_count + 1, sizeof(void *));
	if (!policy->lists)
		return problem_no_memory(&(struct problems){messages},
		                         files->rules ? files->rules : "");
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
			places[count] = files->blocklists_count + i;
			paths[count++] = files->lists[i].path;
		}
		if (count == 0)
			continue;
		names[policy->list_count] = files->lists[first].name;
		list = blocklist_load(paths, count, node, &fibs_left, messages);
		policy->lists[policy->list_count++] = list;
		good = list && good;
		for (size_t i = 0; list && i < count; i++)
			good = check_feed(blocklist_facts(list, i), files, places[i], messages) &&
			       good;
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

static bool read_flows(struct flow_list *list, const struct engine_config *config,
                       const struct cuckooflow_files *files, FILE *messages)
{
	const struct cuckooflow_config *given = &config->given;
	struct flow_list_options flows = {.default_action = config->flow_action,
	                                  .ports = given->ports,
	                                  .max_flows = given->max_flows,
	                                  .stream = files->flows_stream,
	                                  .bidirectional = given->bidirectional,
	                                  .key_options = config->key_options,
	                                  .needs_action_column =
	                                          files->needs_actions && !files->action,
	                                  .entries = files->rows,
	                                  .gives_action = files->action != NULL,
	                                  .gives_ttl = files->ttl != NULL};
	const char *bad_action =
		files->action ? action_parse(files->action, given->ports, &flows.default_action)
			      : NULL;
	const char *bad_ttl = files->ttl ? parse_ttl(files->ttl, &flows.default_ttl) : NULL;

	if (bad_action)
		write_line(messages, "action '%s' %s", files->action, bad_action);
	if (bad_ttl)
		write_line(messages, "ttl '%s' %s", files->ttl, bad_ttl);
	return flow_list_read(list, files->flows, files->flows_count, &flows, messages) &&
	       !bad_action && !bad_ttl;
}

/* One bad file does not hide what is wrong with the next. */
static bool read_files(struct cuckooflow_policy *policy, const struct engine_config *config,
                       const struct cuckooflow_files *files, FILE *messages)
{
	const struct cuckooflow_config *given = &config->given;
	const char *names[RULE_LISTS_MAX];
	struct rules_options rules = {
		given->ports, {config->key_options, names}, given->learn, config->node};
	struct policy *misses = &policy->misses;
	bool good = read_flows(&policy->flows, config, files, messages);

	good = read_lists(misses, files, config->node, names, messages) && good;
	rules.patterns.list_count = misses->list_count;
	if (files->rules)
		good = rules_load(&misses->rules, files->rules, &rules, messages) && good;
	if (files->blocklists_count > 0) {
		misses->blocklist =
			blocklist_load(files->blocklists, files->blocklists_count, config->node,
		                       &(unsigned){FAMILY_COUNT}, messages);
		good = misses->blocklist && good;
	}
	for (size_t i = 0; misses->blocklist && i < files->blocklists_count; i++)
		good = check_feed(blocklist_facts(misses->blocklist, i), files, i, messages) &&
		       good;
	good = good && (!files->rows || check_tables(misses, files, messages));
	if (good && files->lists_count > 0)
		warn_of_unused_lists(misses, files, names, messages);
	return good;
}

/* All zero if the size is that of no release. */
static struct cuckooflow_files in_full(const struct cuckooflow_files *given)
{
	struct cuckooflow_files files = {0};

	if (IS_SIZED(given) || given->size == offsetof(struct cuckooflow_files, rows))
		memcpy(&files, given, given->size);
	return files;
}

static int check_files(const struct cuckooflow_files *files, char **message)
{
	if (files->size == 0)
		return fail(message, -EINVAL, UNSIZED_PROBLEM);
	if (files->flows_count > UINT16_MAX || (files->flows_stream && files->flows_count != 1))
		return fail(
			message, -EINVAL,
			"flows_count is out of range; give 1 with a stream, and at most 65,535");
	if (files->lists_count > RULE_LISTS_MAX || files->blocklists_count > BLOCKLIST_FILES_MAX)
		return fail(message, -EINVAL,
		            "there are too many lists; give at most 255 named ones, and 4,096 "
		            "blocklists");
	if (files->least_kept > 100)
		return fail(message, -EINVAL, "least_kept is a percentage; give 0 to 100");
	if ((files->blocklists_count > 0 || files->lists_count > 0) && !eal_is_running())
		return fail(message, -EINVAL, "lists and blocklists" NEEDS_DPDK);
	return 0;
}

int cuckooflow_policy_read(const struct cuckooflow_config *config,
                           const struct cuckooflow_files *named, struct cuckooflow_policy **policy,
                           char **message)
{
	const struct cuckooflow_files whole = in_full(named);
	const struct cuckooflow_files *files = &whole;
	struct cuckooflow_policy *made = calloc(1, sizeof(*made));
	struct engine_config checked;
	FILE *messages = NULL;
	char *text = NULL;
	size_t size = 0;
	int error = engine_config_read(&checked, config, message);

	*policy = NULL;
	error = error ? error : check_files(files, message);
	if (!error && made && (!files->rules || (made->misses.rules_path = strdup(files->rules))))
		messages = open_memstream(&text, &size);
	if (!messages) {
		if (files->flows_stream)
			fclose(files->flows_stream);
		cuckooflow_policy_free(made);
		return error ? error : conclude(message, -ENOMEM);
	}
	if (read_files(made, &checked, files, messages))
		*policy = made;
	else
		cuckooflow_policy_free(made);
	fclose(messages);
	if (text && size > 0)
		fail(message, 0, "%.*s", (int)size - 1, text); /* without the last line's end */
	free(text);
	return *policy ? 0 : -EINVAL;
}

void cuckooflow_policy_free(struct cuckooflow_policy *policy)
{
	if (!policy)
		return;
	flow_list_free(&policy->flows);
	policy_free(&policy->misses);
	free(policy);
}
