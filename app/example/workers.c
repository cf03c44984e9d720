/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A live engine with two workers, as on a wire between clients and a server: one worker receives
 * the requests and the other the replies, so each must hand over the packets of the other's flows.
 * The packets are made up, so it needs no ports, root or hugepages.
 *
 *     cc -pthread -o workers workers.c $(pkg-config --cflags --libs cuckooflow)
 *     ./workers
 */
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include <cuckooflow.h>

#define CLIENTS 8U
#define PACKETS (CLIENTS * 100) /* in each direction */

struct packet {
	uint8_t bytes[28];
	bool is_settled;
};

static struct worker {
	struct cuckooflow_worker *classifier;
	pthread_t thread;
	/* The other worker writes these. A real program has a ring from each other worker. */
	struct packet inbox[2 * PACKETS];
	atomic_uint inbox_count;
} workers[2];

static atomic_uint verdicts_given;

static uint64_t microseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

/* UDP between 192.0.2.CLIENT and 192.0.2.100, from port 53 to port 53. */
static struct packet receive(uint8_t client, bool is_reply)
{
	struct packet packet = {.bytes = {0x45, 0, 0,   28,  0, 0, 0,   0, 64, 17, 0,  0, 192,
	                                  0,    2, 100, 192, 0, 2, 100, 0, 53, 0,  53, 0, 8}};

	packet.bytes[is_reply ? 19 : 15] = client;
	return packet;
}

/* A program that has more than one packet at a time passes up to 256, which is faster. */
static void classify(struct worker *self, struct packet packet)
{
	const struct cuckooflow_frame frame = {packet.bytes, sizeof(packet.bytes),
	                                       sizeof(packet.bytes)};
	struct cuckooflow_handover handover;
	const struct cuckooflow_burst burst = {.size = sizeof(burst),
	                                       .frames = &frame,
	                                       .count = 1,
	                                       .link = CUCKOOFLOW_LINK_IPV4,
	                                       .handovers = &handover,
	                                       .is_settled = packet.is_settled};
	uint8_t verdicts[CUCKOOFLOW_BURST_MAX];

	cuckooflow_classify(self->classifier, &burst, verdicts);
	if (verdicts[0] == CUCKOOFLOW_HAND_OVER) {
		struct worker *owner = &workers[handover.worker];

		packet.is_settled = handover.is_settled;
		owner->inbox[owner->inbox_count] = packet;
		owner->inbox_count++;
	} else {
		verdicts_given++; /* here a real program sends the packet, or drops it */
	}
}

static void *work(void *argument)
{
	const struct cuckooflow_burst empty = {.size = sizeof(empty)};
	uint8_t verdicts[CUCKOOFLOW_BURST_MAX];
	struct worker *self = argument;
	unsigned received = 0;
	unsigned taken = 0;

	while (verdicts_given < 2 * PACKETS) {
		if (taken < self->inbox_count)
			classify(self, self->inbox[taken++]);
		else if (received < PACKETS)
			classify(self, receive(1 + received++ % CLIENTS, self == &workers[1]));
		else /* this lets an idle worker age its flows */
			cuckooflow_classify(self->classifier, &empty, verdicts);
	}
	return NULL;
}

static void print_record(void *out, const struct cuckooflow_flow *flow,
                         enum cuckooflow_reason reason)
{
	(void)reason;
	fprintf(out, "hosts %u and %u: %" PRIu64 " packets one way, %" PRIu64 " the other\n",
	        flow->key.src[3], flow->key.dst[3], flow->record.packets, flow->record.rev_packets);
}

int main(void)
{
	const struct cuckooflow_config config = {.size = sizeof(config),
	                                         .clock = microseconds,
	                                         .workers = 2,
	                                         .learn = true,
	                                         .bidirectional = true,
	                                         .on_record = print_record,
	                                         .context = stdout};
	struct cuckooflow *engine;
	char *message;

	if (cuckooflow_create(&config, NULL, &engine, &message) != 0 ||
	    cuckooflow_start(engine, &message) != 0) {
		fprintf(stderr, "%s\n", message ? message : "out of memory");
		free(message);
		cuckooflow_destroy(engine);
		return EXIT_FAILURE;
	}
	for (unsigned i = 0; i < config.workers; i++) {
		workers[i].classifier = cuckooflow_worker(engine, i);
		if (pthread_create(&workers[i].thread, NULL, work, &workers[i]) != 0) {
			fputs("cannot start a worker; raise the limit on threads\n", stderr);
			return EXIT_FAILURE;
		}
	}
	/* This is the control thread. */
	while (verdicts_given < 2 * PACKETS) {
		if (!cuckooflow_control(engine))
			usleep(1000);
	}
	for (unsigned i = 0; i < config.workers; i++)
		pthread_join(workers[i].thread, NULL);
	cuckooflow_finish(engine);
	printf("%" PRIu64 " were handed over\n", cuckooflow_stats(engine, NULL)->handed_over);
	cuckooflow_destroy(engine);
	return EXIT_SUCCESS;
}
