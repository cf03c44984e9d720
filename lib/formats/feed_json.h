/* SPDX-License-Identifier: BSD-3-Clause */
/* Feeds as JSON documents or JSON Lines. */
#ifndef FORMATS_FEED_JSON_H
#define FORMATS_FEED_JSON_H

#include "formats/feed.h"

void feed_read_json(struct feed *feed);

#endif
