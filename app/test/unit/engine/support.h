/* SPDX-License-Identifier: BSD-3-Clause */
/* What the engine's tests share. They use nothing of it but <cuckooflow.h>. */
#ifndef ENGINE_SUPPORT_H
#define ENGINE_SUPPORT_H

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdatomic.h>
#include <string.h>

#include <cuckooflow.h>

#include "../unit.h"

#define SECOND 1000000ULL
#define START (1700000000 * SECOND)
#define FRAME_SIZE 128U

/* A cmocka group fixture. */
int start_dpdk(void **state);

/* The clock of live engines, which moves only when a test moves it. */
extern _Atomic uint64_t test_time;
uint64_t test_clock(void);

/* Flows go by number. Odd ones are IPv6, and every other pair is TCP. */
struct cuckooflow_key key_of(unsigned flow, bool reverse);
unsigned flow_of(const struct cuckooflow_key *key);

static inline bool is_tcp(unsigned flow)
{
	return flow & 2;
}

struct test_packet {
	unsigned flow;
	bool reverse;
	uint16_t bytes; /* at least 60, or 0 for 100 */
	uint64_t time;
	uint8_t tcp_flags;
	const struct cuckooflow_key *key; /* in place of the numbered flow */
	uint16_t datagram; /* unless it is 0, the ID of the datagram that this is a fragment of */
	bool is_later; /* than the first fragment */
};

struct test_burst {
	uint8_t data[CUCKOOFLOW_BURST_MAX][FRAME_SIZE];
	struct cuckooflow_frame frames[CUCKOOFLOW_BURST_MAX];
	uint64_t times[CUCKOOFLOW_BURST_MAX];
	uint8_t verdicts[CUCKOOFLOW_BURST_MAX];
	struct cuckooflow_detail *details;
	struct cuckooflow_handover handovers[CUCKOOFLOW_BURST_MAX];
	unsigned count;
	bool is_settled;
	bool can_answer;
	bool has_port;
	uint8_t port;
};

void burst_add(struct test_burst *burst, struct test_packet packet);
/* A router's ICMP error about the packet. */
void burst_add_error(struct test_burst *burst, struct test_packet quoted);
unsigned burst_classify(struct test_burst *burst, struct cuckooflow_worker *worker);
/* The same, but it carries packets that are handed over to their workers, for the last verdict. */
unsigned burst_deliver(struct test_burst *burst, struct cuckooflow *engine, unsigned worker);
/* Gives worker 0 one packet at test_time, and returns its verdict. */
unsigned send_one(struct cuckooflow *engine, unsigned flow);

struct cuckooflow_action action_of(const char *text);
void assert_action(struct cuckooflow_action action, const char *text);

/* The text of a flows file, row by row. */
struct flows_text {
	FILE *out;
	char *text;
	size_t size;
};

void flows_begin(struct flows_text *flows);
void flows_add(struct flows_text *flows, unsigned flow, const char *action, unsigned ttl);
/* Ends `flows`. `tcp_action` makes a rule for all of TCP. Either may be NULL. */
struct cuckooflow_policy *policy_of(const struct cuckooflow_config *config,
                                    struct flows_text *flows, const char *tcp_action);

/* Sets `size`, and test_time to START. */
struct cuckooflow *start_engine(struct cuckooflow_config *config, struct cuckooflow_policy *policy);
void add_flow(struct cuckooflow *engine, unsigned flow, const char *action, uint64_t ttl);
const struct cuckooflow_flow *get_flow(struct cuckooflow *engine, unsigned flow);
int delete_flow(struct cuckooflow *engine, unsigned flow);
/* Sees a change through, and frees its policy. */
int complete_change(struct cuckooflow *engine, struct cuckooflow_change *change);
/* Runs the control side until nothing is waiting. */
void settle(struct cuckooflow *engine);

#endif
