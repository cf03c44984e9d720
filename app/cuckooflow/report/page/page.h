/* SPDX-License-Identifier: BSD-3-Clause */
/* A report as one HTML page, which needs no other file. The sentences are in page.html. */
#ifndef APP_PAGE_H
#define APP_PAGE_H

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

/* `report` is the JSON of a run or a diff. False means no memory; the caller checks the stream. */
bool page_write(FILE *out, const json_t *report);

#endif
