/* SPDX-License-Identifier: BSD-3-Clause */
#include "instance.h"

#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"
#include "memory/huge_pages.h"

#define CALENDAR_DRIFT_MAX 1000 /* microseconds */

struct stats stats_of_engine(struct cuckooflow *engine, const struct cuckooflow_worker *worker)
{
	const struct cuckooflow_stats *from = cuckooflow_stats(engine, worker);

	return (struct stats){{
		[STAT_PACKETS] = from->packets,
		[STAT_BYTES] = from->bytes,
		[STAT_HITS] = from->hits,
		[STAT_MISSES] = from->misses,
		[STAT_NON_IP] = from->non_ip,
		[STAT_MALFORMED] = from->malformed,
		[STAT_PASSED] = from->passed,
		[STAT_FORWARDED] = from->forwarded,
		[STAT_DROPPED] = from->dropped,
		[STAT_FRAGMENTS_UNMATCHED] = from->fragments_unmatched,
		[STAT_PREFILTER_REJECTED] = from->prefilter_rejected,
		[STAT_PREFILTER_FALSE_POSITIVES] = from->prefilter_false_positives,
		[STAT_TUNNELS_OPENED] = from->tunnels_opened,
		[STAT_TUNNELS_SHUT] = from->tunnels_shut,
		[STAT_INVALID] = from->invalid,
		[STAT_RATE_LIMITED] = from->rate_limited,
		[STAT_HANDED_OVER] = from->handed_over,
		[STAT_RECORDS_LOST] = from->records_lost,
		[STAT_EVICTED] = from->evicted,
		[STAT_FLOWS] = from->flows,
		[STAT_CAPACITY] = from->capacity,
		[STAT_MEMORY_BYTES] = from->memory_bytes,
		[STAT_LEARNED] = from->learned,
		[STAT_EXPIRED] = from->expired,
		[STAT_LEARN_REFUSED] = from->learn_refused,
	}};
}

struct stats instance_stats(const struct instance *instance)
{
	struct stats stats = stats_of_engine(instance->engine, NULL);

	stats.values[STAT_EXPIRED] += instance->expired_while_down;
	stats.values[STAT_RECORDS] = instance->record_count;
	stats.values[STAT_RECORDS_LOST] += exporter_lost(instance->exporter);
	stats.values[STAT_EVENTS_LOST] = event_file_lost(instance->event_file);
	if (instance->input.add_stats)
		instance->input.add_stats(instance->input.context, &stats);
	return stats;
}

struct top_flows *instance_largest_flows(const struct instance *instance)
{
	while (top_flows_scan(instance->largest_ended, instance->engine))
		;
	return instance->largest_ended;
}

void instance_follow_calendar(struct instance *instance)
{
	uint64_t offset;
	uint64_t before;

	if (!instance->input.is_live)
		return;
	/* Being descheduled between the two readings would look like a step of the calendar. */
	do {
		before = live_clock();
		offset = system_clock(CLOCK_REALTIME) - before;
	} while (live_clock() - before > CALENDAR_DRIFT_MAX / 4);
	/* Following every wobble would show one packet at different times. */
	if (llabs((int64_t)(offset - instance->calendar_offset)) > CALENDAR_DRIFT_MAX)
		instance->calendar_offset = offset;
}

/* Turns the times into calendar times. */
static struct cuckooflow_traffic dated(const struct instance *instance,
                                       struct cuckooflow_traffic traffic)
{
	traffic.first += instance->calendar_offset;
	traffic.last += instance->calendar_offset;
	return traffic;
}

struct saved_flow instance_entry_of(const struct instance *instance,
                                    const struct cuckooflow_flow *flow, uint64_t now)
{
	struct saved_flow entry = {*flow, flow->ttl ? now + flow->ttl : 0};

	entry.flow.total = dated(instance, flow->total);
	entry.flow.record = dated(instance, flow->record);
	return entry;
}

uint64_t instance_note_flow(struct instance *instance, const struct cuckooflow_flow *flow,
                            bool is_removal)
{
	struct saved_flow entry = instance_entry_of(instance, flow, system_clock(CLOCK_REALTIME));

	if (is_removal)
		followers_note_removal(&instance->followers, flow);
	else
		followers_note(&instance->followers, &entry, false);
	return journal_note(&instance->journal, &entry, is_removal);
}

uint64_t instance_note_ban(struct instance *instance, const struct cuckooflow_ban *ban,
                           bool is_removal)
{
	struct saved_flow entry = entry_of_ban(ban, system_clock(CLOCK_REALTIME));

	entry.is_removal = is_removal;
	followers_note(&instance->followers, &entry, false);
	return journal_note(&instance->journal, &entry, is_removal);
}

void instance_fill_record(const struct instance *instance, const struct cuckooflow_flow *flow,
                          const struct cuckooflow_traffic *traffic, struct flow_record *record)
{
	flow_key_from_public(&record->key, &flow->key, instance->options->key_options);
	record->traffic = dated(instance, *traffic);
	record->action = flow->action;
	record->label = flow->label;
}

/* A record can hold packets from both sides of a cutoff, and then goes by the greater part. */
static struct cuckooflow_action action_taken(const struct instance *instance,
                                             const struct cuckooflow_flow *flow)
{
	struct cuckooflow_action action = flow->action;
	const struct cuckooflow_traffic *record = &flow->record;
	uint64_t half;

	if (instance->options->dry_run)
		return (struct cuckooflow_action){.kind = CUCKOOFLOW_ACTION_PASS};
	half = (action.in_bytes ? record->bytes + record->rev_bytes
	                        : record->packets + record->rev_packets) /
	       2;
	if (action.bound == CUCKOOFLOW_BOUND_CUTOFF &&
	    (action.in_bytes ? flow->connection.bytes : flow->connection.packets) >
	            action.amount + half)
		action.kind = CUCKOOFLOW_ACTION_DROP;
	return action;
}

static struct record_path path_of(const struct instance *instance, const struct cuckooflow_key *key,
                                  struct cuckooflow_action action, uint8_t ingress)
{
	struct record_path path = {.ingress = ingress,
	                           .dropped = action.kind == CUCKOOFLOW_ACTION_DROP};
	unsigned named = (unsigned)(cuckooflow_action_port(&action, key) + 1);
	/* A two-way flow passes what comes from the port that it forwards to. */
	bool is_return = action.kind == CUCKOOFLOW_ACTION_FORWARD &&
	                 instance->options->bidirectional && named == ingress;

	if (path.dropped || !instance->input.transmits)
		return path;
	if (named && !is_return)
		path.egress = named;
	else if (ingress)
		path.egress = instance->input.paired[ingress - 1] + 1;
	return path;
}

static void fill_paths(const struct instance *instance, const struct cuckooflow_flow *flow,
                       struct flow_record *record)
{
	struct cuckooflow_action action = action_taken(instance, flow);

	record->paths[0] = path_of(instance, &flow->key, action, flow->ingress);
	record->paths[1] = path_of(instance, &flow->key, action, flow->rev_ingress);
}

void instance_take_record(void *context, const struct cuckooflow_flow *flow,
                          enum cuckooflow_reason reason)
{
	struct instance *instance = context;
	struct flow_record record;

	if (instance->is_replaying)
		return;
	instance_fill_record(instance, flow, &flow->record, &record);
	record.reason = reason;
	if (instance->options->ipfix)
		fill_paths(instance, flow, &record);
	instance->record_count++;
	if (instance->started)
		exporter_take(instance->exporter, &record);
	else
		held_records_add(&instance->held_records, &record);
}

uint64_t instance_note_end(void *context, const struct cuckooflow_flow *flow)
{
	struct instance *instance = context;

	if (instance->is_replaying)
		return UINT64_MAX;
	instance->ended++;
	top_flows_offer(instance->largest_ended, flow);
	if (instance->followers.staying == 0)
		return instance->largest_ended->walk.min_bytes;
	if (flow->origin == CUCKOOFLOW_LEARNED && !instance->is_importing) {
		struct saved_flow entry = instance_entry_of(instance, flow, 0);

		entry.is_removal = true;
		entry.flow.label = "";
		entry.flow.record = (struct cuckooflow_traffic){0};
		followers_note(&instance->followers, &entry, true);
	}
	return 0;
}

void instance_note_removal(void *context, const struct cuckooflow_flow *flow)
{
	struct instance *instance = context;

	if (!instance->is_importing)
		followers_note_removal(&instance->followers, flow);
}

const char *instance_explain(const struct instance *instance, int error)
{
	if (error == -ENOSPC)
		return instance->options->table == CUCKOOFLOW_TABLE_RTE_HASH
		               ? "the table is full, and rte_hash does not grow; raise --capacity"
		               : "the table is full; raise --max-flows";
	/* Without hugepages the tables are in the process's own memory, and not in the EAL's -m. */
	if (eal_has_huge_pages())
		return "out of memory; reserve more hugepages, or lower --max-flows or --capacity";
	return "out of memory; free some or raise this process's limit, or lower --max-flows or "
	       "--capacity";
}
