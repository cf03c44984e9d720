/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Grace periods, on DPDK's quiescent-state RCU.
 *
 * Contract: a reader is online only while it classifies a burst, during which it never waits. So
 * nothing else that its thread does can hold up the writer. The writer is no reader.
 */
#ifndef FLOW_GRACE_H
#define FLOW_GRACE_H

#include <rte_rcu_qsbr.h>

/* For readers numbered below `readers`, all registered and offline. Release it with free(). */
struct rte_rcu_qsbr *grace_create(unsigned readers);

/* Returns once every reader has let go of what it held, and will see all earlier stores. */
void grace_wait(struct rte_rcu_qsbr *grace);

#endif
