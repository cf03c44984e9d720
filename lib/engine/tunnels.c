/* SPDX-License-Identifier: BSD-3-Clause */
#include "engine/tunnels.h"

#include "engine/match.h"

uint64_t tunnels_blocked(void *context, uint64_t tunnels)
{
	struct classification *work = context;
	const struct generation *generation = work->generation;
	const struct parsed_batch *parsed = &work->parsed;
	const uint64_t banned = match_bans(work, tunnels);
	uint64_t blocked = 0;
	uint64_t found = 0;

	for (unsigned family = 0;
	     tunnels_have_flows(work->worker->engine, generation) && family < FAMILY_COUNT;
	     family++)
		found |= match_flows(work, family, burst_keys(parsed, family),
		                     tunnels & parsed->of_family[family], work->flows,
		                     work->decisions);
	CUCKOO_FOR_EACH_BIT(i, found) {
		if (work->decisions[i] % DECISION_KINDS == DECISION_DROP ||
		    (work->decisions[i] & DECISION_LEARNED && banned >> i & 1))
			blocked |= (uint64_t)1 << i;
	}
	blocked |= banned & ~found;
	tunnels &= generation->may_drop ? ~(found | banned) : 0;
	match_policy(work, tunnels);
	CUCKOO_FOR_EACH_BIT(i, tunnels)
		blocked |= (uint64_t)(generation_decision(generation, work->answers[i]) %
		                              DECISION_KINDS ==
		                      DECISION_DROP)
		           << i;
	return blocked;
}
