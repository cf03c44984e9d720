/* SPDX-License-Identifier: BSD-3-Clause */
#include "support.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define HEADER "proto,src,sport,dst,dport,action"
#define CLIENT_PORT 40000
#define SERVER_PORT 443

_Atomic uint64_t test_time;

uint64_t test_clock(void)
{
	return atomic_load_explicit(&test_time, memory_order_relaxed);
}

int start_dpdk(void **state)
{
	(void)state;
	return cuckooflow_start_dpdk(
		&(struct cuckooflow_config){.size = sizeof(struct cuckooflow_config)}, NULL);
}

/* The server's address is the lower for some flows and the higher for others. */
struct cuckooflow_key key_of(unsigned flow, bool reverse)
{
	const uint8_t client[4] = {100, (uint8_t)(flow >> 16), (uint8_t)(flow >> 8), (uint8_t)flow};
	const uint8_t server[4] = {flow % 3 ? 10 : 192, 0, 2, 1};
	struct cuckooflow_key key = {.ip_version = flow % 2 ? 6 : 4,
	                             .proto = is_tcp(flow) ? IPPROTO_TCP : IPPROTO_UDP,
	                             .sport = reverse ? SERVER_PORT : CLIENT_PORT,
	                             .dport = reverse ? CLIENT_PORT : SERVER_PORT};

	memcpy(key.src, reverse ? server : client, sizeof(client));
	memcpy(key.dst, reverse ? client : server, sizeof(client));
	return key;
}

unsigned flow_of(const struct cuckooflow_key *key)
{
	const uint8_t *client = key->sport == CLIENT_PORT ? key->src : key->dst;

	return (unsigned)client[1] << 16 | (unsigned)client[2] << 8 | client[3];
}

static void put16(uint8_t *at, unsigned value)
{
	at[0] = (uint8_t)(value >> 8);
	at[1] = (uint8_t)value;
}

void burst_add(struct test_burst *burst, struct test_packet packet)
{
	const struct cuckooflow_key key =
		packet.key ? *packet.key : key_of(packet.flow, packet.reverse);
	const bool is_ipv6 = key.ip_version == 6;
	const size_t address_size = is_ipv6 ? 16 : 4;
	const unsigned bytes = packet.bytes ? packet.bytes : 100;
	uint8_t *frame = memset(burst->data[burst->count], 0, FRAME_SIZE);
	uint8_t *ip = frame + 14;
	uint8_t *addresses = ip + (is_ipv6 ? 8 : 12);
	uint8_t *ports = addresses + 2 * address_size;

	put16(ip - 2, is_ipv6 ? 0x86dd : 0x0800);
	ip[0] = is_ipv6 ? 0x60 : 0x45;
	put16(ip + (is_ipv6 ? 4 : 2), is_ipv6 ? bytes - 40 : bytes);
	ip[is_ipv6 ? 6 : 9] = key.proto;
	memcpy(addresses, key.src, address_size);
	memcpy(addresses + address_size, key.dst, address_size);
	if (packet.datagram && is_ipv6) {
		ip[6] = IPPROTO_FRAGMENT;
		ports[0] = key.proto;
		put16(ports + 2, packet.is_later ? 1480 : 1);
		put16(ports + 6, packet.datagram);
		ports += 8;
	} else if (packet.datagram) {
		put16(ip + 4, packet.datagram);
		put16(ip + 6, packet.is_later ? 1480 / 8 : 0x2000);
	}
	if (!packet.is_later) {
		put16(ports, key.sport);
		put16(ports + 2, key.dport);
		/* The numbers of a connection in which both ends began at 0. */
		ports[7] = !(packet.tcp_flags & TH_SYN);
		ports[11] = (packet.tcp_flags & TH_ACK) != 0;
		ports[12] = 0x50;
		ports[13] = packet.tcp_flags;
	}
	burst->frames[burst->count] = (struct cuckooflow_frame){
		frame, bytes + 14 < FRAME_SIZE ? bytes + 14 : FRAME_SIZE, bytes + 14};
	burst->times[burst->count++] = packet.time;
}

void burst_add_error(struct test_burst *burst, struct test_packet quoted)
{
	const struct cuckooflow_key about = key_of(quoted.flow, quoted.reverse);
	const bool is_ipv6 = about.ip_version == 6;
	const size_t header = is_ipv6 ? 40 : 20;
	struct cuckooflow_key key = {about.ip_version, is_ipv6 ? IPPROTO_ICMPV6 : IPPROTO_ICMP,
	                             .sport = is_ipv6 ? 0x0104 : 0x0303, /* port unreachable */
	                             .src = {198, 51, 100, (uint8_t)(quoted.flow * 7)}};
	uint8_t *ip = burst->data[burst->count] + 14;
	uint8_t quote[48];

	burst_add(burst, quoted);
	memcpy(quote, ip, sizeof(quote));
	burst->count--;
	memcpy(key.dst, about.src, sizeof(key.dst));
	burst_add(burst, (struct test_packet){.time = quoted.time, .key = &key});
	memcpy(ip + header + 8, quote, header + 8);
}

unsigned burst_classify(struct test_burst *burst, struct cuckooflow_worker *worker)
{
	const struct cuckooflow_burst given = {sizeof(given),
	                                       burst->frames,
	                                       burst->times,
	                                       burst->count,
	                                       .has_port = burst->has_port,
	                                       .port = burst->port,
	                                       .details = burst->details,
	                                       .handovers = burst->handovers,
	                                       .is_settled = burst->is_settled,
	                                       .can_answer = burst->can_answer};

	return cuckooflow_classify(worker, &given, burst->verdicts);
}

/* NOLINTNEXTLINE(misc-no-recursion): a packet is handed over twice at most */
unsigned burst_deliver(struct test_burst *burst, struct cuckooflow *engine, unsigned worker)
{
	unsigned diverted = burst_classify(burst, cuckooflow_worker(engine, worker));

	for (unsigned first = 0; first < burst->count; first++) {
		if (burst->verdicts[first] != CUCKOOFLOW_HAND_OVER)
			continue;

		const struct cuckooflow_handover to = burst->handovers[first];
		struct cuckooflow_detail details[CUCKOOFLOW_BURST_MAX];
		struct test_burst next = {.details = burst->details ? details : NULL,
		                          .is_settled = to.is_settled,
		                          .has_port = burst->has_port,
		                          .port = burst->port};
		unsigned places[CUCKOOFLOW_BURST_MAX] = {0};

		assert_false(burst->is_settled);
		assert_int_not_equal(to.worker, worker);
		for (unsigned i = first; i < burst->count; i++) {
			if (burst->verdicts[i] != CUCKOOFLOW_HAND_OVER ||
			    burst->handovers[i].worker != to.worker)
				continue;
			if (burst->handovers[i].is_settled != to.is_settled)
				break;
			places[next.count] = i;
			next.frames[next.count++] = burst->frames[i];
		}
		diverted += burst_deliver(&next, engine, to.worker) - next.count;
		for (unsigned i = 0; i < next.count; i++) {
			burst->verdicts[places[i]] = next.verdicts[i];
			if (burst->details)
				burst->details[places[i]] = details[i];
		}
	}
	return diverted;
}

unsigned send_one(struct cuckooflow *engine, unsigned flow)
{
	struct test_burst burst = {0};

	burst_add(&burst, (struct test_packet){flow, .time = test_time});
	burst_deliver(&burst, engine, 0);
	return burst.verdicts[0];
}

struct cuckooflow_action action_of(const char *text)
{
	struct cuckooflow_action action = {0};

	assert_null(text ? cuckooflow_action_parse(text, CUCKOOFLOW_ALL_PORTS, &action) : NULL);
	return action;
}

void assert_action(struct cuckooflow_action action, const char *text)
{
	char formatted[CUCKOOFLOW_ACTION_TEXT_SIZE];

	assert_string_equal(cuckooflow_action_format(formatted, &action), text);
}

void flows_begin(struct flows_text *flows)
{
	flows->out = open_memstream(&flows->text, &flows->size);
	fputs(HEADER ",ttl\n", flows->out);
}

void flows_add(struct flows_text *flows, unsigned flow, const char *action, unsigned ttl)
{
	const struct cuckooflow_key key = key_of(flow, false);
	int family = key.ip_version == 4 ? AF_INET : AF_INET6;
	char src[INET6_ADDRSTRLEN];
	char dst[INET6_ADDRSTRLEN];

	fprintf(flows->out, "%u,%s,%u,%s,%u,%s,%.0u\n", key.proto,
	        inet_ntop(family, key.src, src, sizeof(src)), key.sport,
	        inet_ntop(family, key.dst, dst, sizeof(dst)), key.dport, action, ttl);
}

struct cuckooflow_policy *policy_of(const struct cuckooflow_config *given, struct flows_text *flows,
                                    const char *tcp_action)
{
	struct cuckooflow_files files = {.size = sizeof(files), .flows = &(const char *){"flows"}};
	struct cuckooflow_config config = *given;
	struct cuckooflow_policy *policy;
	int rules = memfd_create("rules", 0);
	char rules_path[32];

	config.size = sizeof(config);
	if (flows) {
		fclose(flows->out);
		files.flows_count = 1;
		files.flows_stream = fmemopen(flows->text, flows->size, "r");
	}
	if (tcp_action) {
		dprintf(rules, HEADER "\ntcp,any,any,any,any,%s\n", tcp_action);
		snprintf(rules_path, sizeof(rules_path), "/proc/self/fd/%d", rules);
		files.rules = rules_path;
	}
	assert_int_equal(cuckooflow_policy_read(&config, &files, &policy, NULL), 0);
	close(rules);
	free(flows ? flows->text : NULL);
	return policy;
}

struct cuckooflow *start_engine(struct cuckooflow_config *config, struct cuckooflow_policy *policy)
{
	struct cuckooflow *engine;

	config->size = sizeof(*config);
	test_time = START;
	assert_int_equal(cuckooflow_create(config, policy, &engine, NULL), 0);
	assert_int_equal(cuckooflow_start(engine, NULL), 0);
	return engine;
}

void add_flow(struct cuckooflow *engine, unsigned flow, const char *action, uint64_t ttl)
{
	const struct cuckooflow_settings settings = {sizeof(settings), action_of(action), NULL,
	                                             true, ttl};
	const struct cuckooflow_key key = key_of(flow, false);

	assert_int_equal(cuckooflow_add(engine, &key, &settings, NULL), 0);
}

const struct cuckooflow_flow *get_flow(struct cuckooflow *engine, unsigned flow)
{
	const struct cuckooflow_key key = key_of(flow, false);

	return cuckooflow_get(engine, &key);
}

int delete_flow(struct cuckooflow *engine, unsigned flow)
{
	const struct cuckooflow_key key = key_of(flow, false);

	return cuckooflow_delete(engine, &key, NULL);
}

int complete_change(struct cuckooflow *engine, struct cuckooflow_change *change)
{
	int result;

	change->size = sizeof(*change);
	do
		result = cuckooflow_apply(engine, change, NULL);
	while (result == -EINPROGRESS);
	cuckooflow_policy_free(change->policy);
	return result;
}

void settle(struct cuckooflow *engine)
{
	while (cuckooflow_control(engine))
		;
}
