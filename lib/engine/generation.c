/* SPDX-License-Identifier: BSD-3-Clause */
#include "engine/generation.h"

#include "stats/relaxed.h"

#define LINE_SIZE 64U

bool generation_set_policy(struct generation *generation, const struct policy *policy,
                           unsigned workers)
{
	const uint32_t count = policy_deciders(policy);

	generation->policy = *policy;
	generation->may_drop = policy_may_drop(policy);
	generation->workers = workers;
	/* With a line to spare, so that no two workers' counts share one. */
	generation->row_size = count + LINE_SIZE / sizeof(*generation->counts) + 1;
	generation->counts =
		calloc((workers + 1) * generation->row_size, sizeof(*generation->counts));
	generation->states = calloc(count, sizeof(*generation->states));
	generation->decisions = calloc(count, sizeof(*generation->decisions));
	for (uint32_t decider = 0; generation->decisions && decider < count; decider++)
		generation->decisions[decider] =
			decider << DECISION_NUMBER_SHIFT | DECISION_LEARNED |
			decision_kind_of(&policy_rule(policy, decider)->action);
	return generation->counts && generation->states && generation->decisions;
}

void generation_free_arrays(struct generation *generation)
{
	free(generation->counts);
	free(generation->states);
	free(generation->decisions);
}

void generation_total(const struct generation *generation, uint32_t decider, uint64_t *packets,
                      uint64_t *bytes)
{
	for (unsigned row = 0; row <= generation->workers; row++) {
		*packets += relaxed_load(&generation_counts(generation, row)[decider].packets);
		*bytes += relaxed_load(&generation_counts(generation, row)[decider].bytes);
	}
}

/* A rule is unchanged if it matches the same packets and does the same, on whatever line. */
static void find_rule_heirs(const struct policy *old, const struct policy *fresh,
                            struct cuckoo_table *index, uint32_t heirs[])
{
	for (uint32_t decider = POLICY_FIRST_RULE; decider < policy_first_blocklist(fresh);
	     decider++)
		cuckoo_table_insert(index, &policy_rule(fresh, decider)->fingerprint, &decider,
		                    NULL);
	for (uint32_t decider = POLICY_FIRST_RULE; decider < policy_first_blocklist(old);
	     decider++) {
		const uint32_t *heir =
			cuckoo_table_lookup(index, &policy_rule(old, decider)->fingerprint);

		if (heir && action_equal(&policy_rule(old, decider)->action,
		                         &policy_rule(fresh, *heir)->action))
			heirs[decider] = *heir;
	}
}

static void find_blocklist_heirs(const struct policy *old, const struct policy *fresh,
                                 uint32_t heirs[])
{
	for (uint32_t file = 0;
	     old->blocklist && fresh->blocklist && file < old->blocklist->file_count; file++) {
		for (size_t heir = fresh->blocklist->file_count; heir-- > 0;) {
			if (strcmp(old->blocklist->files[file].path,
			           fresh->blocklist->files[heir].path) == 0)
				heirs[policy_first_blocklist(old) + file] =
					policy_first_blocklist(fresh) + (uint32_t)heir;
		}
	}
}

uint32_t *generation_find_heirs(const struct policy *old, const struct policy *fresh)
{
	struct cuckoo_table_config config =
		cuckoo_table_defaults(sizeof(uint64_t), sizeof(uint32_t), policy_deciders(fresh));
	uint32_t *heirs = calloc(policy_deciders(old), sizeof(*heirs));
	struct cuckoo_table *index;

	if (!heirs || cuckoo_table_create(&config, &index) != 0) {
		free(heirs);
		return NULL;
	}
	for (uint32_t decider = 0; decider < policy_deciders(old); decider++)
		heirs[decider] = decider < POLICY_FIRST_RULE ? decider : policy_deciders(fresh) - 1;
	heirs[policy_default(old)] = policy_default(fresh);
	heirs[policy_default(old) + 1] = policy_default(fresh) + 1;
	heirs[policy_mitigations(old)] = policy_mitigations(fresh);
	find_rule_heirs(old, fresh, index, heirs);
	find_blocklist_heirs(old, fresh, heirs);
	cuckoo_table_destroy(index);
	return heirs;
}

void generation_inherit_openings(struct generation *fresh, const struct generation *old,
                                 const uint32_t heirs[])
{
	for (uint32_t decider = 0; decider < policy_deciders(&old->policy); decider++) {
		const uint64_t paid_until = relaxed_load(&old->states[decider].openings);

		if (paid_until) /* a repeated rule has the same heir, and is never charged */
			relaxed_store(&fresh->states[heirs[decider]].openings, paid_until);
	}
}

void generation_inherit_counts(struct generation *fresh, const struct generation *old,
                               const uint32_t heirs[])
{
	struct decider_count *inherited = generation_counts(fresh, fresh->workers);

	for (uint32_t decider = 0; decider < policy_deciders(&old->policy); decider++) {
		uint64_t packets = 0;
		uint64_t bytes = 0;

		generation_total(old, decider, &packets, &bytes);
		inherited[heirs[decider]].packets += packets;
		inherited[heirs[decider]].bytes += bytes;
	}
}
