/* SPDX-License-Identifier: BSD-3-Clause */
#include "scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "text/text.h"

#define OPEN_DIRECTORIES_MAX 4
#define FILE_PATH_SIZE (PATH_MAX + NAME_MAX + 1)

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	(void)status;
	(void)kind;
	(void)place;
	remove(path);
	return 0;
}

static void remove_tree(const char *path)
{
	nftw(path, remove_entry, OPEN_DIRECTORIES_MAX, FTW_DEPTH | FTW_PHYS);
}

static _Noreturn void sweep_when_closed(const char *path, const int ends[2])
{
	char byte;

	setsid(); /* out of the reach of Ctrl-C */
	close(ends[1]);
	if (read(ends[0], &byte, 1) == 0)
		remove_tree(path);
	_exit(EXIT_DONE);
}

static bool start_sweeper(struct scratch *scratch)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) != 0)
		return false;
	scratch->sweeper = fork();
	if (scratch->sweeper == 0)
		sweep_when_closed(scratch->path, ends);
	close(ends[0]);
	scratch->lifeline = ends[1];
	if (scratch->sweeper < 0)
		close(ends[1]);
	return scratch->sweeper > 0;
}

bool scratch_create(struct scratch *scratch)
{
	const char *parent = getenv("TMPDIR");

	if (!parent || !*parent)
		parent = P_tmpdir;
	snprintf(scratch->path, sizeof(scratch->path), "%s/cuckooflow-bench.XXXXXX", parent);
	if (!mkdtemp(scratch->path)) {
		report("cannot make a directory in %s: %s; set TMPDIR to one that you can write",
		       parent, strerror(errno));
		return false;
	}
	if (start_sweeper(scratch))
		return true;
	report("cannot start a process: %s", strerror(errno));
	rmdir(scratch->path);
	return false;
}

void scratch_destroy(struct scratch *scratch)
{
	close(scratch->lifeline);
	waitpid(scratch->sweeper, NULL, 0);
}

bool scratch_make_directory(const struct scratch *scratch, const char *name)
{
	char path[FILE_PATH_SIZE];

	snprintf(path, sizeof(path), "%s/%s", scratch->path, name);
	if (mkdir(path, S_IRWXU) == 0)
		return true;
	report("cannot make %s: %s", path, strerror(errno));
	return false;
}

FILE *scratch_open(const struct scratch *scratch, const char *name, const char *mode)
{
	char path[FILE_PATH_SIZE];
	FILE *file;

	snprintf(path, sizeof(path), "%s/%s", scratch->path, name);
	file = fopen(path, mode);
	if (!file)
		report("cannot open %s: %s", path, strerror(errno));
	return file;
}

bool scratch_close(const struct scratch *scratch, FILE *file)
{
	bool failed = ferror(file);

	if (fclose(file) == 0 && !failed)
		return true;
	report("cannot use a file in %s; set TMPDIR to a directory with 1 GB free", scratch->path);
	return false;
}

void scratch_remove(const struct scratch *scratch, const char *name)
{
	char path[FILE_PATH_SIZE];

	snprintf(path, sizeof(path), "%s/%s", scratch->path, name);
	remove_tree(path);
}
