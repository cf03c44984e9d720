/* SPDX-License-Identifier: BSD-3-Clause */
#include "host_order.h"

#include <pcap/nflog.h>
#include <pcap/sll.h>
#include <string.h>

static void swap_nflog_attributes(uint8_t *frame, uint32_t size)
{
	nflog_tlv_t header;

	for (uint32_t at = sizeof(nflog_hdr_t); at + sizeof(header) <= size;
	     at += (header.tlv_length + 3U) & ~3U) {
		memcpy(&header, frame + at, sizeof(header));
		header.tlv_length = __builtin_bswap16(header.tlv_length);
		header.tlv_type = __builtin_bswap16(header.tlv_type);
		/* Types are small, so one with no low byte was in our order after all. */
		if (header.tlv_length < sizeof(header) || (uint8_t)header.tlv_type == 0)
			return;
		memcpy(frame + at, &header, sizeof(header));
	}
}

static void swap_can_id(uint8_t *frame, uint32_t size, size_t protocol_at, size_t id_at)
{
	unsigned protocol;
	uint32_t id;

	if (size < id_at + sizeof(id))
		return;
	protocol = frame[protocol_at] << 8 | frame[protocol_at + 1];
	if (protocol != LINUX_SLL_P_CAN && protocol != LINUX_SLL_P_CANFD)
		return;
	memcpy(&id, frame + id_at, sizeof(id));
	id = __builtin_bswap32(id);
	memcpy(frame + id_at, &id, sizeof(id));
}

void frame_to_host_order(enum cuckooflow_link link, uint8_t *frame, uint32_t size)
{
	if (link == CUCKOOFLOW_LINK_NFLOG)
		swap_nflog_attributes(frame, size);
	else if (link == CUCKOOFLOW_LINK_LINUX_SLL)
		swap_can_id(frame, size, offsetof(struct sll_header, sll_protocol), SLL_HDR_LEN);
	else if (link == CUCKOOFLOW_LINK_LINUX_SLL2)
		swap_can_id(frame, size, offsetof(struct sll2_header, sll2_protocol), SLL2_HDR_LEN);
}
