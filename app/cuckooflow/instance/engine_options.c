/* SPDX-License-Identifier: BSD-3-Clause */
#include <sys/stat.h>

#include "instance.h"
#include "text/input.h"

static uint64_t micros_of(uint64_t seconds)
{
	return seconds == OPTION_UNSET ? 0 : seconds * MICROS_PER_SECOND;
}

static uint64_t micros_or_never(uint64_t seconds)
{
	return seconds == 0 ? UINT64_MAX : micros_of(seconds);
}

bool engine_options_init(struct engine_options *engine, const struct options *options,
                         uint32_t ports)
{
	struct cuckooflow_config *config = &engine->config;
	const struct {
		const char *name;
		const struct cuckooflow_action *action;
	} actions[] = {{"flow", &options->flow_action},
	               {"default", &options->default_action},
	               {"non-ip", &options->non_ip_action},
	               {"malformed", &options->malformed_action}};

	*config = (struct cuckooflow_config){
		.size = sizeof(*config),
		.ports = ports,
		.stateful = options->stateful,
		.talkers = options->talkers,
		.learn = options->learn,
		.bidirectional = options->bidirectional,
		.idle_timeout = micros_of(options->idle_timeout),
		.active_timeout = micros_of(options->active_timeout),
		.close_timeout = micros_of(options->close_timeout),
		.established_timeout = micros_or_never(options->established_timeout),
		.answered_timeout = micros_or_never(options->answered_timeout),
		.floating_states = options->floating_states,
		.flow_action = options->flow_action,
		.default_action = options->default_action,
		.non_ip_action = options->non_ip_action,
		.malformed_action = options->malformed_action,
		.decap = decap_format(engine->decap, &options->decap),
		.zone = options->key_options.zone,
		.icmp_types = options->key_options.icmp_types,
		.table = options->table,
		.prefilter = options->prefilter,
		.capacity = options->capacity == OPTION_UNSET ? 0 : options->capacity,
		.max_flows = options->max_flows,
		.floods = {options->protect.prefixes, options->protect.count,
	                   options->trust.prefixes, options->trust.count,
	                   options->flood_threshold[0], options->flood_threshold[1],
	                   options->on_flood == ON_FLOOD_REPORT}};
	for (size_t i = 0; i < ARRAY_SIZE(actions); i++) {
		const struct cuckooflow_action *action = actions[i].action;
		const char *problem = action->kind ? cuckooflow_action_check(action, ports) : NULL;

		if (problem) {
			report("--%s-action '%s' %s", actions[i].name, ACTION_TEXT(action),
			       problem);
			return false;
		}
	}
	return true;
}

struct cuckooflow_files policy_files_of(const struct options *options)
{
	return (struct cuckooflow_files){
		.size = sizeof(struct cuckooflow_files),
		.flows = options->flows.paths,
		.flows_count = options->flows.count,
		/* A pass that nobody asked for could undo a drop. */
		.needs_actions = options->flow_action.kind == CUCKOOFLOW_ACTION_NONE &&
	                         (options->rules || options->blocklists.count > 0),
		.rules = options->rules,
		.blocklists = options->blocklists.paths,
		.blocklists_count = options->blocklists.count,
		.lists = options->lists.lists,
		.lists_count = options->lists.count};
}

/* NULL past the last. */
static const char *path_at(const struct options *options, size_t i)
{
	if (i < options->flows.count)
		return options->flows.paths[i];
	i -= options->flows.count;
	if (i < options->blocklists.count)
		return options->blocklists.paths[i];
	i -= options->blocklists.count;
	if (i < options->lists.count)
		return options->lists.lists[i].path;
	return i == options->lists.count ? options->rules : NULL;
}

static bool find_file(const char *path, struct stat *status)
{
	char file[PATH_MAX];

	return stat(list_file_name(path, file), status) == 0;
}

const char *policy_files_shared_pipe(const struct options *one, const struct options *other)
{
	struct stat status[2];
	const char *path;
	const char *again;

	for (size_t i = 0; (path = path_at(one, i)); i++) {
		if (!find_file(path, &status[0]) || !S_ISFIFO(status[0].st_mode))
			continue;
		for (size_t k = 0; (again = path_at(other, k)); k++) {
			if (find_file(again, &status[1]) && status[0].st_dev == status[1].st_dev &&
			    status[0].st_ino == status[1].st_ino)
				return path;
		}
	}
	return NULL;
}

const char *policy_files_irregular(const struct options *options)
{
	struct stat status;
	const char *path;

	/* If a file is not found, reading it will say why. */
	for (size_t i = 0; (path = path_at(options, i)); i++) {
		if (find_file(path, &status) && !S_ISREG(status.st_mode))
			break;
	}
	return path;
}
