/* SPDX-License-Identifier: BSD-3-Clause */
#include "interfaces.h"

#include <pcap/pcap.h>

#define LINK_TYPE_RAW 101U

/* Of the types that can be parsed, only raw IP has one number in files and another in libpcap. */
static int datalink_of(uint32_t link_type)
{
	link_type &= LINK_TYPE_MASK;
	return link_type == LINK_TYPE_RAW ? DLT_RAW : (int)link_type;
}

const struct capture_interface *capture_interfaces_add(struct capture_interfaces *interfaces,
                                                       uint32_t number, uint32_t link_type,
                                                       uint32_t snap_length)
{
	struct capture_interface *first = interfaces->list;
	struct capture_interface *entry;

	snap_length = usable_snap_length(snap_length);
	if (datalink_of(link_type) == DLT_RAW)
		link_type = (link_type & ~LINK_TYPE_MASK) | LINK_TYPE_RAW;
	for (entry = first; entry < first + interfaces->count; entry++) {
		if (entry->number == number && entry->link_type == link_type &&
		    entry->snap_length == snap_length)
			return entry;
	}
	if (interfaces->count == CAPTURE_INTERFACES_MAX)
		return NULL;
	interfaces->count++;
	*entry = (struct capture_interface){number, link_type, snap_length};
	entry->is_supported = cuckooflow_link_of(datalink_of(link_type), &entry->link);
	interfaces->differ |= link_type != first->link_type || snap_length != first->snap_length;
	return entry;
}

const char *format_link_type(char text[LINK_TYPE_TEXT_SIZE], uint32_t link_type)
{
	const char *name = pcap_datalink_val_to_name(datalink_of(link_type));

	snprintf(text, LINK_TYPE_TEXT_SIZE, "%s (%s)", name ? name : "unknown",
	         pcap_datalink_val_to_description_or_dlt(datalink_of(link_type)));
	return text;
}
