/* SPDX-License-Identifier: BSD-3-Clause */
#include "packet_json.h"

#include <stdlib.h>

#include "instance/decider_json.h"
#include "packet/key_text.h"
#include "packet/parse.h"

static const char *const causes[] = {
	[CUCKOOFLOW_CAUSE_ACTION] = "action",   [CUCKOOFLOW_CAUSE_CUTOFF] = "cutoff",
	[CUCKOOFLOW_CAUSE_LIMIT] = "limit",     [CUCKOOFLOW_CAUSE_NO_ENTRY] = "no_entry",
	[CUCKOOFLOW_CAUSE_NON_IP] = "non_ip",   [CUCKOOFLOW_CAUSE_MALFORMED] = "malformed",
	[CUCKOOFLOW_CAUSE_INVALID] = "invalid", [CUCKOOFLOW_CAUSE_CHALLENGE] = "challenge"};

/* As capture files number them. */
static const uint16_t link_types[] = {
	[CUCKOOFLOW_LINK_ETHERNET] = 1,     [CUCKOOFLOW_LINK_LINUX_SLL] = 113,
	[CUCKOOFLOW_LINK_LINUX_SLL2] = 276, [CUCKOOFLOW_LINK_RAW] = 101,
	[CUCKOOFLOW_LINK_IPV4] = 228,       [CUCKOOFLOW_LINK_IPV6] = 229,
	[CUCKOOFLOW_LINK_LOOPBACK] = 0,     [CUCKOOFLOW_LINK_NFLOG] = 239,
	[CUCKOOFLOW_LINK_PPP] = 9,          [CUCKOOFLOW_LINK_IEEE802_11] = 105,
	[CUCKOOFLOW_LINK_RADIOTAP] = 127};

/* For a member that json_pack() may leave out. */
static json_t *number_if(bool is_known, uint32_t number)
{
	return is_known ? json_integer(number) : NULL;
}

static json_t *flow_members(const struct cuckooflow_detail *detail, struct key_options options)
{
	static const char letters[] = TCP_FLAG_LETTERS;
	char texts[3][KEY_DISPLAY_SIZE];
	char flags[sizeof(letters)] = "";
	struct flow_key key;

	flow_key_from_public(&key, &detail->key, options);
	for (unsigned bit = 0, count = 0; letters[bit]; bit++) {
		if (detail->tcp_flags >> bit & 1)
			flags[count++] = letters[bit];
	}
	/* clang-format off */
	return json_pack("{ss si ss si ss si so* ss}",
	                 "flow", flow_key_display(texts[0], &key, false),
	                 "proto", key.proto,
	                 "src", format_address(texts[1], key.family, flow_key_src(&key)),
	                 "sport", key.sport,
	                 "dst", format_address(texts[2], key.family, flow_key_dst(&key)),
	                 "dport", key.dport,
	                 "zone", number_if(options.zone, key.zone),
	                 "tcp_flags", flags);
	/* clang-format on */
}

static json_t *data_to_json(const struct traced_packet *packet)
{
	static const char digits[] = "0123456789abcdef";
	char text[2 * TRACE_SNAP_LENGTH];

	for (size_t i = 0; i < packet->size; i++) {
		text[2 * i] = digits[packet->data[i] >> 4];
		text[2 * i + 1] = digits[packet->data[i] & 0xf];
	}
	return packet->size > 0 ? json_stringn_nocheck(text, 2 * packet->size) : NULL;
}

json_t *traced_packet_to_json(const struct instance *instance, const struct traced_packet *packet,
                              const struct reason *reason)
{
	const uint64_t micros = packet->origin.time + instance->calendar_offset;
	const struct cuckooflow_decider *decider = &reason->decider;
	char *comment = reason_comment(reason);
	char time[TIME_TEXT_SIZE];
	/* clang-format off */
	json_t *object = json_pack("{ss sI si si si ss so* ss ss* so* so* so* ss* ss so*}",
		"time", format_time(time, micros),
		"micros", (json_int_t)micros,
		"in_port", packet->origin.port,
		"link_type", link_types[packet->origin.link],
		"length", packet->wire_size,
		"verdict", verdict_name(reason->verdict),
		"out_port", number_if(reason->verdict < CUCKOOFLOW_PASS, reason->verdict),
		"cause", causes[reason->cause],
		"decided_by", reason->decided_by,
		"mitigation", number_if(reason->mitigation, reason->mitigation),
		"file", decider->path ? path_to_json(decider->path) : NULL,
		"line", number_if(decider->line, decider->line),
		"label", decider->label,
		"comment", comment,
		"data", data_to_json(packet));
	/* clang-format on */

	if (packet->detail.key.ip_version)
		json_object_update_new(
			object, flow_members(&packet->detail, instance->options->key_options));
	free(comment);
	return object;
}

json_t *drop_to_json(const struct instance *instance, const struct cuckooflow_drop *drop,
                     const struct reason *reason)
{
	struct cuckooflow_decider decider = reason->decider;
	json_t *object;

	decider.label = decider.label ? decider.label : "";
	object = decider_name_to_json(&decider);
	json_object_del(object, "action");
	json_object_update_new(object, flow_members(&drop->detail, instance->options->key_options));
	json_object_update_new(object, json_pack("{si ss sI}", "in_port", drop->in_port, "cause",
	                                         causes[reason->cause], "skipped",
	                                         (json_int_t)drop->skipped));
	return object;
}
