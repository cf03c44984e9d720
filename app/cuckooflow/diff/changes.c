/* SPDX-License-Identifier: BSD-3-Clause */
#include "changes.h"

#include "text/text.h"
#include "trace/reason.h"

#define GROUPS_AT_FIRST 1024U
#define GROUPS_MAX 1000000000U

static bool has_flow(const struct cuckooflow_detail *detail)
{
	return detail->cause != CUCKOOFLOW_CAUSE_NON_IP &&
	       detail->cause != CUCKOOFLOW_CAUSE_MALFORMED;
}

static uint32_t decider_of(const struct cuckooflow_detail *detail)
{
	if (has_flow(detail))
		return detail->decider;
	return detail->cause == CUCKOOFLOW_CAUSE_NON_IP ? DECIDER_NON_IP : DECIDER_MALFORMED;
}

static uint32_t listed_line(struct cuckooflow *engine, const struct cuckooflow_detail *detail,
                            uint32_t port)
{
	if (!has_flow(detail) ||
	    cuckooflow_decider(engine, detail->decider)->kind != CUCKOOFLOW_BY_BLOCKLIST)
		return 0;
	return reason_find(engine, detail->reloads, detail, port).decider.line;
}

/* Makes it the latest. Returns false when out of memory. */
static bool find_group(struct changes *changes, const struct change *change)
{
	if (changes->latest && memcmp(change, &changes->latest->change, sizeof(*change)) == 0)
		return true;
	if (!changes->groups) {
		struct cuckoo_table_config config = cuckoo_table_defaults(
			sizeof(*change), sizeof(struct change_group), GROUPS_AT_FIRST);

		config.max_capacity = GROUPS_MAX;
		if (cuckoo_table_create(&config, &changes->groups) != 0)
			return false;
	}
	while (!(changes->latest =
	                 cuckoo_table_find(changes->groups, change, &changes->latest_number)) &&
	       cuckoo_table_insert(changes->groups, change, &(struct change_group){*change},
	                           NULL) == 0)
		changes->group_count++;
	return changes->latest != NULL;
}

static void fill_entry(const struct changes *changes, const struct cuckooflow_detail *detail,
                       struct tally_entry *entry)
{
	flow_key_from_public(&entry->key, &detail->key, changes->flows.key_options);
	entry->part = (struct flow_part){1, detail->bytes, changes->latest_number,
	                                 .family = entry->key.family};
	if (changes->is_two_way && !flow_key_is_canonical(&entry->key)) {
		entry->key = flow_key_reversed(&entry->key);
		entry->part.is_reversed = true;
	}
}

static bool keys_differ(const struct cuckooflow_detail *old, const struct cuckooflow_detail *fresh)
{
	const size_t tuple_size = offsetof(struct cuckooflow_key, dst) + sizeof(old->key.dst);

	return has_flow(old) && has_flow(fresh) && memcmp(&old->key, &fresh->key, tuple_size) != 0;
}

bool changes_add(struct changes *changes, const struct cuckooflow_detail old[],
                 const struct cuckooflow_detail fresh[], unsigned count, uint32_t port)
{
	struct tally_entry entries[CUCKOOFLOW_BURST_MAX];
	size_t entry_count = 0;

	for (unsigned i = 0; i < count; i++) {
		/* A tunnel that is dropped stays shut, so the side that sends knows the flow. */
		const struct cuckooflow_detail *sent =
			old[i].verdict == CUCKOOFLOW_DROP ? &fresh[i] : &old[i];
		struct change change;

		if (old[i].verdict == fresh[i].verdict)
			continue;
		change = (struct change){{decider_of(&old[i]), decider_of(&fresh[i])},
		                         {listed_line(changes->engines[SIDE_OLD], &old[i], port),
		                          listed_line(changes->engines[SIDE_NEW], &fresh[i], port)},
		                         {old[i].verdict, fresh[i].verdict},
		                         keys_differ(&old[i], &fresh[i])};
		if (!find_group(changes, &change)) {
			report(OUT_OF_MEMORY);
			return false;
		}
		changes->latest->packets++;
		changes->latest->bytes += sent->bytes;
		if (has_flow(sent))
			fill_entry(changes, sent, &entries[entry_count++]);
	}
	return flow_tally_add(&changes->flows, entries, entry_count);
}

struct change_group *changes_group(const struct changes *changes, uint32_t number)
{
	void *group = NULL;

	cuckoo_table_values(changes->groups, number, 1, &group);
	return group;
}

void changes_free(struct changes *changes)
{
	cuckoo_table_destroy(changes->groups);
	flow_tally_free(&changes->flows);
}
