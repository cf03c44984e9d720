/* SPDX-License-Identifier: BSD-3-Clause */
#include "followers.h"

void followers_add(struct followers *followers, struct follower *follower)
{
	if (followers->staying == 0)
		*followers = (struct followers){followers->first};
	follower->next = followers->first;
	followers->first = follower;
	followers->staying += follower->stays;
}

void followers_remove(struct followers *followers, struct follower *follower)
{
	struct follower **link = &followers->first;

	while (*link != follower)
		link = &(*link)->next;
	*link = follower->next;
	followers->staying -= follower->stays;
	state_block_clear(&follower->waiting);
}

void followers_note(struct followers *followers, const struct saved_flow *entry, bool by_traffic)
{
	for (struct follower *each = followers->first; each; each = each->next) {
		if ((each->stays || !by_traffic) && each->waiting.size <= FOLLOWER_BACKLOG_MAX)
			state_block_add(&each->waiting, entry);
	}
}

void followers_note_removal(struct followers *followers, const struct cuckooflow_flow *flow)
{
	struct saved_flow entry = {*flow, .is_removal = true};

	entry.flow.label = "";
	entry.flow.total = entry.flow.record = (struct cuckooflow_traffic){0};
	entry.flow.connection.packets = entry.flow.connection.bytes = 0;
	followers_note(followers, &entry, false);
}

void followers_note_step(struct followers *followers)
{
	for (struct follower *each = followers->first; each; each = each->next)
		each->lacks_configured = true;
}
