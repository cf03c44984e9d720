/* SPDX-License-Identifier: BSD-3-Clause */
#include <errno.h>
#include <fts.h>
#include <search.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/output_file.h"
#include "merge.h"

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int by_identity(const void *first, const void *second)
{
	const struct listed_file *a = first;
	const struct listed_file *b = second;

	return a->device != b->device ? COMPARE(a->device, b->device) : COMPARE(a->inode, b->inode);
}

static bool add(struct file_list *list, const char *path, const struct stat *status, bool is_named)
{
	struct listed_file *file = malloc(sizeof(*file) + strlen(path) + 1);
	struct listed_file **known = NULL;

	if (file) {
		*file = (struct listed_file){
			NULL,           status->st_dev,
			status->st_ino, (uint64_t)status->st_size,
			is_named,       is_standard_stream(path) || !S_ISREG(status->st_mode)};
		memcpy(file->path, path, strlen(path) + 1);
		known = tsearch(file, &list->tree, by_identity);
	}
	if (known && *known == file) {
		*(list->last ? &list->last->next : &list->first) = file;
		list->last = file;
		list->count++;
		return true;
	}
	free(file);
	if (!known) {
		report(OUT_OF_MEMORY);
		return false;
	}
	/* Links such as "latest" are common in folders, so only a named file gets a warning. */
	(*known)->is_named |= is_named;
	if ((*known)->is_named && !list->has_warned)
		report("%s: warning: this is the same file as %s; each file is read once", path,
		       (*known)->path);
	list->has_warned |= (*known)->is_named;
	return true;
}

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

static bool add_folder(struct file_list *list, const char *path)
{
	FTS *walk = fts_open((char *[]){(char *)path, NULL}, FTS_LOGICAL, by_name);
	bool good = walk || refuse(path, "folder", errno);
	FTSENT *entry;

	while (good && (entry = fts_read(walk))) {
		if (entry->fts_level > 0 &&
		    (entry->fts_name[0] == '.' || strcmp(entry->fts_name, "lost+found") == 0))
			fts_set(walk, entry, FTS_SKIP);
		else if (entry->fts_info == FTS_F)
			good = add(list, entry->fts_path, entry->fts_statp, false);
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

bool file_list_make(struct file_list *list, const char *const paths[], size_t count)
{
	for (size_t i = 0; i < count; i++) {
		bool is_stdin = is_standard_stream(paths[i]);
		struct stat status;

		if ((is_stdin ? fstat(STDIN_FILENO, &status) : stat(paths[i], &status)) != 0)
			return refuse(paths[i], "capture", errno);
		if (S_ISDIR(status.st_mode) && !is_stdin ? !add_folder(list, paths[i])
		                                         : !add(list, paths[i], &status, true))
			return false;
	}
	return true;
}

void file_list_free(struct file_list *list)
{
	tdestroy(list->tree, free);
}
