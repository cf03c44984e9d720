/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Bans a second: made one at a time while a worker counts in a million flows, and sent ahead to the
 * whole program with and without --state.
 */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "child.h"
#include "keys.h"
#include "live_worker.h"
#include "pipeline.h"
#include "text/text.h"

#define FLOWS_FILE "beside-bans.csv"
#define FLOWS ((uint32_t)scaled(1000000))
#define BANS scaled(5120)
#define BANS_SENT scaled(50000)
#define CONNECT_TRIES 2000U
#define CONNECT_PAUSE 5000 /* microseconds */
#define ROUNDS 5U

static void ignore(void *context, const struct cuckooflow_flow *flow)
{
	(void)context;
	(void)flow;
}

/* With the search for a configured flow that outranks it. */
static bool ban_host(struct cuckooflow *engine, uint64_t number)
{
	struct cuckooflow_ban ban = {sizeof(ban), {4, 32}, "bench", 600ULL * MICROS_PER_SECOND};
	struct cuckooflow_walk walk = {sizeof(walk), ignore, .outranking = &ban.prefix};

	memcpy(ban.prefix.address, &(uint32_t){(uint32_t)numbered_word_key(~number)}, 4);
	if (cuckooflow_ban(engine, &ban, NULL) != 0)
		return false;
	cuckooflow_walk(engine, &walk, SIZE_MAX);
	cuckooflow_control(engine);
	return true;
}

static bool ban_beside_flows(const struct pipeline *pipeline)
{
	static struct live_worker worker;
	struct result result = {"ban beside 1M flows", "K bans/s", .more_is_better = true};
	const unsigned rounds = pipeline->quick ? 1 : ROUNDS;
	struct cuckooflow *engine = traffic_write_flows(&pipeline->scratch, FLOWS_FILE, 0, FLOWS)
	                                    ? live_engine_start((struct cuckooflow_config){0},
	                                                        &pipeline->scratch, FLOWS_FILE)
	                                    : NULL;
	bool good = true;
	double rates[ROUNDS];

	if (!engine || !live_worker_start(&worker, engine, 0, FLOWS)) {
		cuckooflow_destroy(engine);
		return false;
	}
	for (unsigned round = 0; round < rounds; round++) {
		double start = clock_seconds();

		for (size_t i = 0; good && i < BANS; i++)
			good = ban_host(engine, round * BANS + i);
		rates[round] = 1e-3 * (double)BANS / (clock_seconds() - start);
	}
	live_worker_stop(&worker);
	good = good && cuckooflow_stats(engine, NULL)->bans == rounds * BANS &&
	       cuckooflow_stats(engine, NULL)->dropped == 0;
	cuckooflow_destroy(engine);
	if (!good) {
		report("a ban was lost, or stopped a configured flow; this is a bug");
		return false;
	}
	result.ours = summarize(rates, rounds);
	results_print(pipeline->results, &result);
	return true;
}

/* Waits for the program to listen. Returns -1 if it never does. */
static int connect_in(const struct scratch *scratch)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	bool fits = snprintf(address.sun_path, sizeof(address.sun_path), "%s/bans/socket",
	                     scratch->path) < (int)sizeof(address.sun_path);

	for (unsigned i = 0; fits && fd >= 0 && i < CONNECT_TRIES; i++) {
		if (connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0)
			return fd;
		usleep(CONNECT_PAUSE);
	}
	if (fd >= 0)
		close(fd);
	return -1;
}

/* Sends them all without waiting, and returns whether each got the reply of a ban that worked. */
static bool send_bans(int fd, size_t count)
{
	static const char reply[] = "{\"ok\":true,\"count\":1}\n";
	const size_t reply_size = sizeof(reply) - 1;
	char *requests = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&requests, &size);
	bool good = out != NULL;

	for (size_t i = 0; good && i < count; i++)
		fprintf(out,
		        "{\"command\":\"ban\",\"address\":\"10.%zu.%zu.%zu\",\"ttl\":600,\"label\":"
		        "\"bench\"}\n",
		        i >> 16, i >> 8 & UINT8_MAX, i & UINT8_MAX);
	good = good && fclose(out) == 0;
	for (size_t sent = 0, received = 0; good && received < count * reply_size;) {
		char text[1 << 16];
		ssize_t more = send(fd, requests + sent, size - sent, MSG_DONTWAIT | MSG_NOSIGNAL);

		sent += more > 0 ? (size_t)more : 0;
		poll(&(struct pollfd){fd, sent < size ? POLLIN | POLLOUT : POLLIN}, 1, -1);
		more = recv(fd, text, sizeof(text), MSG_DONTWAIT);
		good = more > 0 || (more < 0 && errno == EAGAIN);
		for (ssize_t i = 0; good && i < more; i++)
			good = text[i] == reply[received++ % reply_size];
	}
	free(requests);
	return good;
}

static bool time_program(const struct scratch *scratch, const char *program, bool keeps_state,
                         double *rate)
{
	struct child child;
	double start;
	bool good;
	int fd;

	scratch_remove(scratch, "bans");
	if (!scratch_make_directory(scratch, "bans") ||
	    !child_start(&child, scratch->path, program,
	                 "--no-huge --no-pci --no-shconf --no-telemetry --log-level=error -m 256 "
	                 "--vdev net_null0,no-rx=1 -- --socket bans/socket%s",
	                 keeps_state ? " --state bans/state" : ""))
		return false;
	fd = connect_in(scratch);
	good = fd >= 0 && send_bans(fd, 1); /* it listens before it serves */
	start = clock_seconds();
	good = good && send_bans(fd, BANS_SENT);
	*rate = 1e-3 * (double)BANS_SENT / (clock_seconds() - start);
	if (fd >= 0)
		close(fd);
	kill(child.pid, SIGTERM);
	if (!good)
		report("cuckooflow did not confirm every ban; set TMPDIR to a short path with "
		       "room");
	return child_finish(&child) && good;
}

static bool ban_with_state(const struct pipeline *pipeline)
{
	struct result result = {"ban sent ahead, --state", "K bans/s", .more_is_better = true,
	                        .peer = "no --state"};
	const unsigned rounds = pipeline->quick ? 1 : ROUNDS;
	double rates[PAIR][ROUNDS];

	for (unsigned round = 0; round < rounds; round++) {
		if (!time_program(&pipeline->scratch, pipeline->cuckooflow, true,
		                  &rates[OURS][round]) ||
		    !time_program(&pipeline->scratch, pipeline->cuckooflow, false,
		                  &rates[PEER][round]))
			return false;
	}
	result.ours = summarize(rates[OURS], rounds);
	result.theirs = summarize(rates[PEER], rounds);
	results_print(pipeline->results, &result);
	return true;
}

bool pipeline_bans(const struct pipeline *pipeline)
{
	return ban_beside_flows(pipeline) && ban_with_state(pipeline);
}
