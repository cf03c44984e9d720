/* SPDX-License-Identifier: BSD-3-Clause */
#include "classifier.h"

/* The packets of a span that go to one family's table. */
struct part {
	unsigned count;
	uint64_t hits;
	const void *keys[BATCH_MAX];
	void *flows[BATCH_MAX];
	uint8_t places[BATCH_MAX]; /* in the batch */
};

/* Packets of a batch among which nothing times out. Masks and arrays go by place in the batch. */
struct span {
	struct batch *batch;
	const struct regime *regime;
	const uint64_t *clocks; /* on files only */
	struct part parts[FAMILY_COUNT];
	struct flow_key turned_keys[BATCH_MAX];
	const struct rule *answers[BATCH_MAX]; /* for the misses */
	uint64_t missed; /* those that have been sent to be learned */
};

bool classifier_init(struct classifier *classifier, const struct options *options,
                     struct keeper *keeper, unsigned number)
{
	const struct ageing *ageing = &keeper->ageing;
	const struct flow_table *table = ageing->table;

	*classifier = (struct classifier){
		.options = options,
		.actions = table->actions.actions,
		.mailbox = &keeper->mailboxes[number],
		.number = number,
		.shared = table->config.readers > 1,
		.on_files = !keeper->is_live,
		.announces = ageing->active_timeout != 0,
		.shortest_timeout =
			RTE_MIN(ageing->idle_timeout ? ageing->idle_timeout : FLOW_NEVER,
	                        ageing->active_timeout ? ageing->active_timeout : FLOW_NEVER),
		.fragments = fragment_cache_create(),
		.unreported_deadline = FLOW_NEVER};
	flow_reader_init(&classifier->reader, table, table->config.prefilter);
	return classifier->fragments != NULL;
}

void classifier_free(struct classifier *classifier)
{
	fragment_cache_destroy(classifier->fragments);
}

/* `position` is the packet's number in its flow, or 0 if the flow has no entry. */
static inline void decide(struct classifier *classifier, struct batch *batch, unsigned place,
                          enum outcome outcome, struct action action, uint64_t position)
{
	const struct packet *packet = &batch->packets[place];
	enum verdict verdict = action.kind == ACTION_DROP ? VERDICT_DROPPED : VERDICT_PASSED;
	unsigned fate = action.kind == ACTION_DROP ? FATE_DROP : FATE_PASS;

	if (action.has_cutoff && position > action.cutoff &&
	    !(packet->tcp_flags & (TCP_SYN | TCP_FIN | TCP_RST))) {
		verdict = VERDICT_DROPPED;
		fate = FATE_DROP;
	} else if (action.kind == ACTION_BALANCE) {
		verdict = VERDICT_FORWARDED;
		fate = balance_port(action.ports, &packet->key);
	} else if (action.kind == ACTION_FORWARD &&
	           !(classifier->options->bidirectional && action.ports == batch->came_from)) {
		verdict = VERDICT_FORWARDED;
		fate = (unsigned)__builtin_ctz(action.ports);
	}
	counter_add(&classifier->packets[outcome][verdict], 1, false);
	batch->fates[place] = (uint8_t)fate;
}

/* Sorts the IP packets by family, and decides the others. */
static void split(struct classifier *classifier, struct span *span, unsigned first, unsigned end)
{
	const struct options *options = classifier->options;
	uint64_t unmatched = 0;
	uint64_t bytes = 0;

	span->parts[FAMILY_IPV4].count = span->parts[FAMILY_IPV6].count = 0;
	for (unsigned i = first; i < end; i++) {
		struct packet *packet = &span->batch->packets[i];
		struct part *part;

		if (unlikely(packet->kind != PACKET_IP)) {
			bool non_ip = packet->kind == PACKET_NON_IP;

			decide(classifier, span->batch, i,
			       non_ip ? OUTCOME_NON_IP : OUTCOME_MALFORMED,
			       non_ip ? options->non_ip_action : options->malformed_action, 0);
			continue;
		}
		packet->reverse = options->bidirectional && !flow_key_is_canonical(&packet->key);
		if (packet->reverse)
			span->turned_keys[i] = flow_key_reversed(&packet->key);
		part = &span->parts[packet->key.family];
		part->keys[part->count] = packet->reverse ? &span->turned_keys[i] : &packet->key;
		part->places[part->count++] = (uint8_t)i;
		bytes += packet->bytes;
		unmatched += packet->unmatched_fragment;
	}
	counter_add(&classifier->bytes, bytes, false);
	counter_add(&classifier->fragments_unmatched, unmatched, false);
}

/* Finds each packet's flow, or else the policy's answer. Returns the mask of the misses. */
static uint64_t look_up(struct classifier *classifier, struct span *span, enum ip_family family)
{
	struct part *part = &span->parts[family];
	const struct packet *packets[BATCH_MAX];
	const struct rule *answers[BATCH_MAX];
	uint64_t misses = 0;
	unsigned count = 0;

	part->hits = 0;
	if (part->count == 0)
		return 0;
	if (span->missed)
		part->hits = flow_reader_look_again(&classifier->reader, family, part->keys,
		                                    part->count, part->flows);
	else
		part->hits = flow_reader_lookup(&classifier->reader, family, part->keys,
		                                part->count, part->flows);
	CUCKOO_FOR_EACH_BIT(i, span->regime->in_transition ? part->hits : 0) {
		if (flow_action(part->flows[i], span->regime->side) == ACTION_ID_NONE)
			part->hits &= ~((uint64_t)1 << i);
	}
	CUCKOO_FOR_EACH_BIT(i, ~part->hits & UINT64_MAX >> (64 - part->count)) {
		misses |= (uint64_t)1 << part->places[i];
		packets[count++] = &span->batch->packets[part->places[i]];
	}
	if (count > 0)
		miss_policy_judge(&span->regime->policy, family, packets, count, answers);
	for (unsigned i = 0; i < count; i++)
		span->answers[packets[i] - span->batch->packets] = answers[i];
	return misses;
}

static struct news news_of(const struct span *span, unsigned place, enum news_kind kind)
{
	const struct packet *packet = &span->batch->packets[place];

	return (struct news){.kind = kind,
	                     .packet = *packet,
	                     .clock = span->clocks ? span->clocks[place] : packet->time};
}

static void post_misses(struct classifier *classifier, struct span *span, uint64_t misses)
{
	struct news news[BATCH_MAX];
	unsigned count = 0;

	CUCKOO_FOR_EACH_BIT(i, misses) {
		news[count] = news_of(span, i, NEWS_MISS);
		news[count].policy_number = span->regime->policy_number;
		news[count].verdict.action = span->answers[i]->action;
		news[count++].verdict.label = span->answers[i]->label;
	}
	counter_add(&classifier->learn_refused,
	            count - mailbox_post(classifier->mailbox, news, count), false);
	span->missed |= misses;
}

/* Returns whether some miss got no entry. */
static bool call_control_thread(struct classifier *classifier, uint64_t clock)
{
	atomic_store_explicit(&classifier->mailbox->clock, clock, memory_order_relaxed);
	classifier->unreported_deadline = FLOW_NEVER;
	return mailbox_call(classifier->mailbox, classifier->reader.table->grace,
	                    classifier->number);
}

/* Tells the control thread what a counted packet means for the flow's timeouts. */
static void report_timing(struct classifier *classifier, const struct span *span, unsigned place,
                          struct flow *flow, uint64_t first_before)
{
	struct news news = news_of(span, place, NEWS_LATE);

	if (news.clock > news.packet.time) {
		news.opened_at = first_before == FLOW_NEVER ? news.clock : first_before;
		mailbox_post(classifier->mailbox, &news, 1);
	}
	if (!classifier->announces || atomic_load_explicit(&flow->announced, memory_order_relaxed))
		return;
	news.kind = NEWS_OPENED;
	/* Set before the post, since the control thread may clear it in answer. */
	atomic_store_explicit(&flow->announced, true, memory_order_relaxed);
	if (mailbox_post(classifier->mailbox, &news, 1))
		classifier->unreported_deadline = RTE_MIN(
			classifier->unreported_deadline, news.clock + classifier->shortest_timeout);
	else /* The flow's next packet tries again. */
		atomic_store_explicit(&flow->announced, false, memory_order_relaxed);
}

static void count_hits(struct classifier *classifier, struct span *span, const struct part *part)
{
	const uint64_t *clocks = classifier->shortest_timeout != FLOW_NEVER ? span->clocks : NULL;
	bool bidirectional = classifier->options->bidirectional;
	unsigned side = span->regime->side;

	CUCKOO_FOR_EACH_BIT(i, part->hits) {
		struct flow *flow = part->flows[i];
		unsigned place = part->places[i];
		const struct packet *packet = &span->batch->packets[place];
		uint64_t first_before = counter_read(&flow->first);
		uint64_t position = flow_count(flow, packet, classifier->shared);

		if (bidirectional)
			position += counter_read(packet->reverse ? &flow->counters.packets
			                                         : &flow->reverse->packets);
		if (unlikely((clocks && clocks[place] > packet->time) ||
		             (classifier->announces &&
		              !atomic_load_explicit(&flow->announced, memory_order_relaxed))))
			report_timing(classifier, span, place, flow, first_before);
		/* Of the packets that waited for an entry, the first is the one that missed. */
		decide(classifier, span->batch, place,
		       span->missed >> place & 1 && position == 1 ? OUTCOME_MISS : OUTCOME_HIT,
		       classifier->actions[flow_action(flow, side)], position);
	}
}

static void judge_span(struct classifier *classifier, struct batch *batch, const uint64_t *clocks,
                       unsigned first, unsigned end)
{
	bool learning = classifier->options->learn;
	bool refused = false;
	struct span span;
	uint64_t misses;

	span.batch = batch;
	span.clocks = clocks;
	span.missed = 0;
	split(classifier, &span, first, end);
	for (;;) {
		span.regime = atomic_load_explicit(&classifier->mailbox->board->regime,
		                                   memory_order_acquire);
		misses = look_up(classifier, &span, FAMILY_IPV4) |
		         look_up(classifier, &span, FAMILY_IPV6);
		if (!misses || !learning || refused)
			break;
		post_misses(classifier, &span, misses);
		if (!clocks)
			break;
		refused = call_control_thread(classifier, clocks[first]);
	}
	if (refused)
		counter_add(&classifier->learn_refused, (uint64_t)__builtin_popcountll(misses),
		            false);
	count_hits(classifier, &span, &span.parts[FAMILY_IPV4]);
	count_hits(classifier, &span, &span.parts[FAMILY_IPV6]);
	CUCKOO_FOR_EACH_BIT(i, misses)
		decide(classifier, batch, i, OUTCOME_MISS, span.answers[i]->action, 0);
}

static uint64_t next_deadline(const struct classifier *classifier)
{
	return RTE_MIN(counter_read(&classifier->mailbox->board->deadline),
	               classifier->unreported_deadline);
}

/* Applies the timeouts before each packet, by cutting the batch wherever one may fall. */
static void judge_on_capture_clock(struct classifier *classifier, struct batch *batch)
{
	struct mailbox *mailbox = classifier->mailbox;
	uint64_t clock =
		RTE_MAX(counter_read(&mailbox->clock), counter_read(&mailbox->board->clock));
	uint64_t clocks[BATCH_MAX];

	for (unsigned i = 0; i < batch->count; i++)
		clocks[i] = clock = RTE_MAX(clock, batch->packets[i].time);
	for (unsigned first = 0, end; first < batch->count; first = end) {
		uint64_t deadline;

		/* A packet posts at most three times: missed, late and opened. */
		if (clocks[first] >= next_deadline(classifier) ||
		    rte_ring_free_count(mailbox->ring) < 3 * BATCH_MAX)
			call_control_thread(classifier, clocks[first]);
		deadline = next_deadline(classifier);
		for (end = first + 1; end < batch->count && clocks[end] < deadline &&
		                      clocks[end] - clocks[first] < classifier->shortest_timeout;
		     end++)
			;
		judge_span(classifier, batch, clocks, first, end);
	}
	atomic_store_explicit(&mailbox->clock, clock, memory_order_relaxed);
}

void classifier_judge(struct classifier *classifier, struct batch *batch)
{
	if (classifier->on_files)
		judge_on_capture_clock(classifier, batch);
	else
		judge_span(classifier, batch, NULL, 0, batch->count);
	if (classifier->options->dry_run)
		memset(batch->fates, FATE_PASS, sizeof(batch->fates));
}

void classifier_add_stats(const struct classifier *classifier, struct stats *stats)
{
	uint64_t *values = stats->values;

	_Static_assert(STAT_HITS + OUTCOME_MALFORMED == STAT_MALFORMED &&
	                       STAT_PASSED + VERDICT_DROPPED == STAT_DROPPED,
	               "the statistics are in the order of the matrix");
	for (unsigned outcome = 0; outcome < OUTCOMES; outcome++) {
		for (unsigned verdict = 0; verdict < VERDICTS; verdict++) {
			uint64_t packets = counter_read(&classifier->packets[outcome][verdict]);

			values[STAT_PACKETS] += packets;
			values[STAT_HITS + outcome] += packets;
			values[STAT_PASSED + verdict] += packets;
		}
	}
	values[STAT_BYTES] += counter_read(&classifier->bytes);
	values[STAT_FRAGMENTS_UNMATCHED] += counter_read(&classifier->fragments_unmatched);
	values[STAT_LEARN_REFUSED] += counter_read(&classifier->learn_refused);
	values[STAT_TX_FAILED] += counter_read(&classifier->tx_failed);
	values[STAT_TX_OVERSIZE] += counter_read(&classifier->tx_oversize);
	values[STAT_PREFILTER_REJECTED] += counter_read(&classifier->reader.prefilter_rejected);
	values[STAT_PREFILTER_FALSE_POSITIVES] +=
		counter_read(&classifier->reader.prefilter_false_positives);
}
