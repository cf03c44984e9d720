/* SPDX-License-Identifier: BSD-3-Clause */
#include "mailbox.h"

#include <stdlib.h>
#include <sys/eventfd.h>

bool mailbox_init(struct mailbox *mailbox, unsigned size, const struct noticeboard *board,
                  int doorbell)
{
	ssize_t bytes = rte_ring_get_memsize_elem(sizeof(struct news), size);

	*mailbox = (struct mailbox){.ring = aligned_alloc(RTE_CACHE_LINE_SIZE, (size_t)bytes),
	                            .board = board,
	                            .doorbell = doorbell};
	sem_init(&mailbox->answered, 0, 0);
	return mailbox->ring &&
	       rte_ring_init(mailbox->ring, "news", size, RING_F_SP_ENQ | RING_F_SC_DEQ) == 0;
}

void mailbox_free(struct mailbox *mailbox)
{
	sem_destroy(&mailbox->answered);
	free(mailbox->ring);
}

bool mailbox_call(struct mailbox *mailbox, struct rte_rcu_qsbr *grace, unsigned reader)
{
	rte_rcu_qsbr_thread_offline(grace, reader);
	atomic_store_explicit(&mailbox->calling, true, memory_order_release);
	if (mailbox->answer_directly)
		mailbox->answer_directly(mailbox->context);
	else
		eventfd_write(mailbox->doorbell, 1);
	/* Spinning would cost a time slice a call where the control thread shares this CPU. */
	while (sem_wait(&mailbox->answered) != 0)
		;
	if (!mailbox->answer_directly)
		rte_rcu_qsbr_thread_online(grace, reader);
	return mailbox->refused;
}
