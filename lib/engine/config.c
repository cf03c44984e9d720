/* SPDX-License-Identifier: BSD-3-Clause */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "engine/control.h"
#include "memory/huge_pages.h"

#define MAX_FLOWS_DEFAULT 16000000U
#define MAX_FLOWS_LIMIT 1000000000U

static int read_actions(struct engine_config *config, char **message)
{
	const struct cuckooflow_config *given = &config->given;
	const struct {
		const char *name;
		struct cuckooflow_action given;
		uint8_t otherwise;
		struct cuckooflow_action *action;
	} actions[] = {
		{"flow", given->flow_action, CUCKOOFLOW_ACTION_PASS, &config->flow_action},
		{"default", given->default_action, CUCKOOFLOW_ACTION_PASS, &config->default_action},
		{"non_ip", given->non_ip_action, CUCKOOFLOW_ACTION_PASS, &config->non_ip_action},
		{"malformed", given->malformed_action, CUCKOOFLOW_ACTION_DROP,
	         &config->malformed_action}};

	for (size_t i = 0; i < ARRAY_SIZE(actions); i++) {
		struct cuckooflow_action *action = actions[i].action;
		char text[CUCKOOFLOW_ACTION_TEXT_SIZE];
		const char *problem;

		*action = actions[i].given;
		action->kind = action->kind ? action->kind : actions[i].otherwise;
		problem = cuckooflow_action_check(action, given->ports);
		if (problem)
			return fail(message, -EINVAL, "%s_action '%s' %s", actions[i].name,
			            cuckooflow_action_format(text, action), problem);
	}
	if (config->default_action.bound == CUCKOOFLOW_BOUND_CUTOFF && !given->learn)
		return fail(
			message, -EINVAL,
			"a cutoff as the default_action needs an entry for each flow; set learn");
	if (config->non_ip_action.bound ||
	    config->non_ip_action.kind == CUCKOOFLOW_ACTION_BALANCE ||
	    config->malformed_action.bound ||
	    config->malformed_action.kind == CUCKOOFLOW_ACTION_BALANCE)
		return fail(message, -EINVAL,
		            "non-IP and malformed packets have no flow; give them pass, drop or "
		            "forward");
	return conclude(message, 0);
}

int engine_config_read(struct engine_config *config, const struct cuckooflow_config *given,
                       char **message)
{
	struct cuckooflow_config *kept = &config->given;
	const char *problem;

	if (!IS_SIZED(given))
		return fail(message, -EINVAL, UNSIZED_PROBLEM);
	/* Every table wants a secret, and would report the lack of one as a lack of memory. */
	if (getentropy(&(char){0}, 1) != 0)
		return fail(message, -EINVAL,
		            "cannot get random bytes: %s; allow the getrandom system call",
		            strerror(errno));
	*config = (struct engine_config){
		*given, .node = given->has_numa_node ? (int)given->numa_node : NUMA_NODE_ANY};
	kept->stateful |= given->floods.protect_count > 0;
	kept->learn |= kept->stateful;
	kept->bidirectional |= kept->stateful;
	kept->workers += kept->workers == 0;
	kept->ports = kept->ports ? kept->ports : CUCKOOFLOW_ALL_PORTS;
	if (kept->max_flows == 0)
		kept->max_flows =
			kept->capacity > MAX_FLOWS_DEFAULT ? kept->capacity : MAX_FLOWS_DEFAULT;
	if (kept->workers > CUCKOOFLOW_WORKERS_MAX)
		return fail(message, -EINVAL, "there are too many workers; use at most %u",
		            CUCKOOFLOW_WORKERS_MAX);
	if (kept->max_flows > MAX_FLOWS_LIMIT || kept->capacity > kept->max_flows)
		return fail(message, -EINVAL,
		            "capacity is over max_flows, or that is over 1,000 million; lower it");
	if ((unsigned)kept->table > CUCKOOFLOW_TABLE_RTE_HASH ||
	    (unsigned)kept->prefilter > CUCKOOFLOW_PREFILTER_OFF ||
	    (unsigned)kept->zone > CUCKOOFLOW_ZONE_VNI)
		return fail(
			message, -EINVAL,
			"the table, prefilter or zone is unknown; use a value of its enumeration");
	config->key_options = (struct key_options){given->zone, given->icmp_types};
	problem = given->decap && *given->decap ? decap_parse(given->decap, &config->decap) : NULL;
	if (problem)
		return fail(message, -EINVAL, "decap '%s' %s", given->decap, problem);
	kept->established_timeout *= kept->bidirectional;
	return read_actions(config, message);
}
