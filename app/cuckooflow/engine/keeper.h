/* SPDX-License-Identifier: BSD-3-Clause */
/* The control thread's side of learning and ageing: it reads the workers' mail and keeps time. */
#ifndef APP_KEEPER_H
#define APP_KEEPER_H

#include "base/options.h"
#include "flow/changeover.h"
#include "mailbox.h"

struct keeper {
	struct noticeboard board;
	struct regime regimes[2]; /* the one in force, and the one before */
	struct changeover *change; /* while one is under way */
	struct ageing ageing;
	struct mailbox *mailboxes; /* one for each worker */
	unsigned mailbox_count;
	int doorbell; /* readable when a worker calls */
	bool is_live;
	bool warned_of_memory;
	bool hit_limit; /* a miss was refused because the table was full */
	uint64_t learned;
	uint64_t refused; /* live only: on files the worker sees which packets stay without entry */
};

/* Returns false when out of memory. Free the keeper either way; all zero is allowed. */
bool keeper_init(struct keeper *keeper, const struct options *options, struct flow_table *table,
                 bool is_live);
void keeper_free(struct keeper *keeper);

/* Does a bounded share of what is waiting. Returns whether more is. */
bool keeper_tend(struct keeper *keeper);
/* Once the workers have stopped, takes in their last misses. */
void keeper_finish(struct keeper *keeper);

/* The time on the workers' clock, which the timers may not have reached yet. */
uint64_t keeper_now(const struct keeper *keeper);

const struct regime *keeper_regime(const struct keeper *keeper);
/* Returns once no worker uses the one before. The keeper frees the last regime's policy. */
void keeper_publish_regime(struct keeper *keeper, const struct regime *regime);
/* As changeover_step(), with learning and the clock kept in line. */
bool keeper_step_change(struct keeper *keeper, struct changeover *change);

/* Gives a flow a ttl from now, or none for 0. Returns false when out of memory. */
bool keeper_set_ttl(struct keeper *keeper, struct flow *flow, uint32_t seconds);

#endif
