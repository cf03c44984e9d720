/* SPDX-License-Identifier: BSD-3-Clause */
#include "file_list.h"

#include <errno.h>
#include <fts.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/output_file.h"
#include "text/text.h"

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static bool add(struct file_list *list, const char *path, const struct stat *status, bool is_named)
{
	char *copy = strdup(path);

	if (copy && list->count == list->capacity) {
		size_t capacity = 2 * list->capacity + 1;
		struct listed_file *files = reallocarray(list->files, capacity, sizeof(*files));

		if (files) {
			list->files = files;
			list->capacity = capacity;
		}
	}
	if (!copy || list->count == list->capacity) {
		free(copy);
		report(OUT_OF_MEMORY);
		return false;
	}
	list->files[list->count] = (struct listed_file){.path = copy,
	                                                .is_named = is_named,
	                                                .is_stream = is_standard_stream(path) ||
	                                                             !S_ISREG(status->st_mode),
	                                                .size = (uint64_t)status->st_size,
	                                                .device = status->st_dev,
	                                                .inode = status->st_ino,
	                                                .position = list->count};
	list->count++;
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

static int by_position(const void *first, const void *second)
{
	const struct listed_file *a = first;
	const struct listed_file *b = second;

	return COMPARE(a->position, b->position);
}

static int by_identity(const void *first, const void *second)
{
	const struct listed_file *a = first;
	const struct listed_file *b = second;

	if (a->device != b->device)
		return COMPARE(a->device, b->device);
	return a->inode != b->inode ? COMPARE(a->inode, b->inode) : by_position(a, b);
}

/* Links such as "latest" are common in folders, so only a file that was named gets a warning. */
static void remove_repeats(struct file_list *list)
{
	bool warned = false;
	size_t kept = 1;

	qsort(list->files, list->count, sizeof(*list->files), by_identity);
	for (struct listed_file *file = list->files + 1; file < list->files + list->count; file++) {
		struct listed_file *last = &list->files[kept - 1];

		if (file->device != last->device || file->inode != last->inode) {
			list->files[kept++] = *file;
			continue;
		}
		last->is_named |= file->is_named;
		if (last->is_named && !warned)
			report("%s: warning: this is the same file as %s; each file is read once",
			       file->path, last->path);
		warned |= last->is_named;
		free(file->path);
	}
	list->count = kept;
	qsort(list->files, list->count, sizeof(*list->files), by_position);
}

bool file_list_make(struct file_list *list, const char *const paths[], size_t count)
{
	*list = (struct file_list){0};
	for (size_t i = 0; i < count; i++) {
		bool is_stdin = is_standard_stream(paths[i]);
		struct stat status;

		if ((is_stdin ? fstat(STDIN_FILENO, &status) : stat(paths[i], &status)) != 0)
			return refuse(paths[i], "capture", errno);
		if (S_ISDIR(status.st_mode) && !is_stdin ? !add_folder(list, paths[i])
		                                         : !add(list, paths[i], &status, true))
			return false;
	}
	if (list->count > 1)
		remove_repeats(list);
	return true;
}

void file_list_free(struct file_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->files[i].path);
	free(list->files);
}
