/* SPDX-License-Identifier: BSD-3-Clause */
/* How long a frame a port takes: its MTU, and whether such a frame needs a chain of mbufs. */
#ifndef APP_FRAME_SIZE_H
#define APP_FRAME_SIZE_H

#include "port.h"

/* Sets the port's `receives_chains`, and the MTU and scatter in its `conf`. Reports why not. */
bool frame_size_plan(struct port *port, const struct rte_eth_dev_info *info,
                     const struct options *options);

/* For a configured port that is not started. Some drivers heed only this, and not the `conf`. */
void frame_size_apply(const struct port *port);

#endif
