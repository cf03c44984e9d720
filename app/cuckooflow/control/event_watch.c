/* SPDX-License-Identifier: BSD-3-Clause */
#include <errno.h>

#include "base/clock.h"
#include "control.h"
#include "trace/packet_json.h"

#define DROPS_A_TURN 16U
#define TABLE_CHECK_GAP (MICROS_PER_SECOND / 10)
#define TABLE_FULL_GAP (60 * (uint64_t)MICROS_PER_SECOND)

static struct {
	uint32_t links_down; /* a mask of ports */
	uint64_t next_table_check;
	uint64_t evicted; /* these two as the last `table_full` had them */
	uint64_t refused;
} watch;

static void note_drop(struct instance *instance, struct cuckooflow_drop drop)
{
	const uint64_t reloads = cuckooflow_stats(instance->engine, NULL)->reloads;
	const struct reason reason =
		reason_find(instance->engine, reloads, &drop.detail, drop.in_port);

	event_log_add(instance->events, "drop", drop.time + instance->calendar_offset,
	              drop_to_json(instance, &drop, &reason));
}

static void watch_table(struct instance *instance)
{
	const struct cuckooflow_stats *stats = cuckooflow_stats(instance->engine, NULL);
	const uint64_t evicted = stats->evicted - watch.evicted;
	const uint64_t refused = stats->learn_refused_full - watch.refused;
	char texts[2][COUNT_TEXT_SIZE];

	watch.next_table_check =
		live_clock() + (evicted || refused ? TABLE_FULL_GAP : TABLE_CHECK_GAP);
	if (!evicted && !refused)
		return;
	watch.evicted += evicted;
	watch.refused += refused;
	event_log_add(instance->events, "table_full", 0,
	              json_pack("{sI sI sI}", "flows", (json_int_t)stats->flows, "evicted",
	                        (json_int_t)evicted, "refused", (json_int_t)refused));
	/* On files, the end of the run says it. */
	if (instance->input.is_live)
		report("warning: %s flow%s gave way, and %s packet%s got no entry: %s",
		       format_count(texts[0], evicted), plural(evicted),
		       format_count(texts[1], refused), plural(refused),
		       instance_explain(instance, -ENOSPC));
}

static void watch_links(struct event_log *log, const struct ports *ports)
{
	for (const struct port *port = ports->list; port < ports->list + ports->count; port++) {
		if (port->link_is_down == (watch.links_down >> port->id & 1))
			continue;
		watch.links_down ^= 1U << port->id;
		event_log_add(log, "link", 0,
		              json_pack("{si sb}", "port", port->id, "up", !port->link_is_down));
	}
}

void event_watch_poll(struct instance *instance, const struct ports *ports, bool is_last)
{
	const struct cuckooflow_drop *drop;

	for (unsigned i = 0;
	     (is_last || i < DROPS_A_TURN) && (drop = cuckooflow_next_drop(instance->engine)); i++)
		note_drop(instance, *drop);
	if (live_clock() >= watch.next_table_check ||
	    (is_last && watch.evicted + watch.refused == 0))
		watch_table(instance);
	watch_links(instance->events, ports);
}
