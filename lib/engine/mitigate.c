/* SPDX-License-Identifier: BSD-3-Clause */
#include "engine/stages.h"

#include <netinet/icmp6.h>
#include <netinet/ip6.h>

static const struct challenger *name_sources(const struct classification *work, uint64_t packets,
                                             uint64_t sources[BATCH_MAX])
{
	const struct challenger *challenger = work->worker->engine->mitigations.challenger;

	CUCKOO_FOR_EACH_BIT(i, challenger ? packets : 0) {
		const enum ip_family family = classify_family(work, i);

		sources[i] = challenger_source(challenger,
		                               burst_stored_address(&work->parsed, i, family,
		                                                    work->parsed.reversed >> i & 1),
		                               family);
	}
	return challenger;
}

void mitigate_prove(const struct classification *work, uint64_t packets)
{
	uint64_t sources[BATCH_MAX];

	CUCKOO_FOR_EACH_BIT(i, name_sources(work, packets, sources) ? packets : 0)
		challenger_prove(work->worker->engine->mitigations.challenger, sources[i],
		                 work->now);
}

/* Returns the RSTs that answer a challenge. They are for nobody else. */
static uint64_t take_proofs(struct classification *work, uint64_t packets)
{
	uint64_t proofs = 0;

	CUCKOO_FOR_EACH_BIT(i, packets) {
		struct flow_key key;

		if (likely(!(work->parsed.tcp_flags[i] & TCP_RST)))
			continue;
		key = burst_packet_key(&work->parsed, i);
		proofs |=
			(uint64_t)challenger_accepts(work->worker->engine->mitigations.challenger,
		                                     &key, work->parsed.segments[i].seq, work->now)
			<< i;
	}
	mitigate_prove(work, proofs); /* at once, for any SYN behind them */
	work->related |= proofs;
	return proofs;
}

/* A SYN that no challenge could reach, as in a tunnel, has no way to prove itself, and goes on. */
static uint64_t challenge(struct classification *work, uint64_t packets)
{
	const struct cuckooflow_frame *frames = work->burst->frames + work->first;
	uint64_t sources[BATCH_MAX];
	const struct challenger *challenger = name_sources(work, packets, sources);
	uint64_t challenged = 0;

	CUCKOO_FOR_EACH_BIT(i, packets & ~work->parsed.opened) {
		if ((work->parsed.tcp_flags[i] & (TCP_CONTROL_FLAGS | TCP_ACK)) == TCP_SYN &&
		    (work->burst->link != CUCKOOFLOW_LINK_ETHERNET ||
		     challenge_ip_offset(frames[i].data, frames[i].size)) &&
		    !challenger_knows(challenger, sources[i], work->now))
			challenged |= bit_at(i);
	}
	work->challenged |= challenged;
	return challenged;
}

/* Returns those that it drops. */
static uint64_t apply(struct classification *work, struct mitigation *mitigation, uint64_t packets)
{
	struct cuckooflow_action limit = mitigation->given.action;

	if (mitigation->given.challenges) {
		packets = challenge(work, packets);
	} else if (limit.bound) {
		/* A later fragment shares the fate of its first. */
		limit.amount = relaxed_load(&mitigation->rate);
		packets =
			budget_charge(&mitigation->budget, &limit, work->now,
		                      packets & ~work->parsed.later_fragments, work->parsed.bytes);
	}
	if (!packets)
		return 0;
	atomic_fetch_add_explicit(&mitigation->packets, bit_count(packets), memory_order_relaxed);
	atomic_fetch_add_explicit(&mitigation->bytes, classify_bytes(work, packets),
	                          memory_order_relaxed);
	return packets;
}

/* A host that lost it would be cut off. The hop limit shows that it is from this link. */
static bool is_neighbour_discovery(const struct classification *work, unsigned place)
{
	const struct cuckooflow_frame *frame = &work->burst->frames[work->first + place];
	const uint8_t type = work->parsed.segments[place].type;
	uint32_t at;

	if (classify_family(work, place) != FAMILY_IPV6 || type < ND_ROUTER_SOLICIT ||
	    type > ND_REDIRECT || work->parsed.opened >> place & 1 ||
	    work->burst->link != CUCKOOFLOW_LINK_ETHERNET)
		return false;
	at = challenge_ip_offset(frame->data, frame->size);
	return at && at + IPV6_HEADER <= frame->size &&
	       frame->data[at + offsetof(struct ip6_hdr, ip6_hlim)] == UINT8_MAX;
}

/* Of packets that a mitigation matches: the banned, and the spared that the lookup cannot show. */
static uint64_t find_exempt(const struct classification *work, uint64_t packets)
{
	const struct parsed_batch *parsed = &work->parsed;
	uint64_t exempt = match_bans(work, packets);
	struct quoted_flow quoted;
	struct quote quote;

	if (!work->worker->parser.tracks)
		return exempt;
	CUCKOO_FOR_EACH_BIT(i, work->shard->floating ? packets : packets & parsed->icmp) {
		const struct flow_key *key = burst_stored_key(parsed, i);

		if (mitigation_spares(work, i, classify_find_learned(work, i).flow) ||
		    (parsed->icmp >> i & 1 &&
		     icmp_role(key->proto, parsed->segments[i].type) == ICMP_ROLE_OTHER &&
		     (is_neighbour_discovery(work, i) ||
		      (match_quote(work, i, &quote) && match_quoted_flow(work, &quote, &quoted)))))
			exempt |= bit_at(i);
	}
	return exempt;
}

static __rte_always_inline bool differs(const struct query *a, const struct query *b,
                                        const struct query *mask, enum ip_family family)
{
	const size_t size = offsetof(struct query, addresses) + 2 * address_size(family);
	uint32_t differences = 0;

	for (size_t i = 0; i < size / sizeof(differences); i++)
		differences |= (query_word(a, i) ^ query_word(b, i)) & query_word(mask, i);
	return differences;
}

/*
 * The classifier finds each packet's first mitigation, and the few that outlive one try the others.
 * A flood's packets are alike in all that is asked of them, so a run of them shares one query.
 */
static __rte_always_inline uint64_t mitigate_family(struct classification *work,
                                                    const struct mitigation_set *set,
                                                    uint64_t packets, enum ip_family family)
{
	struct query_batch batch;
	uint8_t indexes[BATCH_MAX];
	uint64_t dropped = 0;
	unsigned count = 0;

	packets &= work->parsed.of_family[family];
	if (!packets)
		return 0;
	batch.accepts = NULL;
	CUCKOO_FOR_EACH_BIT(i, packets) {
		classify_query(work, i, family, &batch.queries[count]);
		count += count == 0 || differs(&batch.queries[count], &batch.queries[count - 1],
		                               &set->asked[family], family);
		indexes[i] = count - 1;
	}
	batch.count = count;
	for (unsigned i = 0; i < CUCKOO_BURST_MAX; i++)
		batch.rules[i] = NO_RULE;
	classifier_match(set->classifiers[family], &batch);
	while (packets) {
		uint32_t rule = batch.rules[indexes[__builtin_ctzll(packets)]];
		uint64_t left = packets;
		uint64_t matching;

		CUCKOO_FOR_EACH_BIT(i, count > 1 ? packets : 0)
			left &= ~((uint64_t)(batch.rules[indexes[i]] != rule) << i);
		packets &= ~left;
		if (rule == NO_RULE || !set->each[rule])
			continue;
		for (matching = left &= ~find_exempt(work, left);;) {
			dropped |= matching ? apply(work, set->each[rule], matching) : 0;
			left &= ~dropped;
			if (!left || ++rule == set->count)
				break;
			matching = 0;
			CUCKOO_FOR_EACH_BIT(i, set->patterns[family][rule] ? left : 0)
				matching |= (uint64_t)pattern_matches(set->patterns[family][rule],
				                                      &batch.queries[indexes[i]])
				            << i;
		}
	}
	return dropped;
}

uint64_t mitigate(struct classification *work, uint64_t packets, uint64_t spared)
{
	const struct mitigation_set *set = atomic_load_explicit(
		&work->worker->engine->mitigations.in_force, memory_order_acquire);
	const uint32_t decision = generation_decision(
		work->generation, policy_mitigations(&work->generation->policy));
	uint64_t dropped;

	if (!set)
		return 0;
	dropped = set->challenges ? take_proofs(work, packets) : 0;
	packets &= ~(spared | dropped);
	dropped |= mitigate_family(work, set, packets, FAMILY_IPV4) |
	           mitigate_family(work, set, packets, FAMILY_IPV6);
	for (unsigned i = 0; dropped == UINT64_MAX && i < BATCH_MAX; i++)
		work->decisions[i] = decision;
	CUCKOO_FOR_EACH_BIT(i, dropped == UINT64_MAX ? 0 : dropped)
		work->decisions[i] = decision;
	work->mitigated |= dropped;
	classify_drop(work, dropped);
	return dropped;
}

uint32_t cuckooflow_challenge(struct cuckooflow_worker *worker, uint8_t *frame, uint32_t size)
{
	const struct challenger *challenger = worker->engine->mitigations.challenger;

	return challenger ? challenger_answer(challenger, frame, size, worker->parser.clock) : 0;
}
