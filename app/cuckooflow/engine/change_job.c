/* SPDX-License-Identifier: BSD-3-Clause */
#include "change_job.h"

#include <stdlib.h>
#include <unistd.h>

#include "reply.h"

struct change_job {
	struct job job;
	struct engine *engine;
	struct changeover change;
	struct policy_files files;
	enum {
		CHANGE_WAITING,
		CHANGE_READING,
		CHANGE_APPLYING
	} state;

	int file;
	char *name;
	bool read_well;
	char *messages;
	size_t messages_size;
};

static void publish(void *context, unsigned side, bool in_transition)
{
	struct change_job *self = context;
	struct keeper *keeper = &self->engine->keeper;
	struct regime next = *keeper_regime(keeper);

	/* The job is left holding the old policy, which it frees when no worker can be using it. */
	if (side != next.side && self->change.kind == CHANGE_RELOAD) {
		struct miss_policy old = next.policy;

		next.policy = self->files.misses;
		next.policy_number++;
		self->files.misses = old;
		self->engine->filled_files = self->files.filled;
	}
	next.side = side;
	next.in_transition = in_transition;
	keeper_publish_regime(keeper, &next);
}

static struct flow_settings judge(void *context, const struct flow_key *key)
{
	const struct change_job *self = context;
	const struct rule *rule = miss_policy_judge_key(
		self->change.switched ? &keeper_regime(&self->engine->keeper)->policy
				      : &self->files.misses,
		key);

	return (struct flow_settings){&rule->action, rule->label};
}

static void prepare_change(struct change_job *self)
{
	self->change.list = &self->files.flows;
	self->change.ageing = &self->engine->keeper.ageing;
	self->change.hooks = (struct change_hooks){
		publish, self->change.kind == CHANGE_RELOAD ? judge : NULL, self};
}

int reload_now(struct engine *engine, struct policy_files *files)
{
	struct change_job self = {.engine = engine, .change.kind = CHANGE_RELOAD, .files = *files};

	prepare_change(&self);
	while (keeper_step_change(&engine->keeper, &self.change))
		;
	*files = self.files;
	return self.change.error;
}

static void read_files(struct job *job)
{
	struct change_job *self = (struct change_job *)job;
	const struct engine *engine = self->engine;
	FILE *messages = open_memstream(&self->messages, &self->messages_size);
	struct flow_list_options options =
		flow_list_options_of(engine->options, engine->input.ports);
	const char *name = self->name;

	if (!messages)
		return;
	if (self->change.kind == CHANGE_RELOAD) {
		self->read_well = policy_files_can_be_reread(engine->options, &engine->filled_files,
		                                             messages) &&
		                  policy_files_read(&self->files, engine->options,
		                                    engine->input.ports, messages);
	} else {
		if (self->change.kind == CHANGE_UNLOAD) {
			options.needs_action_column = false;
			options.ports = ACTION_ANY_PORT;
		}
		options.stream = fdopen(self->file, "r");
		self->file = options.stream ? -1 : self->file;
		self->read_well = options.stream &&
		                  flow_list_read(&self->files.flows, &name, 1, &options, messages);
	}
	fclose(messages);
}

static json_t *outcome(const struct change_job *self)
{
	const struct changeover *change = &self->change;

	if (!self->read_well)
		return failure("nothing was changed; mend the file and try again");
	if (change->error)
		return failure("%s: %s",
		               change->switched ? "not all was done" : "nothing was changed",
		               engine_explain(self->engine, change->error));
	return success("changes", json_pack("{sI sI sI}", "added", (json_int_t)change->added,
	                                    "removed", (json_int_t)change->removed, "flows",
	                                    (json_int_t)flow_table_count(self->engine->table)));
}

static json_t *step(struct job *job, struct engine *engine)
{
	struct change_job *self = (struct change_job *)job;

	if (self->state == CHANGE_WAITING) {
		self->engine = engine;
		self->state = CHANGE_READING;
		job_run_aside(job, read_files);
		return NULL;
	}
	if (self->state == CHANGE_READING)
		prepare_change(self);
	self->state = CHANGE_APPLYING;
	if (self->read_well && keeper_step_change(&engine->keeper, &self->change))
		return NULL;
	return with_messages(outcome(self), self->messages);
}

static void release(struct job *job)
{
	struct change_job *self = (struct change_job *)job;

	if (self->file >= 0)
		close(self->file);
	policy_files_free(&self->files);
	free(self->name);
	free(self->messages);
}

struct job *change_job_create(enum change_kind kind, int file, const char *name)
{
	struct change_job *self = calloc(1, sizeof(*self));
	char *copy = strdup(name);

	if (!self || !copy) {
		close(file);
		free(self);
		free(copy);
		return NULL;
	}
	self->job = (struct job){.step = step, .release = release};
	self->change.kind = kind;
	self->file = file;
	self->name = copy;
	return &self->job;
}

struct job *reload_job_create(void)
{
	return change_job_create(CHANGE_RELOAD, -1, "");
}
