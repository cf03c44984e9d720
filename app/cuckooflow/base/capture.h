/* SPDX-License-Identifier: BSD-3-Clause */
/* Opening a capture with libpcap, and telling its user what to do when that fails. */
#ifndef APP_CAPTURE_H
#define APP_CAPTURE_H

#include <pcap/pcap.h>

#include "packet/parse.h"

struct capture {
	const char *path;
	pcap_t *pcap;
	enum cuckooflow_link link;
	bool in_nanoseconds; /* what the tv_usec of its packets holds */
	uint64_t packets; /* read so far */
};

/* "-" is stdin. Reports why, if it cannot. */
bool capture_open(struct capture *capture, const char *path);
void capture_close(struct capture *capture);

/* Returns 1 with a packet, 0 at the end, or -1 for capture_report_failure(). */
int capture_next(struct capture *capture, struct pcap_pkthdr **header, const uint8_t **data);
void capture_report_failure(const struct capture *capture);

/* A packet's time in microseconds since 1970. */
uint64_t capture_time(const struct capture *capture, const struct pcap_pkthdr *header);

#endif
