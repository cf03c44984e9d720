/* SPDX-License-Identifier: BSD-3-Clause */
/* A burst of a capture's packets. They are copies, since libpcap keeps only the latest. */
#ifndef APP_CAPTURE_BURST_H
#define APP_CAPTURE_BURST_H

#include "base/capture.h"

/* All zero is an empty burst. */
struct capture_burst {
	unsigned count;
	struct pcap_pkthdr headers[CUCKOOFLOW_BURST_MAX];
	struct cuckooflow_frame frames[CUCKOOFLOW_BURST_MAX];
	uint64_t times[CUCKOOFLOW_BURST_MAX];
	uint8_t *buffers[CUCKOOFLOW_BURST_MAX];
	size_t buffer_sizes[CUCKOOFLOW_BURST_MAX];
};

/*
 * Returns 1 if more may follow, 0 at the end, and -1 on a failure or a stop signal. The burst holds
 * what was read in any case.
 */
int capture_burst_read(struct capture_burst *burst, struct capture *capture);
void capture_burst_free(struct capture_burst *burst);

#endif
