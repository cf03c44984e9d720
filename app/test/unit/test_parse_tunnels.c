/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Random packets in random stacks of tags and tunnels, built from the inside out. Each is cut at
 * every length and split over mbufs at every byte, and must give the key that was built in.
 */
#include <stdlib.h>

#include "packet/burst.h"
#include "ports/mbuf_frames.h"
#include "unit.h"

#define ROUNDS 1500U
#define ROOM 4096U
#define LAYERS_MAX (TUNNEL_DEPTH_MAX + 2)
#define TYPE_ETHERNET 0x6558U

/* An IP header that was built. */
struct layer {
	struct flow_key key;
	uint32_t bytes;
	uint32_t after_ports; /* bytes of the frame that its key does not need */
	uint32_t vlans;
	uint32_t vni;
	bool has_vni; /* the tunnel that carries it has one */
};

struct stack {
	uint8_t room[ROOM];
	uint8_t *start;
	uint16_t type; /* of what is at the start */
	struct layer layers[LAYERS_MAX]; /* the innermost first */
	unsigned count;
	struct packet_parser parser;
};

static unsigned short seed[3] = {7, 8, 9};

static uint32_t below(uint32_t limit)
{
	return (uint32_t)nrand48(seed) % limit;
}

static uint32_t size_of(const struct stack *stack)
{
	return (uint32_t)(stack->room + ROOM - stack->start);
}

/* These put bytes in front of the rest, so headers are written from their last field back. */
static void push(struct stack *stack, uint32_t value, unsigned size)
{
	for (; size > 0; size--, value >>= 8)
		*--stack->start = (uint8_t)value;
}

static void push_random(struct stack *stack, unsigned size)
{
	while (size-- > 0)
		push(stack, below(256), 1);
}

static void push_type(struct stack *stack, uint16_t next)
{
	push(stack, stack->type, 2);
	stack->type = next;
}

static void push_ip(struct stack *stack, uint8_t proto, uint16_t sport, uint16_t dport,
                    uint32_t key_bytes)
{
	const enum ip_family family = below(3) == 0 ? FAMILY_IPV6 : FAMILY_IPV4;
	const unsigned options = below(5) == 0 ? 8 : 0;
	struct layer *layer = &stack->layers[stack->count++];
	const uint8_t *addresses;

	*layer = (struct layer){.after_ports = size_of(stack) - key_bytes};
	push_random(stack, options ? 6 : 0);
	push(stack, proto << 8, options ? 2 : 0);
	push_random(stack, 2 * address_size(family));
	addresses = stack->start;
	if (family == FAMILY_IPV4) {
		push(stack, 0x40000000U | proto << 16, 4);
		push(stack, below(2) << 14, 4);
		push(stack, (0x45U + options / 4) << 24 | (size_of(stack) + 4), 4);
	} else {
		push(stack,
		     (size_of(stack) - 32) << 16 | (options ? IPPROTO_DSTOPTS : proto) << 8 | 64,
		     4);
		push(stack, 0x60000000U, 4);
	}
	flow_key_set(&layer->key, family, proto, addresses, sport, addresses + address_size(family),
	             dport);
	layer->bytes = size_of(stack);
	stack->type = family == FAMILY_IPV4 ? 0x0800 : 0x86dd;
}

static void push_udp(struct stack *stack, uint16_t dport)
{
	uint16_t sport = (uint16_t)below(65536);

	push(stack, (size_of(stack) + 8) << 16, 4);
	push(stack, (uint32_t)sport << 16 | dport, 4);
	push_ip(stack, IPPROTO_UDP, sport, dport, 4);
}

static void push_packet(struct stack *stack)
{
	uint16_t port = (uint16_t)below(256);
	bool has_types = stack->parser.key_options.icmp_types;

	push_random(stack, 20 + below(20));
	switch (below(3)) {
	case 0:
		push_udp(stack, port);
		break;
	case 1:
		push(stack, 40000U << 16 | port, 4);
		push_ip(stack, IPPROTO_TCP, 40000, port, 4);
		break;
	default:
		push(stack, (port % 20U) << 8 | 3, 2);
		push_ip(stack, IPPROTO_ICMP, has_types ? port % 20U : 0, has_types ? 3 : 0,
		        has_types ? 2 : 0);
	}
}

/* Returns the ID, or 0 if it is no VLAN tag. */
static uint32_t push_tag(struct stack *stack)
{
	static const struct {
		uint16_t type;
		unsigned size;
	} tags[] = {{0x8100, 2},  {0x88a8, 2},  {0x9100, 2}, {0x8926, 4}, {0x893f, 6},
	            {0x88e7, 16}, {0x8903, 14}, {0x8909, 6}, {0x892f, 4}, {0xf1c1, 4}};
	unsigned which = below(2) ? 0 : below(ARRAY_SIZE(tags));
	uint32_t id = below(4) ? below(VLAN_IDS) : 0;

	push_type(stack, tags[which].type);
	if (tags[which].size > 2) {
		push_random(stack, tags[which].size);
		return 0;
	}
	push(stack, below(16) << 12 | id, 2);
	return id;
}

static void push_ethernet(struct stack *stack)
{
	struct layer *layer = &stack->layers[stack->count - 1];
	uint32_t next = 0;

	if (below(8) == 0) {
		push(stack, 0x00064140, 4);
		push(stack, 0x00065040, 4 * below(2));
		stack->type = 0x8847;
	}
	for (unsigned tags = below(2) * below(4); tags > 0; tags--) {
		uint32_t id = push_tag(stack);

		if (id) {
			layer->vlans = next ? id * VLAN_IDS + next : id;
			next = id;
		}
	}
	push_type(stack, TYPE_ETHERNET);
	push_random(stack, 12);
}

static void push_vni(struct stack *stack)
{
	struct layer *layer = &stack->layers[stack->count - 1];

	layer->has_vni = true;
	layer->vni = below(CUCKOOFLOW_ZONE_MAX);
	push(stack, layer->vni << 8, 4);
}

static void push_gre(struct stack *stack, uint16_t type, bool has_sequence)
{
	unsigned has_checksum = below(2);
	unsigned has_key = below(2);

	push_random(stack, 4 * (has_checksum + has_key + has_sequence));
	push(stack, has_checksum << 31 | has_key << 29 | (unsigned)has_sequence << 28 | type, 4);
	push_ip(stack, IPPROTO_GRE, 0, 0, 0);
}

static void push_erspan(struct stack *stack, unsigned type)
{
	unsigned has_platform_part = below(2);
	unsigned is_ip = type == 3 && below(4) == 0;

	if (!is_ip)
		push_ethernet(stack);
	if (type == 3) {
		push_random(stack, 8 * has_platform_part);
		push(stack, is_ip << 11 | has_platform_part, 4);
	}
	if (type > 1) {
		push_random(stack, 7);
		push(stack, (type - 1) << 4 | below(16), 1);
	}
	push_gre(stack, type == 3 ? 0x22eb : 0x88be, type == 2 || (type == 3 && below(2)));
}

static void push_gtpu(struct stack *stack)
{
	unsigned extensions = below(3);
	unsigned flags = below(4) | (extensions ? 4 : 0);

	for (unsigned i = 0; i < extensions; i++) {
		push(stack, i ? 0x85 : 0, 1);
		push_random(stack, 2 + 4 * i);
		push(stack, 1 + i, 1);
	}
	push(stack, extensions ? 0x85 : below(256), flags ? 4 : 0);
	push_random(stack, 6);
	push(stack, (0x30U | flags) << 8 | 255, 2);
	push_udp(stack, 2152);
}

static void push_tunnel(struct stack *stack)
{
	enum tunnel_kind kind = below(3) ? below(TUNNEL_KINDS) : TUNNEL_VXLAN;
	unsigned words = below(3);

	if (kind == TUNNEL_VXLAN || ((kind == TUNNEL_GENEVE || kind == TUNNEL_GRE) && below(2)))
		push_ethernet(stack);
	switch (kind) {
	case TUNNEL_VXLAN:
		push_vni(stack);
		push(stack, 0x08000000, 4);
		push_udp(stack, below(4) ? 4789 : 8472);
		break;
	case TUNNEL_GENEVE:
		push_random(stack, 4 * words);
		push_vni(stack);
		push(stack, words << 24 | stack->type, 4);
		push_udp(stack, 6081);
		break;
	case TUNNEL_GTPU:
		push_gtpu(stack);
		break;
	case TUNNEL_GRE:
		push_gre(stack, stack->type, below(2));
		break;
	case TUNNEL_ERSPAN:
		push_erspan(stack, 1 + words);
		break;
	default:
		push_ip(stack, stack->type == 0x0800 ? IPPROTO_IPIP : IPPROTO_IPV6, 0, 0, 0);
	}
}

static void build(struct stack *stack, unsigned tunnels)
{
	stack->start = stack->room + ROOM;
	stack->count = 0;
	stack->parser = (struct packet_parser){.bidirectional = below(2),
	                                       .key_options = {below(3), below(2)}};
	assert_null(decap_parse("all,vxlan:8472", &stack->parser.decap));
	push_packet(stack);
	while (stack->count <= tunnels)
		push_tunnel(stack);
	push_ethernet(stack);
}

static struct flow_key key_of(const struct stack *stack, unsigned index)
{
	struct flow_key key = stack->layers[index].key;
	uint32_t zones[] = {0, stack->layers[index].vlans, 0};

	for (unsigned i = stack->count; i-- > index;)
		zones[CUCKOOFLOW_ZONE_VNI] = stack->layers[i].has_vni ? stack->layers[i].vni
		                                                      : zones[CUCKOOFLOW_ZONE_VNI];
	flow_key_qualify(&key, stack->parser.key_options, zones[stack->parser.key_options.zone]);
	return key;
}

/* In a heap block that ends where the bytes do, so that ASan sees an overread. */
static struct rte_mbuf segment_of(const uint8_t *data, uint32_t size, struct rte_mbuf *next)
{
	uint8_t *block = malloc(1 + size);

	memcpy(block + 1, data, size);
	return (struct rte_mbuf){
		.buf_addr = block, .data_off = 1, .data_len = (uint16_t)size, .next = next};
}

struct guard {
	struct parsed_batch parsed;
	const struct flow_key *blocked;
};

static uint64_t block(void *context, uint64_t tunnels)
{
	const struct guard *guard = context;
	struct flow_key key = burst_packet_key(&guard->parsed, 0);

	return memcmp(&key, guard->blocked, sizeof(key)) == 0 ? tunnels : 0;
}

/* The first `size` bytes, in two mbufs. With `blocked`, the tunnel that has that key stays shut. */
static const struct parsed_batch *parse(struct stack *stack, uint32_t size, uint32_t split,
                                        const struct flow_key *blocked)
{
	static struct mbuf_frames frames;
	static struct guard guard;
	const struct cuckooflow_burst burst = {.frames = frames.frames,
	                                       .count = 1,
	                                       .may_be_sliced = true,
	                                       .join = mbuf_frames_join,
	                                       .context = &frames};
	struct rte_mbuf second = segment_of(stack->start + split, size - split, NULL);
	struct rte_mbuf first = segment_of(stack->start, split, &second);
	struct rte_mbuf *chain = &first;

	first.pkt_len = size_of(stack);
	mbuf_frames_set(&frames, &chain, 1);
	guard.blocked = blocked;
	if (blocked)
		burst_parse_guarded(&guard.parsed, &stack->parser, &burst, 0, block, &guard);
	else
		burst_parse(&guard.parsed, &stack->parser, &burst, 0);
	free(first.buf_addr);
	free(second.buf_addr);
	return &guard.parsed;
}

static void assert_layer(const struct parsed_batch *parsed, const struct stack *stack,
                         unsigned index)
{
	struct flow_key wanted = key_of(stack, index);
	struct flow_key found;

	assert_int_equal(parsed->of_family[wanted.family], 1);
	found = burst_packet_key(parsed, 0);
	assert_memory_equal(&found, &wanted, sizeof(found));
	assert_int_equal(parsed->bytes[0], stack->layers[index].bytes);
	assert_int_equal(parsed->total_bytes, stack->layers[index].bytes);
	assert_int_equal(parsed->opened, index + 1 < stack->count);
	assert_int_equal(parsed->shut, index > 0);
}

TEST(a_cut_frame_has_the_flow_of_its_last_whole_header)
{
	static struct stack stack;

	for (unsigned round = 0; round < ROUNDS; round++) {
		unsigned index = 0;

		build(&stack, round % 2 ? below(2) : below(TUNNEL_DEPTH_MAX + 1));
		for (uint32_t lost = 0; lost <= size_of(&stack); lost++) {
			uint32_t size = size_of(&stack) - lost;
			const struct parsed_batch *parsed = parse(&stack, size, size, NULL);

			while (index < stack.count && lost > stack.layers[index].after_ports)
				index++;
			if (index < stack.count)
				assert_layer(parsed, &stack, index);
			else
				assert_int_equal(parsed->malformed | parsed->non_ip, 1);
		}
	}
}

TEST(a_split_changes_nothing)
{
	static struct stack stack;

	for (unsigned round = 0; round < ROUNDS; round++) {
		build(&stack, round % 2 ? below(2) : below(TUNNEL_DEPTH_MAX + 1));
		for (uint32_t split = 0; split <= size_of(&stack); split++)
			assert_layer(parse(&stack, size_of(&stack), split, NULL), &stack, 0);
	}
}

TEST(a_blocked_tunnel_stays_shut_at_any_depth)
{
	static struct stack stack;

	for (unsigned round = 0; round < ROUNDS; round++) {
		build(&stack, round % 2 ? below(3) : below(TUNNEL_DEPTH_MAX + 1));
		for (unsigned index = 0; index < stack.count; index++) {
			struct flow_key blocked = key_of(&stack, index);
			uint32_t size = size_of(&stack);

			assert_layer(parse(&stack, size, below(2) ? size : below(size), &blocked),
			             &stack, index);
		}
	}
}

TEST(one_tunnel_too_many_is_malformed)
{
	static struct stack stack;

	for (unsigned round = 0; round < ROUNDS; round++) {
		const struct flow_key none = {0};

		build(&stack, TUNNEL_DEPTH_MAX + 1);
		assert_int_equal(
			parse(&stack, size_of(&stack), size_of(&stack), round % 2 ? &none : NULL)
				->malformed,
			1);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_cut_frame_has_the_flow_of_its_last_whole_header),
		cmocka_unit_test(a_split_changes_nothing),
		cmocka_unit_test(a_blocked_tunnel_stays_shut_at_any_depth),
		cmocka_unit_test(one_tunnel_too_many_is_malformed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
