/* SPDX-License-Identifier: BSD-3-Clause */
#include "policy_files.h"

#include <errno.h>
#include <sys/stat.h>

#include "policy/action_set.h"

struct action default_flow_action(const struct options *options)
{
	if (options->flow_action.kind == ACTION_NONE)
		return (struct action){.kind = ACTION_PASS};
	return options->flow_action;
}

static bool option_ports_exist(const struct options *options, uint32_t ports, FILE *messages)
{
	const struct {
		const char *name;
		const struct action *action;
	} actions[] = {{"flow", &options->flow_action},
	               {"default", &options->default_action},
	               {"non-ip", &options->non_ip_action},
	               {"malformed", &options->malformed_action}};
	char text[ACTION_TEXT_SIZE];

	for (size_t i = 0; i < ARRAY_SIZE(actions); i++) {
		const char *problem = action_check_ports(actions[i].action, ports);

		if (problem) {
			report_to(messages, "--%s-action '%s' %s", actions[i].name,
			          action_format(text, actions[i].action), problem);
			return false;
		}
	}
	return true;
}

/* Without an entry there is nothing to count a flow's packets in. */
static bool cutoffs_can_count(const struct rules *rules, const struct options *options,
                              FILE *messages)
{
	size_t count;
	const struct rule *list = rules_list(rules, &count);
	/* Only a --config file tells `check` whether the run will learn. */
	bool may_learn = options->learn || (options->mode == MODE_CHECK && !options->config);

	for (size_t i = 0; i < count && !may_learn; i++) {
		if (list[i].action.has_cutoff) {
			report_to(
				messages,
				"%s:%u: cutoff in a rule needs an entry for each flow; add --learn",
				options->rules, list[i].line);
			return false;
		}
	}
	return true;
}

struct flow_list_options flow_list_options_of(const struct options *options, uint32_t ports)
{
	return (struct flow_list_options){
		.default_action = default_flow_action(options),
		.ports = ports,
		.max_flows = options->max_flows,
		.bidirectional = options->bidirectional,
		.needs_action_column = options->flow_action.kind == ACTION_NONE &&
	                               (options->rules || options->blocklists.count > 0)};
}

/* In the order of struct filled_files. NULL past the last. */
static const char *path_at(const struct options *options, size_t i)
{
	if (i < options->flows.count)
		return options->flows.paths[i];
	i -= options->flows.count;
	if (i < options->blocklists.count)
		return options->blocklists.paths[i];
	return i == options->blocklists.count ? options->rules : NULL;
}

bool policy_files_can_be_reread(const struct options *options, const struct filled_files *before,
                                FILE *messages)
{
	const char *path;

	for (size_t i = 0; (path = path_at(options, i)); i++) {
		struct stat status;

		if (stat(path, &status) != 0)
			continue; /* reading it will say why */
		if (!S_ISREG(status.st_mode)) {
			report_to(messages,
			          "%s: only a regular file can be read again; start with one",
			          path);
			return false;
		}
		if (before->filled[i] && status.st_size == 0) {
			report_to(
				messages,
				"%s: the file is now empty; if that is meant, put a header in it, "
				"or in a blocklist a comment",
				path);
			return false;
		}
	}
	return true;
}

static struct filled_files find_filled(const struct options *options)
{
	struct filled_files found = {0};
	struct stat status;
	const char *path;

	for (size_t i = 0; (path = path_at(options, i)); i++)
		found.filled[i] = stat(path, &status) != 0 || status.st_size > 0;
	return found;
}

/* The table would refuse them too, but `check` has none, and a rule's action enters it late. */
static bool actions_fit(const struct policy_files *files, const struct options *options,
                        FILE *messages)
{
	const struct rule *rules = NULL;
	size_t rule_count = 0;
	struct action_set set;
	int result;

	if (files->misses.rules && options->learn)
		rules = rules_list(files->misses.rules, &rule_count);
	if (files->flows.count + rule_count <= ACTION_IDS_MAX)
		return true;
	result = action_set_init(&set);
	for (size_t i = 0; result >= 0 && i < files->flows.count; i++)
		result = action_set_intern(&set, &files->flows.rows[i].action);
	for (size_t i = 0; result >= 0 && i < rule_count; i++)
		result = action_set_intern(&set, &rules[i].action);
	action_set_free(&set);
	if (result == -E2BIG)
		report_to(messages, "the files have more than 65,535 different actions; use fewer");
	return result != -E2BIG;
}

bool policy_files_read(struct policy_files *files, const struct options *options, uint32_t ports,
                       FILE *messages)
{
	const struct path_list *lists = &options->blocklists;
	const struct flow_list_options flows = flow_list_options_of(options, ports);
	struct miss_policy *misses = &files->misses;
	bool good;

	*files = (struct policy_files){.filled = find_filled(options),
	                               .misses.fallback = {options->default_action, ""}};
	if (!option_ports_exist(options, ports, messages))
		return false;
	/* One bad file does not hide what is wrong with the next. */
	good = flow_list_read(&files->flows, options->flows.paths, options->flows.count, &flows,
	                      messages);
	if (options->rules) {
		misses->rules = rules_load(options->rules, ports, NUMA_NODE_ANY, messages);
		good = misses->rules && cutoffs_can_count(misses->rules, options, messages) && good;
	}
	if (lists->count > 0) {
		misses->blocklist =
			blocklist_load(lists->paths, lists->count, NUMA_NODE_ANY, messages);
		good = misses->blocklist && good;
	}
	return good && actions_fit(files, options, messages);
}

void policy_files_free(struct policy_files *files)
{
	flow_list_free(&files->flows);
	miss_policy_free(&files->misses);
}
