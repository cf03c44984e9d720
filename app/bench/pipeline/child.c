/* SPDX-License-Identifier: BSD-3-Clause */
#include "child.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define WORDS_MAX 48U
#define SECONDS_MAX 120U

static bool find_in(const char *directory, size_t length, const char *name, char path[PATH_MAX])
{
	char candidate[PATH_MAX];

	return snprintf(candidate, PATH_MAX, "%.*s/%s", (int)length, directory, name) < PATH_MAX &&
	       access(candidate, X_OK) == 0 && realpath(candidate, path);
}

bool find_on_path(const char *name, char path[PATH_MAX])
{
	const char *rest = getenv("PATH");

	while (rest && *rest) {
		size_t length = strcspn(rest, ":");

		if (find_in(rest, length, name, path))
			return true;
		rest += length + (rest[length] == ':');
	}
	return false;
}

bool find_cuckooflow(char path[PATH_MAX])
{
	char self[PATH_MAX];

	if (realpath("/proc/self/exe", self)) {
		const char *home = dirname(self);

		if (find_in(home, strlen(home), "cuckooflow", path) ||
		    find_in(home, strlen(home), "../cuckooflow/cuckooflow", path))
			return true;
	}
	return find_on_path("cuckooflow", path);
}

static _Noreturn void become(char *words[], const char *directory, int output)
{
	/* Both outlast the exec, so a program that polls for ever is never left behind. */
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	alarm(SECONDS_MAX);
	dup2(output, STDOUT_FILENO);
	dup2(output, STDERR_FILENO);
	if (chdir(directory) == 0)
		execv(words[0], words);
	perror(words[0]);
	_exit(EXIT_FAILED);
}

static bool spawn(struct child *child, const char *directory, char *words[])
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) != 0)
		return false;
	child->output = fdopen(ends[0], "r");
	child->pid = child->output ? fork() : -1;
	if (child->pid == 0)
		become(words, directory, ends[1]);
	close(ends[1]);
	if (!child->output)
		close(ends[0]);
	else if (child->pid < 0)
		fclose(child->output);
	return child->pid > 0;
}

bool child_start(struct child *child, const char *directory, const char *program,
                 const char *format, ...)
{
	char *words[WORDS_MAX + 1] = {(char *)program};
	char line[1024];
	char *rest = line;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	for (unsigned i = 1; i < WORDS_MAX; i++)
		words[i] = strsep(&rest, " ");

	*child = (struct child){.program = program};
	if (spawn(child, directory, words))
		return true;
	report("cannot start %s: %s", program, strerror(errno));
	return false;
}

bool child_read_line(struct child *child)
{
	if (!fgets(child->line, sizeof(child->line), child->output))
		return false;
	child->line[strcspn(child->line, "\n")] = '\0';
	return true;
}

bool child_number_after(const struct child *child, const char *label, uint64_t *number)
{
	const char *found = strstr(child->line, label);

	if (found)
		*number = strtoull(found + strlen(label), NULL, 10);
	return found != NULL;
}

bool child_finish(struct child *child)
{
	int status;

	while (child_read_line(child))
		;
	fclose(child->output);
	if (waitpid(child->pid, &status, 0) < 0)
		report("cannot wait for %s: %s", child->program, strerror(errno));
	else if (WIFSIGNALED(status))
		report("%s was ended: %s", child->program, strsignal(WTERMSIG(status)));
	else if (WEXITSTATUS(status) != 0)
		report("%s failed; its last line was: %s", child->program, child->line);
	else
		return true;
	return false;
}
