/* SPDX-License-Identifier: BSD-3-Clause */
/* What a diff found, as JSON and CSV. */
#include <stdlib.h>
#include <unistd.h>

#include "base/options.h"
#include "changes.h"
#include "instance/decider_json.h"
#include "packet/key_text.h"
#include "text/text.h"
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

struct shown_group {
	uint32_t number;
	const struct change_group *group;
	uint64_t flows;
	struct tally_entry
		largest[FLOWS_A_GROUP + 1]; /* the last place is for the one that leaves */
};

struct conclusion {
	const struct changes *changes;
	FILE *csv;
	bool is_for_terminal;
	json_int_t packets[KINDS];
	uint64_t bytes;
	uint64_t flows;
	struct shown_group shown[KINDS][GROUPS_A_KIND + 1]; /* likewise */
	struct shown_group **shown_by_number;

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

static void choose_groups(struct conclusion *self)
{
	for (uint32_t number = 0; number < changes_group_count(self->changes); number++) {
		const struct change_group *group = changes_group(self->changes, number);
		struct shown_group *shown = self->shown[kind_of(&group->change)];
		unsigned at = GROUPS_A_KIND;

		self->packets[kind_of(&group->change)] += (json_int_t)group->packets;
		self->bytes += group->bytes;
		for (; at > 0 &&
		       (!shown[at - 1].group || shown[at - 1].group->packets < group->packets);
		     at--)
			shown[at] = shown[at - 1];
		shown[at] = (struct shown_group){number, group};
	}
	for (unsigned kind = 0; kind < KINDS; kind++) {
		for (unsigned i = 0; i < GROUPS_A_KIND && self->shown[kind][i].group; i++)
			self->shown_by_number[self->shown[kind][i].number] = &self->shown[kind][i];
	}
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
	struct shown_group *shown = self->shown_by_number[part->group];
	const struct flow_key key = part->is_reversed ? flow_key_reversed(stored) : *stored;

	if (shown) {
		unsigned at = shown->flows < FLOWS_A_GROUP ? (unsigned)shown->flows : FLOWS_A_GROUP;

		for (; at > 0 && shown->largest[at - 1].part.bytes < part->bytes; at--)
			shown->largest[at] = shown->largest[at - 1];
		shown->largest[at] = (struct tally_entry){*part, key};
		shown->flows++;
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

static json_t *group_to_json(const struct changes *changes, const struct shown_group *shown)
{
	const struct change *change = &shown->group->change;
	json_t *flows = json_array();

	for (unsigned i = 0; i < FLOWS_A_GROUP && i < shown->flows; i++) {
		const struct tally_entry *entry = &shown->largest[i];
		char text[KEY_DISPLAY_SIZE];

		json_array_append_new(
			flows, json_pack("{ss sI sI}", "flow",
		                         flow_key_display(text, &entry->key, changes->is_two_way),
		                         "packets", (json_int_t)entry->part.packets, "bytes",
		                         (json_int_t)entry->part.bytes));
	}
	return json_pack("{ss so so sI sI sI so}", "kind", kind_names[kind_of(change)], "old",
	                 side_to_json(changes, change, SIDE_OLD), "new",
	                 side_to_json(changes, change, SIDE_NEW), "packets",
	                 (json_int_t)shown->group->packets, "bytes",
	                 (json_int_t)shown->group->bytes, "flows", (json_int_t)shown->flows,
	                 "top_flows", flows);
}

static json_t *conclusion_to_json(const struct conclusion *self)
{
	const json_int_t *packets = self->packets;
	json_int_t more = changes_group_count(self->changes);
	json_t *groups = json_array();

	for (unsigned kind = 0; kind < KINDS; kind++) {
		for (unsigned i = 0; i < GROUPS_A_KIND && self->shown[kind][i].group; i++, more--)
			json_array_append_new(groups,
			                      group_to_json(self->changes, &self->shown[kind][i]));
	}
	return json_pack("{sI sI sI sI sI sI sI so}", kind_names[0], packets[0], kind_names[1],
	                 packets[1], kind_names[2], packets[2], "packets",
	                 packets[0] + packets[1] + packets[2], "bytes", (json_int_t)self->bytes,
	                 "flows", (json_int_t)self->flows, "more_groups", more, "groups", groups);
}

json_t *changes_conclude(struct changes *changes, FILE *csv)
{
	struct conclusion self = {changes, csv, csv && isatty(fileno(csv))};
	json_t *object = NULL;

	self.shown_by_number = calloc(changes_group_count(changes) + 1, sizeof(void *));
	if (!self.shown_by_number) {
		report(OUT_OF_MEMORY);
		return NULL;
	}
	choose_groups(&self);
	if (csv)
		fprintf(csv,
		        "proto,src,sport,dst,dport,packets,"
		        "old_action,new_action,old_source,new_source%s\n",
		        changes->flows.key_options.zone ? ",zone" : "");
	if (flow_tally_drain(&changes->flows, take_part, &self) &&
	    !(object = conclusion_to_json(&self)))
		report(OUT_OF_MEMORY);
	free(self.shown_by_number);
	return object;
}
