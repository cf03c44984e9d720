/* SPDX-License-Identifier: BSD-3-Clause */
/* A thread that looks up and counts as a worker does, and times every burst. */
#ifndef BENCH_TIMED_READER_H
#define BENCH_TIMED_READER_H

#include <pthread.h>

#include "flow/flow_reader.h"

#define TIME_BIN_NANOS 20U
#define TIME_BINS 500000U /* the last takes all from 10 ms up */

struct timed_reader {
	/* Constant while it runs. */
	const struct flow_table *table;
	uint32_t flows;
	pthread_t thread;

	/* Stored by the control thread. */
	_Atomic unsigned side;
	_Atomic bool stopping;

	/* The thread's own, until it has stopped. */
	_Alignas(64) uint64_t bursts;
	uint64_t wrong_bursts;
	uint32_t bins[TIME_BINS];
};

/*
 * It is reader 0 of the table, and asks for the numbered IPv4 keys below `flows`, which must stay.
 * Says why if it fails.
 */
bool timed_reader_start(struct timed_reader *reader, const struct flow_table *table,
                        uint32_t flows);
/* Returns false, having said why, if it missed a flow or timed nothing. */
bool timed_reader_stop(struct timed_reader *reader);

/* A changeover's `publish` hook. */
void timed_reader_publish(void *context, unsigned side, bool in_transition);

/* The microseconds within which `share` of the bursts ended. */
double timed_reader_percentile(const struct timed_reader *reader, double share);

#endif
