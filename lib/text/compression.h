/* SPDX-License-Identifier: BSD-3-Clause */
/* Knows compressed files by their first bytes, so that a refusal can say how to unpack them. */
#ifndef TEXT_COMPRESSION_H
#define TEXT_COMPRESSION_H

#include <stddef.h>

/* Both commands write to stdout. */
struct compression {
	const char *magic;
	const char *unpack_file; /* a path follows */
	const char *unpack_pipe;
};

/* NULL for any other file. Four bytes are enough. */
const struct compression *compression_of(const void *start, size_t size);

#endif
