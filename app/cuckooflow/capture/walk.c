/* SPDX-License-Identifier: BSD-3-Clause */
#include "walk.h"

#include <errno.h>
#include <fts.h>
#include <unistd.h>

#include "base/output_file.h"

static bool refuse(const char *path, const char *kind, int error)
{
	report("%s: cannot open the %s: %s; check the path and its permissions", path, kind,
	       strerror(error));
	return false;
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
	return strverscmp((*a)->fts_name, (*b)->fts_name);
}

static bool walk_folder(const char *path, file_visitor *visit, void *context)
{
	FTS *walk = fts_open((char *[]){(char *)path, NULL}, FTS_LOGICAL, by_name);
	bool good = walk || refuse(path, "folder", errno);
	FTSENT *entry;

	while (good && (entry = fts_read(walk))) {
		if (entry->fts_level > 0 &&
		    (entry->fts_name[0] == '.' || strcmp(entry->fts_name, "lost+found") == 0))
			fts_set(walk, entry, FTS_SKIP);
		else if (entry->fts_info == FTS_F)
			good = visit(context, entry->fts_path, entry->fts_statp, false);
		else if (entry->fts_info == FTS_SLNONE ||
		         (entry->fts_info == FTS_NS && entry->fts_errno == ELOOP))
			report("%s: warning: this link leads to no file, and is skipped; mend or "
			       "remove it",
			       entry->fts_path);
		else if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR ||
		         entry->fts_info == FTS_NS)
			good = refuse(entry->fts_path, "folder", entry->fts_errno);
	}
	if (good && errno != 0)
		good = refuse(path, "folder", errno);
	if (walk)
		fts_close(walk);
	return good;
}

bool walk_captures(const char *path, file_visitor *visit, void *context)
{
	const bool is_stdin = is_standard_stream(path);
	struct stat status;

	if ((is_stdin ? fstat(STDIN_FILENO, &status) : stat(path, &status)) != 0)
		return refuse(path, "capture", errno);
	return S_ISDIR(status.st_mode) && !is_stdin ? walk_folder(path, visit, context)
	                                            : visit(context, path, &status, true);
}
