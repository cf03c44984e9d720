/* SPDX-License-Identifier: BSD-3-Clause */
/* Receive-side scaling: what a port hashes to choose a packet's queue. */
#ifndef APP_RSS_H
#define APP_RSS_H

#include "port.h"

/* Adds to the port's `conf` a symmetric hash of as much as it offers. Warns if that is nothing. */
void rss_plan(struct port *port, const struct rte_eth_dev_info *info,
              const struct options *options);

/* One line on what a started port hashes. */
void rss_describe(FILE *out, const struct port *port);

#endif
