/* SPDX-License-Identifier: BSD-3-Clause */
/* A report as JSON, or as one HTML page that needs no other file. The client has this too. */
#ifndef APP_PAGE_H
#define APP_PAGE_H

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

/*
 * The `path` of the stream chooses the format. `content` is NULL for want of memory. Reports why,
 * if it fails, but the caller checks the stream.
 */
bool report_write(FILE *out, const char *path, const json_t *content);

#endif
