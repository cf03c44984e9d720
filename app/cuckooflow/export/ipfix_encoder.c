/* SPDX-License-Identifier: BSD-3-Clause */
#include "ipfix_encoder.h"

#include <fixbuf/public.h>
#include <stdlib.h>

#include "packet/prefix.h"

#define MESSAGE_HEADER_SIZE 16U
#define SET_HEADER_SIZE 4U
#define OBSERVATION_DOMAIN 1U
#define MICROS_PER_MILLI 1000U
#define SEGMENT_VXLAN ((uint64_t)1 << 56) /* in layer2SegmentId, above the VNI */

/* The values of flowEndReason. */
enum end_reason {
	END_IDLE_TIMEOUT = 1,
	END_ACTIVE_TIMEOUT = 2,
	END_OF_FLOW = 3,
	END_FORCED = 4,
};

/* The values of forwardingStatus (RFC 7270), with no reason given. */
enum forwarding_status {
	STATUS_FORWARDED = 64,
	STATUS_DROPPED = 128,
};

/* A template, member for member. libfixbuf wants numbers in host order, and no gaps. */
struct data_record {
	uint64_t start;
	uint64_t end;
	uint64_t packets;
	uint64_t bytes;
	uint32_t ingress;
	uint32_t egress;
	uint32_t sampling_interval;
	uint16_t sport;
	uint16_t dport;
	uint8_t tcp_flags;
	uint8_t forwarding_status;
	uint8_t proto;
	uint8_t end_reason;
	uint8_t rest[32 + 2 + 8]; /* the addresses, and what the key options add */
};

/* libfixbuf's names are not const, though it only reads them. */
#define ELEMENT(name, size, needs) \
	{ \
		(char *)(name), (size), (needs) \
	}
#define EVERY_FAMILY 0U
#define ONLY(family) (1U << (family))
#define WITH_ICMP_TYPES 4U
#define WITH_ZONE(zone) (4U << (zone))

static fbInfoElementSpec_t elements[] = {
	ELEMENT("flowStartMilliseconds", 8, EVERY_FAMILY),
	ELEMENT("flowEndMilliseconds", 8, EVERY_FAMILY),
	ELEMENT("packetDeltaCount", 8, EVERY_FAMILY),
	ELEMENT("octetDeltaCount", 8, EVERY_FAMILY),
	ELEMENT("ingressInterface", 4, EVERY_FAMILY),
	ELEMENT("egressInterface", 4, EVERY_FAMILY),
	/* Akvorado reads its successor, samplingPacketInterval, only in options records. */
	ELEMENT("samplingInterval", 4, EVERY_FAMILY),
	ELEMENT("sourceTransportPort", 2, EVERY_FAMILY),
	ELEMENT("destinationTransportPort", 2, EVERY_FAMILY),
	/* A second octet would claim that its flags had been observed (RFC 9565). */
	ELEMENT("tcpControlBits", 1, EVERY_FAMILY),
	ELEMENT("forwardingStatus", 1, EVERY_FAMILY),
	ELEMENT("protocolIdentifier", 1, EVERY_FAMILY),
	ELEMENT("flowEndReason", 1, EVERY_FAMILY),
	ELEMENT("sourceIPv4Address", 4, ONLY(FAMILY_IPV4)),
	ELEMENT("destinationIPv4Address", 4, ONLY(FAMILY_IPV4)),
	ELEMENT("sourceIPv6Address", 16, ONLY(FAMILY_IPV6)),
	ELEMENT("destinationIPv6Address", 16, ONLY(FAMILY_IPV6)),
	ELEMENT("icmpTypeCodeIPv4", 2, WITH_ICMP_TYPES | ONLY(FAMILY_IPV4)),
	ELEMENT("icmpTypeCodeIPv6", 2, WITH_ICMP_TYPES | ONLY(FAMILY_IPV6)),
	ELEMENT("vlanId", 2, WITH_ZONE(CUCKOOFLOW_ZONE_VLAN)),
	ELEMENT("dot1qCustomerVlanId", 2, WITH_ZONE(CUCKOOFLOW_ZONE_VLAN)),
	ELEMENT("layer2SegmentId", 8, WITH_ZONE(CUCKOOFLOW_ZONE_VNI)),
	FB_IESPEC_NULL,
};

struct ipfix_encoder {
	fbInfoModel_t *model;
	fbSession_t *session;
	fBuf_t *buffer; /* owns the session, which owns the templates */
	GError *error; /* libfixbuf needs somewhere to put one, but none of them has a remedy */
	struct key_options key_options;
	size_t record_sizes[FAMILY_COUNT];
	uint16_t size_max;
	uint8_t message[];
};

static uint16_t template_id(enum ip_family family)
{
	return FB_TID_MIN_DATA + family;
}

static bool add_template(struct ipfix_encoder *encoder, enum ip_family family)
{
	fbTemplate_t *template = fbTemplateAlloc(encoder->model);
	uint16_t id = template_id(family);
	struct key_options keys = encoder->key_options;
	uint32_t options = ONLY(family) | (keys.icmp_types ? WITH_ICMP_TYPES : 0) |
	                   (keys.zone ? WITH_ZONE(keys.zone) : 0);
	GError **error = &encoder->error;
	bool good = fbTemplateAppendSpecArray(template, elements, options, error) &&
	            fbSessionAddTemplate(encoder->session, TRUE, id, template, error) &&
	            fbSessionAddTemplate(encoder->session, FALSE, id, template, error);

	encoder->record_sizes[family] = fbTemplateGetIELenOfMemBuffer(template);
	fbTemplateFreeUnused(template);
	return good;
}

struct ipfix_encoder *ipfix_encoder_create(uint16_t message_size_max,
                                           struct key_options key_options)
{
	struct ipfix_encoder *encoder = calloc(1, sizeof(*encoder) + message_size_max);
	bool good;

	if (!encoder)
		return NULL;
	encoder->key_options = key_options;
	encoder->size_max = message_size_max;
	encoder->model = fbInfoModelAlloc();
	encoder->session = fbSessionAlloc(encoder->model);
	fbSessionSetDomain(encoder->session, OBSERVATION_DOMAIN);
	good = add_template(encoder, FAMILY_IPV4) && add_template(encoder, FAMILY_IPV6);
	encoder->buffer = fBufAllocForExport(
		encoder->session, fbExporterAllocBuffer(encoder->message, message_size_max));
	if (good)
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

static enum end_reason end_reason_of(enum cuckooflow_reason reason)
{
	if (reason == CUCKOOFLOW_REASON_IDLE)
		return END_IDLE_TIMEOUT;
	if (reason == CUCKOOFLOW_REASON_CLOSED)
		return END_OF_FLOW;
	return reason == CUCKOOFLOW_REASON_ACTIVE ? END_ACTIVE_TIMEOUT : END_FORCED;
}

#define PUT(at, type, value) mempcpy(at, &(type){(type)(value)}, sizeof(type))

static void fill_rest(uint8_t *at, const struct flow_key *key, struct key_options options)
{
	if (key->family == FAMILY_IPV4) {
		at = PUT(at, uint32_t, address_word(flow_key_src(key)));
		at = PUT(at, uint32_t, address_word(flow_key_dst(key)));
	} else {
		at = mempcpy(at, key->addresses, sizeof(key->addresses));
	}
	if (options.icmp_types)
		at = PUT(at, uint16_t, key->has_icmp_type ? key->sport << 8 | key->dport : 0);
	if (options.zone == CUCKOOFLOW_ZONE_VLAN) {
		bool has_two = key->zone >= VLAN_IDS;

		at = PUT(at, uint16_t, has_two ? key->zone / VLAN_IDS : key->zone);
		PUT(at, uint16_t, has_two ? key->zone % VLAN_IDS : 0);
	} else if (options.zone == CUCKOOFLOW_ZONE_VNI) {
		PUT(at, uint64_t, key->zone ? SEGMENT_VXLAN | key->zone : 0);
	}
}

static bool append_direction(struct ipfix_encoder *encoder, const struct flow_record *record,
                             bool reverse)
{
	struct flow_key key = reverse ? flow_key_reversed(&record->key) : record->key;
	struct record_path path = record->paths[reverse];
	struct data_record data = {
		.start = record->traffic.first / MICROS_PER_MILLI,
		.end = record->traffic.last / MICROS_PER_MILLI,
		.packets = reverse ? record->traffic.rev_packets : record->traffic.packets,
		.bytes = reverse ? record->traffic.rev_bytes : record->traffic.bytes,
		.ingress = path.ingress,
		.egress = path.egress,
		.sampling_interval = 1,
		.sport = key.has_icmp_type ? 0 : key.sport,
		.dport = key.has_icmp_type ? 0 : key.dport,
		.tcp_flags = record->traffic.tcp_flags,
		.forwarding_status = path.dropped ? STATUS_DROPPED : STATUS_FORWARDED,
		.proto = key.proto,
		.end_reason = end_reason_of(record->reason)};

	if (data.packets == 0)
		return true;
	fill_rest(data.rest, &key, encoder->key_options);
	return fBufAppend(encoder->buffer, (uint8_t *)&data, encoder->record_sizes[key.family],
	                  &encoder->error);
}

static bool begin_set(struct ipfix_encoder *encoder, uint16_t id)
{
	return fBufSetInternalTemplate(encoder->buffer, id, &encoder->error) &&
	       fBufSetExportTemplate(encoder->buffer, id, &encoder->error);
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
		good = (!new_set || begin_set(encoder, template_id(family))) &&
		       append_direction(encoder, record, false) &&
		       append_direction(encoder, record, true);
	}
	return end_message(encoder, good, taken);
}
