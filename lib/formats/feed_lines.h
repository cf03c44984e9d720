/* SPDX-License-Identifier: BSD-3-Clause */
/* Feeds with an entry a line. */
#ifndef FORMATS_FEED_LINES_H
#define FORMATS_FEED_LINES_H

#include "formats/feed.h"

/* It hands over to feed_read_table() if columns are chosen, or the first line is a table's. */
void feed_read_lines(struct feed *feed);

#endif
