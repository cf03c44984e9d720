/* SPDX-License-Identifier: BSD-3-Clause */
/* load, unload, replace and reload: files are read aside, and then take effect in one step. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "instance.h"
#include "reply.h"

struct change_job {
	struct job job;
	const struct instance *instance; /* NULL until the first step */
	struct cuckooflow_change change; /* it has a policy once the files have been read well */
	struct file_counts counts;
	bool forced; /* a reload that takes a file that shrank */
	char *messages;
	json_t *reply; /* once there is only the policy left to free */

	/* For all but a reload. */
	int file;
	struct cuckooflow_settings defaults; /* for the flows that have no action or ttl */
	char path[];
};

static void read_again(struct job *job)
{
	struct change_job *self = (struct change_job *)job;
	const struct instance *instance = self->instance;
	struct cuckooflow_files files = policy_files_of(instance->options);
	const char *pipe = policy_files_irregular(instance->options);

	files.entries = self->counts.entries;
	files.entries_before = self->forced ? NULL : instance->file_counts.entries;
	files.least_kept = 100 - (unsigned)instance->options->max_shrink;
	if (!pipe)
		cuckooflow_policy_read(&instance->engine_options.config, &files,
		                       &self->change.policy, &self->messages);
	else if (asprintf(&self->messages,
	                  "%s: only a regular file can be read again; start with one", pipe) < 0)
		self->messages = NULL;
}

static void read_file(struct job *job)
{
	struct change_job *self = (struct change_job *)job;
	const bool only_keys = self->change.kind == CUCKOOFLOW_UNLOAD;
	struct cuckooflow_config config = self->instance->engine_options.config;
	const struct cuckooflow_files files = {
		.size = sizeof(files),
		.flows = (const char *[]){self->path},
		.flows_count = 1,
		.flows_stream = fdopen(self->file, "r"),
		.needs_actions =
			!only_keys && policy_files_of(self->instance->options).needs_actions,
		.action = self->defaults.action,
		.has_ttl = self->defaults.has_ttl,
		.ttl = self->defaults.ttl};

	if (!files.flows_stream)
		return;
	self->file = -1;
	config.ports = only_keys ? CUCKOOFLOW_ALL_PORTS : config.ports;
	cuckooflow_policy_read(&config, &files, &self->change.policy, &self->messages);
}

/* With millions of rows or hosts, this too would hold the control thread up. */
static void free_policy(struct job *job)
{
	struct change_job *self = (struct change_job *)job;

	cuckooflow_policy_free(self->change.policy);
	self->change.policy = NULL;
}

static json_t *outcome(const struct change_job *self, int error)
{
	const struct cuckooflow_change *change = &self->change;

	if (error)
		return failure("%s: %s",
		               change->in_force ? "not all was done" : "nothing was changed",
		               instance_explain(self->instance, error));
	return success(
		"changes",
		json_pack("{sI sI sI}", "added", (json_int_t)change->added, "removed",
	                  (json_int_t)change->removed, "flows",
	                  (json_int_t)cuckooflow_stats(self->instance->engine, NULL)->flows));
}

static json_t *last_line(const struct change_job *self)
{
	json_t *reply =
		self->reply ? self->reply : failure("nothing was changed; mend that and try again");
	json_t *messages = json_array();

	for (char *lines = self->messages; lines && *lines;)
		json_array_append_new(messages, json_string(strsep(&lines, "\n")));
	json_object_set_new(reply, "messages", messages);
	return reply;
}

static json_t *step(struct job *job, struct instance *instance)
{
	struct change_job *self = (struct change_job *)job;
	const bool is_reload = self->change.kind == CUCKOOFLOW_RELOAD;
	int error;

	if (!self->instance) {
		self->instance = instance;
		if (is_reload) {
			exporter_reopen(instance->exporter);
			event_file_reopen(instance->event_file);
		}
		job_run_aside(job, is_reload ? read_again : read_file);
		return NULL;
	}
	if (!self->change.policy)
		return last_line(self);
	error = cuckooflow_apply(instance->engine, &self->change, NULL);
	if (error == -EINPROGRESS)
		return NULL;
	if (self->change.in_force) {
		for (struct follower *each = instance->followers.first; each; each = each->next)
			each->lacks_configured |= self->change.kind != CUCKOOFLOW_UNLOAD;
		if (is_reload) /* which needs no journal, since a start does one anyway */
			instance->file_counts = self->counts;
		else
			*job->change = journal_note_step(&instance->journal);
	}
	self->reply = outcome(self, error);
	job_run_aside(job, free_policy);
	return NULL;
}

static void release(struct job *job)
{
	struct change_job *self = (struct change_job *)job;

	if (self->file >= 0)
		close(self->file);
	free(self->messages);
}

struct job *change_job_create(enum cuckooflow_change_kind kind, int file, const char *path,
                              const struct cuckooflow_settings *defaults)
{
	struct change_job *self = malloc(sizeof(*self) + strlen(path) + 1);

	if (!self) {
		close(file);
		return NULL;
	}
	*self = (struct change_job){{step, release},
	                            .change = {sizeof(self->change), kind},
	                            .file = file,
	                            .defaults = *defaults};
	memcpy(self->path, path, strlen(path) + 1);
	return &self->job;
}

struct job *reload_job_create(bool forced)
{
	struct job *job =
		change_job_create(CUCKOOFLOW_RELOAD, -1, "", &(struct cuckooflow_settings){0});

	if (job)
		((struct change_job *)job)->forced = forced;
	return job;
}
