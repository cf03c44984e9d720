/* SPDX-License-Identifier: BSD-3-Clause */
#include "policy/action.h"

#include <cuckoo/common.h>
#include <endian.h>
#include <strings.h>

#include "sketch/scramble.h"
#include "text/text.h"

#define CUTOFF_PACKETS_MAX 100000000U
#define CUTOFF_BYTES_MAX 16000000000U
#define RATE_MAX 4000000000000U

struct unit {
	const char *name;
	uint64_t size;
};

static const char *const kind_names[] = {"", "pass", "drop", "forward", "balance"};
static const char *const bound_names[] = {"", "cutoff", "limit", "limit-src"};

/* From the greatest down to 1. */
static const struct unit byte_units[] = {
	{"GB", 1000000000}, {"MB", 1000000}, {"kB", 1000}, {"B", 1}};

static const struct unit rate_units[2][4] = {
	{{"Gpps", 1000000000}, {"Mpps", 1000000}, {"Kpps", 1000}, {"pps", 1}},
	{{"Gbps", 1000000000}, {"Mbps", 1000000}, {"Kbps", 1000}, {"bps", 1}}};

/* A number and one of the units, in any letter case. */
static bool parse_amount(const char *text, const struct unit *unit, uint64_t max, uint64_t *amount)
{
	for (;; unit++) {
		const char *end = read_scaled(text, unit->size, amount);

		if (end && strcasecmp(end + (*end == ' '), unit->name) == 0)
			return *amount <= max;
		if (unit->size == 1)
			return false;
	}
}

static char *append_amount(char *at, uint64_t amount, const struct unit *unit)
{
	while (unit->size > 1 && (amount == 0 || amount % unit->size != 0))
		unit++;
	return stpcpy(append_number(at, amount / unit->size), unit->name);
}

/* In any letter case. 0 if it is none of them. */
static unsigned place_among(const char *name, const char *const names[], unsigned count)
{
	for (unsigned i = 1; i < count; i++) {
		if (strcasecmp(name, names[i]) == 0)
			return i;
	}
	return 0;
}

static bool parse_ports(char *list, uint32_t *ports)
{
	uint64_t port;

	while (list) {
		if (!parse_number(trim(strsep(&list, "+")), CUCKOOFLOW_PORTS_MAX - 1, &port))
			return false;
		*ports |= 1U << port;
	}
	return true;
}

/* `ports` is what follows the name's colon, or NULL. */
static const char *parse_plain(const char *name, char *ports, struct cuckooflow_action *action)
{
	action->kind = place_among(name, kind_names, ARRAY_SIZE(kind_names));
	if (!action->kind || (ports != NULL) != (action->kind >= CUCKOOFLOW_ACTION_FORWARD))
		return "is not an action; use pass, drop, forward:N, balance:N+M, "
		       "cutoff:N[/ACTION], limit:RATE[/ACTION] or limit-src:RATE[/ACTION]";
	if (!ports)
		return NULL;
	if (action->kind == CUCKOOFLOW_ACTION_BALANCE)
		return parse_ports(ports, &action->ports)
		               ? NULL
		               : "needs port numbers from 0 to 31; write it as balance:1+2+3";
	if (strchr(ports, '+') || !parse_ports(ports, &action->ports))
		return "needs a port number from 0 to 31; write it as forward:1";
	return NULL;
}

static const char *parse_cutoff(const char *amount, struct cuckooflow_action *action)
{
	action->in_bytes = !parse_count(amount, CUTOFF_PACKETS_MAX, &action->amount);
	if (action->in_bytes &&
	    !parse_amount(amount, byte_units, CUTOFF_BYTES_MAX, &action->amount))
		return "needs a number of packets up to 100M, or of B, kB, MB or GB up to 16GB; "
		       "write it as cutoff:20 or cutoff:100kB/forward:1";
	return NULL;
}

static const char *parse_rate(const char *rate, struct cuckooflow_action *action)
{
	action->in_bytes = !parse_amount(rate, rate_units[false], RATE_MAX, &action->amount);
	if ((action->in_bytes &&
	     !parse_amount(rate, rate_units[true], RATE_MAX, &action->amount)) ||
	    action->amount == 0)
		return "needs a rate above 0 in pps or bps; write it as limit:100pps or "
		       "limit-src:1.5Mbps/forward:1";
	return NULL;
}

/* `text` is what follows the bound's name and colon. */
static const char *parse_bounded(char *text, struct cuckooflow_action *action)
{
	const char *amount = trim(strsep(&text, "/"));
	const char *problem = action->bound == CUCKOOFLOW_BOUND_CUTOFF
	                              ? parse_cutoff(amount, action)
	                              : parse_rate(amount, action);

	action->kind = CUCKOOFLOW_ACTION_PASS;
	if (!problem && text) {
		char *ports = trim(text);
		const char *name = strsep(&ports, ":");

		problem = parse_plain(name, ports, action);
	}
	if (!problem && action->kind == CUCKOOFLOW_ACTION_DROP)
		return "would drop every packet; use drop, or put pass, forward or balance after "
		       "the slash";
	return problem;
}

const char *cuckooflow_action_parse(const char *text, uint32_t ports,
                                    struct cuckooflow_action *action)
{
	char copy[2 * CUCKOOFLOW_ACTION_TEXT_SIZE];
	char *rest = copy;
	const char *name;
	const char *problem;

	*action = (struct cuckooflow_action){.kind = CUCKOOFLOW_ACTION_NONE};
	if (!memccpy(copy, text, '\0', sizeof(copy)))
		return "is too long for an action; name each port once";
	name = strsep(&rest, ":");
	action->bound = rest ? place_among(name, bound_names, ARRAY_SIZE(bound_names)) : 0;
	problem = action->bound ? parse_bounded(rest, action) : parse_plain(name, rest, action);
	if (!problem && action->ports & ~ports)
		return "names a port that does not exist or is not in use; "
		       "add the port, or name another";
	return problem;
}

/* The actions are those that can be written, so the parser is the one judge. */
const char *cuckooflow_action_check(const struct cuckooflow_action *action, uint32_t ports)
{
	char text[CUCKOOFLOW_ACTION_TEXT_SIZE];
	struct cuckooflow_action read;
	const char *problem =
		cuckooflow_action_parse(cuckooflow_action_format(text, action), ports, &read);

	if (!problem && !action_equal(action, &read))
		return "has members that its kind and bound do not use; leave those at zero";
	return problem;
}

const char *cuckooflow_action_format(char text[CUCKOOFLOW_ACTION_TEXT_SIZE],
                                     const struct cuckooflow_action *action)
{
	const char *separator = ":";
	char *at = text;

	if (action->kind >= ARRAY_SIZE(kind_names) || action->bound >= ARRAY_SIZE(bound_names))
		return memcpy(text, "?", sizeof("?"));
	if (action->bound) {
		at = stpcpy(stpcpy(at, bound_names[action->bound]), ":");
		if (action_is_limited(action))
			at = append_amount(at, action->amount, rate_units[action->in_bytes]);
		else
			at = action->in_bytes ? append_amount(at, action->amount, byte_units)
			                      : append_number(at, action->amount);
		at = stpcpy(at, action->kind == CUCKOOFLOW_ACTION_PASS ? "" : "/");
	}
	if (!action->bound || action->kind != CUCKOOFLOW_ACTION_PASS)
		at = stpcpy(at, kind_names[action->kind]);
	CUCKOO_FOR_EACH_BIT(port, action->ports) {
		at = append_number(stpcpy(at, separator), port);
		separator = "+";
	}
	*at = '\0';
	return text;
}

bool action_equal(const struct cuckooflow_action *a, const struct cuckooflow_action *b)
{
	return memcmp(a, b, sizeof(*a)) == 0;
}

static uint64_t endpoint_hash(const struct flow_key *key, const uint8_t *address, uint16_t port)
{
	uint64_t words[2] = {0};

	address_copy(words, address, key->family);
	return scramble(scramble(le64toh(words[1]) + ((uint64_t)key->proto << 16 | port)) ^
	                le64toh(words[0]));
}

/* Rendezvous hashing: each port draws a lot for the flow, whichever other ports there are. */
unsigned balance_port(uint32_t ports, const struct flow_key *key)
{
	/* Not ICMP's type or the zone, either of which may differ between the directions. */
	uint64_t flow = endpoint_hash(key, flow_key_src(key), key->has_icmp_type ? 0 : key->sport) +
	                endpoint_hash(key, flow_key_dst(key), key->has_icmp_type ? 0 : key->dport);
	uint64_t best = 0;

	CUCKOO_FOR_EACH_BIT(port, ports) {
		uint64_t lot = scramble(flow + port * GOLDEN_RATIO) * CUCKOOFLOW_PORTS_MAX + port;

		best = lot > best ? lot : best;
	}
	return (unsigned)(best % CUCKOOFLOW_PORTS_MAX);
}

int cuckooflow_action_port(const struct cuckooflow_action *action, const struct cuckooflow_key *key)
{
	/* Neither option bears on the port, and with both every engine's keys are good. */
	const struct key_options any = {CUCKOOFLOW_ZONE_VNI, true};
	struct flow_key made;

	return action->ports && flow_key_from_public(&made, key, any)
	               ? (int)balance_port(action->ports, &made)
	               : -1;
}
