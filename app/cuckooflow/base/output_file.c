/* SPDX-License-Identifier: BSD-3-Clause */
#include "output_file.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio_ext.h>
#include <unistd.h>

#include "state/state.h"
#include "text/input.h"
#include "text/text.h"

/* A file that does not exist yet is known by its directory and its name there. */
struct identity {
	struct stat status;
	const char *name;
};

bool is_standard_stream(const char *path)
{
	return path && strcmp(path, "-") == 0;
}

static bool identify(const struct file_use *use, struct identity *identity)
{
	const char *slash = strrchr(use->path, '/');
	struct stat *status = &identity->status;
	char path[PATH_MAX];

	identity->name = "";
	if (is_standard_stream(use->path))
		return fstat(use->written ? STDOUT_FILENO : STDIN_FILENO, status) == 0 &&
		       S_ISREG(status->st_mode);
	if (stat(use->written ? use->path : list_file_name(use->path, path), status) == 0)
		return S_ISREG(status->st_mode);
	identity->name = slash ? slash + 1 : use->path;
	snprintf(path, sizeof(path), "%s", use->path);
	return stat(dirname(path), status) == 0;
}

static bool clash(const struct file_use *output, const struct file_use *other)
{
	struct identity a;
	struct identity b;

	if (output == other || !output->path || !other->path)
		return false;
	if (other->written && is_standard_stream(output->path) && is_standard_stream(other->path))
		return true;
	return identify(output, &a) && identify(other, &b) && is_same_file(&a.status, &b.status) &&
	       strcmp(a.name, b.name) == 0;
}

bool outputs_are_distinct(const struct options *options, const struct file_use more[], size_t count)
{
	const char *state = options->state;
	char draft[PATH_MAX];
	char journal[PATH_MAX];
	struct file_use own[12 + 2 * PATH_LIST_MAX + NAMED_LISTS_MAX] = {
		{"--records", options->records, true},
		{"--events", options->events, true},
		{"--summary", options->summary, true},
		{"--report", options->report, true},
		{"--changes", options->changes, true},
		{"--write", options->write, true},
		{"--write-dropped", options->write_dropped, true},
		{"--state", state, true},
		{"the draft of --state", state ? draft : NULL, true},
		{"the journal of --state", state ? journal : NULL, true},
		{"--config", options->config},
		{"--rules", options->rules}};
	size_t own_count = 12;

	snprintf(draft, sizeof(draft), "%s" STATE_DRAFT_SUFFIX, state ? state : "");
	snprintf(journal, sizeof(journal), "%s" JOURNAL_SUFFIX, state ? state : "");
	for (size_t i = 0; i < options->flows.count; i++)
		own[own_count++] = (struct file_use){"--flows", options->flows.paths[i]};
	for (size_t i = 0; i < options->blocklists.count; i++)
		own[own_count++] = (struct file_use){"--blocklist", options->blocklists.paths[i]};
	for (size_t i = 0; i < options->lists.count; i++)
		own[own_count++] = (struct file_use){"--list", options->lists.lists[i].path};
	for (size_t i = 0; i < own_count + count; i++) {
		const struct file_use *use = i < own_count ? &own[i] : &more[i - own_count];

		for (size_t j = 0; use->written && j < own_count + count; j++) {
			const struct file_use *other =
				j < own_count ? &own[j] : &more[j - own_count];

			if (!clash(use, other))
				continue;
			report("%s %s is the same file as %s %s, and would overwrite it; give it "
			       "another path",
			       use->option, use->path, other->option, other->path);
			return false;
		}
	}
	return true;
}

FILE *stream_for_people(const struct options *options)
{
	const char *const paths[] = {options->records,      options->summary, options->changes,
	                             options->events,       options->report,  options->write,
	                             options->write_dropped};

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		if (is_standard_stream(paths[i]))
			return stderr;
	}
	return stdout;
}

const char *output_remedy(int error, const char *otherwise)
{
	if (error == ENOSPC || error == EDQUOT || error == EFBIG)
		return "free some space, or write elsewhere";
	if (error == EAGAIN)
		return "it was not read in time, so read it faster, or write to a file";
	return error == EPIPE ? "its reader has gone" : otherwise;
}

static void report_failure(struct output_file *output, int error)
{
	if (!output->failed)
		report("cannot write %s: %s; %s",
		       is_standard_stream(output->path) ? "to stdout" : output->path,
		       strerror(error), output_remedy(error, "check the path and its permissions"));
	output->failed = true;
}

bool output_open(struct output_file *output, const char *path)
{
	*output = (struct output_file){.path = path};
	if (!path)
		return true;
	output->stream = is_standard_stream(path) ? stdout : fopen(path, "ae");
	if (!output->stream)
		report_failure(output, errno);
	return output->stream != NULL;
}

int output_reopen(struct output_file *output)
{
	struct stat opened;
	struct stat named;
	FILE *fresh;

	if (!output->stream || is_standard_stream(output->path) ||
	    fstat(fileno(output->stream), &opened) != 0 || !S_ISREG(opened.st_mode) ||
	    (stat(output->path, &named) == 0 && is_same_file(&named, &opened)))
		return 0;
	fresh = fopen(output->path, "ae");
	if (!fresh)
		return errno;
	fclose(output->stream);
	output->stream = fresh;
	return 0;
}

void output_empty(struct output_file *output)
{
	/* EINVAL is a pipe or a device, which has nothing to empty. */
	if (output->stream && output->stream != stdout &&
	    ftruncate(fileno(output->stream), 0) != 0 && errno != EINVAL)
		report_failure(output, errno);
}

bool output_flush(struct output_file *output)
{
	if (!output->stream || (fflush(output->stream) == 0 && !ferror(output->stream)))
		return true;
	report_failure(output, errno);
	__fpurge(output->stream);
	clearerr(output->stream);
	return false;
}

bool output_close(struct output_file *output)
{
	output_flush(output);
	if (output->stream && output->stream != stdout && fclose(output->stream) != 0)
		report_failure(output, errno);
	output->stream = NULL;
	return !output->failed;
}
