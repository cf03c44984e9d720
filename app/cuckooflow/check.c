/* SPDX-License-Identifier: BSD-3-Clause */
/* cuckooflow check: reads the policy files as a run would, and says what they hold. */
#include <stdlib.h>

#include "base/eal.h"
#include "engine/policy_files.h"
#include "instance/engine_options.h"
#include "modes.h"

/* By kind, and after those by bound. */
struct tally {
	uint64_t actions[ACTION_KINDS + BOUNDS];
};

static void print_count(const char *before, uint64_t count, const char *after)
{
	char text[COUNT_TEXT_SIZE];

	printf("%s%s%s", before, format_count(text, count), after);
}

static void print_by_family(const char *name, const size_t counts[FAMILY_COUNT])
{
	print_count(name, counts[FAMILY_IPV4] + counts[FAMILY_IPV6], "");
	print_count(" (", counts[FAMILY_IPV4], " IPv4");
	print_count(", ", counts[FAMILY_IPV6], " IPv6)\n");
}

static void tally_add(struct tally *tally, const struct action *action)
{
	tally->actions[action->bound ? ACTION_KINDS + action->bound : action->kind]++;
}

static void print_tally(const struct tally *tally)
{
	for (unsigned kind = 0; kind < ACTION_KINDS + BOUNDS; kind++) {
		if (tally->actions[kind] > 0) {
			printf("  %s: ", kind >= ACTION_KINDS
			                         ? action_bound_name(kind - ACTION_KINDS)
			                         : action_kind_name(kind));
			print_count("", tally->actions[kind], "\n");
		}
	}
}

static void describe_flows(const struct flow_list *flows)
{
	struct tally tally = {0};

	for (size_t i = 0; i < flows->count; i++)
		tally_add(&tally, &flows->rows[i].action);
	print_by_family("flows: ", flows->family_counts);
	print_tally(&tally);
	if (flows->repeats > 0)
		print_count("  repeated rows, counted once: ", flows->repeats, "\n");
}

static void describe_rules(const struct rules *rules, const char *path)
{
	struct tally tally = {0};

	for (uint32_t i = 0; i < rules->count; i++) {
		const uint32_t cover = rules_find_cover(rules, i);

		if (cover != NO_RULE)
			report("%s:%u: warning: this rule never matches, since %s:%u takes all its "
			       "packets first; move it above that one, or delete it",
			       path, rules->list[i].line, path, rules->list[cover].line);
		tally_add(&tally, &rules->list[i].action);
	}
	print_count("rules: ", rules->count, "\n");
	print_tally(&tally);
}

static void describe_blocklist(const struct blocklist *blocklist)
{
	struct blocklist_stats stats = blocklist_stats(blocklist);

	print_by_family("blocked hosts: ", stats.hosts);
	print_by_family("blocked prefixes: ", stats.prefixes);
}

static void describe_lists(const struct policy *policy)
{
	size_t counts[FAMILY_COUNT] = {0};

	for (size_t i = 0; i < policy->list_count; i++) {
		struct blocklist_stats stats = blocklist_stats(policy->lists[i]);

		for (unsigned family = 0; family < FAMILY_COUNT; family++)
			counts[family] += stats.hosts[family] + stats.prefixes[family];
	}
	print_count("named lists: ", policy->list_count, "\n");
	print_by_family("  entries: ", counts);
}

static bool fits_table(const struct flow_list *flows, const struct options *options)
{
	if (options->table != CUCKOOFLOW_TABLE_RTE_HASH || flows->count <= options->capacity)
		return true;
	report("the flows do not fit, and rte_hash does not grow; raise --capacity");
	return false;
}

/* Reports what is wrong or doubtful. NULL if a run would refuse the files. */
static struct cuckooflow_policy *read_policy(const struct options *options)
{
	struct cuckooflow_files files = policy_files_of(options);
	struct cuckooflow_policy *policy = NULL;
	struct engine_options engine;
	char *messages = NULL;

	if (engine_options_init(&engine, options, ACTION_ANY_PORT))
		cuckooflow_policy_read(&engine.config, &files, &policy, &messages);
	report_lines(messages);
	return policy;
}

int run_check(const struct options *options)
{
	struct cuckooflow_policy *policy;
	bool good;

	if (options->flows.count == 0 && !options->rules && options->blocklists.count == 0 &&
	    options->lists.count == 0 && !options->config) {
		report("check needs a file to check: give --flows, --rules, --blocklist, --list or "
		       "--config");
		return EXIT_USAGE;
	}
	if (!eal_start_if_needed(options))
		return EXIT_FAILED;
	policy = read_policy(options);
	good = policy && fits_table(&policy->flows, options);
	if (good && options->flows.count > 0)
		describe_flows(&policy->flows);
	if (good && options->rules)
		describe_rules(&policy->misses.rules, options->rules);
	if (good && policy->misses.blocklist)
		describe_blocklist(policy->misses.blocklist);
	if (good && policy->misses.list_count > 0)
		describe_lists(&policy->misses);
	cuckooflow_policy_free(policy);
	eal_stop();
	return good ? EXIT_DONE : EXIT_FAILED;
}
