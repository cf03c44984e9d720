/* SPDX-License-Identifier: BSD-3-Clause */
/* Where the well-known publishers of JSON feeds keep their addresses. */
#ifndef FORMATS_FEED_PUBLISHERS_H
#define FORMATS_FEED_PUBLISHERS_H

#include <jansson.h>

/* The paths to the document's entries, up to a NULL. NULL if its publisher is not known. */
const char *const *feed_publisher_paths(json_t *document);

#endif
