/* SPDX-License-Identifier: BSD-3-Clause */
/* No flow is visited for a ban. It begins an epoch, and workers ask again about those they meet. */
#include <errno.h>

#include "engine/control.h"

#define BLOCKS_A_TURN 256U
#define CURSOR_FAMILY_SHIFT 48U /* below it are a prefix's number, and a place among its bans */
#define PREFIX_PROBLEM "there is no such prefix; give ip_version 4 or 6, and a length that fits it"

static void synchronize(struct cuckooflow *engine)
{
	engine_begin_epoch(engine);
	flow_table_synchronize(&engine->table);
	ban_set_reclaim(&engine->bans);
}

static int add_ban(struct cuckooflow *engine, const struct prefix *prefix, uint64_t ttl,
                   const char *label)
{
	const uint64_t expires_at = ageing_expiry(&engine->ageing, ttl);
	uint32_t number;
	struct ban *ban = label ? NULL : ban_set_find(&engine->bans, prefix, &number);
	int error = 0;

	if (!ban)
		error = ban_set_add(&engine->bans, prefix, label ? label : "", &ban, &number);
	if (error)
		return error;
	for (; ban; ban = label ? NULL : ban->next)
		ban->expires_at = ban->label ? expires_at : 0;
	if (ttl)
		deadlines_lower(&engine->ban_deadlines, prefix->family, number, expires_at);
	return 0;
}

int cuckooflow_ban(struct cuckooflow *engine, const struct cuckooflow_ban *given, char **message)
{
	struct prefix prefix;
	int error;

	if (!IS_SIZED(given))
		return fail(message, -EINVAL, UNSIZED_PROBLEM);
	if (!prefix_from_public(&prefix, &given->prefix))
		return fail(message, -EINVAL, PREFIX_PROBLEM);
	if (given->label && any_label_problem(given->label))
		return fail(message, -EINVAL, "the label %s", any_label_problem(given->label));
	engine_read_clock(engine);
	error = add_ban(engine, &prefix, given->ttl, given->label);
	synchronize(engine);
	if (error == -EMLINK)
		return fail(message, -ENOSPC,
		            "it has bans under 1,024 labels; use one of those, or lift some");
	if (error == -ENOSPC)
		return fail(message, error,
		            "there are 2,000,000 bans of this family; move some to a blocklist");
	return conclude(message, error);
}

int cuckooflow_unban(struct cuckooflow *engine, const struct cuckooflow_prefix *given,
                     const char *label, char **message)
{
	struct prefix prefix;
	struct ban *ban;

	if (!prefix_from_public(&prefix, given))
		return fail(message, -EINVAL, PREFIX_PROBLEM);
	ban = ban_set_find(&engine->bans, &prefix, NULL);
	if (!ban || ban_set_end(&engine->bans, prefix.family, ban, label, BAN_DUE_ANYWAY) == 0)
		return fail(message, -ENOENT,
		            "there is no such ban; give the prefix and label as they were banned");
	synchronize(engine);
	return conclude(message, 0);
}

/* The first ban of the family at or after `*place`, which it moves past that. */
static const struct cuckooflow_ban *next_of_family(struct cuckooflow *engine, enum ip_family family,
                                                   uint64_t *place)
{
	size_t after = *place / BAN_LABELS_MAX;
	const struct ban *first;

	while ((first = cuckoo_table_next(engine->bans.tables[family], &after))) {
		struct prefix prefix = ban_set_prefix(&engine->bans, family, first);
		uint64_t at = (after - 1) * BAN_LABELS_MAX;

		for (const struct ban *ban = first; ban; ban = ban->next, at++) {
			if (at < *place || !ban->label)
				continue;
			*place = at + 1;
			engine->ban = (struct cuckooflow_ban){
				sizeof(engine->ban), prefix_to_public(&prefix), ban->label,
				ageing_ttl_left(&engine->ageing, ban->expires_at)};
			return &engine->ban;
		}
	}
	return NULL;
}

const struct cuckooflow_ban *cuckooflow_next_ban(struct cuckooflow *engine, uint64_t *cursor)
{
	engine_read_clock(engine);
	for (uint64_t family; (family = *cursor >> CURSOR_FAMILY_SHIFT) < FAMILY_COUNT;
	     *cursor = (family + 1) << CURSOR_FAMILY_SHIFT) {
		uint64_t place = *cursor - (family << CURSOR_FAMILY_SHIFT);
		const struct cuckooflow_ban *ban = next_of_family(engine, family, &place);

		*cursor = family << CURSOR_FAMILY_SHIFT | place;
		if (ban)
			return ban;
	}
	return NULL;
}

static void review_block(struct cuckooflow *engine, uint64_t now)
{
	const struct due_block block = deadlines_next_block(&engine->ban_deadlines);
	void *bans[DEADLINE_BLOCK];
	uint64_t next = NEVER;

	CUCKOO_FOR_EACH_BIT(i, cuckoo_table_values(engine->bans.tables[block.family], block.first,
	                                           DEADLINE_BLOCK, bans)) {
		for (const struct ban *ban = bans[i]; ban; ban = ban->next) {
			if (ban->expires_at > now)
				next = RTE_MIN(next, ban->expires_at);
		}
		ban_set_end(&engine->bans, block.family, bans[i], NULL, now);
	}
	deadlines_set(&engine->ban_deadlines, block.family, block.first, next);
}

bool bans_expire(struct cuckooflow *engine)
{
	const uint64_t now = RTE_MIN(ageing_uptime(&engine->ageing), NEVER - 1);
	unsigned blocks = 0;

	for (; blocks < BLOCKS_A_TURN && deadlines_soonest(&engine->ban_deadlines) <= now; blocks++)
		review_block(engine, now);
	if (blocks > 0)
		synchronize(engine);
	return blocks == BLOCKS_A_TURN;
}
