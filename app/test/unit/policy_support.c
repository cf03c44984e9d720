/* SPDX-License-Identifier: BSD-3-Clause */
#include "policy_support.h"

#include <sys/mman.h>

#include <rte_eal.h>
#include <rte_random.h>

#include "policy/policy.h"

static char message_text[16384];
static FILE *message_stream;

int start_eal(void **state)
{
	static char words[][24] = {"test",        "--no-huge",      "--no-pci",
	                           "--no-shconf", "--no-telemetry", "--log-level=*:critical"};
	char *arguments[ARRAY_SIZE(words) + 1] = {0};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		arguments[i] = words[i];
	if (rte_eal_init(ARRAY_SIZE(words), arguments) < 0)
		return -1;
	rte_srand(1);
	message_stream = fmemopen(message_text, sizeof(message_text) - 1, "w");
	return message_stream ? 0 : -1;
}

int stop_eal(void **state)
{
	(void)state;
	fclose(message_stream);
	return rte_eal_cleanup();
}

void input_open(struct input *input, const char *text)
{
	input->out = fdopen(memfd_create("input", 0), "w");
	assert_non_null(input->out);
	snprintf(input->path, sizeof(input->path), "/proc/self/fd/%d", fileno(input->out));
	fputs(text, input->out);
	fflush(input->out);
}

FILE *fresh_messages(void)
{
	rewind(message_stream);
	memset(message_text, 0, sizeof(message_text));
	return message_stream;
}

const char *messages(void)
{
	fflush(message_stream);
	return message_text;
}

unsigned message_count(void)
{
	unsigned count = 0;

	for (const char *at = messages(); *at; at++)
		count += *at == '\n';
	return count;
}

void assert_said(const char *words)
{
	if (!strstr(messages(), words))
		fail_msg("\"%s\" is not in: %s", words, messages());
}

struct blocklist *load_list(const char *const paths[], size_t count)
{
	return blocklist_load(
		paths, count,
		&(struct blocklist_options){fresh_messages(), NUMA_NODE_ANY, FAMILY_COUNT});
}

struct packet packet_of(uint8_t proto, const char *src, uint16_t sport, const char *dst,
                        uint16_t dport)
{
	struct packet packet = {.kind = PACKET_IP};
	struct prefix from;
	struct prefix to;

	assert_null(parse_address(src, &from));
	assert_null(parse_address(dst, &to));
	flow_key_set(&packet.key, from.family, proto, from.bytes, sport, to.bytes, dport);
	return packet;
}

struct packet_facts facts_of(const struct packet *packet, uint8_t in_port)
{
	return (struct packet_facts){packet->bytes,       in_port,
	                             packet->tcp_flags,   packet->lacks_tcp_flags,
	                             packet->is_fragment, packet->unmatched_fragment};
}

unsigned line_for(const struct rules *rules, struct packet packet)
{
	const struct policy policy = {*rules};

	return policy_rule(&policy, policy_match_key(&policy, &packet.key, facts_of(&packet, 0)))
	        ->line;
}

unsigned random_below(unsigned limit)
{
	return (unsigned)rte_rand_max(limit);
}

static unsigned bit_at(const uint8_t *bytes, unsigned bit)
{
	return bytes[bit / 8] >> (7 - bit % 8) & 1U;
}

static void flip_bit(uint8_t *bytes, unsigned bit)
{
	bytes[bit / 8] ^= 0x80U >> bit % 8;
}

struct prefix random_prefix(enum ip_family family, unsigned shared_bits, unsigned shortest,
                            unsigned longest)
{
	struct prefix prefix = {.length =
	                                (uint8_t)(shortest + random_below(longest - shortest + 1)),
	                        .family = (uint8_t)family};

	for (unsigned bit = 0; bit < prefix.length; bit++) {
		if (bit < shared_bits ? bit % 3 == 0 : random_below(2))
			flip_bit(prefix.bytes, bit);
	}
	return prefix;
}

void random_address_near(const struct prefix *prefix, uint8_t address[16])
{
	unsigned ones_in_two = random_below(3);

	memcpy(address, prefix->bytes, sizeof(prefix->bytes));
	for (unsigned bit = prefix->length; bit < 8 * address_size(prefix->family); bit++) {
		if (random_below(2) < ones_in_two)
			flip_bit(address, bit);
	}
	if (prefix->length > 0 && random_below(4) == 0)
		flip_bit(address,
		         random_below(2) ? prefix->length - 1U : random_below(prefix->length));
}

void write_prefix(FILE *out, const struct prefix *prefix)
{
	char text[ADDRESS_TEXT_SIZE];

	fprintf(out, "%s/%u", format_address(text, prefix->family, prefix->bytes), prefix->length);
}

bool model_contains(const struct prefix *prefix, const uint8_t *address)
{
	for (unsigned bit = 0; bit < prefix->length; bit++) {
		if (bit_at(prefix->bytes, bit) != bit_at(address, bit))
			return false;
	}
	return true;
}
