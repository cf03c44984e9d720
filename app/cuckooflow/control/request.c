/* SPDX-License-Identifier: BSD-3-Clause */
#include "request.h"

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

json_t *request_force(const struct request *request, bool *forced)
{
	const char *text = request_text(request, "force");

	*forced = text && strcmp(text, "true") == 0;
	return text && !*forced && strcmp(text, "false") != 0
	               ? failure("force '%s' is not a boolean; give true or false", text)
	               : NULL;
}

json_t *request_ttl(const struct request *request, uint64_t *ttl)
{
	const char *text = request_text(request, "ttl");
	uint32_t seconds = 0;
	const char *problem = text ? parse_ttl(text, &seconds) : NULL;

	*ttl = (uint64_t)seconds * MICROS_PER_SECOND;
	return problem ? failure("ttl '%s' %s", text, problem) : NULL;
}
