/* SPDX-License-Identifier: BSD-3-Clause */
#include <sched.h>

#include "instance/control_lock.h"
#include "unit.h"

#define WAITERS 16U

static struct fair_lock lock;
static unsigned turns; /* under the control lock */

static unsigned take_turn(void)
{
	unsigned place;

	control_lock();
	fair_lock(&lock);
	place = turns++;
	fair_unlock(&lock);
	control_unlock();
	return place;
}

static void *take_two_turns(void *first_place)
{
	*(unsigned *)first_place = take_turn();
	take_turn();
	return NULL;
}

static unsigned tickets_issued(void)
{
	unsigned issued;

	pthread_mutex_lock(&lock.guard);
	issued = lock.issued;
	pthread_mutex_unlock(&lock.guard);
	return issued;
}

TEST(nobody_gets_a_second_turn_before_a_waiter_gets_its_first)
{
	pthread_t threads[WAITERS];
	unsigned places[WAITERS];

	control_lock();
	fair_lock(&lock);
	control_unlock();
	for (unsigned i = 0; i < WAITERS; i++) {
		assert_int_equal(pthread_create(&threads[i], NULL, take_two_turns, &places[i]), 0);
		while (tickets_issued() < i + 2)
			sched_yield();
	}
	fair_unlock(&lock);
	for (unsigned i = 0; i < WAITERS; i++) {
		pthread_join(threads[i], NULL);
		assert_int_equal(places[i], i);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(nobody_gets_a_second_turn_before_a_waiter_gets_its_first),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
