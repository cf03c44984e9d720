/* SPDX-License-Identifier: BSD-3-Clause */
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "instance.h"
#include "packet/traffic.h"
#include "stats/members.h"

#define STRAY_SUFFIX ".old"
#define START_AFRESH "move it away to start with no saved flows"

static bool is_sound(const struct state_reader *reader, const char *path, bool is_journal)
{
	static const char *const messages[] = {
		[STATE_FOREIGN] = "is not a cuckooflow state file; give --state another path",
		[STATE_NEWER] =
			"was saved by a newer cuckooflow; run that release, or " START_AFRESH,
		[STATE_DAMAGED] = "is damaged or cut short; put back a copy, or " START_AFRESH,
	};

	if (is_journal && reader->flaw == STATE_DAMAGED)
		report("%s is damaged; put back a copy, or move it away to start from the last "
		       "save, without the commands since",
		       path);
	else if (reader->flaw != STATE_SOUND)
		report("%s %s", path, messages[reader->flaw]);
	return reader->flaw == STATE_SOUND;
}

struct state_header state_header_of(const struct options *options)
{
	return (struct state_header){options->bidirectional, system_clock(CLOCK_REALTIME),
	                             options->key_options, options->decap,
	                             options->bidirectional &&
	                                     options->established_timeout == OPTION_UNSET};
}

/* `saved` is NULL if the option was not given, and "" for a flag that was. */
static bool differs(char *text, bool is_same, const char *option, const char *saved)
{
	snprintf(text, KEYS_DIFFERENCE_SIZE, "%s --%s%s%s", saved ? "with" : "without", option,
	         saved && *saved ? " " : "", saved ? saved : "");
	return !is_same;
}

bool keys_differ(const struct state_header *saved, const struct options *options,
                 char text[KEYS_DIFFERENCE_SIZE])
{
	static const char *const zones[] = {NULL, "vlan", "vni"};
	const struct key_options keys = saved->key_options;
	char decaps[2][DECAP_TEXT_SIZE];

	decap_format(decaps[0], &saved->decap);
	decap_format(decaps[1], &options->decap);
	return differs(text, saved->bidirectional == options->bidirectional, "bidirectional",
	               saved->bidirectional ? "" : NULL) ||
	       differs(text, keys.zone == options->key_options.zone, "zone", zones[keys.zone]) ||
	       differs(text, keys.icmp_types == options->key_options.icmp_types, "icmp-types",
	               keys.icmp_types ? "" : NULL) ||
	       differs(text, strcmp(decaps[0], decaps[1]) == 0, "decap",
	               *decaps[0] ? decaps[0] : NULL);
}

static bool keys_mean_the_same(const struct state_header *saved, const struct options *options)
{
	char difference[KEYS_DIFFERENCE_SIZE];

	if (!keys_differ(saved, options, difference))
		return true;
	report("%s was saved %s; start the same way, or " START_AFRESH, options->state, difference);
	return false;
}

static bool open_file(struct state_reader *reader, const char *path)
{
	int error = state_reader_open(reader, path);

	if (error && error != -ENOENT)
		report("cannot read the state in %s: %s; check the path and its permissions", path,
		       strerror(-error));
	return !error || error == -ENOENT;
}

static bool open_journal(struct saved_state *saved, struct journal *journal,
                         const struct options *options)
{
	const char *state_path = options->state;
	const struct state_header *state = &saved->state.header;
	struct state_reader *reader = &saved->journal;
	char target[PATH_MAX];
	uint64_t id;

	journal->state_path = state_path;
	journal->header = state_header_of(options);
	journal->header.id = state->id;
	state_block_reserve(&journal->slice, SNAPSHOT_SLICE * STATE_ENTRY_SIZE_MAX);
	journal->state_size = saved->state.size;
	snprintf(journal->path, sizeof(journal->path), "%s" JOURNAL_SUFFIX,
	         realpath(state_path, target) ? target : state_path);
	if (!open_file(reader, journal->path))
		return false;
	id = reader->header.id;
	/* A crash can come between a save and the removal of the journal that it took in. */
	if (id ? id != state->id : !state->id && reader->flaw == STATE_DAMAGED) {
		journal->is_stray = !id || id != state->folded_id;
		state_reader_close(reader);
	}
	/* A journal from an earlier run is never added to. */
	journal->needs_save = !state->id || reader->count > 0;
	return is_sound(reader, journal->path, true);
}

void restore_set_stray_aside(const struct journal *journal)
{
	char aside[sizeof(journal->path) + sizeof(STRAY_SUFFIX)];

	stpcpy(stpcpy(aside, journal->path), STRAY_SUFFIX);
	if (journal->is_stray && rename(journal->path, aside) == 0)
		report("warning: %s has been moved away or replaced, so the commands in its "
		       "journal do not apply; they are kept in %s",
		       journal->state_path, aside);
}

/* Tries the place out, so that a mistake shows at the start and not months later. */
static bool save_is_possible(const char *path)
{
	struct state_writer writer = {path};

	state_writer_append(&writer, &(struct state_block){0});
	state_writer_close(&writer);
	if (writer.error) {
		json_t *failed = cannot_save("", path, writer.error);

		report_reply(failed);
		json_decref(failed);
	}
	return !writer.error;
}

bool restore_open(struct saved_state *saved, struct instance *instance)
{
	const struct options *options = instance->options;
	const char *path = options->state;

	if (!path)
		return true;
	if (!*path || strcmp(path, "-") == 0) {
		report("--state '%s' names no file; give a path", path);
		return false;
	}
	if (!open_file(&saved->state, path))
		return false;
	if (saved->state.is_torn)
		saved->state.flaw = STATE_DAMAGED;
	return is_sound(&saved->state, path, false) &&
	       open_journal(saved, &instance->journal, options) &&
	       (saved->state.count == 0 || keys_mean_the_same(&saved->state.header, options)) &&
	       (saved->journal.count == 0 || keys_mean_the_same(&saved->journal.header, options)) &&
	       save_is_possible(path) && save_is_possible(instance->journal.path);
}

/* A flow that does not come back still owes its last record. */
static void end_flow(struct instance *instance, const struct cuckooflow_flow *flow,
                     enum cuckooflow_reason reason)
{
	if (instance->engine_options.config.on_record && !traffic_is_empty(&flow->record))
		instance_take_record(instance, flow, reason);
}

/* Adds to `left_out` if the flow is a learned one for which there is no room. */
static bool restore_flow(struct instance *instance, struct state_entry *saved, uint64_t now,
                         uint64_t *left_out)
{
	struct cuckooflow_flow *flow = &saved->flow;
	const char *path = instance->options->state;
	int error;

	if (!instance_undate(instance, saved, now)) {
		instance->is_replaying = true;
		cuckooflow_delete(instance->engine, &flow->key, NULL);
		instance->is_replaying = false;
		if (!saved->is_removal) {
			end_flow(instance, flow, CUCKOOFLOW_REASON_TTL);
			instance->expired_while_down++;
		}
		return true;
	}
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
		       path, ACTION_TEXT(&flow->action));
	else if (error)
		report("cannot restore the flows in %s: %s", path,
		       instance_explain(instance, error));
	return !error;
}

static bool restore_other(struct instance *instance, struct state_entry *entry, uint64_t now)
{
	const char *problem = instance_restore_entry(instance, entry, now);

	if (problem)
		report("cannot restore the %s in %s: %s",
		       entry->kind == STATE_BAN ? "bans" : "mitigations", instance->options->state,
		       problem);
	return !problem;
}

bool restore_entries(struct instance *instance, struct saved_state *saved)
{
	/* A calendar that has been set back must not lengthen a ttl. */
	uint64_t written_at = MAX(saved->state.written_at, saved->journal.written_at);
	uint64_t now = MAX(system_clock(CLOCK_REALTIME), written_at);
	char count[COUNT_TEXT_SIZE];
	struct state_entry entry;
	uint64_t left_out = 0;

	while (state_reader_next(&saved->state, &entry) ||
	       state_reader_next(&saved->journal, &entry)) {
		if (entry.kind != STATE_FLOW ? !restore_other(instance, &entry, now)
		                             : !restore_flow(instance, &entry, now, &left_out))
			return false;
	}
	if (saved->journal.is_torn)
		report("warning: the last write to %s did not finish, and is left out; give again "
		       "any command that got no reply",
		       instance->journal.path);
	left_out += instance->ended; /* those that gave way to configured flows */
	if (left_out > 0)
		report("warning: leaving out %s learned flow%s of %s: %s",
		       format_count(count, left_out), plural(left_out), instance->options->state,
		       instance_explain(instance, -ENOSPC));
	return is_sound(&saved->state, instance->options->state, false) &&
	       is_sound(&saved->journal, instance->journal.path, true);
}
