/* SPDX-License-Identifier: BSD-3-Clause */
/* cuckooflow check: reads the policy files as a run would, and says what they hold. */
#include <stdlib.h>

#include "base/eal.h"
#include "instance/instance.h"
#include "modes.h"
#include "text/text.h"

#define KINDS (CUCKOOFLOW_ACTION_BALANCE + 1)
#define SORTS (KINDS + CUCKOOFLOW_BOUND_SOURCE_LIMIT + 1)

/* By kind, and after those by bound. */
struct tally {
	uint64_t counts[SORTS];
	struct cuckooflow_action samples[SORTS];
};

struct findings {
	const char *rules_path;
	struct tally flows;
	struct tally rules;
};

static void print_count(const char *name, uint64_t count)
{
	char text[COUNT_TEXT_SIZE];

	printf("%s: %s\n", name, format_count(text, count));
}

static void print_by_family(const char *name, const size_t counts[2])
{
	char texts[3][COUNT_TEXT_SIZE];

	printf("%s: %s (%s IPv4, %s IPv6)\n", name, format_count(texts[0], counts[0] + counts[1]),
	       format_count(texts[1], counts[0]), format_count(texts[2], counts[1]));
}

static void tally_add(struct tally *tally, const struct cuckooflow_action *action)
{
	const unsigned sort = action->bound ? KINDS + action->bound : action->kind;

	tally->counts[sort]++;
	tally->samples[sort] = *action;
}

static void print_tally(const struct tally *tally)
{
	for (unsigned sort = 0; sort < SORTS; sort++) {
		char name[CUCKOOFLOW_ACTION_TEXT_SIZE + 2] = "  ";

		cuckooflow_action_format(name + 2, &tally->samples[sort]);
		if (tally->counts[sort] > 0)
			print_count(strtok(name, ":"), tally->counts[sort]);
	}
}

static void on_flow(void *findings, const struct cuckooflow_action *action)
{
	tally_add(&((struct findings *)findings)->flows, action);
}

static void on_rule(void *context, const struct cuckooflow_action *action, uint32_t line,
                    uint32_t hidden_by)
{
	struct findings *findings = context;

	if (hidden_by)
		report("%s:%u: warning: this rule never matches, since %s:%u takes all its "
		       "packets first; move it above that one, or delete it",
		       findings->rules_path, line, findings->rules_path, hidden_by);
	tally_add(&findings->rules, action);
}

/* Returns false, having reported why, if a run would have no room for the flows. */
static bool describe(const struct cuckooflow_policy *policy, const struct options *options)
{
	struct findings findings = {options->rules};
	struct cuckooflow_summary summary = {sizeof(summary), on_flow, on_rule, &findings};

	cuckooflow_policy_describe(policy, &summary, NULL);
	if (options->table == CUCKOOFLOW_TABLE_RTE_HASH &&
	    summary.flows[0] + summary.flows[1] > options->capacity) {
		report("the flows do not fit, and rte_hash does not grow; raise --capacity");
		return false;
	}
	if (options->flows.count > 0)
		print_by_family("flows", summary.flows);
	print_tally(&findings.flows);
	if (summary.repeated_flows > 0)
		print_count("  repeated rows, counted once", summary.repeated_flows);
	if (options->rules)
		print_count("rules", summary.rules);
	print_tally(&findings.rules);
	if (summary.limiting_rules > 0)
		print_count("  with limits on connections", summary.limiting_rules);
	if (options->blocklists.count > 0) {
		print_by_family("blocked hosts", summary.blocked_hosts);
		print_by_family("blocked prefixes", summary.blocked_prefixes);
	}
	if (summary.lists > 0) {
		print_count("named lists", summary.lists);
		print_by_family("  entries", summary.listed);
	}
	return true;
}

int run_check(const struct options *options)
{
	const struct cuckooflow_files files = policy_files_of(options);
	struct cuckooflow_policy *policy = NULL;
	struct engine_options engine;
	char *messages = NULL;
	bool good;

	if (options->flows.count == 0 && !options->rules && options->blocklists.count == 0 &&
	    options->lists.count == 0 && !options->config) {
		report("check needs a file to check: give --flows, --rules, --blocklist, --list or "
		       "--config");
		return EXIT_USAGE;
	}
	if (!eal_start_if_needed(options))
		return EXIT_FAILED;
	if (engine_options_init(&engine, options, CUCKOOFLOW_ALL_PORTS))
		cuckooflow_policy_read(&engine.config, &files, &policy, &messages);
	report_lines(messages);
	good = policy && describe(policy, options);
	cuckooflow_policy_free(policy);
	eal_stop();
	return good ? EXIT_DONE : EXIT_FAILED;
}
