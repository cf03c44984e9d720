/* SPDX-License-Identifier: BSD-3-Clause */
#include "rule_sets.h"

#include "keys.h"
#include "text/text.h"

/* Each is drawn from evenly. Ports are a service (S), any (*), the high ones (H) or a range (R). */
static const struct {
	const char *name;
	uint8_t lengths[10][ENDS];
	const char *ports[ENDS];
} shapes[RULE_SHAPES] = {
	/* clang-format off */
	{"acl", {{32, 32}, {32, 32}, {24, 32}, {24, 24}, {31, 28}, {23, 30}, {22, 24}, {32, 22}, {28, 16}, {9, 28}},
	 {"*", "SSSSSR***H"}},
	{"fw", {{0, 32}, {0, 32}, {0, 28}, {0, 24}, {32, 0}, {28, 0}, {21, 0}, {32, 32}, {28, 29}, {32, 22}},
	 {"*******SSH", "SSSSSS***H"}},
	{"ipc", {{32, 32}, {24, 32}, {24, 24}, {28, 25}, {23, 24}, {16, 24}, {32, 24}, {24, 16}, {0, 27}, {24, 0}},
	 {"********SH", "SSSS*****R"}},
	{"ranges", {{0}}, {"R", "R"}},
	/* clang-format on */
};

const char *rule_shape_name(unsigned shape)
{
	return shapes[shape].name;
}

static void write_ports(FILE *file, const char *kinds, uint64_t *random)
{
	const char kind = kinds[random_below(random, strlen(kinds))];
	const uint32_t service = 20 + random_below(random, 100) * random_below(random, 20);
	const uint32_t low = random_below(random, 60000);

	if (kind == 'R')
		fprintf(file, " %u : %u", low, low + random_below(random, 5000));
	else if (kind == 'S')
		fprintf(file, " %u : %u", service, service);
	else
		fprintf(file, " %u : 65535", kind == 'H' ? 1024 : 0);
}

void rule_set_write(FILE *file, unsigned shape, uint32_t count)
{
	uint64_t random = count + shape;

	for (uint32_t i = 0; i < count; i++) {
		const uint8_t *lengths = shapes[shape].lengths[random_below(&random, 10)];

		for (unsigned end = 0; end < ENDS; end++) {
			/* Some dozens of rules share each /16. */
			uint32_t address =
				(uint32_t)numbered_word(random_below(&random, 1 + count / 30))
					<< 16 |
				random_below(&random, 65536);

			address = lengths[end]
			                  ? address >> (32 - lengths[end]) << (32 - lengths[end])
			                  : 0;
			fprintf(file, "%c%u.%u.%u.%u/%u", end ? ' ' : '@', address >> 24,
			        address >> 16 & 255, address >> 8 & 255, address & 255,
			        lengths[end]);
		}
		for (unsigned end = 0; end < ENDS; end++)
			write_ports(file, shapes[shape].ports[end], &random);
		fprintf(file, " %u/0xff\n", random_below(&random, 3) ? IPPROTO_TCP : IPPROTO_UDP);
	}
}

struct packet rule_set_packet(const struct rules *rules, uint64_t *random)
{
	const struct pattern *pattern =
		rules->patterns[FAMILY_IPV4][random_below(random, rules->count)];
	struct packet packet = {.bytes = 46};
	uint32_t values[FIELD_PROTO + 1];
	bool has_ports;

	for (unsigned field = 0; field <= FIELD_PROTO; field++) {
		const struct range range =
			pattern_count(pattern, field) ? pattern_range(pattern, field, 0)
			: field == FIELD_PROTO        ? (struct range){IPPROTO_TCP, IPPROTO_UDP}
						      : (struct range){0, UINT32_MAX};

		values[field] = random_below(random, 2) ? range.high : range.low;
	}
	has_ports = proto_has_ports(values[FIELD_PROTO]);
	flow_key_set(&packet.key, FAMILY_IPV4, values[FIELD_PROTO],
	             &(uint32_t){htonl(values[FIELD_SRC])}, has_ports * values[FIELD_SPORT],
	             &(uint32_t){htonl(values[FIELD_DST])}, has_ports * values[FIELD_DPORT]);
	return packet;
}
