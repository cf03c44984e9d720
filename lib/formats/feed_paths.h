/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Paths in a feed's JSON: member names joined by dots, with arrays passed through. A name that ends
 * in * stands for all that start so, and as the last, for those that are arrays of addresses.
 */
#ifndef FORMATS_FEED_PATHS_H
#define FORMATS_FEED_PATHS_H

#include <jansson.h>
#include <stdbool.h>

#define FEED_CENSUS_SIZE 1024U

/* `object` has the value as a member. It is NULL for an array's element. */
typedef void feed_visitor(void *context, json_t *object, json_t *value);

/* Visits the values at the path. Tells whether it is there, or ends early at an empty list. */
bool feed_path_follow(json_t *document, const char *path, feed_visitor *visit, void *context);
size_t feed_path_count(json_t *document, const char *path);

/* Counts the document's addresses by path, in the object `census`. False when out of memory. */
bool feed_census_add(json_t *census, json_t *document);
/* As in "hosts.current (2), hosts.cleared (1)". */
void feed_census_format(char text[FEED_CENSUS_SIZE], json_t *census);

#endif
