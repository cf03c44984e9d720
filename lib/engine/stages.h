/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The stages of the packet path, which classify.c takes a batch through.
 *
 * Contract: a worker's own thread makes these calls, but for those that say otherwise. On a live
 * engine they never lock or allocate.
 */
#ifndef ENGINE_STAGES_H
#define ENGINE_STAGES_H

#include "engine/batch.h"

/* tunnels.c */

/* Parses the batch, and opens what may be opened. */
void tunnels_parse(struct classification *work);
/* Offline: whether one packet can change if the next one's tunnel is opened. */
bool tunnels_depend_on_packets(struct cuckooflow *engine);

/* match.c: asking the policy, the bans and the tables about packets */

/* Sets `deciders`. */
void match_policy(struct classification *work, uint64_t packets);

/* Returns those with a banned address. */
static inline uint64_t match_bans(const struct classification *work, uint64_t packets)
{
	const struct ban_set *bans = &work->worker->engine->bans;
	uint64_t banned = 0;

	for (unsigned family = 0; unlikely(!ban_set_is_empty(bans)) && family < FAMILY_COUNT;
	     family++) {
		if (packets & work->parsed.of_family[family])
			banned |= ban_set_match(bans, family, burst_keys(&work->parsed, family),
			                        packets & work->parsed.of_family[family]);
	}
	return banned;
}

/* Asks both about those of the packets that are not yet `matched`, and sets `banned` too. */
static inline void match_misses(struct classification *work, uint64_t packets)
{
	packets &= ~work->matched;
	if (!packets)
		return;
	work->matched |= packets;
	work->banned |= match_bans(work, packets);
	match_policy(work, packets);
}

/* A whole lookup at once. Returns the configured ones, and sets `flows` and `decisions`. */
uint64_t match_configured(struct classification *work, uint64_t packets);
/* What the policy says of a learned flow. */
uint32_t match_learned(const struct shard *shard, const struct generation *generation,
                       const struct learned_flow *flow);

struct quote {
	struct flow_key key;
	uint64_t scope;
};

/* Returns whether the packet is an ICMP error that no blocklist stops. */
bool match_quote(const struct classification *work, unsigned place, struct quote *quote);

struct quoted_flow {
	uint32_t decision;
	uint8_t state;
	struct traffic traffic; /* that counts toward a cutoff */
};

bool match_quoted_flow(const struct classification *work, const struct quote *quote,
                       struct quoted_flow *found);

/* decide.c: from a packet's decision to its verdict */

struct cutoff {
	uint64_t amount;
	bool applies;
	bool in_bytes;
};

/* For packets that have no flow, and so an action with no bound. */
void decide_by_action(struct classification *work, uint64_t places,
                      struct cuckooflow_action action);

/* The decision for a packet that is `matched`. */
static inline uint32_t decide_matched(const struct classification *work, unsigned place)
{
	return work->banned >> place & 1
	               ? DECISION_BANNED
	               : generation_decision(work->generation, work->deciders[place]);
}

/* As decide_packet(), for a decision of the kind DECISION_OTHER. */
struct cutoff decide_other(struct classification *work, unsigned place, const struct flow_key *key,
                           bool from_opener);

/*
 * Gives an IP packet a decision and its verdict, which decide_cutoff() and decide_limits() may yet
 * turn into a drop. `key` is of a packet of the flow that it goes by, or NULL for its own.
 */
static inline struct cutoff decide_packet(struct classification *work, unsigned place,
                                          uint32_t decision, const struct flow_key *key,
                                          bool from_opener)
{
	work->decisions[place] = decision;
	if (decision % DECISION_KINDS == DECISION_OTHER)
		return decide_other(work, place, key, from_opener);
	if (decision % DECISION_KINDS == DECISION_DROP)
		classify_drop(work, bit_at(place));
	return (struct cutoff){0};
}

/* The same for many misses. */
void decide_misses(struct classification *work, uint64_t misses);

/* For packets that are `matched`, and that no connection can have. */
void decide_invalid(struct classification *work, uint64_t packets);

/* `before` is what its connection has had so far. */
void decide_cutoff(struct classification *work, unsigned place, struct cutoff cutoff,
                   uint64_t before);

/* Charges the `limited` packets to their budgets. */
void decide_limits(struct classification *work);

/* mitigate.c */

static inline bool mitigations_apply(const struct cuckooflow *engine)
{
	return relaxed_load(&engine->mitigations.in_force) != NULL;
}

/* Whether a packet's learned flow keeps it from them. A SYN may be for another connection. */
static inline bool mitigation_spares(const struct classification *work, unsigned place,
                                     const struct learned_flow *flow)
{
	const bool reverse = work->parsed.reversed >> place & 1;

	if (!flow || tcp_opens(work->parsed.tcp_flags[place]))
		return false;
	return work->worker->parser.tracks
	               ? flow->state & CUCKOOFLOW_ANSWERED ||
	                         !connection_is_from_opener(flow->state, reverse)
	               : flow->counts[!reverse] != 0;
}

/* For packets that no configured flow has. Returns those that it has dropped. */
uint64_t mitigate(struct classification *work, uint64_t packets, uint64_t spared);
/* The sources of these packets have shown that they are not forged. */
void mitigate_prove(const struct classification *work, uint64_t packets);

/* learn.c: giving packets learned flows, and counting them there */

static inline uint32_t learned_decision(const struct learned_flow *flow)
{
	return flow->is_banned ? DECISION_BANNED : flow->decision;
}

/* Counts a packet that has its verdict in a learned flow, whose state is then `state`. */
static __rte_always_inline void learn_count(struct classification *work, unsigned place,
                                            struct learned_ref ref, struct cutoff cutoff,
                                            uint8_t state)
{
	const struct flow_packet packet = classify_packet(work, place);
	struct shard *shard = work->shard;
	struct learned_flow *flow = ref.flow;
	const bool changes = flow->first == NEVER || flow->state != state;

	if (unlikely(cutoff.applies))
		decide_cutoff(work, place, cutoff,
		              learned_amount(&shard->extensions, flow, cutoff.in_bytes));
	flow->state = state;
	if (unlikely(shard->config.stateful && work->dropped >> place & 1))
		learned_count_dropped(&shard->extensions, flow, packet, classify_ingress(work),
		                      work->now);
	else
		learned_count(&shard->extensions, flow, packet, classify_ingress(work), work->now);
	if (changes || (flow->is_extended && work->worker->is_offline))
		shard_watch(shard, ref);
	else
		shard_set_care(shard, flow);
}

/*
 * Gives a packet that has its verdict a flow, in place of any `old` one, or counts it as refused.
 * The other arguments are of the connection's first packet. This one is next to be counted.
 */
struct learned_ref learn_flow(struct classification *work, unsigned place, struct learned_ref old,
                              struct packet_facts first, bool reversed, uint32_t decision);

/* The same for a packet that is `matched`, and is itself the first. */
static inline struct learned_ref learn_matched(struct classification *work, unsigned place,
                                               struct learned_ref old)
{
	return learn_flow(work, place, old, classify_facts(work, place),
	                  work->parsed.reversed >> place & 1,
	                  generation_decision(work->generation, work->deciders[place]));
}

/* All for a packet that is not configured, in an engine that is not stateful. */
void learn_meter(struct classification *work, unsigned place, struct learned_ref ref);

/* connections.c: the packets of a stateful engine that no configured flow has */

/* The quick pass, for those packets of connections that simply pass. Returns the ones it took. */
uint64_t connections_follow_quickly(struct classification *work, uint64_t packets);
bool connections_may_open(const struct classification *work, unsigned place);
/* Gives an ICMP error the action of the flow that it quotes, if there is one. Says if it did. */
bool connections_relate(struct classification *work, unsigned place);
/* For any other packet. It may have no flow. */
void connections_follow(struct classification *work, unsigned place, struct learned_ref ref);

/*
 * connection_limits.c. A flow's `source_place` is its share of its source's count, which its shard
 * gives back when the connection closes or the flow is removed.
 */

static inline bool limits_apply(const struct generation *generation)
{
	return generation->policy.rules.limiting > 0;
}

/* Starts loading what the sources of these matched packets will need. */
void limits_expect(const struct classification *work, uint64_t openers);
/*
 * Charges a matched packet that opens a connection, and gives that one's place, or else drops it
 * and returns false. Its source may have `spare` connections above its limit.
 */
bool limits_admit(struct classification *work, unsigned place, uint32_t spare, uint32_t *held);
/* The same for an opener that goes on after a RST, which must not be a way round its limit. */
bool limits_readmit(struct classification *work, unsigned place, struct learned_flow *flow);
/* For any thread: a place for a connection, whatever the limit. `key` is the opener's. */
uint32_t limits_hold(const struct source_table *sources, const struct rule *rule,
                     const struct flow_key *key, uint8_t state, uint64_t now);
/* Has a flow count in that way, under its rule alone. */
void limits_count(struct shard *shard, const struct generation *generation,
                  struct learned_flow *flow, uint64_t now);
/* For the control thread, before any worker runs and once the first policy is in force. */
void limits_count_restored(struct cuckooflow *engine);

/* datagrams.c: under `stateful`, a datagram's later fragments share the fate of its first */

/* For a burst that has `datagrams`: fills them in, and takes out the fragments that wait. */
void datagrams_defer(struct classification *work);
/* For packets that have their verdicts: notes the first fragments', and holds the rest to them. */
void datagrams_follow(struct classification *work, uint64_t packets);
/* For a later fragment, once the packets before it have their verdicts. */
bool datagrams_lost_first(struct classification *work, unsigned place);

/* drops.c */

/* Counts dropped packets toward the sample. `are_alike` says that they all have one decider. */
void drops_sample(const struct classification *work, uint64_t dropped, bool are_alike);

/* account.c */

/* Fills in a detail for each packet of the batch. */
void account_describe(const struct classification *work, struct cuckooflow_detail details[]);
/* Decides what is not IP, and counts it all. Returns as cuckooflow_classify() does. */
unsigned account_batch(struct classification *work);

#endif
