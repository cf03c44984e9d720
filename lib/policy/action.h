/* SPDX-License-Identifier: BSD-3-Clause */
/* What to do with a packet. */
#ifndef POLICY_ACTION_H
#define POLICY_ACTION_H

#include "packet/key.h"

#define ACTION_PORTS_MAX 32U
#define ACTION_ANY_PORT UINT32_MAX
#define ACTION_TEXT_SIZE 144

enum action_kind {
	ACTION_NONE,
	ACTION_PASS,
	ACTION_DROP,
	ACTION_FORWARD,
	ACTION_BALANCE,
	ACTION_KINDS,
};

/* What keeps some packets from an action, and drops them. */
enum action_bound {
	BOUND_NONE,
	BOUND_CUTOFF, /* all but a connection's first `amount`, and its SYN, FIN and RST */
	BOUND_LIMIT, /* what comes faster than `amount` packets, or bits, a second */
	BOUND_SOURCE_LIMIT, /* the same for each source */
	BOUNDS,
};

struct action {
	uint32_t ports; /* one bit for each port that it may send to */
	uint8_t kind;
	uint8_t bound;
	bool in_bytes; /* `amount` is not in packets */
	uint8_t zero;
	uint64_t amount;
};

_Static_assert(sizeof(struct action) == 16, "an action has no padding, so it can be a key");

/*
 * `ports` is the mask of the ports that exist. These return NULL, or what is wrong, in words
 * that follow the quoted value in a message.
 */
const char *action_parse(const char *text, uint32_t ports, struct action *action);
const char *action_check_ports(const struct action *action, uint32_t ports);

const char *action_bound_name(enum action_bound bound);
const char *action_kind_name(enum action_kind kind);
/* Returns `text`. */
const char *action_format(char text[ACTION_TEXT_SIZE], const struct action *action);
static inline bool action_is_limited(const struct action *action)
{
	return action->bound >= BOUND_LIMIT;
}

bool action_equal(const struct action *a, const struct action *b);

/* The port among `ports` for a flow: the same for both directions, in every run and release. */
unsigned balance_port(uint32_t ports, const struct flow_key *key);

#endif
