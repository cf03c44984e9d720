/* SPDX-License-Identifier: BSD-3-Clause */
/* The files that a list of files and folders comes to, each once. */
#ifndef APP_CAPTURE_FILE_LIST_H
#define APP_CAPTURE_FILE_LIST_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct listed_file {
	char *path; /* allocated; "-" is stdin */
	bool is_named; /* not just found in a folder */
	bool is_stream; /* it can be read only once */
	uint64_t size;
	dev_t device;
	ino_t inode;
	size_t position; /* in the list */
};

struct file_list {
	struct listed_file *files;
	size_t count;
	size_t capacity;
};

/*
 * Goes through folders by name, with numbers in their order, and follows links. It leaves out what
 * is hidden there, or not a regular file. Reports why, if it fails. Free the list either way.
 */
bool file_list_make(struct file_list *list, const char *const paths[], size_t count);
void file_list_free(struct file_list *list);

#endif
