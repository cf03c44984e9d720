/* SPDX-License-Identifier: BSD-3-Clause */
#include "child.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <paths.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define SECONDS_MAX 120U

static FILE *sweeper; /* removes the directory when its input closes */

static void sweep(void)
{
	pclose(sweeper);
}

const char *scratch_path(const char *name)
{
	static char directory[PATH_MAX];
	static char path[PATH_MAX + NAME_MAX + 1];

	if (!sweeper) {
		const char *given = getenv("TMPDIR");
		const char *parent = given && *given ? given : P_tmpdir;

		snprintf(directory, sizeof(directory), "%s/cuckooflow-bench.XXXXXX", parent);
		require(mkdtemp(directory),
		        "cannot make a directory in %s: %s; set TMPDIR to one that you can write",
		        parent, strerror(errno));
		require(setenv("SCRATCH", directory, true) == 0, OUT_OF_MEMORY);
		sweeper =
			popen("trap '' HUP INT QUIT TERM; read end; rm -rf -- \"$SCRATCH\"", "we");
		require(sweeper, "cannot start a process: %s", strerror(errno));
		atexit(sweep);
	}
	snprintf(path, sizeof(path), "%s/%s", directory, name);
	return path;
}

FILE *scratch_open(const char *name, const char *mode)
{
	FILE *file = fopen(scratch_path(name), mode);

	require(file, "cannot open %s: %s", scratch_path(name), strerror(errno));
	return file;
}

void scratch_close(FILE *file)
{
	require(!ferror(file) && fclose(file) == 0,
	        "cannot use a file in %s; set TMPDIR to a directory with 1 GB free",
	        scratch_path(""));
}

const char *our_build(void)
{
	static const char *const places[] = {"cuckooflow", "../cuckooflow/cuckooflow"};
	static char path[2 * PATH_MAX];
	char self[PATH_MAX];

	for (size_t i = 0; i < ARRAY_SIZE(places) && realpath("/proc/self/exe", self); i++) {
		snprintf(path, sizeof(path), "%s/%s", dirname(self), places[i]);
		if (access(path, X_OK) == 0)
			return path;
	}
	return "cuckooflow";
}

const char *other_build(void)
{
	const char *given = getenv("CUCKOOFLOW_OTHER_BUILD");
	static char path[PATH_MAX];

	require(!given || realpath(given, path), "cannot find %s: %s; mend CUCKOOFLOW_OTHER_BUILD",
	        given, strerror(errno));
	return given ? path : NULL;
}

bool is_installed(const char *program)
{
	if (system(named("command -v %s >/dev/null", program)) == 0)
		return true;
	report("%s is not on PATH; install it to compare with it", program);
	return false;
}

static _Noreturn void become(const char *program, const char *command, const char *directory,
                             int output)
{
	/* Both outlast the exec, so a program that polls for ever is never left behind. */
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	alarm(SECONDS_MAX);
	dup2(output, STDOUT_FILENO);
	dup2(output, STDERR_FILENO);
	if (chdir(directory) == 0)
		execl(_PATH_BSHELL, "sh", "-c", command, program, NULL);
	perror(program);
	_exit(EXIT_FAILED);
}

void child_start(struct child *child, const char *program, const char *format, ...)
{
	const char *directory = scratch_path("");
	char command[1024] = "exec \"$0\" ";
	va_list arguments;
	int ends[2];

	va_start(arguments, format);
	vsnprintf(command + strlen(command), sizeof(command) - strlen(command), format, arguments);
	va_end(arguments);
	require(pipe2(ends, O_CLOEXEC) == 0, "cannot make a pipe: %s", strerror(errno));
	*child = (struct child){program, fork()};
	if (child->pid == 0)
		become(program, command, directory, ends[1]);
	child->output = child->pid > 0 ? fdopen(ends[0], "r") : NULL;
	require(child->output, "cannot start %s: %s", program, strerror(errno));
	setvbuf(child->output, NULL, _IONBF, 0);
	close(ends[1]);
}

const char *child_read_line(struct child *child)
{
	require(fgets(child->text, sizeof(child->text), child->output),
	        "%s stopped early; its last line was: %s", child->program, trim(child->text));
	return child->text;
}

const char *child_finish(struct child *child)
{
	int status;

	child->text[fread(child->text, 1, sizeof(child->text) - 1, child->output)] = '\0';
	while (getc(child->output) != EOF)
		;
	fclose(child->output);
	require(waitpid(child->pid, &status, 0) > 0, "cannot wait for %s: %s", child->program,
	        strerror(errno));
	require(!WIFSIGNALED(status), "%s was ended: %s", child->program,
	        strsignal(WTERMSIG(status)));
	require(WEXITSTATUS(status) == 0, "%s failed: %s", child->program, trim(child->text));
	return child->text;
}

uint64_t number_after(const char *text, const char *label)
{
	const char *found = text ? strstr(text, label) : NULL;

	return found ? strtoull(found + strlen(label), NULL, 10) : 0;
}
