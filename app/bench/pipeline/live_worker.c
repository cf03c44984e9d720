/* SPDX-License-Identifier: BSD-3-Clause */
#include "live_worker.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/param.h>

#include "keys.h"
#include "measure.h"
#include "text/text.h"

static uint64_t clock_micros(void)
{
	return (uint64_t)(clock_seconds() * MICROS_PER_SECOND);
}

struct cuckooflow_policy *live_policy_read(const struct scratch *scratch, const char *flows)
{
	const struct cuckooflow_config config = {sizeof(config)};
	const struct cuckooflow_files files = {sizeof(files), &flows, 1,
	                                       scratch_open(scratch, flows, "r")};
	struct cuckooflow_policy *policy = NULL;
	char *message = NULL;

	if (files.flows_stream)
		cuckooflow_policy_read(&config, &files, &policy, &message);
	report_lines(message);
	return policy;
}

bool live_start_dpdk(void)
{
	const struct cuckooflow_config config = {sizeof(config),
	                                         .table = CUCKOOFLOW_TABLE_RTE_HASH};
	char *message;
	int error = cuckooflow_start_dpdk(&config, &message);

	report_lines(message);
	return error == 0;
}

struct cuckooflow *live_engine_with_policy(struct cuckooflow_config config,
                                           struct cuckooflow_policy *policy)
{
	struct cuckooflow *engine = NULL;
	char *message = NULL;

	config.size = sizeof(config);
	config.clock = config.clock ? config.clock : clock_micros;
	if (cuckooflow_create(&config, policy, &engine, &message) == 0 &&
	    cuckooflow_start(engine, &message) == 0)
		return engine;
	report_lines(message);
	cuckooflow_destroy(engine);
	return NULL;
}

struct cuckooflow *live_engine_start(struct cuckooflow_config config, const struct scratch *scratch,
                                     const char *flows)
{
	struct cuckooflow_policy *policy = flows ? live_policy_read(scratch, flows) : NULL;

	return policy || !flows ? live_engine_with_policy(config, policy) : NULL;
}

static void *classify_until_stopped(void *context)
{
	struct live_worker *self = context;
	struct cuckooflow_worker *worker = cuckooflow_worker(self->engine, self->number);
	uint8_t verdicts[CUCKOOFLOW_BURST_MAX];
	struct traffic_burst traffic;
	uint64_t state = 0;

	traffic_burst_init(&traffic);
	do {
		double began;
		size_t bin;

		if (self->flows == 0)
			traffic_burst_renew(&traffic, &state, self->number);
		for (unsigned i = 0; self->flows > 0 && i < CUCKOOFLOW_BURST_MAX; i++)
			traffic_frame(traffic.bytes[i], random_below(&state, self->flows),
			              FRAME_IPV4);
		began = clock_seconds();
		cuckooflow_classify(worker, &traffic.burst, verdicts);
		bin = (size_t)((clock_seconds() - began) * 1e9 / TIME_BIN_NANOS);
		self->bins[MIN(bin, TIME_BINS - 1)]++;
		self->bursts++;
	} while (!atomic_load_explicit(&self->stopping, memory_order_relaxed));
	return NULL;
}

bool live_worker_start(struct live_worker *worker, struct cuckooflow *engine, unsigned number,
                       uint32_t flows)
{
	int error;

	memset(worker, 0, sizeof(*worker));
	worker->engine = engine;
	worker->number = number;
	worker->flows = flows;
	error = pthread_create(&worker->thread, NULL, classify_until_stopped, worker);
	if (error)
		report("cannot start a thread: %s", strerror(error));
	return !error;
}

void live_worker_stop(struct live_worker *worker)
{
	atomic_store_explicit(&worker->stopping, true, memory_order_relaxed);
	pthread_join(worker->thread, NULL);
}

double live_worker_percentile(const struct live_worker *worker, double share)
{
	uint64_t bursts = 0;
	unsigned bin = 0;

	while (bin < TIME_BINS && (double)bursts < share * (double)worker->bursts)
		bursts += worker->bins[bin++];
	return bin * TIME_BIN_NANOS / 1e3;
}
