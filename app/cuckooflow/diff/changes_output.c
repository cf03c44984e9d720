/* SPDX-License-Identifier: BSD-3-Clause */
/* What a diff found, as JSON and CSV. */
#include <unistd.h>

#include "base/options.h"
#include "changes.h"
#include "instance/decider_json.h"
#include "packet/key_text.h"
#include "report/rows.h"
#include "trace/reason.h"

#define GROUPS_A_KIND 30U
#define FLOWS_A_GROUP 5U

enum kind {
	KIND_DROPPED,
	KIND_LET_THROUGH,
	KIND_ELSEWHERE,
	KINDS
};

static const char *const kind_names[KINDS] = {"newly_dropped", "newly_let_through",
                                              "sent_elsewhere"};

struct conclusion {
	const struct changes *changes;
	FILE *csv;
	bool is_for_terminal;
	json_int_t flows;

	/* Of the flow that is being visited. */
	struct flow_part main_part;
	uint64_t flow_packets;
};

static enum kind kind_of(const struct change *change)
{
	if (change->verdicts[SIDE_NEW] == CUCKOOFLOW_DROP)
		return KIND_DROPPED;
	return change->verdicts[SIDE_OLD] == CUCKOOFLOW_DROP ? KIND_LET_THROUGH : KIND_ELSEWHERE;
}

/* Where no one action stands behind the packets, their verdict takes its place. */
static struct cuckooflow_decider decider_on(const struct changes *changes,
                                            const struct change *change, enum side side,
                                            char verdict[VERDICT_TEXT_SIZE])
{
	const uint32_t number = change->deciders[side];
	struct cuckooflow_decider decider = {
		CUCKOOFLOW_BY_DEFAULT, {0}, "", number == DECIDER_NON_IP ? "non-ip" : "malformed"};

	if (number < DECIDER_MALFORMED)
		decider = *cuckooflow_decider(changes->engines[side], number);
	if (change->lines[side])
		decider.line = change->lines[side];
	format_verdict(verdict, (uint8_t)change->verdicts[side]);
	if (!decider.action.kind)
		cuckooflow_action_parse(verdict, CUCKOOFLOW_ALL_PORTS, &decider.action);
	return decider;
}

static void write_row(const struct conclusion *self, const struct flow_key *key)
{
	const struct changes *changes = self->changes;
	const struct change *change = &changes_group(changes, self->main_part.group)->change;
	struct cuckooflow_decider deciders[SIDES];
	char verdict[VERDICT_TEXT_SIZE];
	char text[PLACE_SIZE];
	char *at = append_number(text, key->proto);

	at = append_address(stpcpy(at, ","), key->family, flow_key_src(key));
	at = append_number(stpcpy(at, ","), key->sport);
	at = append_address(stpcpy(at, ","), key->family, flow_key_dst(key));
	at = append_number(stpcpy(at, ","), key->dport);
	at = append_number(stpcpy(at, ","), self->flow_packets);
	for (unsigned side = 0; side < SIDES; side++) {
		const struct cuckooflow_flow *flow = NULL;
		struct cuckooflow_key given;

		deciders[side] = decider_on(changes, change, side, verdict);
		if (deciders[side].kind == CUCKOOFLOW_BY_FLOW &&
		    !(change->is_tunnel_dropped && change->verdicts[side] == CUCKOOFLOW_DROP)) {
			flow_key_to_public(&given, key);
			flow = cuckooflow_get(changes->engines[side], &given);
		}
		at = stpcpy(stpcpy(at, ","), ACTION_TEXT(flow && flow->origin != CUCKOOFLOW_LEARNED
		                                                 ? &flow->action
		                                                 : &deciders[side].action));
	}
	fwrite_unlocked(text, 1, (size_t)(at - text), self->csv);
	for (unsigned side = 0; side < SIDES; side++) {
		fputc_unlocked(',', self->csv);
		write_csv_field(self->csv, decider_place(text, &deciders[side]),
		                self->is_for_terminal);
	}
	if (changes->flows.key_options.zone)
		fprintf(self->csv, ",%u", (unsigned)key->zone);
	fputc_unlocked('\n', self->csv);
}

static void take_part(void *context, const struct flow_key *stored, const struct flow_part *part,
                      bool is_last)
{
	struct conclusion *self = context;
	struct change_group *group = changes_group(self->changes, part->group);
	const struct flow_key key = part->is_reversed ? flow_key_reversed(stored) : *stored;
	char text[KEY_DISPLAY_SIZE];

	group->flows++;
	if (group->top_flows && (json_int_t)part->bytes > group->bytes_to_beat) {
		rank_row(group->top_flows,
		         json_pack("{ss sI sI}", "flow",
		                   flow_key_display(text, &key, self->changes->is_two_way),
		                   "packets", (json_int_t)part->packets, "bytes",
		                   (json_int_t)part->bytes),
		         "bytes", FLOWS_A_GROUP);
		group->bytes_to_beat = rank_to_beat(group->top_flows, "bytes", FLOWS_A_GROUP);
	}
	if (self->flow_packets == 0 || part->packets > self->main_part.packets)
		self->main_part = *part;
	self->flow_packets += part->packets;
	if (!is_last)
		return;
	if (self->csv)
		write_row(self, &key);
	self->flow_packets = 0;
	self->flows++;
}

static json_t *side_to_json(const struct changes *changes, const struct change *change,
                            enum side side)
{
	char verdict[VERDICT_TEXT_SIZE];
	const struct cuckooflow_decider decider = decider_on(changes, change, side, verdict);
	json_t *row = decider_name_to_json(&decider);

	json_object_set_new(row, "verdict", json_string(verdict));
	return row;
}

static json_t *group_to_json(const struct changes *changes, const struct change_group *group)
{
	/* clang-format off */
	return json_pack("{ss so so sI sI sI so}",
	                 "kind", kind_names[kind_of(&group->change)],
	                 "old", side_to_json(changes, &group->change, SIDE_OLD),
	                 "new", side_to_json(changes, &group->change, SIDE_NEW),
	                 "packets", group->packets,
	                 "bytes", group->bytes,
	                 "flows", group->flows,
	                 "top_flows", group->top_flows);
	/* clang-format on */
}

/* Fills `shown` with the largest groups of a kind, and returns their number. */
static unsigned choose_groups(const struct changes *changes, enum kind kind,
                              struct change_group *shown[GROUPS_A_KIND + 1])
{
	unsigned count = 0;

	for (uint32_t number = 0; number < changes->group_count; number++) {
		struct change_group *group = changes_group(changes, number);
		unsigned at = count;

		if (kind_of(&group->change) != kind)
			continue;
		for (; at > 0 && shown[at - 1]->packets < group->packets; at--)
			shown[at] = shown[at - 1];
		shown[at] = group;
		count += count < GROUPS_A_KIND;
	}
	for (unsigned i = 0; i < count; i++)
		shown[i]->top_flows = json_array();
	return count;
}

json_t *changes_conclude(struct changes *changes, FILE *csv)
{
	struct conclusion self = {changes, csv, csv && isatty(fileno(csv))};
	struct change_group *shown[KINDS * GROUPS_A_KIND + 1];
	json_auto_t *groups = json_array();
	json_int_t packets[KINDS] = {0};
	json_int_t bytes = 0;
	unsigned count = 0;
	json_t *object;
	bool good;

	for (uint32_t number = 0; number < changes->group_count; number++) {
		const struct change_group *group = changes_group(changes, number);

		packets[kind_of(&group->change)] += group->packets;
		bytes += group->bytes;
	}
	for (unsigned kind = 0; kind < KINDS; kind++)
		count += choose_groups(changes, kind, shown + count);
	if (csv)
		fprintf(csv,
		        "proto,src,sport,dst,dport,packets,"
		        "old_action,new_action,old_source,new_source%s\n",
		        changes->flows.key_options.zone ? ",zone" : "");
	good = flow_tally_drain(&changes->flows, take_part, &self);
	for (unsigned i = 0; i < count; i++)
		json_array_append_new(groups, group_to_json(changes, shown[i]));
	if (!good)
		return NULL;
	object =
		json_pack("{sI sI sI sI sI sI si sO}", kind_names[0], packets[0], kind_names[1],
	                  packets[1], kind_names[2], packets[2], "packets",
	                  packets[0] + packets[1] + packets[2], "bytes", bytes, "flows", self.flows,
	                  "more_groups", changes->group_count - count, "groups", groups);
	if (!object)
		report(OUT_OF_MEMORY);
	return object;
}
