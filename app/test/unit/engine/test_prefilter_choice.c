/* SPDX-License-Identifier: BSD-3-Clause */
/* The automatic prefilter, on made-up times. */
#include "../unit.h"
#include "flow/prefilter_choice.h"

#define COLD_WINDOWS 20U

struct machine {
	struct prefilter_choice choice;
	unsigned warmth; /* windows since the way changed */
};

/* Returns how many windows asked. A cold cache is slow, and so is every fifth window. */
static unsigned run(struct machine *machine, unsigned windows, unsigned hit_percent,
                    unsigned cost_with, unsigned cost_without)
{
	struct prefilter_choice *choice = &machine->choice;
	unsigned asked = 0;

	for (unsigned i = 0; i < windows; i++) {
		const bool asks = prefilter_is_asked(choice);
		const uint64_t delay = machine->warmth < COLD_WINDOWS ? 10 : i % 5 == 0 ? 100 : 0;

		choice->lookups = PREFILTER_WINDOW;
		choice->hits = PREFILTER_WINDOW * hit_percent / 100;
		choice->ticks = ((asks ? cost_with : cost_without) + delay) * PREFILTER_WINDOW;
		prefilter_choice_review(choice);
		machine->warmth = asks == prefilter_is_asked(choice) ? machine->warmth + 1 : 0;
		asked += asks;
	}
	return asked;
}

TEST(the_faster_way_gets_nearly_all_the_time)
{
	struct machine machine = {prefilter_choice_for(CUCKOOFLOW_PREFILTER_AUTO)};

	assert_in_range(run(&machine, 20000, 1, 10, 11), 19600, 19999);
	run(&machine, 5000, 1, 11, 10);
	assert_in_range(run(&machine, 20000, 1, 11, 10), 1, 400);
}

TEST(other_traffic_is_soon_timed_anew)
{
	struct machine machine = {prefilter_choice_for(CUCKOOFLOW_PREFILTER_AUTO)};

	run(&machine, 2000, 0, 10, 11);
	assert_in_range(run(&machine, 1000, 10, 11, 10), 1, 200);
}

TEST(many_hits_suspend_the_winner)
{
	struct machine machine = {prefilter_choice_for(CUCKOOFLOW_PREFILTER_AUTO)};

	run(&machine, 2000, 0, 10, 11);
	assert_int_equal(run(&machine, 10000, 70, 11, 10), 1);
	assert_int_equal(run(&machine, 30, 0, 10, 11), 29);
}

TEST(flips_do_not_prolong_the_trials)
{
	struct machine machine = {prefilter_choice_for(CUCKOOFLOW_PREFILTER_AUTO)};
	unsigned asked = 0;

	for (unsigned i = 0; i < 100; i++) {
		run(&machine, 30, 100, 11, 10);
		run(&machine, 1, 40, 11, 10);
		asked += run(&machine, 60, 0, 10, 11);
	}
	assert_in_range(asked, 5800, 6000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_faster_way_gets_nearly_all_the_time),
		cmocka_unit_test(other_traffic_is_soon_timed_anew),
		cmocka_unit_test(many_hits_suspend_the_winner),
		cmocka_unit_test(flips_do_not_prolong_the_trials),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
