/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Prints the flows of a capture, with libcuckooflow. It needs no root or hugepages.
 *
 *     cc -o flows flows.c $(pkg-config --cflags --libs cuckooflow libpcap)
 *     ./flows capture.pcap
 */
#include <arpa/inet.h>
#include <inttypes.h>
#include <stdlib.h>

#include <cuckooflow.h>
#include <pcap/pcap.h>

/* The engine calls this when a flow ends, and for all that are left in cuckooflow_finish(). */
static void print_record(void *out, const struct cuckooflow_flow *flow,
                         enum cuckooflow_reason reason)
{
	const struct cuckooflow_key *key = &flow->key;
	int family = key->ip_version == 4 ? AF_INET : AF_INET6;
	char src[INET6_ADDRSTRLEN];
	char dst[INET6_ADDRSTRLEN];

	(void)reason;
	fprintf(out, "%u,%s,%u,%s,%u,%" PRIu64 ",%" PRIu64 "\n", key->proto,
	        inet_ntop(family, key->src, src, sizeof(src)), key->sport,
	        inet_ntop(family, key->dst, dst, sizeof(dst)), key->dport, flow->record.packets,
	        flow->record.bytes);
}

/* libpcap has one frame at a time. A program that has more passes up to 256, which is faster. */
static bool classify_capture(struct cuckooflow_worker *worker, pcap_t *capture,
                             enum cuckooflow_link link)
{
	struct cuckooflow_frame frame;
	uint64_t time;
	const struct cuckooflow_burst burst = {.size = sizeof(burst),
	                                       .frames = &frame,
	                                       .times = &time,
	                                       .count = 1,
	                                       .link = link,
	                                       .may_be_sliced = true};
	uint8_t verdicts[CUCKOOFLOW_BURST_MAX];
	struct pcap_pkthdr *header;
	int status;

	while ((status = pcap_next_ex(capture, &header, &frame.data)) == 1) {
		frame.size = header->caplen;
		frame.wire_size = header->len;
		time = (uint64_t)header->ts.tv_sec * 1000000 + (uint64_t)header->ts.tv_usec;
		cuckooflow_classify(worker, &burst, verdicts);
	}
	if (status == PCAP_ERROR)
		fprintf(stderr, "%s\n", pcap_geterr(capture));
	return status != PCAP_ERROR;
}

static bool print_flows(pcap_t *capture)
{
	/* With no clock the engine is offline: it keeps time by the frames, and needs no threads.
	 */
	const struct cuckooflow_config config = {.size = sizeof(config),
	                                         .learn = true,
	                                         .on_record = print_record,
	                                         .context = stdout};
	struct cuckooflow *engine;
	enum cuckooflow_link link;
	char *message;
	bool done = false;

	if (!cuckooflow_link_of(pcap_datalink(capture), &link)) {
		fprintf(stderr, "link type %d cannot be parsed\n", pcap_datalink(capture));
		return false;
	}
	if (cuckooflow_create(&config, NULL, &engine, &message) == 0 &&
	    cuckooflow_start(engine, &message) == 0) {
		puts("proto,src,sport,dst,dport,packets,bytes");
		done = classify_capture(cuckooflow_worker(engine, 0), capture, link);
		cuckooflow_finish(engine);
	} else {
		fprintf(stderr, "%s\n", message ? message : "out of memory");
		free(message);
	}
	cuckooflow_destroy(engine);
	return done;
}

int main(int argc, char *argv[])
{
	char problem[PCAP_ERRBUF_SIZE];
	pcap_t *capture;
	bool done;

	if (argc != 2) {
		fprintf(stderr, "usage: %s CAPTURE\n", argv[0]);
		return 2;
	}
	capture = pcap_open_offline(argv[1], problem);
	if (!capture) {
		fprintf(stderr, "%s\n", problem);
		return EXIT_FAILURE;
	}
	done = print_flows(capture);
	pcap_close(capture);
	return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
