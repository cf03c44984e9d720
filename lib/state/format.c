/* SPDX-License-Identifier: BSD-3-Clause */
#include "state/format.h"

#include <endian.h>

#include "text/text.h"

#define MAGIC "CKFSTATE"
#define MAGIC_SIZE (sizeof(MAGIC) - 1)
#define FLAG_BIDIRECTIONAL 1U

/* The optional parts of a flow, in the order in which they come. */
enum {
	PART_EXPIRY = 1,
	PART_TOTALS = 2,
	PART_UNEXPORTED = 4,
	PARTS_ALL = 7,
};

static uint8_t *put_number(uint8_t *at, uint64_t number, size_t size)
{
	uint64_t big_endian = htobe64(number);

	return mempcpy(at, (const uint8_t *)&big_endian + sizeof(big_endian) - size, size);
}

static uint8_t *put_text(uint8_t *at, const char *text)
{
	size_t length = strlen(text);

	return mempcpy(put_number(at, length, 1), text, length);
}

static uint8_t *put_key(uint8_t *at, const struct flow_key *key)
{
	at = put_number(at, key->family == FAMILY_IPV4 ? 4 : 6, 1);
	at = put_number(at, key->proto, 1);
	at = put_number(at, key->sport, 2);
	at = put_number(at, key->dport, 2);
	return mempcpy(at, key->addresses, 2 * address_size(key->family));
}

static uint8_t *put_traffic(uint8_t *at, const struct flow_record *record)
{
	at = put_number(at, record->packets, 8);
	at = put_number(at, record->bytes, 8);
	at = put_number(at, record->rev_packets, 8);
	at = put_number(at, record->rev_bytes, 8);
	at = put_number(at, record->first, 8);
	at = put_number(at, record->last, 8);
	return put_number(at, record->tcp_flags, 1);
}

uint8_t *state_encode_header(uint8_t *at, const struct state_header *header)
{
	at = mempcpy(at, MAGIC, MAGIC_SIZE);
	at = put_number(at, STATE_VERSION, 4);
	at = put_number(at, header->bidirectional ? FLAG_BIDIRECTIONAL : 0, 4);
	return put_number(at, header->saved_at, 8);
}

uint8_t *state_encode_flow(uint8_t *at, const struct saved_flow *flow)
{
	const struct flow_record *totals = &flow->account.totals;
	const struct flow_record *unexported = &flow->account.unexported;
	unsigned parts = (flow->expires_at ? PART_EXPIRY : 0) |
	                 (ledger_is_empty(totals) ? 0 : PART_TOTALS) |
	                 (ledger_is_empty(unexported) ? 0 : PART_UNEXPORTED);
	char action[ACTION_TEXT_SIZE];

	at = put_key(at, &totals->key);
	at = put_number(at, flow->origin, 1);
	at = put_text(at, action_format(action, &totals->action));
	at = put_text(at, totals->label);
	at = put_number(at, parts, 1);
	if (parts & PART_EXPIRY)
		at = put_number(at, flow->expires_at, 8);
	if (parts & PART_TOTALS)
		at = put_traffic(at, totals);
	return parts & PART_UNEXPORTED ? put_traffic(at, unexported) : at;
}

uint8_t *state_encode_count(uint8_t *at, uint64_t count)
{
	return put_number(at, count, STATE_COUNT_SIZE);
}

/* Past the end it yields zeros, so that one check after many fields is enough. */
static void get_bytes(struct state_decoder *decoder, void *bytes, size_t size)
{
	if (size > decoder->left) {
		decoder->overrun = true;
		memset(bytes, 0, size);
		return;
	}
	memcpy(bytes, decoder->at, size);
	decoder->at += size;
	decoder->left -= size;
}

static uint64_t get_number(struct state_decoder *decoder, size_t size)
{
	uint64_t big_endian = 0;

	get_bytes(decoder, (uint8_t *)&big_endian + sizeof(big_endian) - size, size);
	return be64toh(big_endian);
}

static bool get_text(struct state_decoder *decoder, char text[UINT8_MAX + 1])
{
	size_t length = get_number(decoder, 1);

	get_bytes(decoder, text, length);
	text[length] = '\0';
	return strlen(text) == length && is_utf8(text, length);
}

static bool get_key(struct state_decoder *decoder, struct flow_key *key)
{
	uint64_t ip_version = get_number(decoder, 1);

	*key = (struct flow_key){.family = ip_version == 4 ? FAMILY_IPV4 : FAMILY_IPV6};
	key->proto = get_number(decoder, 1);
	key->sport = get_number(decoder, 2);
	key->dport = get_number(decoder, 2);
	get_bytes(decoder, key->addresses, 2 * address_size(key->family));
	return (ip_version == 4 || ip_version == 6) &&
	       (proto_has_ports(key->proto) || (key->sport == 0 && key->dport == 0));
}

static void get_traffic(struct state_decoder *decoder, struct flow_record *record)
{
	record->packets = get_number(decoder, 8);
	record->bytes = get_number(decoder, 8);
	record->rev_packets = get_number(decoder, 8);
	record->rev_bytes = get_number(decoder, 8);
	record->first = get_number(decoder, 8);
	record->last = get_number(decoder, 8);
	record->tcp_flags = get_number(decoder, 1);
}

static bool is_within(const struct flow_record *part, const struct flow_record *whole)
{
	return part->packets <= whole->packets && part->bytes <= whole->bytes &&
	       part->rev_packets <= whole->rev_packets && part->rev_bytes <= whole->rev_bytes;
}

/* Replies and JSON records hold signed numbers, and a one-way entry has no reverse counters. */
static bool can_be_counted(const struct flow_record *totals, bool bidirectional)
{
	uint64_t reverse = totals->rev_packets | totals->rev_bytes;

	return (totals->packets | totals->bytes | reverse) <= INT64_MAX &&
	       (bidirectional || reverse == 0);
}

enum state_flaw state_decode_header(struct state_decoder *decoder, struct state_header *header)
{
	char magic[MAGIC_SIZE];
	uint64_t version;
	uint64_t flags;

	/* A file that is cut within the magic is damaged, and not foreign. */
	if (decoder->left > 0 &&
	    memcmp(decoder->at, MAGIC, RTE_MIN(decoder->left, MAGIC_SIZE)) != 0)
		return STATE_FOREIGN;
	get_bytes(decoder, magic, MAGIC_SIZE);
	version = get_number(decoder, 4);
	if (version > STATE_VERSION && !decoder->overrun)
		return STATE_NEWER;
	flags = get_number(decoder, 4);
	header->bidirectional = flags & FLAG_BIDIRECTIONAL;
	decoder->bidirectional = header->bidirectional;
	header->saved_at = get_number(decoder, 8);
	return decoder->overrun || version == 0 || flags > FLAG_BIDIRECTIONAL ? STATE_DAMAGED
	                                                                      : STATE_SOUND;
}

bool state_decode_flow(struct state_decoder *decoder, struct saved_flow *flow)
{
	struct flow_record *totals = &flow->account.totals;
	struct flow_record *unexported = &flow->account.unexported;
	char action[UINT8_MAX + 1];
	uint64_t parts;

	*totals = (struct flow_record){.label = decoder->label};
	if (!get_key(decoder, &totals->key))
		return false;
	flow->origin = get_number(decoder, 1);
	if (!get_text(decoder, action) || !get_text(decoder, decoder->label) ||
	    action_parse(action, ACTION_ANY_PORT, &totals->action) != NULL)
		return false;
	*unexported = *totals;
	parts = get_number(decoder, 1);
	flow->expires_at = parts & PART_EXPIRY ? get_number(decoder, 8) : 0;
	if (parts & PART_TOTALS)
		get_traffic(decoder, totals);
	if (parts & PART_UNEXPORTED)
		get_traffic(decoder, unexported);
	return !decoder->overrun && flow->origin <= SAVED_LEARNED && parts <= PARTS_ALL &&
	       is_within(unexported, totals) && can_be_counted(totals, decoder->bidirectional);
}

uint64_t state_decode_count(struct state_decoder *decoder)
{
	return get_number(decoder, STATE_COUNT_SIZE);
}
