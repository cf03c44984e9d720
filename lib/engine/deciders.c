/* SPDX-License-Identifier: BSD-3-Clause */
#include "engine/deciders.h"

#include "flow/pool.h"

#define LINE_SIZE 64U

bool deciders_init(struct deciders *deciders, const struct policy *policy, unsigned workers)
{
	const uint32_t count = policy_deciders(policy);
	/* With a line to spare, so that no two workers' counts share one. */
	const size_t row_size = count + LINE_SIZE / sizeof(struct decider_count) + 1;

	*deciders = (struct deciders){
		calloc(count, sizeof(uint32_t)), calloc(count, sizeof(budget_t)),
		calloc((workers + 1) * row_size, sizeof(struct decider_count)), row_size, workers};
	deciders->openings = calloc(count, sizeof(budget_t));
	deciders->drop_marks = calloc(count, sizeof(struct drop_mark));
	for (uint32_t decider = 0; deciders->decisions && decider < count; decider++)
		deciders->decisions[decider] =
			decider << DECISION_NUMBER_SHIFT | DECISION_LEARNED |
			decision_kind_of(&policy_rule(policy, decider)->action);
	return deciders->drop_marks && deciders->decisions && deciders->budgets &&
	       deciders->openings && deciders->counts;
}

void deciders_free(struct deciders *deciders)
{
	free(deciders->drop_marks);
	free(deciders->decisions);
	free(deciders->budgets);
	free(deciders->openings);
	free(deciders->counts);
	*deciders = (struct deciders){0};
}

void deciders_total(const struct deciders *deciders, uint32_t decider, uint64_t *packets,
                    uint64_t *bytes)
{
	for (unsigned row = 0; row <= deciders->workers; row++) {
		*packets += atomic_load_explicit(&deciders_row(deciders, row)[decider].packets,
		                                 memory_order_relaxed);
		*bytes += atomic_load_explicit(&deciders_row(deciders, row)[decider].bytes,
		                               memory_order_relaxed);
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

uint32_t *deciders_find_heirs(const struct policy *old, const struct policy *fresh)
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

void deciders_inherit_openings(struct deciders *fresh, const struct deciders *old,
                               const uint32_t heirs[], size_t count)
{
	for (uint32_t decider = 0; decider < count; decider++) {
		const uint64_t paid_until = relaxed_load(&old->openings[decider]);

		if (paid_until) /* a repeated rule has the same heir, and is never charged */
			relaxed_store(&fresh->openings[heirs[decider]], paid_until);
	}
}

void deciders_inherit(struct deciders *fresh, const struct deciders *old, const uint32_t heirs[],
                      size_t count)
{
	for (uint32_t decider = 0; decider < count; decider++) {
		struct decider_count *inherited =
			&deciders_row(fresh, fresh->workers)[heirs[decider]];
		uint64_t packets = 0;
		uint64_t bytes = 0;

		deciders_total(old, decider, &packets, &bytes);
		inherited->packets += packets;
		inherited->bytes += bytes;
	}
}
