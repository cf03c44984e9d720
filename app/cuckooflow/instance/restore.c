/* SPDX-License-Identifier: BSD-3-Clause */
#include "restore.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "packet/traffic.h"
#include "save_job.h"

#define START_AFRESH "move it away to start with no saved flows"

static bool is_sound(const struct state_reader *reader, const char *path)
{
	static const char *const messages[] = {
		[STATE_FOREIGN] = "is not a cuckooflow state file; give --state another path",
		[STATE_NEWER] =
			"was saved by a newer cuckooflow; run that release, or " START_AFRESH,
		[STATE_DAMAGED] = "is damaged or cut short; put back a copy, or " START_AFRESH,
	};

	if (reader->flaw != STATE_SOUND)
		report("%s %s", path, messages[reader->flaw]);
	return reader->flaw == STATE_SOUND;
}

/* `saved` is NULL if the option was not given, and "" for a flag that was. */
static bool agrees(const char *path, bool is_same, const char *option, const char *saved)
{
	if (!is_same)
		report("%s was saved %s --%s%s%s; start the same way, or " START_AFRESH, path,
		       saved ? "with" : "without", option, saved && *saved ? " " : "",
		       saved ? saved : "");
	return is_same;
}

static bool keys_mean_the_same(const struct state_header *saved, const struct options *options)
{
	static const char *const zones[] = {NULL, "vlan", "vni"};
	const struct key_options keys = saved->key_options;
	const char *path = options->state;
	char decaps[2][DECAP_TEXT_SIZE];

	decap_format(decaps[0], &saved->decap);
	decap_format(decaps[1], &options->decap);
	return agrees(path, saved->bidirectional == options->bidirectional, "bidirectional",
	              saved->bidirectional ? "" : NULL) &&
	       agrees(path, keys.zone == options->key_options.zone, "zone", zones[keys.zone]) &&
	       agrees(path, keys.icmp_types == options->key_options.icmp_types, "icmp-types",
	              keys.icmp_types ? "" : NULL) &&
	       agrees(path, strcmp(decaps[0], decaps[1]) == 0, "decap",
	              *decaps[0] ? decaps[0] : NULL);
}

bool restore_open(struct state_reader *reader, const struct options *options)
{
	const char *path = options->state;
	int error;

	*reader = (struct state_reader){0};
	if (!path)
		return true;
	if (!*path || strcmp(path, "-") == 0) {
		report("--state '%s' names no file; give a path", path);
		return false;
	}
	error = state_reader_open(reader, path);
	if (error && error != -ENOENT) {
		report("cannot read the state in %s: %s; check the path and its permissions", path,
		       strerror(-error));
		return false;
	}
	if (!is_sound(reader, path))
		return false;
	return (reader->count == 0 || keys_mean_the_same(&reader->header, options)) &&
	       save_is_possible(path);
}

/* The live clock cannot show a time before its own start, and no packet lies in its future. */
static uint64_t on_engine_clock(const struct instance *instance, uint64_t calendar_time)
{
	int64_t time = (int64_t)(calendar_time - instance->calendar_offset);

	if (!instance->input.is_live)
		return calendar_time;
	return time < 0 ? 0 : MIN((uint64_t)time, live_clock());
}

static void undate(const struct instance *instance, struct cuckooflow_traffic *traffic)
{
	traffic->first = on_engine_clock(instance, traffic->first);
	traffic->last = on_engine_clock(instance, traffic->last);
}

/* A flow that does not come back still owes its last record. */
static void end_flow(struct instance *instance, const struct cuckooflow_flow *flow,
                     enum cuckooflow_reason reason)
{
	if (instance->engine_options.config.on_record && !traffic_is_empty(&flow->record))
		instance_take_record(instance, flow, reason);
}

/* Adds to `left_out` if the flow is a learned one for which there is no room. */
static bool restore_flow(struct instance *instance, struct saved_flow *saved, uint64_t calendar_now,
                         uint64_t *left_out)
{
	struct cuckooflow_flow *flow = &saved->flow;
	const char *path = instance->options->state;
	int error;

	undate(instance, &flow->total);
	undate(instance, &flow->record);
	if (saved->expires_at && saved->expires_at <= calendar_now) {
		end_flow(instance, flow, CUCKOOFLOW_REASON_TTL);
		instance->expired_while_down++;
		return true;
	}
	flow->ttl = saved->expires_at ? saved->expires_at - calendar_now : 0;
	error = cuckooflow_restore(instance->engine, flow, NULL);
	if (error == -ENOSPC && flow->origin == CUCKOOFLOW_LEARNED) {
		end_flow(instance, flow, CUCKOOFLOW_REASON_DELETED);
		++*left_out;
		return true;
	}
	/* The reader has vouched for all else. */
	if (error == -EINVAL)
		report("%s holds a flow that a command gave the action '%s', and such a port is "
		       "not in use; start with that port and change the flow, or " START_AFRESH,
		       path, flow->action);
	else if (error)
		report("cannot restore the flows in %s: %s", path,
		       instance_explain(instance, error));
	return !error;
}

static bool restore_ban(struct instance *instance, const struct saved_flow *saved,
                        uint64_t calendar_now)
{
	const struct cuckooflow_ban ban = {sizeof(ban), saved->prefix, saved->flow.label,
	                                   saved->expires_at ? saved->expires_at - calendar_now
	                                                     : 0};
	char *message = NULL;
	bool good = (saved->expires_at && saved->expires_at <= calendar_now) ||
	            cuckooflow_ban(instance->engine, &ban, &message) == 0;

	if (!good)
		report("cannot restore the bans in %s: %s", instance->options->state,
		       message ? message : OUT_OF_MEMORY);
	free(message);
	return good;
}

bool restore_flows(struct instance *instance, struct state_reader *reader)
{
	/* A calendar that has been set back must not lengthen a ttl. */
	uint64_t calendar_now = MAX(system_clock(CLOCK_REALTIME), reader->header.saved_at);
	char count[COUNT_TEXT_SIZE];
	struct saved_flow saved;
	uint64_t left_out = 0;

	while (state_reader_next(reader, &saved)) {
		if (saved.is_ban ? !restore_ban(instance, &saved, calendar_now)
		                 : !restore_flow(instance, &saved, calendar_now, &left_out))
			return false;
	}
	left_out += instance->ended; /* those that gave way to configured flows */
	if (left_out > 0)
		report("warning: leaving out %s learned flow%s of %s: %s",
		       format_count(count, left_out), plural(left_out), instance->options->state,
		       instance_explain(instance, -ENOSPC));
	return is_sound(reader, instance->options->state);
}
