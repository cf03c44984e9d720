/* SPDX-License-Identifier: BSD-3-Clause */
#include "engine/sampler.h"

#include "sketch/scramble.h"

#define GAP_MAX (1U << 24)

/* Gaps vary, so that no rhythm of a flood's can hide a part of it. */
static void draw_gap(struct sampler *self, struct stratum *stratum)
{
	const uint32_t half = stratum->gap / 2;

	stratum->left = stratum->drawn =
		stratum->gap - half + scramble(++self->draws) % (2 * half + 1);
}

static void begin_tick(struct sampler *self, struct stratum *stratum, uint64_t tick)
{
	const uint64_t halvings = tick - stratum->tick - (stratum->count >= self->quota / 2);
	const uint32_t gap = MAX(self->least_gap, halvings < 32 ? stratum->gap >> halvings : 0);

	stratum->tick = tick;
	stratum->count = 0;
	if (gap != stratum->gap) {
		stratum->gap = gap;
		draw_gap(self, stratum);
	}
}

/* Returns false if it is of no interest. */
static bool add_sample(struct sampler *self, const struct classification *work, unsigned place,
                       uint32_t weight, bool is_dropped)
{
	const struct cuckooflow_detail *judged =
		self->judged ? &self->judged[work->first + place] : NULL;
	const struct flow_key key = burst_packet_key(&work->parsed, place);

	if ((self->watched && !rule_matches(self->watched, &key)) ||
	    rule_matches(&work->worker->engine->mitigations.trusted, &key))
		return false;
	if (self->made - atomic_load_explicit(&self->taken, memory_order_acquire) <
	    (uint64_t)SAMPLER_QUOTAS * self->quota)
		*sampler_at(self, self->made++) = (struct flood_sample){
			key,
			classify_facts(work, place),
			weight,
			work->now,
			work->parsed.scopes[place],
			judged ? judged->decider : decision_decider(work->decisions[place]),
			judged ? judged->reloads : work->generation->reloads,
			is_dropped,
			work->challenged >> place & 1,
			(work->parsed.later_fragments & ~work->parsed.unmatched_fragments) >>
					place &
				1,
			!(work->dropped >> place & 1) /* so far, that it may be */};
	return true;
}

static void take_stratum(struct sampler *self, const struct classification *work, uint64_t packets,
                         bool are_dropped)
{
	struct stratum *stratum = &self->strata[are_dropped];

	if (unlikely(work->now / FLOOD_TICK != stratum->tick || stratum->gap == 0))
		begin_tick(self, stratum, work->now / FLOOD_TICK);
	while (bit_count(packets) >= stratum->left) {
		while (--stratum->left > 0)
			packets &= packets - 1;
		if (add_sample(self, work, __builtin_ctzll(packets), stratum->drawn, are_dropped) &&
		    ++stratum->count % self->quota == 0)
			stratum->gap = MIN(2 * stratum->gap, GAP_MAX);
		packets &= packets - 1;
		draw_gap(self, stratum);
	}
	stratum->left -= bit_count(packets);
}

void sampler_take(struct sampler *self, const struct classification *work, uint64_t packets)
{
	uint64_t dropped = self->judged ? 0 : work->dropped;

	packets &= (~work->hits | work->unanswered) & ~work->related;
	CUCKOO_FOR_EACH_BIT(i, self->judged ? packets : 0) {
		const struct cuckooflow_detail *judged = &self->judged[work->first + i];

		packets &= ~((uint64_t)(judged->decider == POLICY_FLOWS) << i);
		dropped |= (uint64_t)(judged->verdict == CUCKOOFLOW_DROP) << i;
	}
	if (packets & ~dropped)
		take_stratum(self, work, packets & ~dropped, false);
	if (packets & dropped)
		take_stratum(self, work, packets & dropped, true);
}

static bool has_conversation(const struct shard *shard, const struct flood_sample *sample)
{
	const struct flow_key key = flow_key_canonical(&sample->key);
	const struct shard_key named = shard_key(shard, &key, key.family, sample->scope);
	const struct learned_flow *flow = shard_find_anywhere(shard, &named).flow;

	return flow && connection_is_conversation(flow->state, key.proto);
}

void sampler_check(struct sampler *self, const struct cuckooflow *engine, const struct shard *shard,
                   uint64_t before, size_t count)
{
	const struct challenger *challenger = engine->mitigations.challenger;
	const uint64_t first = relaxed_load(&self->checked);
	uint64_t next = first;

	for (; next < self->made && next - first < count && sampler_at(self, next)->time < before;
	     next++) {
		struct flood_sample *sample = sampler_at(self, next);

		sample->is_answered =
			sample->is_challenged
				? challenger_knows(challenger,
		                                   challenger_source(challenger,
		                                                     flow_key_src(&sample->key),
		                                                     sample->key.family),
		                                   before + SAMPLE_WAIT)
				: sample->is_answered && has_conversation(shard, sample);
	}
	if (next != first)
		atomic_store_explicit(&self->checked, next, memory_order_release);
}
