/* SPDX-License-Identifier: BSD-3-Clause */
#include "change_job.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "reply.h"

struct change_job {
	struct job job;
	const struct instance *instance; /* NULL until the first step */
	struct cuckooflow_change change; /* it has a policy once the files have been read well */
	struct file_counts counts;
	bool forced; /* a reload that takes a file that shrank */
	char *messages;
	json_t *reply; /* once there is only the policy left to free */

	int file;
	json_t *request;
};

static const char *asked(const struct change_job *self, const char *name)
{
	return json_string_value(json_object_get(self->request, name));
}

PRINTF_LIKE(2, 3) static void refuse(struct change_job *self, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	if (vasprintf(&self->messages, format, arguments) < 0)
		self->messages = NULL;
	va_end(arguments);
}

/* What a load gives the flows that have none. */
static bool read_defaults(struct change_job *self, uint32_t ports, struct cuckooflow_files *files)
{
	const char *action = asked(self, "action");
	const char *ttl = asked(self, "ttl");
	uint32_t seconds = 0;
	const char *bad_action =
		action ? cuckooflow_action_parse(action, ports, &files->action) : NULL;
	const char *bad_ttl = ttl ? parse_ttl(ttl, &seconds) : NULL;

	if (bad_action)
		refuse(self, "action '%s' %s", action, bad_action);
	else if (bad_ttl)
		refuse(self, "ttl '%s' %s", ttl, bad_ttl);
	files->has_ttl = ttl != NULL;
	files->ttl = (uint64_t)seconds * MICROS_PER_SECOND;
	return !bad_action && !bad_ttl;
}

static void read_files(struct job *job)
{
	struct change_job *self = (struct change_job *)job;
	const struct instance *instance = self->instance;
	struct cuckooflow_config config = instance->engine_options.config;
	struct cuckooflow_files files = policy_files_of(instance->options);
	const char *path = asked(self, "path");

	if (self->change.kind == CUCKOOFLOW_RELOAD) {
		const char *pipe = policy_files_irregular(instance->options);

		if (pipe) {
			refuse(self, "%s: only a regular file can be read again; start with one",
			       pipe);
			return;
		}
		files.entries = self->counts.entries;
		files.entries_before = self->forced ? NULL : instance->file_counts.entries;
		files.least_kept = 100 - (unsigned)instance->options->max_shrink;
	} else {
		bool only_keys = self->change.kind == CUCKOOFLOW_UNLOAD;

		files = (struct cuckooflow_files){sizeof(files), &path, 1,
		                                  .needs_actions =
		                                          files.needs_actions && !only_keys};
		config.ports = only_keys ? CUCKOOFLOW_ALL_PORTS : config.ports;
		if (!read_defaults(self, config.ports, &files) ||
		    !(files.flows_stream = fdopen(self->file, "r")))
			return;
		self->file = -1;
	}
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

static json_t *step(struct job *job, struct instance *instance)
{
	struct change_job *self = (struct change_job *)job;
	int error;

	if (!self->instance) {
		self->instance = instance;
		if (self->change.kind == CUCKOOFLOW_RELOAD) {
			exporter_reopen(instance->exporter);
			event_file_reopen(instance->event_file);
		}
		job_run_aside(job, read_files);
		return NULL;
	}
	if (!self->change.policy)
		return with_messages(
			self->reply ? self->reply
				    : failure("nothing was changed; mend that and try again"),
			self->messages);
	error = cuckooflow_apply(instance->engine, &self->change, NULL);
	if (error == -EINPROGRESS)
		return NULL;
	if (self->change.in_force && self->change.kind == CUCKOOFLOW_RELOAD)
		instance->file_counts = self->counts;
	if (self->change.in_force && self->change.kind != CUCKOOFLOW_UNLOAD)
		followers_note_step(&instance->followers);
	/* A start does a reload anyway. */
	if (self->change.in_force && self->change.kind != CUCKOOFLOW_RELOAD)
		*job->change = journal_note_step(&instance->journal);
	self->reply = outcome(self, error);
	job_run_aside(job, free_policy);
	return NULL;
}

static void release(struct job *job)
{
	struct change_job *self = (struct change_job *)job;

	if (self->file >= 0)
		close(self->file);
	json_decref(self->request);
	free(self->messages);
}

struct job *change_job_create(enum cuckooflow_change_kind kind, int file, json_t *request)
{
	struct change_job *self = calloc(1, sizeof(*self));

	if (!self) {
		close(file);
		return NULL;
	}
	self->job = (struct job){.step = step, .release = release};
	self->change = (struct cuckooflow_change){sizeof(self->change), kind};
	self->file = file;
	self->request = json_incref(request);
	return &self->job;
}

struct job *reload_job_create(bool forced)
{
	struct job *job = change_job_create(CUCKOOFLOW_RELOAD, -1, NULL);

	if (job)
		((struct change_job *)job)->forced = forced;
	return job;
}
