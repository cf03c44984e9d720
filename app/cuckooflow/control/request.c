/* SPDX-License-Identifier: BSD-3-Clause */
#include "request.h"

#include <sys/stat.h>

void send_line(FILE *reply, json_t *line)
{
	json_dumpf(line, reply, JSON_COMPACT);
	fputc('\n', reply);
	json_decref(line);
}

json_t *request_continue(struct request *request, struct continuation rest)
{
	if (!rest.state)
		return failure(OUT_OF_MEMORY);
	request->session->rest = rest;
	return NULL;
}

json_t *request_start_job(struct request *request, struct job *job)
{
	if (!job)
		return failure(OUT_OF_MEMORY);
	job->reply = &request->session->job_reply;
	job->change = &request->session->change;
	request->session->has_job = true;
	jobs_submit(&request->instance->jobs, job);
	return NULL;
}

json_t *request_flag(const struct request *request, const char *name, bool *is_set)
{
	const char *text = request_text(request, name);

	*is_set = text && strcmp(text, "true") == 0;
	return text && !*is_set && strcmp(text, "false") != 0
	               ? failure("%s '%s' is not a boolean; give true or false", name, text)
	               : NULL;
}

json_t *request_take_socket(struct request *request, int *socket)
{
	struct stat status;

	*socket = request->session->file;
	if (*socket < 0 || fstat(*socket, &status) != 0 || !S_ISSOCK(status.st_mode))
		return failure("no socket for the stream came with the request; send one, or use "
		               "cuckooflow-ctl");
	request->session->file = -1;
	return NULL;
}

json_t *request_ttl(const struct request *request, uint64_t *ttl)
{
	const char *text = request_text(request, "ttl");
	uint32_t seconds = 0;
	const char *problem = text ? parse_ttl(text, &seconds) : NULL;

	*ttl = (uint64_t)seconds * MICROS_PER_SECOND;
	return problem ? failure("ttl '%s' %s", text, problem) : NULL;
}
