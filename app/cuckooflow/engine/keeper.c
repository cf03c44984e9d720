/* SPDX-License-Identifier: BSD-3-Clause */
#include "keeper.h"

#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "flow/ledger.h"

#define LIVE_MAILBOX_SIZE 131072U /* the misses of a table's growth, at a million a second */
#define QUIET_MAILBOX_SIZE 4096U
#define BURSTS_A_TURN 64U
#define TIMERS_A_TURN 16384U /* more than a turn can learn, so that expiry outruns a flood */

static void publish(struct keeper *keeper)
{
	atomic_store_explicit(&keeper->board.clock, keeper->ageing.now, memory_order_relaxed);
	atomic_store_explicit(&keeper->board.deadline, ageing_next_deadline(&keeper->ageing),
	                      memory_order_relaxed);
}

static void warn_of_memory(struct keeper *keeper)
{
	if (!keeper->warned_of_memory)
		report("out of memory, so some timeouts are off; free some, or lower --max-flows");
	keeper->warned_of_memory = true;
}

/* On files the worker counts the packet itself once the entry is there, and so cuts off exactly. */
static bool learn(struct keeper *keeper, const struct news *news, struct flow *flow)
{
	struct ageing *ageing = &keeper->ageing;
	const struct regime *regime = keeper_regime(keeper);
	struct flow_settings settings = {&news->verdict.action, news->verdict.label};
	/* Another worker's file may have taken the clock past where this flow would time out. */
	uint64_t clock = keeper->is_live ? news->clock : RTE_MAX(news->clock, ageing->now);

	if (flow && keeper->is_live) {
		struct packet packet = news->packet;

		packet.reverse =
			ageing->table->config.bidirectional && !flow_key_is_canonical(&packet.key);
		return ledger_carry(ageing->table, flow, &packet);
	}
	if (flow)
		return true;
	if (!timer_reserve(&ageing->table->timers))
		return false;
	if (news->policy_number != regime->policy_number) {
		const struct rule *rule = miss_policy_judge_key(&regime->policy, &news->packet.key);

		settings = (struct flow_settings){&rule->action, rule->label};
	}
	flow = flow_table_learn(ageing->table, &news->packet, &settings, keeper->is_live);
	if (!flow)
		return false;
	if (clock > news->packet.time && !ageing_note_late(ageing, flow, clock, clock)) {
		/* It could time out before the worker sees it, and be learned again for ever. */
		flow_table_remove(ageing->table, flow, REASON_DELETED);
		return false;
	}
	keeper->learned++;
	if (keeper->change)
		changeover_adopt(keeper->change, flow);
	return ageing_watch(ageing, flow);
}

static bool watch_opened_record(struct ageing *ageing, struct flow *flow)
{
	/* An interim record has taken the packet meanwhile, so the next one must announce again. */
	if (counter_read(&flow->first) == FLOW_NEVER)
		atomic_store(&flow->announced, false);
	return ageing_watch(ageing, flow);
}

static void take_news(struct keeper *keeper, struct mailbox *mailbox, const struct news *news)
{
	struct ageing *ageing = &keeper->ageing;
	struct flow *flow = flow_table_find(ageing->table, &news->packet.key);

	if (news->kind == NEWS_MISS) {
		if (learn(keeper, news, flow))
			return;
		mailbox->refused = true;
		keeper->hit_limit |= flow_table_is_full(ageing->table);
		keeper->refused += keeper->is_live;
	} else if (flow && !(news->kind == NEWS_OPENED ? watch_opened_record(ageing, flow)
	                                               : ageing_note_late(ageing, flow, news->clock,
	                                                                  news->opened_at))) {
		warn_of_memory(keeper);
	}
}

/* Returns whether more may be waiting. */
static bool read_mail(struct keeper *keeper, struct mailbox *mailbox)
{
	struct news news[CUCKOO_BURST_MAX];
	const struct flow_key *keys[CUCKOO_BURST_MAX];
	unsigned count = mailbox_collect(mailbox, news, CUCKOO_BURST_MAX);

	for (unsigned i = 0; i < count; i++)
		keys[i] = &news[i].packet.key;
	if (count > 1)
		flow_table_prefetch(keeper->ageing.table, keys, count);
	for (unsigned i = 0; i < count; i++)
		take_news(keeper, mailbox, &news[i]);
	return count == CUCKOO_BURST_MAX;
}

static void answer_calls(void *context)
{
	struct keeper *keeper = context;

	for (unsigned i = 0; i < keeper->mailbox_count; i++) {
		struct mailbox *mailbox = &keeper->mailboxes[i];

		if (!atomic_exchange_explicit(&mailbox->calling, false, memory_order_acquire))
			continue;
		mailbox->refused = false;
		while (read_mail(keeper, mailbox))
			;
		ageing_set_clock(&keeper->ageing, counter_read(&mailbox->clock));
		ageing_run(&keeper->ageing, SIZE_MAX);
		flow_table_tidy(keeper->ageing.table);
		publish(keeper);
		sem_post(&mailbox->answered);
	}
}

bool keeper_tend(struct keeper *keeper)
{
	bool more = false;
	eventfd_t rings;

	if (!keeper->is_live) {
		eventfd_read(keeper->doorbell, &rings);
		answer_calls(keeper);
		return false;
	}
	for (unsigned i = 0; i < keeper->mailbox_count; i++) {
		unsigned bursts = 0;

		while (bursts < BURSTS_A_TURN && read_mail(keeper, &keeper->mailboxes[i]))
			bursts++;
		more |= bursts == BURSTS_A_TURN;
	}
	ageing_set_clock(&keeper->ageing, live_clock());
	more |= ageing_run(&keeper->ageing, (size_t)TIMERS_A_TURN * keeper->mailbox_count);
	flow_table_tidy(keeper->ageing.table);
	return more;
}

void keeper_finish(struct keeper *keeper)
{
	for (unsigned i = 0; i < keeper->mailbox_count; i++) {
		while (read_mail(keeper, &keeper->mailboxes[i]))
			;
	}
}

uint64_t keeper_now(const struct keeper *keeper)
{
	uint64_t now = keeper->is_live ? live_clock() : keeper->ageing.now;

	/* Workers on files move their clocks on without a word while nothing is due. */
	for (unsigned i = 0; keeper->ageing.started && i < keeper->mailbox_count; i++)
		now = RTE_MAX(now, counter_read(&keeper->mailboxes[i].clock));
	return now;
}

static void catch_up_clock(struct keeper *keeper)
{
	if (keeper->ageing.started)
		ageing_set_clock(&keeper->ageing, keeper_now(keeper));
}

bool keeper_set_ttl(struct keeper *keeper, struct flow *flow, uint32_t seconds)
{
	bool good;

	catch_up_clock(keeper);
	good = ageing_set_ttl(&keeper->ageing, flow, seconds);
	publish(keeper);
	return good;
}

const struct regime *keeper_regime(const struct keeper *keeper)
{
	return atomic_load_explicit(&keeper->board.regime, memory_order_relaxed);
}

void keeper_publish_regime(struct keeper *keeper, const struct regime *regime)
{
	struct regime *spare = &keeper->regimes[keeper_regime(keeper) == keeper->regimes];

	*spare = *regime;
	atomic_store_explicit(&keeper->board.regime, spare, memory_order_release);
	grace_wait(keeper->ageing.table->grace);
}

bool keeper_step_change(struct keeper *keeper, struct changeover *change)
{
	catch_up_clock(keeper);
	keeper->change = changeover_step(change) ? change : NULL;
	publish(keeper);
	return keeper->change != NULL;
}

bool keeper_init(struct keeper *keeper, const struct options *options, struct flow_table *table,
                 bool is_live)
{
	unsigned workers = table->config.readers;
	unsigned size = is_live && options->learn ? LIVE_MAILBOX_SIZE : QUIET_MAILBOX_SIZE;
	bool good;

	*keeper = (struct keeper){
		.board.regime = keeper->regimes,
		.regimes[0].policy.fallback = {options->default_action, ""},
		.ageing = {.table = table,
	                   .idle_timeout =
	                           options->learn ? options->idle_timeout * MICROS_PER_SECOND : 0,
	                   .active_timeout = table->config.records.take
	                                             ? options->active_timeout * MICROS_PER_SECOND
	                                             : 0},
		.mailboxes =
			aligned_alloc(RTE_CACHE_LINE_SIZE, workers * sizeof(*keeper->mailboxes)),
		.doorbell = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC),
		.is_live = is_live};
	good = keeper->mailboxes && keeper->doorbell >= 0;
	while (good && keeper->mailbox_count < workers) {
		struct mailbox *mailbox = &keeper->mailboxes[keeper->mailbox_count++];

		good = mailbox_init(mailbox, size, &keeper->board, keeper->doorbell);
		if (options->mode == MODE_REPLAY) {
			mailbox->answer_directly = answer_calls;
			mailbox->context = keeper;
		}
	}
	return good;
}

void keeper_free(struct keeper *keeper)
{
	for (unsigned i = 0; i < keeper->mailbox_count; i++)
		mailbox_free(&keeper->mailboxes[i]);
	if (keeper->ageing.table) {
		close(keeper->doorbell);
		miss_policy_free(&keeper->regimes[keeper_regime(keeper) - keeper->regimes].policy);
	}
	free(keeper->mailboxes);
}
