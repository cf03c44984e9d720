/* SPDX-License-Identifier: BSD-3-Clause */
/* Each code_ function both writes and reads its part, so that the two ways cannot differ. */
#include "state.h"

#include <endian.h>
#include <nettle/sha2.h>
#include <stdlib.h>
#include <sys/param.h>
#include <zlib.h>

#include "base/clock.h"
#include "packet/parse.h"
#include "packet/prefix.h"
#include "packet/traffic.h"

#define MAGIC "CKFSTATE"
#define MAGIC_SIZE (sizeof(MAGIC) - 1)
#define ENTRY_BAN 'B' /* where a flow has its IP version */
#define ENTRY_MITIGATION 'M' /* likewise */
#define ENTRY_REMOVAL 'R' /* before any of the three */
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
};

_Static_assert(CUCKOOFLOW_FROM_FILE == 0 && CUCKOOFLOW_FROM_COMMAND == 1 && CUCKOOFLOW_LEARNED == 2,
               "the origins have the numbers of the file");

/* Past the end it reads zeros, so that one check after many fields is enough. */
static inline void code_bytes(struct state_codec *codec, void *bytes, size_t size)
{
	if (codec->is_writing) {
		memcpy((uint8_t *)codec->at, bytes, size);
	} else if (size <= codec->left) {
		memcpy(bytes, codec->at, size);
		codec->left -= size;
	} else {
		memset(bytes, 0, size);
		codec->overrun = true;
		return;
	}
	codec->at += size;
}

/* Returns what it wrote or read. */
static inline uint64_t code_number(struct state_codec *codec, uint64_t number, size_t size)
{
	uint64_t big_endian = codec->is_writing ? htobe64(number) : 0;

	code_bytes(codec, (uint8_t *)&big_endian + sizeof(big_endian) - size, size);
	return be64toh(big_endian);
}

#define CODE(codec, field, size) ((field) = code_number(codec, field, size))

static bool code_text(struct state_codec *codec, char text[UINT8_MAX + 1])
{
	size_t length = code_number(codec, strlen(text), 1);

	code_bytes(codec, text, length);
	text[length] = '\0';
	return codec->is_writing || (strlen(text) == length && is_utf8(text, length));
}

/* The checksum of the bytes since `start`. Returns whether it is right. */
static bool code_crc(struct state_codec *codec, uint32_t seed, const uint8_t *start)
{
	uint32_t crc = crc32_z(seed, start, (size_t)(codec->at - start));

	return code_number(codec, crc, CRC_SIZE) == crc && !codec->overrun;
}

static enum state_flaw code_header(struct state_codec *codec, struct state_header *header)
{
	const uint8_t *start = codec->at;
	char decap[UINT8_MAX + 1];
	uint64_t id = header->id;
	uint32_t flags = FLAG_BIDIRECTIONAL * header->bidirectional |
	                 FLAG_ICMP_TYPES * header->key_options.icmp_types |
	                 FLAG_ZONE * header->key_options.zone |
	                 FLAG_LACKS_HANDSHAKES * header->lacks_handshakes;

	code_bytes(codec, (char[]){MAGIC}, MAGIC_SIZE);
	codec->version = code_number(codec, STATE_VERSION, 4);
	if (codec->version > STATE_VERSION && !codec->overrun)
		return STATE_NEWER;
	CODE(codec, flags, 4);
	codec->lacks_handshakes = header->lacks_handshakes =
		codec->version < STATE_FIRST_WITH_BLOCKS || flags & FLAG_LACKS_HANDSHAKES;
	if (codec->version >= STATE_FIRST_WITH_BLOCKS)
		flags &= ~FLAG_LACKS_HANDSHAKES;
	CODE(codec, header->saved_at, 8);
	codec->bidirectional = header->bidirectional = flags & FLAG_BIDIRECTIONAL;
	codec->key_options = header->key_options =
		(struct key_options){flags / FLAG_ZONE, flags & FLAG_ICMP_TYPES};
	decap_format(decap, &header->decap);
	if (codec->version > 1 &&
	    (!code_text(codec, decap) || (*decap && decap_parse(decap, &header->decap))))
		return STATE_DAMAGED;
	if (codec->version >= STATE_FIRST_WITH_BLOCKS) {
		CODE(codec, id, 8);
		CODE(codec, header->folded_id, 8);
		if (!code_crc(codec, 0, start))
			return STATE_DAMAGED;
		header->id = id;
	}
	if (codec->overrun || codec->version == 0)
		return STATE_DAMAGED;
	return flags > (codec->version > 1 ? FLAGS_MAX : FLAG_BIDIRECTIONAL) ? STATE_DAMAGED
	                                                                     : STATE_SOUND;
}

uint8_t *state_encode_header(uint8_t *at, const struct state_header *header)
{
	struct state_codec codec = {at, .is_writing = true};
	struct state_header copy = *header;

	code_header(&codec, &copy);
	return (uint8_t *)codec.at;
}

enum state_flaw state_decode_header(struct state_codec *codec, struct state_header *header)
{
	*header = (struct state_header){0};
	/* A file that is cut within the magic is damaged, and not foreign. */
	if (codec->left > 0 && memcmp(codec->at, MAGIC, MIN(codec->left, MAGIC_SIZE)) != 0)
		return STATE_FOREIGN;
	return code_header(codec, header);
}

static void code_address(struct state_codec *codec, uint8_t *address, uint8_t ip_version)
{
	code_bytes(codec, address, address_size(ip_version == 4 ? FAMILY_IPV4 : FAMILY_IPV6));
}

static void code_key(struct state_codec *codec, struct cuckooflow_key *key)
{
	CODE(codec, key->ip_version, 1);
	CODE(codec, key->proto, 1);
	CODE(codec, key->sport, 2);
	CODE(codec, key->dport, 2);
	code_address(codec, key->src, key->ip_version);
	code_address(codec, key->dst, key->ip_version);
}

static void code_traffic(struct state_codec *codec, struct cuckooflow_traffic *traffic)
{
	CODE(codec, traffic->packets, 8);
	CODE(codec, traffic->bytes, 8);
	CODE(codec, traffic->rev_packets, 8);
	CODE(codec, traffic->rev_bytes, 8);
	CODE(codec, traffic->first, 8);
	CODE(codec, traffic->last, 8);
	CODE(codec, traffic->tcp_flags, 1);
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

static void code_connection(struct state_codec *codec, unsigned parts, struct cuckooflow_flow *flow)
{
	struct cuckooflow_connection *connection = &flow->connection;

	if (codec->version == 1)
		infer_connection(flow, codec->bidirectional);
	if (parts & PART_CONNECTION) {
		CODE(codec, connection->state, 1);
		CODE(codec, connection->first_tcp_flags, 1);
		CODE(codec, connection->first_port, 1);
	}
	if (codec->lacks_handshakes && flow->origin == CUCKOOFLOW_LEARNED &&
	    !(connection->state & CUCKOOFLOW_ANSWERED) && flow->total.rev_packets > 0)
		connection->state |= CUCKOOFLOW_ANSWERED |
		                     (flow->total.packets > 1 ? CUCKOOFLOW_ESTABLISHED : 0);
	if (parts & PART_CUTOFF) {
		CODE(codec, connection->packets, 8);
		CODE(codec, connection->bytes, 8);
	} else { /* it is the flow's only connection */
		connection->packets = flow->total.packets + flow->total.rev_packets;
		connection->bytes = flow->total.bytes + flow->total.rev_bytes;
	}
	if (parts & PART_FIRST_PACKET) {
		CODE(codec, connection->first_length, 2);
		CODE(codec, connection->first_was_fragment, 1);
	}
	if (parts & PART_SCOPE) {
		CODE(codec, connection->scope, 4);
		CODE(codec, connection->icmp, 4);
	}
}

static unsigned parts_of(const struct state_entry *entry)
{
	const struct cuckooflow_connection *connection = &entry->flow.connection;
	const struct cuckooflow_traffic *total = &entry->flow.total;
	const bool is_sole = connection->packets == total->packets + total->rev_packets &&
	                     connection->bytes == total->bytes + total->rev_bytes;
	const bool has_state =
		connection->state | connection->first_tcp_flags | connection->first_port;

	return (entry->expires_at ? PART_EXPIRY : 0) | (traffic_is_empty(total) ? 0 : PART_TOTALS) |
	       (traffic_is_empty(&entry->flow.record) ? 0 : PART_UNEXPORTED) |
	       (entry->flow.key.zone ? PART_ZONE : 0) | (has_state ? PART_CONNECTION : 0) |
	       (is_sole ? 0 : PART_CUTOFF) | (connection->first_length ? PART_FIRST_PACKET : 0) |
	       (connection->scope | connection->icmp ? PART_SCOPE : 0);
}

static bool is_possible(const struct state_codec *codec, const struct cuckooflow_flow *flow)
{
	const struct cuckooflow_traffic *total = &flow->total;

	/* Replies and JSON records hold signed numbers. */
	return (total->packets | total->bytes | total->rev_packets | total->rev_bytes) <=
	               INT64_MAX &&
	       flow->origin <= CUCKOOFLOW_LEARNED && traffic_adds_up(flow, codec->bidirectional) &&
	       flow_key_from_public(&(struct flow_key){0}, &flow->key, codec->key_options);
}

static bool code_flow(struct state_codec *codec, struct state_entry *entry)
{
	struct cuckooflow_flow *flow = &entry->flow;
	unsigned parts = parts_of(entry);
	char action[UINT8_MAX + 1] = "";

	if (codec->is_writing)
		cuckooflow_action_format(action, &flow->action);
	code_key(codec, &flow->key);
	CODE(codec, flow->origin, 1);
	if (!code_text(codec, action) || !code_text(codec, codec->label))
		return false;
	CODE(codec, parts, 1);
	if (parts & PART_EXPIRY)
		CODE(codec, entry->expires_at, 8);
	if (parts & PART_TOTALS)
		code_traffic(codec, &flow->total);
	if (parts & PART_UNEXPORTED)
		code_traffic(codec, &flow->record);
	if (parts & PART_ZONE)
		CODE(codec, flow->key.zone, 3);
	code_connection(codec, parts, flow);
	return codec->is_writing ||
	       (!cuckooflow_action_parse(action, CUCKOOFLOW_ALL_PORTS, &flow->action) &&
	        (codec->version > 2 ||
	         parts <= (codec->version > 1 ? PARTS_OF_VERSION_2 : PARTS_OF_VERSION_1)) &&
	        is_possible(codec, flow));
}

static bool code_ban(struct state_codec *codec, struct state_entry *entry)
{
	CODE(codec, entry->prefix.ip_version, 1);
	CODE(codec, entry->prefix.length, 1);
	code_address(codec, entry->prefix.address, entry->prefix.ip_version);
	if (!code_text(codec, codec->label))
		return false;
	CODE(codec, entry->expires_at, 8);
	return prefix_from_public(&(struct prefix){0}, &entry->prefix);
}

/* A removal has only the id. */
static bool code_mitigation(struct state_codec *codec, struct state_entry *entry)
{
	char action[UINT8_MAX + 1] = "";

	CODE(codec, entry->id, 4);
	if (entry->id == 0 || entry->id > INT32_MAX) /* new ones go on from the highest */
		return false;
	if (entry->is_removal)
		return true;
	cuckooflow_action_format(action, &entry->flow.action);
	if (!code_text(codec, action) || !code_text(codec, codec->label))
		return false;
	CODE(codec, entry->challenges, 1);
	CODE(codec, entry->expires_at, 8);
	CODE(codec, entry->match_size, 2);
	if (codec->is_writing) {
		code_bytes(codec, (char *)entry->match, entry->match_size);
		return true;
	}
	if (entry->match_size > codec->left)
		return false;
	entry->match = (const char *)codec->at;
	codec->at += entry->match_size;
	codec->left -= entry->match_size;
	return !cuckooflow_action_parse(action, 0, &entry->flow.action);
}

/* A byte that is there only if `is_so`. Returns whether it is. */
static bool code_mark(struct state_codec *codec, bool is_so, uint8_t mark, uint32_t since_version)
{
	if (!codec->is_writing)
		is_so = codec->version >= since_version && codec->left > 0 && *codec->at == mark;
	if (is_so)
		code_number(codec, mark, 1);
	return is_so;
}

static bool code_entry(struct state_codec *codec, struct state_entry *entry)
{
	const bool of_all = code_mark(codec, entry->is_removal && !entry->flow.label,
	                              ENTRY_REMOVAL_OF_ALL, STATE_FIRST_WITH_BLOCKS);

	entry->flow.label = of_all ? NULL : codec->label;
	entry->is_removal = of_all || code_mark(codec, entry->is_removal, ENTRY_REMOVAL,
	                                        STATE_FIRST_WITH_BLOCKS);
	if (code_mark(codec, entry->kind == STATE_BAN, ENTRY_BAN, 2)) {
		entry->kind = STATE_BAN;
		return code_ban(codec, entry);
	}
	if (code_mark(codec, entry->kind == STATE_MITIGATION, ENTRY_MITIGATION,
	              STATE_FIRST_WITH_BLOCKS)) {
		entry->kind = STATE_MITIGATION;
		return !of_all && code_mitigation(codec, entry);
	}
	return !of_all && code_flow(codec, entry);
}

uint8_t *state_encode_entry(uint8_t *at, const struct state_entry *entry)
{
	struct state_codec codec = {at, .is_writing = true};
	struct state_entry copy = *entry;

	if (entry->flow.label)
		memccpy(codec.label, entry->flow.label, '\0', LABEL_BYTES_MAX);
	code_entry(&codec, &copy);
	return (uint8_t *)codec.at;
}

bool state_decode_entry(struct state_codec *codec, struct state_entry *entry)
{
	*entry = (struct state_entry){{sizeof(entry->flow)}};
	return code_entry(codec, entry) && !codec->overrun;
}

bool state_block_reserve(struct state_block *block, size_t size)
{
	const size_t allocated = 2 * block->allocated + size;
	uint8_t *entries;

	if (block->allocated - block->size >= size)
		return true;
	entries = allocated <= UINT32_MAX ? realloc(block->entries, allocated) : NULL;
	if (entries) {
		block->entries = entries;
		block->allocated = allocated;
	}
	return entries != NULL;
}

void state_block_add(struct state_block *block, const struct state_entry *entry)
{
	if (!state_block_reserve(block, STATE_ENTRY_SIZE_MAX + entry->match_size)) {
		block->out_of_memory = true;
		return;
	}
	block->size =
		(size_t)(state_encode_entry(block->entries + block->size, entry) - block->entries);
	block->count++;
}

struct state_block state_block_take(struct state_block *block)
{
	struct state_block taken = *block;

	taken.time = system_clock(CLOCK_REALTIME);
	*block = (struct state_block){0};
	return taken;
}

void state_block_clear(struct state_block *block)
{
	free(block->entries);
	*block = (struct state_block){0};
}

/* `crc` is that of the entries. */
static bool code_block_head(struct state_codec *codec, struct state_block *block, uint32_t *crc,
                            uint64_t place)
{
	const uint8_t *start = codec->at;

	CODE(codec, block->size, 4);
	CODE(codec, block->count, 4);
	CODE(codec, block->time, 8);
	CODE(codec, *crc, CRC_SIZE);
	return code_crc(codec, (uint32_t)place, start);
}

uint8_t *state_encode_block_head(uint8_t *at, const struct state_block *block, uint64_t place)
{
	struct state_block copy = *block;
	uint32_t crc = crc32_z(0, block->entries, block->size);

	code_block_head(&(struct state_codec){at, .is_writing = true}, &copy, &crc, place);
	return at + STATE_BLOCK_HEAD_SIZE;
}

bool state_decode_block_head(struct state_codec *codec, struct state_block *block, uint64_t place)
{
	uint32_t crc = 0;

	if (!code_block_head(codec, block, &crc, place) || block->count > block->size)
		return false;
	codec->overrun = block->size > codec->left;
	return !codec->overrun && crc32_z(0, codec->at, block->size) == crc;
}

bool state_decode_trailer(struct state_codec *codec, const uint8_t *file, uint64_t *count)
{
	uint8_t digest[SHA256_DIGEST_SIZE];
	struct state_codec trailer;
	struct sha256_ctx hash;

	if (codec->left < TRAILER_SIZE)
		return false;
	codec->left -= TRAILER_SIZE;
	trailer = (struct state_codec){codec->at + codec->left, TRAILER_SIZE};
	*count = code_number(&trailer, 0, 8);
	sha256_init(&hash);
	sha256_update(&hash, (size_t)(trailer.at - file), file);
	sha256_digest(&hash, sizeof(digest), digest);
	return memcmp(digest, trailer.at, sizeof(digest)) == 0;
}
