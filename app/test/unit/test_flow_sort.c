/* SPDX-License-Identifier: BSD-3-Clause */
/* The order of a flow list, for keys that differ in any one byte and for keys that repeat. */
#include "formats/flow_list.h"
#include "unit.h"

#include <stdlib.h>

#define ROWS 40000U

TEST(keys_fall_and_repeats_keep_their_order)
{
	static struct flow_row rows[ROWS];
	static bool seen[ROWS];

	for (uint32_t i = 0; i < ROWS; i++) {
		struct flow_key *key = &rows[i].key;

		rows[i].line = i;
		key->family = random() % FAMILY_COUNT;
		if (random() % 2)
			key->addresses[random() % sizeof(key->addresses)] = random();
		key->proto = random() % 2;
		key->sport = random() % 2 << random() % 16;
		key->dport = random() % 2 << random() % 16;
	}
	flow_rows_sort(rows, ROWS);
	for (uint32_t i = 0; i < ROWS; i++) {
		int order = i > 0 ? flow_key_order(&rows[i - 1].key, &rows[i].key) : 1;

		assert_true(order > 0 || (order == 0 && rows[i - 1].line < rows[i].line));
		assert_false(seen[rows[i].line]);
		seen[rows[i].line] = true;
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(keys_fall_and_repeats_keep_their_order),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
