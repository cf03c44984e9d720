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

static void set_text(json_t *object, const char *name, const char *text)
{
	if (text)
		json_object_set_new(object, name, json_string(text));
}

static void set_number(json_t *object, const char *name, uint64_t number)
{
	json_object_set_new(object, name, json_integer((json_int_t)number));
}

static void add_flow(json_t *object, const struct cuckooflow_detail *detail,
                     struct key_options options)
{
	static const char letters[] = TCP_FLAG_LETTERS;
	char text[KEY_DISPLAY_SIZE];
	char *at = text;
	struct flow_key key;

	flow_key_from_public(&key, &detail->key, options);
	set_text(object, "flow", flow_key_display(text, &key, false));
	set_number(object, "proto", key.proto);
	set_text(object, "src", format_address(text, key.family, flow_key_src(&key)));
	set_number(object, "sport", key.sport);
	set_text(object, "dst", format_address(text, key.family, flow_key_dst(&key)));
	set_number(object, "dport", key.dport);
	if (options.zone)
		set_number(object, "zone", key.zone);
	for (unsigned bit = 0; letters[bit]; bit++) {
		if (detail->tcp_flags >> bit & 1)
			*at++ = letters[bit];
	}
	*at = '\0';
	set_text(object, "tcp_flags", text);
}

static void add_reason(json_t *object, const struct reason *reason)
{
	set_text(object, "verdict", verdict_name(reason->verdict));
	if (reason->verdict < CUCKOOFLOW_PASS)
		set_number(object, "out_port", reason->verdict);
	set_text(object, "cause", causes[reason->cause]);
	set_text(object, "decided_by", reason->decided_by);
	if (reason->path)
		json_object_set_new(object, "file", path_to_json(reason->path));
	if (reason->line)
		set_number(object, "line", reason->line);
	set_text(object, "label", reason->label);
}

static void add_data(json_t *object, const struct traced_packet *packet)
{
	static const char digits[] = "0123456789abcdef";
	char text[2 * TRACE_SNAP_LENGTH];

	for (size_t i = 0; i < packet->size; i++) {
		text[2 * i] = digits[packet->data[i] >> 4];
		text[2 * i + 1] = digits[packet->data[i] & 0xf];
	}
	json_object_set_new(object, "data", json_stringn_nocheck(text, 2 * packet->size));
}

json_t *traced_packet_to_json(const struct instance *instance, const struct traced_packet *packet,
                              const struct reason *reason)
{
	const uint64_t micros = packet->origin.time + instance->calendar_offset;
	char *comment = reason_comment(reason);
	json_t *object = comment ? json_object() : NULL;
	char time[TIME_TEXT_SIZE];

	set_text(object, "time", format_time(time, micros));
	set_number(object, "micros", micros);
	set_number(object, "in_port", packet->origin.port);
	set_number(object, "link_type", link_types[packet->origin.link]);
	set_number(object, "length", packet->wire_size);
	if (packet->detail.key.ip_version)
		add_flow(object, &packet->detail, instance->options->key_options);
	add_reason(object, reason);
	set_text(object, "comment", comment);
	if (packet->size > 0)
		add_data(object, packet);
	free(comment);
	return object;
}

json_t *drop_to_json(const struct instance *instance, const struct cuckooflow_drop *drop,
                     const struct reason *reason)
{
	json_t *object = decider_name_to_json(&(struct cuckooflow_decider){
		reason->kind, .label = reason->label ? reason->label : "", reason->path,
		reason->line});

	json_object_del(object, "action");
	add_flow(object, &drop->detail, instance->options->key_options);
	set_number(object, "in_port", drop->in_port);
	set_text(object, "cause", causes[reason->cause]);
	set_number(object, "skipped", drop->skipped);
	return object;
}
