/* SPDX-License-Identifier: BSD-3-Clause */
#include "formats/state_format.h"

#include <endian.h>
#include <sys/param.h>

#include "packet/traffic.h"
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

_Static_assert(CUCKOOFLOW_FROM_FILE == 0 && CUCKOOFLOW_FROM_COMMAND == 1 && CUCKOOFLOW_LEARNED == 2,
               "the origins have the numbers of the file");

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

static size_t address_bytes(const struct cuckooflow_key *key)
{
	return address_size(key->ip_version == 4 ? FAMILY_IPV4 : FAMILY_IPV6);
}

static uint8_t *put_key(uint8_t *at, const struct cuckooflow_key *key)
{
	at = put_number(at, key->ip_version, 1);
	at = put_number(at, key->proto, 1);
	at = put_number(at, key->sport, 2);
	at = put_number(at, key->dport, 2);
	return mempcpy(mempcpy(at, key->src, address_bytes(key)), key->dst, address_bytes(key));
}

static uint8_t *put_traffic(uint8_t *at, const struct cuckooflow_traffic *traffic)
{
	at = put_number(at, traffic->packets, 8);
	at = put_number(at, traffic->bytes, 8);
	at = put_number(at, traffic->rev_packets, 8);
	at = put_number(at, traffic->rev_bytes, 8);
	at = put_number(at, traffic->first, 8);
	at = put_number(at, traffic->last, 8);
	return put_number(at, traffic->tcp_flags, 1);
}

uint8_t *state_encode_header(uint8_t *at, const struct state_header *header)
{
	at = mempcpy(at, MAGIC, MAGIC_SIZE);
	at = put_number(at, STATE_VERSION, 4);
	at = put_number(at, header->bidirectional ? FLAG_BIDIRECTIONAL : 0, 4);
	return put_number(at, header->saved_at, 8);
}

uint8_t *state_encode_flow(uint8_t *at, const struct saved_flow *saved)
{
	const struct cuckooflow_flow *flow = &saved->flow;
	unsigned parts = (saved->expires_at ? PART_EXPIRY : 0) |
	                 (traffic_is_empty(&flow->total) ? 0 : PART_TOTALS) |
	                 (traffic_is_empty(&flow->record) ? 0 : PART_UNEXPORTED);

	at = put_key(at, &flow->key);
	at = put_number(at, flow->origin, 1);
	at = put_text(at, flow->action);
	at = put_text(at, flow->label);
	at = put_number(at, parts, 1);
	if (parts & PART_EXPIRY)
		at = put_number(at, saved->expires_at, 8);
	if (parts & PART_TOTALS)
		at = put_traffic(at, &flow->total);
	return parts & PART_UNEXPORTED ? put_traffic(at, &flow->record) : at;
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

static bool get_key(struct state_decoder *decoder, struct cuckooflow_key *key)
{
	key->ip_version = get_number(decoder, 1);
	key->proto = get_number(decoder, 1);
	key->sport = get_number(decoder, 2);
	key->dport = get_number(decoder, 2);
	get_bytes(decoder, key->src, address_bytes(key));
	get_bytes(decoder, key->dst, address_bytes(key));
	return flow_key_from_public(&(struct flow_key){0}, key);
}

static void get_traffic(struct state_decoder *decoder, struct cuckooflow_traffic *traffic)
{
	traffic->packets = get_number(decoder, 8);
	traffic->bytes = get_number(decoder, 8);
	traffic->rev_packets = get_number(decoder, 8);
	traffic->rev_bytes = get_number(decoder, 8);
	traffic->first = get_number(decoder, 8);
	traffic->last = get_number(decoder, 8);
	traffic->tcp_flags = get_number(decoder, 1);
}

/* Replies and JSON records hold signed numbers. */
static bool fits_signed(const struct cuckooflow_traffic *total)
{
	return (total->packets | total->bytes | total->rev_packets | total->rev_bytes) <= INT64_MAX;
}

enum state_flaw state_decode_header(struct state_decoder *decoder, struct state_header *header)
{
	char magic[MAGIC_SIZE];
	uint64_t version;
	uint64_t flags;

	/* A file that is cut within the magic is damaged, and not foreign. */
	if (decoder->left > 0 && memcmp(decoder->at, MAGIC, MIN(decoder->left, MAGIC_SIZE)) != 0)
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

bool state_decode_flow(struct state_decoder *decoder, struct saved_flow *saved)
{
	struct cuckooflow_flow *flow = &saved->flow;
	struct action action;
	uint64_t parts;

	*flow = (struct cuckooflow_flow){sizeof(*flow), .label = decoder->label};
	if (!get_key(decoder, &flow->key))
		return false;
	flow->origin = get_number(decoder, 1);
	if (!get_text(decoder, decoder->action) || !get_text(decoder, decoder->label) ||
	    action_parse(decoder->action, ACTION_ANY_PORT, &action) != NULL)
		return false;
	flow->action = action_format(decoder->action, &action);
	parts = get_number(decoder, 1);
	saved->expires_at = parts & PART_EXPIRY ? get_number(decoder, 8) : 0;
	if (parts & PART_TOTALS)
		get_traffic(decoder, &flow->total);
	if (parts & PART_UNEXPORTED)
		get_traffic(decoder, &flow->record);
	return !decoder->overrun && flow->origin <= CUCKOOFLOW_LEARNED && parts <= PARTS_ALL &&
	       traffic_adds_up(flow, decoder->bidirectional) && fits_signed(&flow->total);
}

uint64_t state_decode_count(struct state_decoder *decoder)
{
	return get_number(decoder, STATE_COUNT_SIZE);
}
