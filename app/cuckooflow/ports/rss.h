/* SPDX-License-Identifier: BSD-3-Clause */
/* Receive-side scaling: what a port hashes to choose a packet's queue. */
#ifndef APP_RSS_H
#define APP_RSS_H

#include "streams.h"

/* Adds to the port's `conf` a symmetric hash of as much as it offers. Warns if that is nothing. */
void rss_plan(struct port *port, const struct rte_eth_dev_info *info,
              const struct options *options);

/*
 * Deals the hash's values out to the workers, and plans for each card to put a packet on a queue of
 * that worker, if it polls one. Returns the same for the engine, which points into `ports`.
 */
struct cuckooflow_rss rss_deal(struct ports *ports, const struct streams *streams);
/* Gives a card that has just started its part of that plan. Warns if it refuses. */
void rss_redirect(const struct port *port);

/* One line on what a started port hashes. */
void rss_describe(FILE *out, const struct port *port);

#endif
