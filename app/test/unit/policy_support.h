/* SPDX-License-Identifier: BSD-3-Clause */
/* What the tests of rules and blocklists share: an EAL, input files, messages and packets. */
#ifndef UNIT_POLICY_SUPPORT_H
#define UNIT_POLICY_SUPPORT_H

#include "formats/blocklist_file.h"
#include "packet/key_text.h"
#include "packet/parse.h"
#include "policy/rules.h"
#include "unit.h"

/* cmocka group fixtures: a private EAL with its default 64 MB heap, and seeded random numbers. */
int start_eal(void **state);
int stop_eal(void **state);

/* A file in memory. It has a path until it is closed. */
struct input {
	FILE *out;
	char path[32];
};

void input_open(struct input *input, const char *text);

/* A stream for messages, emptied by each call. */
FILE *fresh_messages(void);
const char *messages(void);
unsigned message_count(void);
void assert_said(const char *words);

/* It reports to fresh_messages(). */
struct blocklist *load_list(const char *const paths[], size_t count);

struct packet packet_of(uint8_t proto, const char *src, uint16_t sport, const char *dst,
                        uint16_t dport);

struct packet_facts facts_of(const struct packet *packet, uint8_t in_port);
/* The line of the rule that decides it on port 0, or 0. The rules name no lists. */
unsigned line_for(const struct rules *rules, struct packet packet);

unsigned random_below(unsigned limit);
/* Of a length from `shortest` to `longest`. The first `shared_bits` are the same in all. */
struct prefix random_prefix(enum ip_family family, unsigned shared_bits, unsigned shortest,
                            unsigned longest);
/* An address in the prefix, often its first or last, or else one bit away from being in it. */
void random_address_near(const struct prefix *prefix, uint8_t address[16]);
void write_prefix(FILE *out, const struct prefix *prefix);
/* Bit by bit, so as to share nothing with the code under test. */
bool model_contains(const struct prefix *prefix, const uint8_t *address);

#endif
