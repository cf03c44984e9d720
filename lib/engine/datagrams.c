/* SPDX-License-Identifier: BSD-3-Clause */
#include "engine/stages.h"

static bool is_remembered_here(const struct classification *work, unsigned place)
{
	const struct shards *shards = &work->worker->engine->shards;

	return shards->count == 1 || !work->burst->handovers ||
	       rss_worker_of_fold(&shards->rss, work->parsed.datagram_folds[place]) ==
	               work->worker->number;
}

void datagrams_defer(struct classification *work)
{
	struct parsed_batch *parsed = &work->parsed;
	uint32_t *datagrams = work->burst->datagrams + work->first;

	memset(datagrams, 0, parsed->count * sizeof(*datagrams));
	/* A settled fragment has been where its first would come. */
	if (likely(!parsed->fragments) || work->burst->is_settled ||
	    !work->worker->engine->config.given.stateful)
		return;
	CUCKOO_FOR_EACH_BIT(i, parsed->unmatched_fragments) {
		if (is_remembered_here(work, i)) {
			work->verdicts[i] = CUCKOOFLOW_WAIT;
			work->waiting |= bit_at(i);
		}
	}
	CUCKOO_FOR_EACH_BIT(i, work->waiting | parsed->first_fragments)
		datagrams[i] = parsed->datagrams[i];
	burst_forget(parsed, work->waiting);
	work->configured &= ~work->waiting;
}

static uint32_t *note_of(const struct classification *work, unsigned place)
{
	return &work->worker
	                ->dropped_datagrams[work->parsed.datagrams[place] % FRAGMENT_CACHE_SIZE];
}

void datagrams_follow(struct classification *work, uint64_t packets)
{
	const struct parsed_batch *parsed = &work->parsed;

	packets &= parsed->fragments & classify_ip_packets(work) & ~work->followed;
	work->followed |= packets;
	if (packets & work->limited)
		decide_limits(work);
	CUCKOO_FOR_EACH_BIT(i, packets) {
		const bool was_dropped = *note_of(work, i) == parsed->datagrams[i];
		const bool is_dropped = work->dropped >> i & 1;

		if (parsed->first_fragments >> i & 1 && is_dropped != was_dropped)
			*note_of(work, i) = is_dropped ? parsed->datagrams[i] : 0;
		else if (was_dropped && !is_dropped) /* of a configured flow */
			decide_invalid(work, bit_at(i));
	}
}

bool datagrams_lost_first(struct classification *work, unsigned place)
{
	datagrams_follow(work, bit_at(place) - 1);
	return *note_of(work, place) == work->parsed.datagrams[place];
}
