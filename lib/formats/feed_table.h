/* SPDX-License-Identifier: BSD-3-Clause */
/* Feeds as CSV with one address column, or with columns that the user chose. */
#ifndef FORMATS_FEED_TABLE_H
#define FORMATS_FEED_TABLE_H

#include "formats/feed.h"

/*
 * Reads from the current line to the end. `comment` is an earlier line that may be the header,
 * without its #. Returns false, having read and reported nothing, if the line starts no table.
 */
bool feed_read_table(struct feed *feed, const char *comment);

#endif
