/* SPDX-License-Identifier: BSD-3-Clause */
#include "burst.h"

#include <stdlib.h>

#include "base/stop_signal.h"
#include "host_order.h"

/* An Ethernet header with the type that IEEE 802 keeps for local experiments. */
static const uint8_t non_ip_frame[] = {[12] = 0x88, 0xb5};

static void start(struct capture_burst *burst, const struct capture_merge *merge)
{
	const struct capture_interface *interface = burst->next.packet->interface;
	bool *warned = &burst->warned[interface - merge->interfaces->list];
	char type[LINK_TYPE_TEXT_SIZE];

	burst->interface = interface;
	burst->link = interface->is_supported ? interface->link : CUCKOOFLOW_LINK_ETHERNET;
	if (interface->is_supported || *warned)
		return;
	*warned = true;
	report("%s: warning: link type %s of interface %u is not supported; its packets count as "
	       "non-IP, and take --non-ip-action",
	       burst->next.file, format_link_type(type, interface->link_type), interface->number);
}

static bool keep(struct capture_burst *burst)
{
	const struct capture_packet *packet = burst->next.packet;
	struct cuckooflow_frame frame = packet->frame;
	unsigned i = burst->count;

	if (burst->buffer_sizes[i] <= frame.size) {
		free(burst->buffers[i]);
		burst->buffer_sizes[i] = (size_t)frame.size + 1;
		burst->buffers[i] = malloc(burst->buffer_sizes[i]);
	}
	if (!burst->buffers[i]) {
		report(OUT_OF_MEMORY);
		return false;
	}
	frame.data = memcpy(burst->buffers[i], frame.data, frame.size);
	if (packet->is_swapped)
		frame_to_host_order(burst->link, burst->buffers[i], frame.size);
	burst->packets[i] = *packet;
	burst->packets[i].frame = frame;
	if (!packet->interface->is_supported)
		frame = (struct cuckooflow_frame){non_ip_frame, sizeof(non_ip_frame),
		                                  sizeof(non_ip_frame)};
	burst->frames[i] = frame;
	burst->times[i] = burst->next.time;
	burst->clock_times[i] = burst->next.clock_time;
	burst->next.packet = NULL;
	return true;
}

int capture_burst_read(struct capture_burst *burst, struct capture_merge *merge)
{
	for (burst->count = 0; burst->count < CUCKOOFLOW_BURST_MAX; burst->count++) {
		if (!burst->next.packet &&
		    (stop_requested() || !capture_merge_next(merge, &burst->next)))
			return stop_requested() ? -1 : 0;
		if (burst->count == 0)
			start(burst, merge);
		else if (burst->next.packet->interface != burst->interface)
			break;
		if (!keep(burst))
			return -1;
	}
	return 1;
}

struct cuckooflow_burst capture_burst_for_engine(const struct capture_burst *burst, unsigned first,
                                                 unsigned count)
{
	return (struct cuckooflow_burst){
		.size = sizeof(struct cuckooflow_burst),
		.frames = burst->frames + first,
		.times = burst->times + first,
		.count = count,
		.link = burst->link,
		.may_be_sliced = true,
		.clock_times = burst->clock_times + first,
		.interface = burst->interface ? burst->interface->number : 0,
		.wire = burst->interface ? capture_wire(burst->interface) : 0};
}

void capture_burst_free(struct capture_burst *burst)
{
	for (unsigned i = 0; i < CUCKOOFLOW_BURST_MAX; i++)
		free(burst->buffers[i]);
}
