/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads a file as a sequence of JSON values, on any number of lines, with # comments between. */
#ifndef FORMATS_JSON_READER_H
#define FORMATS_JSON_READER_H

#include <jansson.h>

#include "text/line_reader.h"

/* Looks ahead in a file of which no line has been read. Returns '{', '[', or 0 if it is not JSON.
 */
int json_opening(struct line_reader *lines);

/*
 * The next object or array, with every number as a real, and the line where it starts in `*line`.
 * NULL at the end, or having reported why and set `lines->gave_up`. `flags` are Jansson's.
 */
json_t *json_read_next(struct line_reader *lines, size_t flags, uint32_t *line);

#endif
