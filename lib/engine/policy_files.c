/* SPDX-License-Identifier: BSD-3-Clause */
#include "engine/policy_files.h"

#include <errno.h>
#include <stdlib.h>

#include "engine/config.h"
#include "engine/message.h"
#include "formats/blocklist_file.h"
#include "formats/rules_file.h"

/* One bad file does not hide what is wrong with the next. */
static bool read_files(struct cuckooflow_policy *policy, const struct engine_config *config,
                       const struct cuckooflow_files *files, FILE *messages)
{
	const struct cuckooflow_config *given = &config->given;
	const struct flow_list_options flows = {.default_action = config->flow_action,
	                                        .ports = given->ports,
	                                        .max_flows = given->max_flows,
	                                        .stream = files->flows_stream,
	                                        .bidirectional = given->bidirectional,
	                                        .key_options = config->key_options,
	                                        .needs_action_column = files->needs_actions};
	const struct rule_list_options rules = {given->ports, config->key_options};
	struct policy *misses = &policy->misses;
	bool good =
		flow_list_read(&policy->flows, files->flows, files->flows_count, &flows, messages);

	if (files->rules) {
		misses->rules = rules_load(files->rules, &rules, config->node, messages);
		good = misses->rules &&
		       (given->learn ||
		        rules_need_no_entries(misses->rules, files->rules, messages)) &&
		       good;
	}
	if (files->blocklists_count > 0) {
		misses->blocklist = blocklist_load(files->blocklists, files->blocklists_count,
		                                   config->node, messages);
		good = misses->blocklist && good;
	}
	return good;
}

static int check_files(const struct cuckooflow_files *files, char **message)
{
	if (!IS_SIZED(files))
		return fail(message, -EINVAL, UNSIZED_PROBLEM);
	if (files->flows_count > UINT16_MAX || (files->flows_stream && files->flows_count != 1))
		return fail(
			message, -EINVAL,
			"flows_count is out of range; give 1 with a stream, and at most 65,535");
	if ((files->rules || files->blocklists_count > 0) && !eal_is_running())
		return fail(message, -EINVAL, "rules and blocklists" NEEDS_DPDK);
	return 0;
}

int cuckooflow_policy_read(const struct cuckooflow_config *given,
                           const struct cuckooflow_files *files, struct cuckooflow_policy **policy,
                           char **message)
{
	struct cuckooflow_policy *made = calloc(1, sizeof(*made));
	struct engine_config config;
	FILE *messages = NULL;
	char *text = NULL;
	size_t size = 0;
	int error = engine_config_read(&config, given, message);

	*policy = NULL;
	error = error ? error : check_files(files, message);
	if (!error && made && (!files->rules || (made->misses.rules_path = strdup(files->rules))))
		messages = open_memstream(&text, &size);
	if (!messages) {
		if (IS_SIZED(files) && files->flows_stream)
			fclose(files->flows_stream);
		cuckooflow_policy_free(made);
		return error ? error : conclude(message, -ENOMEM);
	}
	if (read_files(made, &config, files, messages))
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
