/* SPDX-License-Identifier: BSD-3-Clause */
/* A flood of first fragments takes no memory and makes no search long, whatever the hash key. */
#include "frames.h"

#include <stdlib.h>
#include <sys/random.h>
#include <sys/resource.h>

static uint64_t multiplier;

/* Takes the place of libc's, so that a test can choose the cache's key. */
int getentropy(void *buffer, size_t size)
{
	for (size_t at = 0; at < size; at += sizeof(multiplier))
		memcpy((char *)buffer + at, &multiplier, sizeof(multiplier));
	return 0;
}

static struct fragment_cache *cache_with_key(uint64_t key)
{
	multiplier = key;
	return fragment_cache_create();
}

static struct fragment_cache *cache_where_all_collide(void)
{
	return cache_with_key(0);
}

static void flood(struct fragment_cache *cache, uint32_t first_id, uint32_t count)
{
	for (uint32_t id = first_id; id < first_id + count; id++)
		fragment_remember(cache, &(struct flow_key){.family = FAMILY_IPV6}, id, 0,
		                  &(struct fragment_flow){0});
}

static bool knows(struct fragment_cache *cache, uint32_t id)
{
	return fragment_recall(cache, &(struct flow_key){.family = FAMILY_IPV6}, id, 0);
}

static long peak_kilobytes(void)
{
	struct rusage usage;

	assert_int_equal(getrusage(RUSAGE_SELF, &usage), 0);
	return usage.ru_maxrss;
}

TEST(a_flood_takes_no_more_memory)
{
	struct fragment_cache *cache = cache_with_key(0x243f6a8885a308d3U);
	long before;

	flood(cache, 0, FRAGMENT_CACHE_SIZE);
	before = peak_kilobytes();
	flood(cache, FRAGMENT_CACHE_SIZE, 4000000);
	/* One byte for each would be four times this. */
	assert_in_range(peak_kilobytes() - before, 0, 1000);
	fragment_cache_destroy(cache);
}

TEST(a_search_among_colliding_datagrams_ends_early)
{
	struct fragment_cache *cache = cache_where_all_collide();

	flood(cache, 0, 1000);
	for (uint32_t id = 0; id < 1000; id++)
		assert_int_equal(knows(cache, id), id >= 1000 - 16);
	fragment_cache_destroy(cache);
}

TEST(repeats_of_colliding_datagrams_do_not_bury_another)
{
	struct fragment_cache *cache = cache_where_all_collide();

	flood(cache, 7, 1);
	for (unsigned round = 0; round < 1000; round++)
		flood(cache, 0, 3);
	assert_true(knows(cache, 7) && knows(cache, 0) && knows(cache, 1) && knows(cache, 2));
	fragment_cache_destroy(cache);
}

TEST(one_fragment_over_and_over_takes_one_place)
{
	struct fragment_cache *cache = cache_where_all_collide();

	flood(cache, 7, 1);
	for (unsigned round = 0; round < 2 * FRAGMENT_CACHE_SIZE; round++)
		flood(cache, 0, 1);
	assert_true(knows(cache, 7) && knows(cache, 0));
	fragment_cache_destroy(cache);
}

/* Under this key, the top bits of the sum are the same for hundreds of IDs in a row. */
TEST(an_unlucky_key_loses_nothing)
{
	struct fragment_cache *cache = cache_with_key(0x13198a2e037U);

	flood(cache, 0, FRAGMENT_CACHE_SIZE);
	for (uint32_t id = 0; id < FRAGMENT_CACHE_SIZE; id++)
		assert_true(knows(cache, id));
	fragment_cache_destroy(cache);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_flood_takes_no_more_memory),
		cmocka_unit_test(a_search_among_colliding_datagrams_ends_early),
		cmocka_unit_test(repeats_of_colliding_datagrams_do_not_bury_another),
		cmocka_unit_test(one_fragment_over_and_over_takes_one_place),
		cmocka_unit_test(an_unlucky_key_loses_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
