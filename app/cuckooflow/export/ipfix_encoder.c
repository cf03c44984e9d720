/* SPDX-License-Identifier: BSD-3-Clause */
#include "ipfix_encoder.h"

#include <fixbuf/public.h>
#include <stdlib.h>

#include "packet/prefix.h"

#define MESSAGE_HEADER_SIZE 16U
#define SET_HEADER_SIZE 4U
#define OBSERVATION_DOMAIN 1U
#define TEMPLATE_ID(family) (FB_TID_MIN_DATA + (family))
#define INTERNAL_TEMPLATE_ID TEMPLATE_ID(FAMILY_COUNT)
#define MICROS_PER_MILLI 1000U
#define SEGMENT_VXLAN ((uint64_t)1 << 56) /* in layer2SegmentId, above the VNI */

/* The values of flowEndReason. */
enum end_reason {
	END_IDLE_TIMEOUT = 1,
	END_ACTIVE_TIMEOUT = 2,
	END_OF_FLOW = 3,
	END_FORCED = 4,
};

static const uint8_t end_reasons[] = {[CUCKOOFLOW_REASON_IDLE] = END_IDLE_TIMEOUT,
                                      [CUCKOOFLOW_REASON_ACTIVE] = END_ACTIVE_TIMEOUT,
                                      [CUCKOOFLOW_REASON_CLOSED] = END_OF_FLOW,
                                      [CUCKOOFLOW_REASON_TTL] = END_FORCED,
                                      [CUCKOOFLOW_REASON_DELETED] = END_FORCED,
                                      [CUCKOOFLOW_REASON_EXIT] = END_FORCED};

/* The values of forwardingStatus (RFC 7270), with no reason given. */
enum forwarding_status {
	STATUS_FORWARDED = 64,
	STATUS_DROPPED = 128,
};

/*
 * The internal template, member for member, from which libfixbuf takes what an exported one has. It
 * wants numbers in host order, and no gaps.
 */
struct data_record {
	uint64_t start;
	uint64_t end;
	uint64_t packets;
	uint64_t bytes;
	uint64_t segment;
	uint32_t ingress;
	uint32_t egress;
	uint32_t sampling_interval;
	uint32_t ipv4_src;
	uint32_t ipv4_dst;
	uint8_t ipv6_addresses[32];
	uint16_t sport;
	uint16_t dport;
	uint16_t ipv4_icmp;
	uint16_t ipv6_icmp;
	uint16_t vlan;
	uint16_t customer_vlan;
	uint8_t tcp_flags;
	uint8_t forwarding_status;
	uint8_t proto;
	uint8_t end_reason;
};

/* What a template must be for, to have an element. */
#define ALWAYS 0U
#define ONLY(family) (1U << (family))
#define WITH_ICMP_TYPES 4U
#define WITH_ZONE(zone) (4U << (zone))

/* libfixbuf's names are not const, though it only reads them. */
static fbInfoElementSpec_t elements[] = {
	{(char *)"flowStartMilliseconds", 8, ALWAYS},
	{(char *)"flowEndMilliseconds", 8, ALWAYS},
	{(char *)"packetDeltaCount", 8, ALWAYS},
	{(char *)"octetDeltaCount", 8, ALWAYS},
	{(char *)"layer2SegmentId", 8, WITH_ZONE(CUCKOOFLOW_ZONE_VNI)},
	{(char *)"ingressInterface", 4, ALWAYS},
	{(char *)"egressInterface", 4, ALWAYS},
	/* Akvorado reads its successor, samplingPacketInterval, only in options records. */
	{(char *)"samplingInterval", 4, ALWAYS},
	{(char *)"sourceIPv4Address", 4, ONLY(FAMILY_IPV4)},
	{(char *)"destinationIPv4Address", 4, ONLY(FAMILY_IPV4)},
	{(char *)"sourceIPv6Address", 16, ONLY(FAMILY_IPV6)},
	{(char *)"destinationIPv6Address", 16, ONLY(FAMILY_IPV6)},
	{(char *)"sourceTransportPort", 2, ALWAYS},
	{(char *)"destinationTransportPort", 2, ALWAYS},
	{(char *)"icmpTypeCodeIPv4", 2, WITH_ICMP_TYPES | ONLY(FAMILY_IPV4)},
	{(char *)"icmpTypeCodeIPv6", 2, WITH_ICMP_TYPES | ONLY(FAMILY_IPV6)},
	{(char *)"vlanId", 2, WITH_ZONE(CUCKOOFLOW_ZONE_VLAN)},
	{(char *)"dot1qCustomerVlanId", 2, WITH_ZONE(CUCKOOFLOW_ZONE_VLAN)},
	/* A second octet would claim that its flags had been observed (RFC 9565). */
	{(char *)"tcpControlBits", 1, ALWAYS},
	{(char *)"forwardingStatus", 1, ALWAYS},
	{(char *)"protocolIdentifier", 1, ALWAYS},
	{(char *)"flowEndReason", 1, ALWAYS},
	FB_IESPEC_NULL,
};

struct ipfix_encoder {
	fbInfoModel_t *model;
	fbSession_t *session;
	fBuf_t *buffer; /* owns the session, which owns the templates */
	GError *error; /* libfixbuf needs somewhere to put one, but none of them has a remedy */
	size_t record_sizes[FAMILY_COUNT];
	uint16_t size_max;
	uint8_t message[];
};

/* Returns the size of its records, or 0 on failure. */
static size_t add_template(struct ipfix_encoder *encoder, uint16_t id, uint32_t purpose)
{
	fbTemplate_t *template = fbTemplateAlloc(encoder->model);
	const bool good = fbTemplateAppendSpecArray(template, elements, purpose, &encoder->error) &&
	                  fbSessionAddTemplate(encoder->session, id == INTERNAL_TEMPLATE_ID, id,
	                                       template, &encoder->error);
	const size_t size = good ? fbTemplateGetIELenOfMemBuffer(template) : 0;

	fbTemplateFreeUnused(template);
	return size;
}

struct ipfix_encoder *ipfix_encoder_create(uint16_t message_size_max,
                                           struct key_options key_options)
{
	struct ipfix_encoder *encoder = calloc(1, sizeof(*encoder) + message_size_max);
	const uint32_t keys = (key_options.icmp_types ? WITH_ICMP_TYPES : 0) |
	                      (key_options.zone ? WITH_ZONE(key_options.zone) : 0);
	bool good;

	if (!encoder)
		return NULL;
	encoder->size_max = message_size_max;
	encoder->model = fbInfoModelAlloc();
	encoder->session = fbSessionAlloc(encoder->model);
	fbSessionSetDomain(encoder->session, OBSERVATION_DOMAIN);
	good = add_template(encoder, INTERNAL_TEMPLATE_ID, UINT32_MAX) > 0;
	for (unsigned family = 0; good && family < FAMILY_COUNT; family++) {
		encoder->record_sizes[family] =
			add_template(encoder, TEMPLATE_ID(family), ONLY(family) | keys);
		good = encoder->record_sizes[family] > 0;
	}
	encoder->buffer = fBufAllocForExport(
		encoder->session, fbExporterAllocBuffer(encoder->message, message_size_max));
	if (good && fBufSetInternalTemplate(encoder->buffer, INTERNAL_TEMPLATE_ID, &encoder->error))
		return encoder;
	ipfix_encoder_free(encoder);
	return NULL;
}

void ipfix_encoder_free(struct ipfix_encoder *encoder)
{
	if (!encoder)
		return;
	g_clear_error(&encoder->error);
	fBufFree(encoder->buffer);
	fbInfoModelFree(encoder->model);
	free(encoder);
}

static struct ipfix_message end_message(struct ipfix_encoder *encoder, bool good, size_t records)
{
	struct ipfix_message message = {.bytes = encoder->message, .records = records};

	if (good && fBufEmit(encoder->buffer, &encoder->error))
		message.size = fbExporterGetMsgLen(fBufGetExporter(encoder->buffer));
	return message;
}

struct ipfix_message ipfix_encode_templates(struct ipfix_encoder *encoder)
{
	return end_message(encoder, fbSessionExportTemplates(encoder->session, &encoder->error), 0);
}

static bool append_direction(struct ipfix_encoder *encoder, const struct flow_record *record,
                             bool reverse)
{
	struct flow_key key = reverse ? flow_key_reversed(&record->key) : record->key;
	struct record_path path = record->paths[reverse];
	const uint16_t icmp = key.has_icmp_type ? key.sport << 8 | key.dport : 0;
	struct data_record data = {
		.start = record->traffic.first / MICROS_PER_MILLI,
		.end = record->traffic.last / MICROS_PER_MILLI,
		.packets = reverse ? record->traffic.rev_packets : record->traffic.packets,
		.bytes = reverse ? record->traffic.rev_bytes : record->traffic.bytes,
		.segment = key.zone ? SEGMENT_VXLAN | key.zone : 0,
		.ingress = path.ingress,
		.egress = path.egress,
		.sampling_interval = 1,
		.ipv4_src = address_word(flow_key_src(&key)),
		.ipv4_dst = address_word(flow_key_dst(&key)),
		.sport = key.has_icmp_type ? 0 : key.sport,
		.dport = key.has_icmp_type ? 0 : key.dport,
		.ipv4_icmp = icmp,
		.ipv6_icmp = icmp,
		.vlan = key.zone < VLAN_IDS ? key.zone : key.zone / VLAN_IDS,
		.customer_vlan = key.zone < VLAN_IDS ? 0 : key.zone % VLAN_IDS,
		.tcp_flags = record->traffic.tcp_flags,
		.forwarding_status = path.dropped ? STATUS_DROPPED : STATUS_FORWARDED,
		.proto = key.proto,
		.end_reason = end_reasons[record->reason]};

	memcpy(data.ipv6_addresses, key.addresses, sizeof(data.ipv6_addresses));
	return data.packets == 0 ||
	       fBufAppend(encoder->buffer, (uint8_t *)&data, sizeof(data), &encoder->error);
}

struct ipfix_message ipfix_encode_records(struct ipfix_encoder *encoder,
                                          const struct flow_record records[], size_t count)
{
	size_t size = MESSAGE_HEADER_SIZE;
	bool good = true;
	size_t taken;

	for (taken = 0; good && taken < count; taken++) {
		const struct flow_record *record = &records[taken];
		enum ip_family family = record->key.family;
		bool new_set = taken == 0 || family != records[taken - 1].key.family;
		unsigned directions =
			(record->traffic.packets > 0) + (record->traffic.rev_packets > 0);

		/*
		 * The message ends here, before libfixbuf would end it and overwrite it with the
		 * next. Both directions share one, so a record is lost whole or not at all.
		 */
		size += (new_set ? SET_HEADER_SIZE : 0) +
		        directions * encoder->record_sizes[family];
		if (size > encoder->size_max)
			break;
		good = (!new_set || fBufSetExportTemplate(encoder->buffer, TEMPLATE_ID(family),
		                                          &encoder->error)) &&
		       append_direction(encoder, record, false) &&
		       append_direction(encoder, record, true);
	}
	return end_message(encoder, good, taken);
}
