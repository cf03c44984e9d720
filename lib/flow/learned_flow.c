/* SPDX-License-Identifier: BSD-3-Clause */
#include "flow/learned_flow.h"

#include "packet/traffic.h"

#define FIRST_EVER_MAX (((uint64_t)1 << 56) - 1) /* in the year 4253 */

/* What the flow's extension holds, or would hold. */
static inline struct learned_extension widened(const struct learned_extensions *extensions,
                                               const struct learned_flow *flow)
{
	if (flow->is_extended)
		return *learned_extension(extensions, flow);
	if (!extensions->entries_have_records)
		return (struct learned_extension){flow->first_packet};
	return (struct learned_extension){
		flow->first_packet, flow->flags_ever, flow->first_ever,
		.reported = {traffic_of(flow->reported[0]), traffic_of(flow->reported[1])}};
}

/* NULL if there is none to be had. */
static struct learned_extension *extend(struct learned_extensions *extensions,
                                        struct learned_flow *flow)
{
	const uint32_t number = flow->is_extended ? POOL_EMPTY : pool_take(&extensions->pool);

	if (number != POOL_EMPTY) {
		*(struct learned_extension *)pool_at(&extensions->pool, number) =
			widened(extensions, flow);
		flow->extension = number;
		flow->is_extended = true;
	}
	return learned_extension(extensions, flow);
}

/* Without an extension, the flow goes by its packets' own times. */
static void note_disorder(struct learned_extensions *extensions, struct learned_flow *flow,
                          uint64_t time, uint64_t clock)
{
	struct learned_extension *extension = extend(extensions, flow);

	if (!extension)
		return;
	capture_times_note(&extension->times, flow->first, time, clock);
	if (flow->first == NEVER && time < flow->last) {
		extension->times.reported_last = MAX(extension->times.reported_last, flow->last);
		flow->last = 0;
	}
}

void learned_count(struct learned_extensions *extensions, struct learned_flow *flow,
                   struct flow_packet packet, uint8_t ingress, uint64_t clock)
{
	uint64_t *word = &flow->counts[packet.reverse];
	struct learned_extension *extension;

	if (packet.time != clock || flow->is_extended ||
	    (flow->first == NEVER && packet.time < flow->last))
		note_disorder(extensions, flow, packet.time, clock);
	flow->first = MIN(flow->first, packet.time);
	packet.time = MAX(flow->last, packet.time);
	learned_add(flow, packet, ingress);
	/* A word that is high has as much room again, in which to wait for an extension. */
	if (*word & COUNT_HIGH && (extension = extend(extensions, flow))) {
		traffic_add(&extension->spilled[packet.reverse], *word);
		*word = 0;
	}
}

void learned_count_dropped(struct learned_extensions *extensions, struct learned_flow *flow,
                           struct flow_packet packet, uint8_t ingress, uint64_t clock)
{
	const uint64_t active_at = learned_active_at(extensions, flow);
	struct learned_extension *extension = extend(extensions, flow);

	learned_count(extensions, flow, packet, ingress, clock);
	if (extension)
		extension->times.active_at = MAX(active_at, 1);
}

uint64_t learned_amount(const struct learned_extensions *extensions,
                        const struct learned_flow *flow, bool in_bytes)
{
	const struct learned_extension *extension = learned_extension(extensions, flow);
	uint64_t amount = 0;

	for (unsigned i = 0; i < DIRECTIONS; i++) {
		struct traffic total = extension ? extension->spilled[i] : (struct traffic){0};

		traffic_add(&total, flow->counts[i]);
		amount += in_bytes ? total.bytes : total.packets;
	}
	return amount;
}

void learned_describe(const struct learned_extensions *extensions, const struct learned_flow *flow,
                      struct key_options options, struct cuckooflow_flow *out)
{
	const struct learned_extension wide = widened(extensions, flow);
	struct flow_reading reading = {{wide.spilled[0], wide.spilled[1]},
	                               {wide.reported[0], wide.reported[1]},
	                               flow->first,
	                               flow->last,
	                               wide.first_ever,
	                               wide.times.reported_last,
	                               flow->tcp_flags,
	                               wide.flags_ever};
	const struct flow_key key = learned_key_shown(flow, options);

	flow_key_to_public(&out->key, &key);
	for (unsigned i = 0; i < DIRECTIONS; i++)
		traffic_add(&reading.total[i], flow->counts[i]);
	flow_reading_describe(&reading, flow->reversed, out);
	out->origin = CUCKOOFLOW_LEARNED;
	out->ttl = 0;
	out->ingress = flow->ingress[flow->reversed];
	out->rev_ingress = flow->ingress[!flow->reversed];
	out->connection.state = connection_turned(flow->state, flow->reversed);
	out->connection.first_tcp_flags = wide.first_packet.tcp_flags;
	out->connection.first_port = wide.first_packet.port;
	out->connection.first_was_fragment = wide.first_packet.is_fragment;
	out->connection.first_length = wide.first_packet.length;
}

bool learned_note_contender(struct learned_extensions *extensions, struct learned_flow *flow,
                            struct packet_facts contender)
{
	struct learned_extension *extension = extend(extensions, flow);

	if (extension)
		extension->contender = contender;
	return extension != NULL;
}

static bool fits_word(struct traffic traffic)
{
	return traffic.packets < count_packets(COUNT_HIGH) && traffic.bytes < COUNT_HIGH_BYTES;
}

static bool set_reported(struct learned_extensions *extensions, struct learned_flow *flow,
                         const struct traffic reported[DIRECTIONS],
                         const struct cuckooflow_traffic *total)
{
	struct learned_extension *extension;

	if (!flow->is_extended && extensions->entries_have_records && fits_word(reported[0]) &&
	    fits_word(reported[1])) {
		for (unsigned i = 0; i < DIRECTIONS; i++)
			flow->reported[i] = count_word(reported[i]);
		flow->first_ever = MIN(total->first, FIRST_EVER_MAX);
		flow->flags_ever = total->tcp_flags;
		return true;
	}
	extension = extend(extensions, flow);
	if (!extension)
		return false;
	memcpy(extension->reported, reported, sizeof(extension->reported));
	extension->first_ever = total->first;
	extension->flags_ever = total->tcp_flags;
	extension->times.opened_at = 0;
	return true;
}

bool learned_close_record(struct learned_extensions *extensions, struct learned_flow *flow,
                          const struct cuckooflow_flow *described)
{
	struct traffic total[DIRECTIONS];

	traffic_split(&described->total, flow->reversed, total);
	if (!set_reported(extensions, flow, total, &described->total))
		return false;
	flow->first = NEVER;
	flow->tcp_flags = 0;
	flow->needs_care = BOTH_DIRECTIONS;
	return true;
}

bool learned_restore(struct learned_extensions *extensions, struct learned_flow *flow,
                     const struct cuckooflow_flow *saved)
{
	const bool is_open = !traffic_is_empty(&saved->record);
	struct traffic total[DIRECTIONS];
	struct traffic reported[DIRECTIONS];

	traffic_split(&saved->total, flow->reversed, total);
	if ((!fits_word(total[0]) || !fits_word(total[1]) ||
	     (is_open && saved->record.last < saved->total.last)) &&
	    !extend(extensions, flow))
		return false;
	if (traffic_reported(saved, flow->reversed, reported) &&
	    !set_reported(extensions, flow, reported, &saved->total))
		return false;
	if (flow->is_extended) {
		memcpy(learned_extension(extensions, flow)->spilled, total, sizeof(total));
		learned_extension(extensions, flow)->times.reported_last = saved->total.last;
	}
	for (unsigned i = 0; i < DIRECTIONS; i++)
		flow->counts[i] = flow->is_extended ? 0 : count_word(total[i]);
	flow->first = is_open ? saved->record.first : NEVER;
	flow->last = is_open                           ? saved->record.last
	             : traffic_is_empty(&saved->total) ? 0
	                                               : saved->total.last;
	flow->tcp_flags = is_open ? saved->record.tcp_flags : 0;
	flow->ingress[flow->reversed] = saved->ingress;
	flow->ingress[!flow->reversed] = saved->rev_ingress;
	flow->state = connection_turned(saved->connection.state, flow->reversed);
	return true;
}
