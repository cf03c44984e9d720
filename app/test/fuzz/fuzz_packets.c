/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Packets. The input is a byte of enum cuckooflow_link, with the key options above it, and frames.
 * Each follows two bytes of its size, and one of how many more it had on the wire. Every other
 * frame is parsed for connection tracking.
 */
#include "flood/challenge.h"
#include "packet/burst.h"
#include "ports/mbuf_frames.h"
#include "support.h"

#define FRAME_HEADER 3U
#define FRAMES_MAX 8U

/* Making a cache takes longer than an input does, so between inputs they are left to expire. */
static struct cache {
	struct fragment_cache *fragments;
	uint64_t now;
} contiguous, chained, forgetful;

#define LINKS 16U

static struct packet_parser options;

static struct packet_parser parser_with(const struct cache *cache)
{
	struct packet_parser parser = options;

	parser.fragments = cache->fragments;
	parser.clock = cache->now;
	return parser;
}

static uint64_t block_nothing(void *context, uint64_t tunnels)
{
	(void)context;
	require(tunnels == 1);
	return 0;
}

static void forget(struct cache *cache)
{
	if (!cache->fragments)
		cache->fragments = fragment_cache_create();
	cache->now += FRAGMENT_LIFETIME + 1;
}

/* In a heap block that ends where the bytes do, so that a read past them shows. */
static struct rte_mbuf segment_of(const uint8_t *data, uint16_t size, struct rte_mbuf *next)
{
	uint8_t *block = malloc(1U + size);

	memcpy(block + 1, data, size);
	return (struct rte_mbuf){.buf_addr = block, .data_off = 1, .data_len = size, .next = next};
}

/* Frees the segments' bytes. */
static struct packet parse_chain(struct rte_mbuf *first, const struct cuckooflow_frame *frame,
                                 enum cuckooflow_link link, const struct cache *cache)
{
	static struct mbuf_frames frames;
	const struct cuckooflow_burst burst = {.frames = frames.frames,
	                                       .count = 1,
	                                       .link = link,
	                                       .may_be_sliced = true,
	                                       .join = mbuf_frames_join,
	                                       .context = &frames};
	struct packet_parser parser = parser_with(cache);
	struct parsed_batch parsed;
	struct packet packet;

	first->pkt_len = frame->wire_size;
	require(mbuf_frames_set(&frames, &first, 1) == (first->data_len != frame->wire_size));
	require(mbuf_is_whole(first) == (frame->size == frame->wire_size));
	if (first->data_len % 2)
		burst_parse_guarded(&parsed, &parser, &burst, 0, block_nothing, NULL);
	else
		burst_parse(&parsed, &parser, &burst, 0);
	packet = (struct packet){.kind = parsed.non_ip ? PACKET_NON_IP : PACKET_MALFORMED};
	if (!parsed.non_ip && !parsed.malformed)
		packet = (struct packet){burst_key(&parsed, 0), parsed.bytes[0],
		                         .tcp_flags = parsed.tcp_flags[0], .kind = PACKET_IP,
		                         .unmatched_fragment = parsed.unmatched_fragments};
	if (packet.kind == PACKET_IP && parser.tracks) {
		packet.segment = parsed.segments[0];
		packet.reading = parsed.broken      ? SEGMENT_BROKEN
		                 : parsed.unchecked ? SEGMENT_CUT
		                                    : SEGMENT_READ;
		packet.vlans = (uint32_t)parsed.scopes[0] & ~burst_scope(&parser, &burst, 0);
	}
	for (; first; first = first->next)
		free(first->buf_addr);
	return packet;
}

static struct packet parse_whole(const struct cuckooflow_frame *frame, enum cuckooflow_link link,
                                 const struct cache *cache)
{
	struct rte_mbuf only = segment_of(frame->data, frame->size, NULL);
	const struct packet_parser parser = parser_with(cache);
	struct packet packet;

	/* The general parser, against which check_splits() holds a burst's shortcuts. */
	packet_parse(&packet,
	             &(struct cuckooflow_frame){rte_pktmbuf_mtod(&only, uint8_t *), frame->size,
	                                        frame->wire_size},
	             link, &parser, TUNNEL_DEPTH_ANY);
	free(only.buf_addr);
	return packet;
}

static bool same_key(const struct packet *a, const struct packet *b)
{
	return a->kind == PACKET_IP && b->kind == PACKET_IP &&
	       memcmp(&a->key, &b->key, sizeof(a->key)) == 0;
}

static bool same_result(struct packet a, const struct packet *b)
{
	if (a.kind != PACKET_IP)
		return a.kind == b->kind;
	return same_key(&a, b) && a.bytes == b->bytes && a.tcp_flags == b->tcp_flags &&
	       a.unmatched_fragment == b->unmatched_fragment;
}

static bool same_tracking(const struct packet *a, const struct packet *b)
{
	const size_t size = offsetof(struct segment, scale) + !!(b->segment.flags & TCP_SYN);

	return a->reading == b->reading && a->vlans == b->vlans &&
	       (a->key.proto != IPPROTO_TCP || a->reading != SEGMENT_READ ||
	        memcmp((const uint8_t *)&a->segment, (const uint8_t *)&b->segment, size) == 0);
}

static void check_splits(const struct cuckooflow_frame *frame, enum cuckooflow_link link,
                         const struct packet *whole)
{
	for (uint32_t cut = 0; cut <= frame->size; cut++) {
		uint32_t middle =
			cut < frame->size; /* one byte, so that a field can span all three */
		uint32_t rest = cut + middle;
		struct rte_mbuf third = segment_of(frame->data + rest, frame->size - rest, NULL);
		struct rte_mbuf second = segment_of(frame->data + cut, middle, &third);
		struct rte_mbuf first = segment_of(frame->data, cut, &second);
		const struct packet split = parse_chain(&first, frame, link, &chained);

		require(same_result(split, whole));
		require(!options.tracks || split.kind != PACKET_IP || same_tracking(&split, whole));
	}
}

/* Earlier frames matter only to a later fragment, which can only get the key of one of them. */
static void check_history(const struct cuckooflow_frame *frame, enum cuckooflow_link link,
                          const struct packet seen[], unsigned latest)
{
	const struct packet *packet = &seen[latest];
	struct packet alone;
	bool inherited = false;

	forget(&forgetful);
	alone = parse_whole(frame, link, &forgetful);
	for (unsigned i = 0; i < latest; i++)
		inherited |= same_key(&seen[i], packet);
	require(same_result(alone, packet) || (alone.unmatched_fragment && inherited));
	if (packet->kind == PACKET_IP &&
	    (packet->unmatched_fragment ||
	     !(proto_has_ports(packet->key.proto) || packet->key.has_icmp_type)))
		require(packet->key.sport == 0 && packet->key.dport == 0 && packet->tcp_flags == 0);
}

static void check_challenge(const struct cuckooflow_frame *frame)
{
	static struct challenger *challenger;
	const struct rte_mbuf copy = segment_of(frame->data, frame->size, NULL);

	challenger = challenger ? challenger : challenger_create(NULL);
	require(challenger_answer(challenger, rte_pktmbuf_mtod(&copy, uint8_t *), frame->size, 0) <=
	        frame->size);
	free(copy.buf_addr);
}

void fuzz(const uint8_t *data, size_t size)
{
	struct packet seen[FRAMES_MAX];
	size_t at = 1;

	if (size == 0)
		return;
	options = (struct packet_parser){
		.key_options = {data[0] / LINKS % 4 % 3, data[0] / LINKS & 4}};
	decap_parse(data[0] / LINKS & 8 ? "none" : "all", &options.decap);
	forget(&contiguous);
	forget(&chained);
	for (unsigned i = 0; i < FRAMES_MAX && at + FRAME_HEADER <= size; i++) {
		enum cuckooflow_link link = data[0] % LINKS % (CUCKOOFLOW_LINK_RADIOTAP + 1);
		size_t wanted = data[at] << 8 | data[at + 1];
		uint32_t held = RTE_MIN(wanted, size - at - FRAME_HEADER);
		const struct cuckooflow_frame frame = {data + at + FRAME_HEADER, held,
		                                       held + data[at + 2]};

		options.tracks = (i + size) % 2;
		seen[i] = parse_whole(&frame, link, &contiguous);
		check_splits(&frame, link, &seen[i]);
		check_history(&frame, link, seen, i);
		check_challenge(&frame);
		at += FRAME_HEADER + held;
	}
}
