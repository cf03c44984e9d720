/* SPDX-License-Identifier: BSD-3-Clause */
#include "engine/stateful.h"

#include "engine/decide.h"
#include "engine/match.h"

static bool is_blocklisted(const struct classification *work, const struct packet *packet)
{
	const struct blocklist *blocklist = work->generation->policy.blocklist;

	return blocklist && blocklist_has(blocklist, &packet->key);
}

static void relate(struct classification *work, unsigned place, const struct flow_key *quote)
{
	struct cuckooflow *engine = work->worker->engine;
	const uint64_t bit = (uint64_t)1 << place;
	_Alignas(64) struct flow_key keys[BATCH_MAX];
	uint32_t decisions[BATCH_MAX];
	void *flows[BATCH_MAX];
	struct cuckooflow_action action;
	struct flow *flow;

	keys[0] = flow_key_canonical(quote);
	if (!match_flows(work, quote->family, keys, 1, flows, decisions))
		return;
	if (decisions[0] & DECISION_LEARNED && ban_set_match(&engine->bans, quote->family, keys, 1))
		decisions[0] = generation_decision(work->generation, POLICY_BANS);
	flow = flows[0];
	/* An error travels against the packet that it quotes. */
	decide_packet(work, place, decisions[0], quote,
	              connection_is_from_opener(relaxed_load(&flow->connection),
	                                        flow_key_is_canonical(quote)));
	action = generation_action(work->generation, &engine->table.decisions, decisions[0]);
	if (action.bound == CUCKOOFLOW_BOUND_CUTOFF &&
	    flow_connection_count(flow, true, action.in_bytes) >= action.amount) {
		work->cut_off |= bit;
		classify_drop(work, bit);
	}
	work->related |= bit;
}

void stateful_relate_errors(struct classification *work, uint64_t packets)
{
	struct packet_parser parser = work->worker->parser;

	parser.fragments = NULL;
	parser.reads_quotes = true;
	CUCKOO_FOR_EACH_BIT(i, packets & work->parsed.icmp & ~work->banned) {
		struct packet packet;

		burst_parse_frame(&packet, &parser, work->burst, work->first + i, TUNNEL_DEPTH_ANY);
		if (packet.has_quote && !is_blocklisted(work, &packet))
			relate(work, i, &packet.quote);
	}
}

/* Returns its ticket. */
static uint32_t hold(struct classification *work, unsigned place, bool is_hit)
{
	const struct held_packet packet = {
		is_hit ? HOLD_CLEARED : HOLD_PENDING, work->verdicts[place],
		work->burst->has_port ? work->burst->port : 0, is_hit, work->parsed.bytes[place]};

	work->held |= (uint64_t)1 << place;
	return hold_queue_add(&work->worker->hold, burst_stored_key(&work->parsed, place),
	                      classify_family(work, place), &packet);
}

void stateful_hold(struct classification *work, uint64_t misses, uint64_t now)
{
	struct cuckooflow_worker *worker = work->worker;
	const uint8_t port = work->burst->has_port ? work->burst->port : 0;
	const unsigned wanted = bit_count(misses & ~work->dropped);
	struct rte_ring_zc_data room = {0};
	unsigned ring_room = 0;
	unsigned count = 0;

	if (wanted > 0)
		ring_room = rte_ring_enqueue_zc_burst_elem_start(
			worker->misses, sizeof(struct miss), wanted, &room, NULL);
	CUCKOO_FOR_EACH_BIT(i, (misses | (work->slow_hits & work->hits)) & ~work->dropped) {
		bool has_room = hold_queue_has_room(&worker->hold, port);

		if (work->hits >> i & 1) {
			/* Without room, it is better early than lost. */
			if (worker->hold.count > 0 && has_room &&
			    hold_queue_has_flow(&worker->hold, burst_stored_key(&work->parsed, i),
			                        classify_family(work, i)))
				hold(work, i, true);
		} else if (has_room && count < ring_room) {
			struct miss *miss = classify_miss_slot(&room, count++);

			if (work->superseding >> i & 1)
				flow_supersede(work->flows[i]);
			classify_write_miss(work, i, now, miss);
			miss->ticket = hold(work, i, false);
		} else {
			work->without_entry |= (uint64_t)1 << i;
		}
	}
	if (ring_room > 0)
		rte_ring_enqueue_zc_elem_finish(worker->misses, count);
	classify_drop(work, work->without_entry);
	statistic_add(&worker->learn_refused, bit_count(work->without_entry));
}

unsigned cuckooflow_release(struct cuckooflow_worker *worker, uint8_t verdicts[], unsigned count)
{
	const struct held_packet *packet;
	unsigned taken = 0;

	while (taken < count && worker->hold.count > 0 &&
	       (packet = hold_queue_take(&worker->hold))) {
		uint8_t verdict = relaxed_load(&packet->state) == HOLD_REFUSED ? CUCKOOFLOW_DROP
		                                                               : packet->verdict;
		enum verdict kind = verdict == CUCKOOFLOW_PASS   ? VERDICT_PASSED
		                    : verdict == CUCKOOFLOW_DROP ? VERDICT_DROPPED
		                                                 : VERDICT_FORWARDED;

		verdicts[taken++] = verdict;
		statistic_add(&worker->packets[packet->is_hit ? OUTCOME_HIT : OUTCOME_MISS][kind],
		              1);
		statistic_add(&worker->bytes, packet->bytes);
		if (kind != VERDICT_PASSED)
			statistic_add(kind == VERDICT_DROPPED ? &worker->dropped_bytes
			                                      : &worker->forwarded_bytes,
			              packet->bytes);
	}
	return taken;
}
