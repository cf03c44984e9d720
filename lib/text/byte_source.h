/* SPDX-License-Identifier: BSD-3-Clause */
/* Where a file's bytes come from, and why they stopped coming. */
#ifndef TEXT_BYTE_SOURCE_H
#define TEXT_BYTE_SOURCE_H

#include <sys/types.h>

struct byte_source {
	ssize_t (*read)(void *context, void *buffer, size_t size); /* as read(2) */
	void *context;
};

/* The two halves of a message. */
struct read_failure {
	char cause[160];
	const char *remedy; /* NULL while nothing has failed */
};

#endif
