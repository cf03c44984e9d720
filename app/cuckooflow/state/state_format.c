/* SPDX-License-Identifier: BSD-3-Clause */
#include "state/state_format.h"

#include <endian.h>
#include <nettle/sha2.h>
#include <stdlib.h>
#include <sys/param.h>
#include <zlib.h>

#include "packet/parse.h"
#include "packet/prefix.h"
#include "packet/traffic.h"
#include "text/text.h"

#define MAGIC "CKFSTATE"
#define MAGIC_SIZE (sizeof(MAGIC) - 1)
#define ENTRY_BAN 'B' /* where a flow has its IP version */
#define ENTRY_REMOVAL 'R' /* before a flow or a ban */
#define ENTRY_REMOVAL_OF_ALL 'A' /* before a ban, whatever the label */
#define CRC_SIZE 4U
#define TRAILER_SIZE (8U + SHA256_DIGEST_SIZE)
#define FLAG_BIDIRECTIONAL 1U
#define FLAG_ICMP_TYPES 2U
#define FLAG_ZONE 4U /* times enum cuckooflow_zone */
#define FLAG_LACKS_HANDSHAKES 16U
#define FLAGS_MAX (FLAG_BIDIRECTIONAL | FLAG_ICMP_TYPES | FLAG_ZONE * CUCKOOFLOW_ZONE_VNI)

/* The optional parts of a flow, in the order in which they come. */
enum {
	PART_EXPIRY = 1,
	PART_TOTALS = 2,
	PART_UNEXPORTED = 4,
	PARTS_OF_VERSION_1 = 7,
	PART_ZONE = 8,
	PART_CONNECTION = 16,
	PART_CUTOFF = 32,
	PARTS_OF_VERSION_2 = 63,
	PART_FIRST_PACKET = 64,
	PART_SCOPE = 128,
	PARTS_ALL = 255,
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
	size_t length = text ? strlen(text) : 0;

	return mempcpy(put_number(at, length, 1), text ? text : "", length);
}

static size_t address_bytes(uint8_t ip_version)
{
	return address_size(ip_version == 4 ? FAMILY_IPV4 : FAMILY_IPV6);
}

static uint8_t *put_key(uint8_t *at, const struct cuckooflow_key *key)
{
	at = put_number(at, key->ip_version, 1);
	at = put_number(at, key->proto, 1);
	at = put_number(at, key->sport, 2);
	at = put_number(at, key->dport, 2);
	return mempcpy(mempcpy(at, key->src, address_bytes(key->ip_version)), key->dst,
	               address_bytes(key->ip_version));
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

static uint32_t crc_of(uint64_t seed, const uint8_t *bytes, size_t size)
{
	return (uint32_t)crc32_z((uint32_t)seed, bytes, size);
}

uint8_t *state_encode_header(uint8_t *at, const struct state_header *header)
{
	const uint8_t *start = at;
	char decap[DECAP_TEXT_SIZE];

	at = mempcpy(at, MAGIC, MAGIC_SIZE);
	at = put_number(at, STATE_VERSION, 4);
	at = put_number(at,
	                FLAG_BIDIRECTIONAL * header->bidirectional |
	                        FLAG_ICMP_TYPES * header->key_options.icmp_types |
	                        FLAG_ZONE * header->key_options.zone |
	                        FLAG_LACKS_HANDSHAKES * header->lacks_handshakes,
	                4);
	at = put_number(at, header->saved_at, 8);
	at = put_text(at, decap_format(decap, &header->decap));
	at = put_number(put_number(at, header->id, 8), header->folded_id, 8);
	return put_number(at, crc_of(0, start, (size_t)(at - start)), CRC_SIZE);
}

/* What the file leaves out: that it is the flow's only connection. */
static struct cuckooflow_connection sole_connection(const struct cuckooflow_traffic *total)
{
	return (struct cuckooflow_connection){total->packets + total->rev_packets,
	                                      total->bytes + total->rev_bytes};
}

static unsigned parts_of(const struct saved_flow *saved)
{
	const struct cuckooflow_flow *flow = &saved->flow;
	const struct cuckooflow_connection *connection = &flow->connection;
	struct cuckooflow_connection sole = sole_connection(&flow->total);

	return (saved->expires_at ? PART_EXPIRY : 0) |
	       (connection->scope | connection->icmp ? PART_SCOPE : 0) |
	       (traffic_is_empty(&flow->total) ? 0 : PART_TOTALS) |
	       (traffic_is_empty(&flow->record) ? 0 : PART_UNEXPORTED) |
	       (flow->key.zone ? PART_ZONE : 0) |
	       (connection->first_length ? PART_FIRST_PACKET : 0) |
	       (connection->state | connection->first_tcp_flags | connection->first_port
	                ? PART_CONNECTION
	                : 0) |
	       (connection->packets != sole.packets || connection->bytes != sole.bytes ? PART_CUTOFF
	                                                                               : 0);
}

static uint8_t *put_ban(uint8_t *at, const struct saved_flow *saved)
{
	at = put_number(at, ENTRY_BAN, 1);
	at = put_number(at, saved->prefix.ip_version, 1);
	at = put_number(at, saved->prefix.length, 1);
	at = mempcpy(at, saved->prefix.address, address_bytes(saved->prefix.ip_version));
	return put_number(put_text(at, saved->flow.label), saved->expires_at, 8);
}

uint8_t *state_encode_flow(uint8_t *at, const struct saved_flow *saved)
{
	const struct cuckooflow_flow *flow = &saved->flow;
	unsigned parts = parts_of(saved);
	char action[CUCKOOFLOW_ACTION_TEXT_SIZE];

	if (saved->is_removal)
		at = put_number(at, flow->label ? ENTRY_REMOVAL : ENTRY_REMOVAL_OF_ALL, 1);
	if (saved->is_ban)
		return put_ban(at, saved);
	at = put_key(at, &flow->key);
	at = put_number(at, flow->origin, 1);
	at = put_text(at, cuckooflow_action_format(action, &flow->action));
	at = put_text(at, flow->label);
	at = put_number(at, parts, 1);
	if (parts & PART_EXPIRY)
		at = put_number(at, saved->expires_at, 8);
	if (parts & PART_TOTALS)
		at = put_traffic(at, &flow->total);
	if (parts & PART_UNEXPORTED)
		at = put_traffic(at, &flow->record);
	if (parts & PART_ZONE)
		at = put_number(at, flow->key.zone, 3);
	if (parts & PART_CONNECTION) {
		at = put_number(at, flow->connection.state, 1);
		at = put_number(at, flow->connection.first_tcp_flags, 1);
		at = put_number(at, flow->connection.first_port, 1);
	}
	if (parts & PART_CUTOFF)
		at = put_number(put_number(at, flow->connection.packets, 8), flow->connection.bytes,
		                8);
	if (parts & PART_FIRST_PACKET)
		at = put_number(put_number(at, flow->connection.first_length, 2),
		                flow->connection.first_was_fragment, 1);
	if (parts & PART_SCOPE)
		at = put_number(put_number(at, flow->connection.scope, 4), flow->connection.icmp,
		                4);
	return at;
}

void state_block_add(struct state_block *block, const struct saved_flow *entry)
{
	if (block->allocated - block->size < STATE_FLOW_SIZE_MAX) {
		size_t allocated = 2 * block->allocated + STATE_FLOW_SIZE_MAX;
		uint8_t *entries =
			allocated <= UINT32_MAX ? realloc(block->entries, allocated) : NULL;

		if (!entries) {
			block->out_of_memory = true;
			return;
		}
		block->entries = entries;
		block->allocated = allocated;
	}
	block->size =
		(size_t)(state_encode_flow(block->entries + block->size, entry) - block->entries);
	block->count++;
}

void state_block_clear(struct state_block *block)
{
	free(block->entries);
	*block = (struct state_block){0};
}

uint8_t *state_encode_block_head(uint8_t *at, const struct state_block *block, uint64_t place)
{
	const uint8_t *start = at;

	at = put_number(at, block->size, 4);
	at = put_number(at, block->count, 4);
	at = put_number(at, block->time, 8);
	at = put_number(at, crc_of(0, block->entries, block->size), CRC_SIZE);
	return put_number(at, crc_of(place, start, (size_t)(at - start)), CRC_SIZE);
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

static void get_key(struct state_decoder *decoder, struct cuckooflow_key *key)
{
	key->ip_version = get_number(decoder, 1);
	key->proto = get_number(decoder, 1);
	key->sport = get_number(decoder, 2);
	key->dport = get_number(decoder, 2);
	get_bytes(decoder, key->src, address_bytes(key->ip_version));
	get_bytes(decoder, key->dst, address_bytes(key->ip_version));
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

/* Whether the next bytes are the checksum of those since `start`. */
static bool get_crc(struct state_decoder *decoder, uint64_t seed, const uint8_t *start)
{
	uint32_t crc = crc_of(seed, start, (size_t)(decoder->at - start));

	return get_number(decoder, CRC_SIZE) == crc && !decoder->overrun;
}

enum state_flaw state_decode_header(struct state_decoder *decoder, struct state_header *header)
{
	const uint8_t *start = decoder->at;
	char magic[MAGIC_SIZE];
	char decap[UINT8_MAX + 1];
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
	decoder->lacks_handshakes =
		version < STATE_FIRST_WITH_BLOCKS || flags & FLAG_LACKS_HANDSHAKES;
	if (version >= STATE_FIRST_WITH_BLOCKS)
		flags &= ~(uint64_t)FLAG_LACKS_HANDSHAKES;
	*header = (struct state_header){flags & FLAG_BIDIRECTIONAL,
	                                get_number(decoder, 8),
	                                {flags / FLAG_ZONE, flags & FLAG_ICMP_TYPES},
	                                .lacks_handshakes = decoder->lacks_handshakes};
	decoder->version = (uint32_t)version;
	decoder->bidirectional = header->bidirectional;
	decoder->key_options = header->key_options;
	if (version > 1 &&
	    (!get_text(decoder, decap) || (*decap && decap_parse(decap, &header->decap))))
		return STATE_DAMAGED;
	if (version >= STATE_FIRST_WITH_BLOCKS) {
		uint64_t id = get_number(decoder, 8);

		header->folded_id = get_number(decoder, 8);
		if (!get_crc(decoder, 0, start))
			return STATE_DAMAGED;
		header->id = id;
	}
	return decoder->overrun || version == 0 ||
	                       flags > (version > 1 ? FLAGS_MAX : FLAG_BIDIRECTIONAL)
	               ? STATE_DAMAGED
	               : STATE_SOUND;
}

/* Version 1 kept only the flags of all the packets together. */
static void infer_connection(struct cuckooflow_flow *flow, bool bidirectional)
{
	uint8_t flags = flow->total.tcp_flags;

	flow->connection.first_tcp_flags = flags & TCP_SYN ? TCP_SYN : flags & TCP_ACK;
	flow->connection.state =
		(flags & TCP_SYN ? CUCKOOFLOW_BEGAN_WITH_SYN : 0) |
		(flags & (TCP_FIN | TCP_RST) ? CUCKOOFLOW_OPENER_FIN : 0) |
		(flags & (bidirectional ? TCP_RST : TCP_FIN | TCP_RST) ? CUCKOOFLOW_RESPONDER_FIN
	                                                               : 0);
}

static void get_connection(struct state_decoder *decoder, unsigned parts,
                           struct cuckooflow_flow *flow)
{
	flow->connection = sole_connection(&flow->total);
	if (decoder->version == 1)
		infer_connection(flow, decoder->bidirectional);
	if (parts & PART_CONNECTION) {
		flow->connection.state = get_number(decoder, 1);
		flow->connection.first_tcp_flags = get_number(decoder, 1);
		flow->connection.first_port = get_number(decoder, 1);
	}
	if (decoder->lacks_handshakes && flow->origin == CUCKOOFLOW_LEARNED &&
	    !(flow->connection.state & CUCKOOFLOW_ANSWERED) && flow->total.rev_packets > 0)
		flow->connection.state |= CUCKOOFLOW_ANSWERED |
		                          (flow->total.packets > 1 ? CUCKOOFLOW_ESTABLISHED : 0);
	if (parts & PART_CUTOFF) {
		flow->connection.packets = get_number(decoder, 8);
		flow->connection.bytes = get_number(decoder, 8);
	}
	if (parts & PART_FIRST_PACKET) {
		flow->connection.first_length = get_number(decoder, 2);
		flow->connection.first_was_fragment = get_number(decoder, 1);
	}
	if (parts & PART_SCOPE) {
		flow->connection.scope = get_number(decoder, 4);
		flow->connection.icmp = get_number(decoder, 4);
	}
}

static bool get_ban(struct state_decoder *decoder, struct saved_flow *saved)
{
	bool has_label;

	get_number(decoder, 1);
	saved->prefix = (struct cuckooflow_prefix){.ip_version = get_number(decoder, 1)};
	saved->prefix.length = get_number(decoder, 1);
	get_bytes(decoder, saved->prefix.address, address_bytes(saved->prefix.ip_version));
	has_label = get_text(decoder, decoder->label);
	saved->expires_at = get_number(decoder, 8);
	return has_label && !decoder->overrun &&
	       prefix_from_public(&(struct prefix){0}, &saved->prefix);
}

static bool comes_next(const struct state_decoder *decoder, uint8_t kind, uint32_t since_version)
{
	return decoder->version >= since_version && decoder->left > 0 && *decoder->at == kind;
}

bool state_decode_flow(struct state_decoder *decoder, struct saved_flow *saved)
{
	struct cuckooflow_flow *flow = &saved->flow;
	bool of_all = comes_next(decoder, ENTRY_REMOVAL_OF_ALL, STATE_FIRST_WITH_BLOCKS);
	char action[UINT8_MAX + 1];
	uint64_t parts;

	*flow = (struct cuckooflow_flow){sizeof(*flow), .label = of_all ? NULL : decoder->label};
	saved->is_removal = of_all || comes_next(decoder, ENTRY_REMOVAL, STATE_FIRST_WITH_BLOCKS);
	if (saved->is_removal)
		get_number(decoder, 1);
	saved->is_ban = comes_next(decoder, ENTRY_BAN, 2);
	if (saved->is_ban || of_all)
		return saved->is_ban && get_ban(decoder, saved);
	get_key(decoder, &flow->key);
	flow->origin = get_number(decoder, 1);
	if (!get_text(decoder, action) || !get_text(decoder, decoder->label) ||
	    cuckooflow_action_parse(action, CUCKOOFLOW_ALL_PORTS, &flow->action) != NULL)
		return false;
	parts = get_number(decoder, 1);
	saved->expires_at = parts & PART_EXPIRY ? get_number(decoder, 8) : 0;
	if (parts & PART_TOTALS)
		get_traffic(decoder, &flow->total);
	if (parts & PART_UNEXPORTED)
		get_traffic(decoder, &flow->record);
	flow->key.zone = parts & PART_ZONE ? get_number(decoder, 3) : 0;
	get_connection(decoder, parts, flow);
	return !decoder->overrun && flow->origin <= CUCKOOFLOW_LEARNED &&
	       parts <= (decoder->version > 2   ? PARTS_ALL
	                 : decoder->version > 1 ? PARTS_OF_VERSION_2
	                                        : PARTS_OF_VERSION_1) &&
	       flow_key_from_public(&(struct flow_key){0}, &flow->key, decoder->key_options) &&
	       traffic_adds_up(flow, decoder->bidirectional) && fits_signed(&flow->total);
}

bool state_decode_block_head(struct state_decoder *decoder, struct state_block *block,
                             uint64_t place)
{
	const uint8_t *start = decoder->at;
	uint32_t crc;

	block->size = get_number(decoder, 4);
	block->count = get_number(decoder, 4);
	block->time = get_number(decoder, 8);
	crc = get_number(decoder, CRC_SIZE);
	return get_crc(decoder, place, start) && block->count <= block->size &&
	       block->size <= decoder->left && crc_of(0, decoder->at, block->size) == crc;
}

bool state_block_head_is_sound(const uint8_t head[STATE_BLOCK_HEAD_SIZE], uint64_t place)
{
	return get_crc(&(struct state_decoder){head + STATE_BLOCK_HEAD_SIZE - CRC_SIZE, CRC_SIZE},
	               place, head);
}

bool state_decode_trailer(struct state_decoder *decoder, const uint8_t *file, uint64_t *count)
{
	uint8_t digest[SHA256_DIGEST_SIZE];
	struct state_decoder trailer;
	struct sha256_ctx hash;

	if (decoder->left < TRAILER_SIZE)
		return false;
	decoder->left -= TRAILER_SIZE;
	trailer = (struct state_decoder){decoder->at + decoder->left, TRAILER_SIZE};
	*count = get_number(&trailer, 8);
	sha256_init(&hash);
	sha256_update(&hash, (size_t)(trailer.at - file), file);
	sha256_digest(&hash, sizeof(digest), digest);
	return memcmp(digest, trailer.at, sizeof(digest)) == 0;
}
