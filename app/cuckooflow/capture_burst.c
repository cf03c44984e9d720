/* SPDX-License-Identifier: BSD-3-Clause */
#include "capture_burst.h"

#include <stdlib.h>

#include "base/stop_signal.h"
#include "text/text.h"

static bool keep(struct capture_burst *burst, const struct pcap_pkthdr *header, const uint8_t *data)
{
	unsigned i = burst->count;

	if (burst->buffer_sizes[i] <= header->caplen) {
		free(burst->buffers[i]);
		burst->buffer_sizes[i] = (size_t)header->caplen + 1;
		burst->buffers[i] = malloc(burst->buffer_sizes[i]);
	}
	if (!burst->buffers[i]) {
		report(OUT_OF_MEMORY);
		return false;
	}
	burst->headers[i] = *header;
	burst->frames[i] = (struct cuckooflow_frame){
		memcpy(burst->buffers[i], data, header->caplen), header->caplen, header->len};
	return true;
}

int capture_burst_read(struct capture_burst *burst, struct capture *capture)
{
	for (burst->count = 0; burst->count < CUCKOOFLOW_BURST_MAX; burst->count++) {
		struct pcap_pkthdr *header;
		const uint8_t *data;
		int result = stop_requested() ? -1 : capture_next(capture, &header, &data);

		if (result <= 0)
			return result;
		burst->times[burst->count] = capture_time(capture, header);
		if (!keep(burst, header, data))
			return -1;
	}
	return 1;
}

void capture_burst_free(struct capture_burst *burst)
{
	for (unsigned i = 0; i < CUCKOOFLOW_BURST_MAX; i++)
		free(burst->buffers[i]);
}
