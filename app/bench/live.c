/* SPDX-License-Identifier: BSD-3-Clause */
#include "live.h"

#include <rte_ether.h>
#include <rte_ip.h>

#include "child.h"
#include "harness.h"

#define RULES_FILE "rules.csv"

static uint64_t clock_micros(void)
{
	return (uint64_t)(clock_seconds() * MICROS_PER_SECOND);
}

struct cuckooflow_policy *live_policy(struct cuckooflow_config config, const char *flows,
                                      const char *rules)
{
	struct cuckooflow_files files = {sizeof(files), &flows, flows != NULL,
	                                 flows ? scratch_open(flows, "r") : NULL};
	struct cuckooflow_policy *policy = NULL;
	char *message = NULL;

	if (rules) {
		FILE *file = scratch_open(RULES_FILE, "w");

		fputs(rules, file);
		scratch_close(file);
		files.rules = scratch_path(RULES_FILE);
	}
	config.size = sizeof(config);
	cuckooflow_policy_read(&config, &files, &policy, &message);
	report_lines(message);
	require(policy, "cannot read the policy of a case");
	return policy;
}

struct cuckooflow *live_engine(struct cuckooflow_config config, const char *flows,
                               const char *rules)
{
	struct cuckooflow_policy *policy =
		flows || rules ? live_policy(config, flows, rules) : NULL;
	struct cuckooflow *engine = NULL;
	char *message = NULL;

	config.size = sizeof(config);
	config.clock = config.clock ? config.clock : clock_micros;
	require(cuckooflow_create(&config, policy, &engine, &message) == 0 &&
	                cuckooflow_start(engine, &message) == 0,
	        "%s", message ? message : OUT_OF_MEMORY);
	report_lines(message);
	return engine;
}

void sender_init(struct sender *sender, struct cuckooflow *engine, unsigned worker)
{
	*sender = (struct sender){.engine = engine, .worker = worker};
	for (unsigned i = 0; i < CUCKOOFLOW_BURST_MAX; i++) {
		const uint32_t size = traffic_frame(sender->bytes[i], i, FRAME_PLAIN);

		sender->frames[i] = (struct cuckooflow_frame){sender->bytes[i], size, size};
	}
}

void sender_classify(struct sender *sender)
{
	const struct cuckooflow_burst burst = {sizeof(burst), sender->frames,
	                                       .count = CUCKOOFLOW_BURST_MAX};
	uint8_t verdicts[CUCKOOFLOW_BURST_MAX];

	cuckooflow_classify(cuckooflow_worker(sender->engine, sender->worker), &burst, verdicts);
}

static void *send_until_stopped(void *context)
{
	struct sender *sender = context;

	while (!atomic_load_explicit(&sender->stopping, memory_order_relaxed))
		sender->send(sender, CUCKOOFLOW_BURST_MAX);
	return NULL;
}

void sender_start(struct sender *sender, void (*send)(void *sender, size_t count))
{
	int error;

	sender->send = send;
	error = pthread_create(&sender->thread, NULL, send_until_stopped, sender);
	require(!error, "cannot start a thread: %s", strerror(error));
}

void sender_stop(struct sender *sender)
{
	atomic_store_explicit(&sender->stopping, true, memory_order_relaxed);
	pthread_join(sender->thread, NULL);
}

/* Only the addresses change, and not the checksums. */
void send_new_flows(void *context, size_t packets)
{
	struct sender *sender = context;
	/* RSS goes by the XOR of the 16-bit words, in which the number cancels out. */
	const uint32_t mark = sender->worker == 0 ? 1 : 2;

	for (size_t done = 0; done < packets; done += CUCKOOFLOW_BURST_MAX) {
		for (unsigned i = 0; i < CUCKOOFLOW_BURST_MAX; i++) {
			const uint32_t number = sender->next++;

			memcpy(&sender->bytes[i][RTE_ETHER_HDR_LEN +
			                         offsetof(struct rte_ipv4_hdr, src_addr)],
			       (uint32_t[]){number, (number << 16 | number >> 16) ^ mark},
			       2 * sizeof(number));
		}
		sender_classify(sender);
	}
}
