/* SPDX-License-Identifier: BSD-3-Clause */
#include "output_file.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio_ext.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "state/state_writer.h"
#include "text/list_path.h"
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
	char directory[PATH_MAX];
	char file[PATH_MAX];

	identity->name = "";
	if (is_standard_stream(use->path))
		return fstat(use->written ? STDOUT_FILENO : STDIN_FILENO, &identity->status) == 0 &&
		       S_ISREG(identity->status.st_mode);
	if (stat(use->written ? use->path : list_file_name(use->path, file), &identity->status) ==
	    0)
		return S_ISREG(identity->status.st_mode);
	identity->name = slash ? slash + 1 : use->path;
	snprintf(directory, sizeof(directory), "%s", use->path);
	return stat(dirname(directory), &identity->status) == 0;
}

static bool clash(const struct file_use *output, const struct file_use *other)
{
	struct identity a;
	struct identity b;

	if (output == other || !output->path || !other->path)
		return false;
	if (!(other->written && is_standard_stream(output->path) &&
	      is_standard_stream(other->path)) &&
	    !(identify(output, &a) && identify(other, &b) && a.status.st_dev == b.status.st_dev &&
	      a.status.st_ino == b.status.st_ino && strcmp(a.name, b.name) == 0))
		return false;
	report("%s %s is the same file as %s %s, and would overwrite it; give it another path",
	       output->option, output->path, other->option, other->path);
	return true;
}

static bool clashes_with_any(const struct file_use *output, const struct file_use uses[],
                             size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (clash(output, &uses[i]))
			return true;
	}
	return false;
}

bool outputs_are_distinct(const struct options *options, const struct file_use more[], size_t count)
{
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
		{"--state", options->state, true},
		{"the draft of --state", options->state ? draft : NULL, true},
		{"the journal of --state", options->state ? journal : NULL, true},
		{"--config", options->config, false},
		{"--rules", options->rules, false}};
	size_t own_count = 12;

	snprintf(draft, sizeof(draft), "%s" STATE_DRAFT_SUFFIX,
	         options->state ? options->state : "");
	snprintf(journal, sizeof(journal), "%s" JOURNAL_SUFFIX,
	         options->state ? options->state : "");
	for (size_t i = 0; i < options->flows.count; i++)
		own[own_count++] = (struct file_use){"--flows", options->flows.paths[i], false};
	for (size_t i = 0; i < options->blocklists.count; i++)
		own[own_count++] =
			(struct file_use){"--blocklist", options->blocklists.paths[i], false};
	for (size_t i = 0; i < options->lists.count; i++)
		own[own_count++] = (struct file_use){"--list", options->lists.lists[i].path, false};
	for (size_t i = 0; i < own_count + count; i++) {
		const struct file_use *use = i < own_count ? &own[i] : &more[i - own_count];

		if (use->written &&
		    (clashes_with_any(use, own, own_count) || clashes_with_any(use, more, count)))
			return false;
	}
	return true;
}

FILE *stream_for_people(const struct options *options)
{
	return is_standard_stream(options->records) || is_standard_stream(options->summary) ||
	                       is_standard_stream(options->changes) ||
	                       is_standard_stream(options->events) ||
	                       is_standard_stream(options->report) ||
	                       is_standard_stream(options->write) ||
	                       is_standard_stream(options->write_dropped)
	               ? stderr
	               : stdout;
}

static void report_failure(struct output_file *output, int error)
{
	if (!output->failed)
		report("cannot write %s: %s; %s",
		       is_standard_stream(output->path) ? "to stdout" : output->path,
		       strerror(error),
		       error == ENOSPC || error == EDQUOT || error == EFBIG
		               ? "free some space, or write elsewhere"
		       : error == EPIPE ? "its reader has gone"
		                        : "check the path and its permissions");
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
	    (stat(output->path, &named) == 0 && named.st_dev == opened.st_dev &&
	     named.st_ino == opened.st_ino))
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
