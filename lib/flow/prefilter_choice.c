/* SPDX-License-Identifier: BSD-3-Clause */
#include "flow/prefilter_choice.h"

#include <math.h>
#include <stdlib.h>

/* In windows. Only a trial's last are timed: the others bring its lines into the cache. */
#define TRIAL 32U
#define TIMED 8U
#define SPELL_MIN (2 * TRIAL)
#define SPELL_MAX (128 * TRIAL)

/* Hits in a thousand lookups. A hit waits for one more cache line with the filter than without. */
#define HOPELESS_HITS 667U
#define NOTABLE_CHANGE 30

struct prefilter_choice prefilter_choice_for(enum cuckooflow_prefilter mode)
{
	return (struct prefilter_choice){.is_asked = mode == CUCKOOFLOW_PREFILTER_ON,
	                                 .is_automatic = mode == CUCKOOFLOW_PREFILTER_AUTO,
	                                 .asking_won = true,
	                                 .left = TRIAL,
	                                 .spell = SPELL_MIN};
}

/* A new winner may have had luck, so it is soon tried again. One that holds is tried less often. */
static void end_trial(struct prefilter_choice *choice, bool is_upset)
{
	choice->is_trial = false;
	choice->asking_won ^= is_upset;
	choice->spell = is_upset ? SPELL_MIN : RTE_MIN(4 * choice->spell, SPELL_MAX);
	choice->left = choice->spell;
}

static void take_window(struct prefilter_choice *choice, unsigned hits)
{
	float *least = &choice->costs[choice->is_trial];
	const float cost = (float)choice->ticks / (float)choice->lookups;

	/* The least, as an interrupt or a neighbour can only add time. */
	if (!choice->is_timed || cost < *least)
		*least = choice->is_timed ? cost : INFINITY;
	choice->unlike = abs((int)hits - (int)choice->hits_at_trial) > NOTABLE_CHANGE
	                         ? choice->unlike + 1
	                         : 0;
	if (choice->unlike > TRIAL)
		choice->left = RTE_MIN(choice->left, TRIAL);
	if (--choice->left > 0)
		return;
	if (choice->is_trial) {
		end_trial(choice, choice->costs[true] < choice->costs[false]);
		return;
	}
	choice->is_trial = true;
	choice->left = TRIAL;
	choice->hits_at_trial = hits;
}

void prefilter_choice_review(struct prefilter_choice *choice)
{
	const unsigned hits = choice->hits * 1000 / choice->lookups;
	const bool has_hope = hits < HOPELESS_HITS;

	/* Without hope, the winner is kept for when the misses are back, and warms up anew. */
	if (has_hope)
		take_window(choice, hits);
	else if (choice->is_trial)
		end_trial(choice, false);
	else
		choice->left = RTE_MAX(choice->left, TRIAL);
	choice->is_timed = choice->left <= TIMED;
	choice->lookups = choice->hits = 0;
	choice->ticks = 0;
	atomic_store_explicit(&choice->is_asked, has_hope && choice->asking_won != choice->is_trial,
	                      memory_order_relaxed);
}
