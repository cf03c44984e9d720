/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A worker's line to the control thread.
 *
 * Contract: the worker posts and calls; the control thread collects and answers. On live ports
 * the worker only posts, which never waits. On files it also calls, which waits until the control
 * thread has dealt with everything posted and with every timeout up to the worker's clock. That
 * makes a run on files exact and repeatable.
 */
#ifndef APP_MAILBOX_H
#define APP_MAILBOX_H

#include <semaphore.h>

#include <rte_ring.h>

#include "flow/flow.h"
#include "flow/grace.h"
#include "miss_policy.h"

enum news_kind {
	NEWS_MISS, /* please learn this flow */
	NEWS_OPENED, /* this packet opened a record, which the active timeout must end */
	NEWS_LATE, /* this packet's time lay behind the clock */
};

struct news {
	struct packet packet;
	uint64_t clock;
	union {
		struct {
			struct action action;
			const char *label;
		} verdict; /* of a miss */
		uint64_t opened_at; /* the clock when a late packet's record began */
	};
	enum news_kind kind;
	uint32_t policy_number; /* of the policy that gave the verdict, and owns its label */
};

/* All that a reload changes for the workers, so that they see it change at once. */
struct regime {
	struct miss_policy policy;
	uint32_t policy_number;
	unsigned side; /* of the flows' actions: see changeover.h */
	bool in_transition;
};

/* Written by the control thread. */
struct noticeboard {
	/* Released by keeper_publish_regime(). Valid until the reader's quiescent state. */
	_Alignas(RTE_CACHE_LINE_SIZE) const struct regime *_Atomic regime;
	/* Relaxed. An answer to a call orders them for the caller. */
	_Atomic uint64_t clock;
	_Atomic uint64_t deadline; /* nothing is due before this */
};

struct mailbox {
	/* Constant. */
	_Alignas(RTE_CACHE_LINE_SIZE) struct rte_ring *ring;
	const struct noticeboard *board;
	int doorbell; /* an eventfd that wakes the control thread */
	/* Set in replay, where the worker is the control thread too and answers itself. */
	void (*answer_directly)(void *context);
	void *context;

	/* Written by the worker, whose release of `calling` pairs with answer_calls(). */
	_Atomic uint64_t clock;
	atomic_bool calling;

	/* Written by the control thread before it posts `answered`. */
	bool refused; /* some miss got no entry */
	sem_t answered;
};

/* Returns false when out of memory. Free the mailbox either way. */
bool mailbox_init(struct mailbox *mailbox, unsigned size, const struct noticeboard *board,
                  int doorbell);
void mailbox_free(struct mailbox *mailbox);

/* Returns how many had room. */
static inline unsigned mailbox_post(struct mailbox *mailbox, const struct news news[],
                                    unsigned count)
{
	return rte_ring_sp_enqueue_burst_elem(mailbox->ring, news, sizeof(*news), count, NULL);
}

static inline unsigned mailbox_collect(struct mailbox *mailbox, struct news news[], unsigned room)
{
	return rte_ring_sc_dequeue_burst_elem(mailbox->ring, news, sizeof(*news), room, NULL);
}

/* Reader `reader` is offline meanwhile, so it must look its flows up again. Returns `refused`. */
bool mailbox_call(struct mailbox *mailbox, struct rte_rcu_qsbr *grace, unsigned reader);

#endif
