/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * --metrics: the statistics for Prometheus. One thread of libmicrohttpd serves every scraper
 * without blocking, and holds nothing of the engine's while it talks to them.
 */
#ifndef APP_METRICS_H
#define APP_METRICS_H

#include <stdbool.h>

#include "stats/stats.h"

/* Called on the server's thread. Returns false while there are no statistics to give. */
typedef bool stats_reader(struct stats *stats, json_t **port_stats);

struct metrics {
	struct MHD_Daemon *daemon;
	stats_reader *read_stats;
};

/* Listens on [HOST:]PORT, unless `text` is NULL. Reports why, if it cannot. */
bool metrics_open(struct metrics *metrics, const char *text, stats_reader *read_stats);
void metrics_close(struct metrics *metrics);

#endif
