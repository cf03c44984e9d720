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
		[STAT_MITIGATED] = from->mitigated,
		[STAT_CHALLENGED] = from->challenged,
		[STAT_INCIDENTS] = from->incidents,
		[STAT_OPEN_INCIDENTS] = from->open_incidents,
		[STAT_MITIGATIONS] = from->mitigations,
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
	stats.values[STAT_RECORDS_LOST] += exporter_lost(instance->exporter).records;
	stats.values[STAT_EVENTS_LOST] = exporter_lost(instance->exporter).events;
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

struct cuckooflow_traffic instance_dated(const struct instance *instance,
                                         struct cuckooflow_traffic traffic)
{
	traffic.first += instance->calendar_offset;
	traffic.last += instance->calendar_offset;
	return traffic;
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
