/* SPDX-License-Identifier: BSD-3-Clause */
#include "engine/match.h"

void classify_match(struct classification *work, uint64_t misses)
{
	const struct policy *policy = &work->generation->policy;
	const struct parsed_batch *parsed = &work->parsed;

	if (policy_is_only_default(policy)) {
		_Static_assert(POLICY_DEFAULT == 0, "zeroes are that answer");
		memset(work->answers, 0, sizeof(work->answers));
		return;
	}
	for (unsigned family = 0; family < FAMILY_COUNT; family++) {
		struct packet packets[BATCH_MAX];
		const struct packet *pointers[BATCH_MAX];
		uint32_t answers[BATCH_MAX];
		unsigned count = 0;

		CUCKOO_FOR_EACH_BIT(i, misses & parsed->of_family[family]) {
			packets[count].key = burst_packet_key(parsed, i);
			packets[count].unmatched_fragment = parsed->unmatched_fragments >> i & 1;
			pointers[count] = &packets[count];
			count++;
		}
		if (count == 0)
			continue;
		policy_match(policy, family, pointers, count, answers);
		count = 0;
		CUCKOO_FOR_EACH_BIT(i, misses & parsed->of_family[family])
			work->answers[i] = answers[count++];
	}
}
