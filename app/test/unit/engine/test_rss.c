/* SPDX-License-Identifier: BSD-3-Clause */
/* The engine's idea of where a card sends a packet, against DPDK's Toeplitz hash. */
#include <stdlib.h>

#include <rte_thash.h>

#include "../unit.h"
#include "packet/rss.h"

static uint32_t card_hash(const struct flow_key *key, bool takes_ports)
{
	unsigned count = 2 * address_size(key->family) / sizeof(uint32_t);
	uint32_t secret[10];
	uint32_t words[9];

	for (size_t i = 0; i < ARRAY_SIZE(secret); i++)
		secret[i] = htonl(0x6d5a6d5a);
	memcpy(words, key->addresses, sizeof(key->addresses));
	for (unsigned i = 0; i < count; i++)
		words[i] = ntohl(words[i]);
	words[count] = (uint32_t)key->sport << 16 | key->dport;
	return rte_softrss(words, count + takes_ports, (const uint8_t *)secret);
}

TEST(the_worker_is_the_one_that_a_card_would_choose)
{
	static const uint8_t protos[] = {IPPROTO_TCP, IPPROTO_UDP, IPPROTO_SCTP, IPPROTO_DCCP};
	static uint8_t table[CUCKOOFLOW_RSS_TABLE_MAX];
	static struct rss rss;
	unsigned seed = 1;

	for (size_t i = 0; i < ARRAY_SIZE(table); i++)
		table[i] = rand_r(&seed) % CUCKOOFLOW_WORKERS_MAX;
	for (unsigned variant = 0; variant < 8; variant++) {
		const struct cuckooflow_rss given = {variant % 3 ? table : NULL, 32U << variant,
		                                     variant & 1, variant & 2, variant & 4};

		assert_true(rss_init(&rss, &given, given.workers ? CUCKOOFLOW_WORKERS_MAX : 7));
		for (unsigned i = 0; i < 1000; i++) {
			const enum ip_family family = i / 4 % FAMILY_COUNT;
			uint16_t words[18];
			struct flow_key key;
			uint32_t hash;

			for (size_t at = 0; at < ARRAY_SIZE(words); at++)
				words[at] = (uint16_t)rand_r(&seed);
			flow_key_set(&key, family, protos[i % 4], words, words[16], words + 8,
			             words[17]);
			hash = card_hash(&key, variant >> i % 4 & 1);
			assert_int_equal(rss_worker(&rss, &key, family),
			                 given.workers ? table[hash % given.size] : hash % 128 % 7);
		}
	}
}

TEST(a_wrong_table_is_refused)
{
	static const uint8_t table[2 * CUCKOOFLOW_RSS_TABLE_MAX] = {0, 0, 0, 2};
	static const unsigned sizes[] = {0, 3, ARRAY_SIZE(table)};
	static struct rss rss;

	assert_true(rss_init(&rss, &(struct cuckooflow_rss){table, 4}, 3));
	assert_false(rss_init(&rss, &(struct cuckooflow_rss){table, 4}, 2));
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		assert_false(rss_init(&rss, &(struct cuckooflow_rss){table, sizes[i]}, 3));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_worker_is_the_one_that_a_card_would_choose),
		cmocka_unit_test(a_wrong_table_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
