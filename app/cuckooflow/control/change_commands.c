/* SPDX-License-Identifier: BSD-3-Clause */
/* The jobs: commands that change any number of flows, or save them all. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "commands.h"

#define FLUSHED_A_SLICE 2048U

/* Frees the text. Returns the reply. */
static json_t *with_messages(json_t *reply, char *text)
{
	json_t *messages = json_array();

	for (char *lines = text; lines && *lines;)
		json_array_append_new(messages, json_string(strsep(&lines, "\n")));
	json_object_set_new(reply, "messages", messages);
	free(text);
	return reply;
}

static json_t *apply(struct instance *instance, struct cuckooflow_change *change)
{
	int error;

	while ((error = cuckooflow_apply(instance->engine, change, NULL)) == -EINPROGRESS)
		control_yield();
	if (change->in_force) {
		for (struct follower *each = instance->followers.first; each; each = each->next)
			each->lacks_configured |= change->kind != CUCKOOFLOW_UNLOAD;
		if (change->kind != CUCKOOFLOW_RELOAD) /* a start does one anyway */
			journal_note_step(&instance->journal);
	}
	if (error)
		return failure("%s: %s",
		               change->in_force ? "not all was done" : "nothing was changed",
		               instance_explain(instance, error));
	return success("changes",
	               json_pack("{sI sI sI}", "added", (json_int_t)change->added, "removed",
	                         (json_int_t)change->removed, "flows",
	                         (json_int_t)cuckooflow_stats(instance->engine, NULL)->flows));
}

/* With millions of rows, even freeing them takes too long to be done under the control lock. */
static json_t *read_and_apply(struct instance *instance, struct cuckooflow_change *change,
                              const struct cuckooflow_files *files)
{
	struct cuckooflow_config config = instance->engine_options.config;
	char *messages;
	json_t *reply;

	if (change->kind == CUCKOOFLOW_UNLOAD) /* which goes only by the keys */
		config.ports = CUCKOOFLOW_ALL_PORTS;
	control_unlock();
	cuckooflow_policy_read(&config, files, &change->policy, &messages);
	control_lock();
	reply = change->policy ? apply(instance, change)
	                       : failure("nothing was changed; mend that and try again");
	control_unlock();
	cuckooflow_policy_free(change->policy);
	control_lock();
	return with_messages(reply, messages);
}

static json_t *change_flows(struct session *session, enum cuckooflow_change_kind kind)
{
	const char *path = request_text(session, "path");
	struct cuckooflow_files files = {
		.size = sizeof(files),
		.flows = &path,
		.flows_count = 1,
		.needs_actions = kind != CUCKOOFLOW_UNLOAD &&
	                         policy_files_of(session->instance->options).needs_actions,
		.action = session->settings.action,
		.has_ttl = session->settings.has_ttl,
		.ttl = session->settings.ttl};
	struct stat status;

	if (!path)
		return failure("the request names no file; add a \"path\"");
	if (session->file < 0)
		session->file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (session->file < 0)
		return failure("%s: cannot open it: %s; give a full path that cuckooflow may read",
		               path, strerror(errno));
	/* A pipe could keep every later job waiting. */
	if (fstat(session->file, &status) != 0 || !S_ISREG(status.st_mode))
		return failure("%s is not a regular file; give one, or use cuckooflow-ctl", path);
	files.flows_stream = fdopen(session->file, "r");
	if (!files.flows_stream)
		return failure("%s: cannot read it: %s; give a file that is open for reading", path,
		               strerror(errno));
	session->file = -1;
	return read_and_apply(session->instance,
	                      &(struct cuckooflow_change){sizeof(struct cuckooflow_change), kind},
	                      &files);
}

static json_t *run_load(struct session *session)
{
	return change_flows(session, CUCKOOFLOW_LOAD);
}

static json_t *run_unload(struct session *session)
{
	return change_flows(session, CUCKOOFLOW_UNLOAD);
}

static json_t *run_replace(struct session *session)
{
	return change_flows(session, CUCKOOFLOW_REPLACE);
}

/* A forced one takes a file that was emptied, or shrank by more than --max-shrink. */
static json_t *reload(struct instance *instance, bool is_forced)
{
	struct cuckooflow_change change = {sizeof(change), CUCKOOFLOW_RELOAD};
	struct cuckooflow_files files = policy_files_of(instance->options);
	struct file_counts counts = {0};
	const char *pipe;
	json_t *reply;

	exporter_reopen(instance->exporter);
	control_unlock();
	pipe = policy_files_irregular(instance->options);
	control_lock();
	if (pipe)
		return failure("%s: only a regular file can be read again; start with one", pipe);
	files.entries = counts.entries;
	files.entries_before = is_forced ? NULL : instance->file_counts.entries;
	files.least_kept = 100 - (unsigned)instance->options->max_shrink;
	reply = read_and_apply(instance, &change, &files);
	if (change.in_force)
		instance->file_counts = counts;
	return reply;
}

static json_t *run_reload(struct session *session)
{
	return reload(session->instance, request_flag(session, "force"));
}

void reload_on_signal(struct instance *instance)
{
	json_t *request = json_pack("{ss ss}", "command", "reload", "signal", "SIGHUP");
	json_t *reply;

	fair_lock(&instance->job_lock);
	reply = reload(instance, false);
	fair_unlock(&instance->job_lock);
	report_reply(reply);
	note_command(instance->events, NULL, request, reply);
	json_decref(request);
	json_decref(reply);
}

static bool is_flushed(void *context, const struct cuckooflow_flow *flow)
{
	struct session *session = context;

	if (flow->origin != CUCKOOFLOW_LEARNED || !filter_matches(&session->filter, flow))
		return false;
	instance_note_flow(session->instance, flow, true);
	session->rows++;
	return true;
}

static json_t *run_flush(struct session *session)
{
	struct cuckooflow_walk walk = {sizeof(walk), .context = session, .select = is_flushed};

	if (filter_is_empty(&session->filter))
		return failure("flush needs a filter; give a net, proto, port or label, such as "
		               "the net 0.0.0.0/0 for all of IPv4");
	while (cuckooflow_walk(session->instance->engine, &walk, FLUSHED_A_SLICE))
		control_yield();
	return success("changes", json_pack("{sI}", "removed", (json_int_t)session->rows));
}

static json_t *run_save(struct session *session)
{
	if (!session->instance->options->state)
		return failure("there is nowhere to save to; start cuckooflow with --state FILE");
	return save_state(session->instance);
}

const struct command change_commands[] = {
	{"load", "path action ttl ", run_load, .is_change = true, .is_job = true,
         .takes_file = true},
	{"unload", "path ", run_unload, .is_change = true, .is_job = true, .takes_file = true},
	{"replace", "path action ttl ", run_replace, .is_change = true, .is_job = true,
         .takes_file = true},
	{"reload", "force ", run_reload, .is_change = true, .is_job = true},
	{"flush", FILTER_MEMBERS, run_flush, .is_change = true, .is_job = true},
	{"save", "", run_save, .is_change = true, .is_job = true},
	{0},
};
