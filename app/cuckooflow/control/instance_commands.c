/* SPDX-License-Identifier: BSD-3-Clause */
/* The commands about the instance as a whole: its statistics, report, files and saves. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "control.h"

static json_t *run_stats(struct session *session)
{
	struct stats stats = instance_stats(session->instance);

	return success("stats", stats_to_json(&stats, STAT_COUNT));
}

static json_t *run_ports(struct session *session)
{
	(void)session;
	return success("stats", json_pack("{so so}", "ports", ports_to_json(), "workers",
	                                  workers_to_json()));
}

static json_t *run_change(struct session *session)
{
	const char *name = session->command->name;
	const enum cuckooflow_change_kind kind = strcmp(name, "load") == 0     ? CUCKOOFLOW_LOAD
	                                         : strcmp(name, "unload") == 0 ? CUCKOOFLOW_UNLOAD
	                                                                       : CUCKOOFLOW_REPLACE;
	const char *path = request_text(session, "path");
	struct stat status;
	struct job *job;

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
	job = change_job_create(kind, session->file, path, &session->settings);
	session->file = -1;
	return start_job(session, job);
}

static json_t *run_reload(struct session *session)
{
	return start_job(session, reload_job_create(request_flag(session, "force")));
}

static json_t *run_save(struct session *session)
{
	if (!session->instance->options->state)
		return failure("there is nowhere to save to; start cuckooflow with --state FILE");
	return start_job(session, save_job_create());
}

static json_t *run_report(struct session *session)
{
	const struct top_flows *ended = session->instance->largest_ended;

	session->state = top_flows_create(ended->room);
	if (!session->state)
		return failure(OUT_OF_MEMORY);
	for (size_t i = 0; i < ended->count; i++)
		top_flows_offer(session->state, &ended->ranks[i]->flow);
	return NULL;
}

static json_t *step_report(struct session *session)
{
	json_t *content;

	if (top_flows_scan(session->state, session->instance->engine))
		return NULL;
	content = run_report_so_far(running.report, session->state);
	return content ? success("report", content) : failure(OUT_OF_MEMORY);
}

const struct command instance_commands[] = {
	{"stats", "", run_stats},
	{"ports", "", run_ports},
	{"report", "", run_report, step_report},
	{"load", "path action ttl ", run_change, .is_change = true, .takes_file = true},
	{"unload", "path ", run_change, .is_change = true, .takes_file = true},
	{"replace", "path action ttl ", run_change, .is_change = true, .takes_file = true},
	{"reload", "force ", run_reload, .is_change = true},
	{"save", "", run_save, .is_change = true},
	{0},
};
