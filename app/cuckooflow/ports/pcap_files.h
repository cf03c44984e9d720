/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The files behind net_pcap ports. The driver tells us neither their link type nor why a read or
 * a write failed, and it empties an output as soon as it is probed. So we look at them ourselves,
 * before the EAL starts and again after a read error or the stop.
 */
#ifndef APP_PCAP_FILES_H
#define APP_PCAP_FILES_H

#include <rte_ethdev.h>
#include <rte_kvargs.h>
#include <rte_mbuf_dyn.h>

#include "base/output_file.h"
#include "packet/parse.h"

#define PCAP_QUEUES_MAX 16U

struct pcap_input {
	const char *path;
	enum cuckooflow_link link;
	int pipe; /* 0 unless it is one; it is kept open until the driver has it */
};

struct pcap_vdev {
	char name[RTE_ETH_NAME_MAX_LEN];
	struct rte_kvargs *arguments; /* owns the paths */
	struct pcap_input inputs[PCAP_QUEUES_MAX];
	const char *outputs[PCAP_QUEUES_MAX];
	unsigned input_count;
	unsigned output_count;
	bool loops; /* infinite_rx */
	bool only_writes; /* it has no file or interface to read */
	uint64_t looped_packets; /* each holds an mbuf for the whole run */
};

struct pcap_files {
	struct pcap_vdev vdevs[CUCKOOFLOW_PORTS_MAX];
	unsigned count;
	struct file_use uses[CUCKOOFLOW_PORTS_MAX * RTE_KVARGS_MAX];
	size_t use_count;
};

/* Finds the files among the EAL's words, and checks them. Begin with all zero, and free it. */
bool pcap_files_inspect(struct pcap_files *files, const struct options *options, int count,
                        char *words[]);
/* Once the EAL has started, lets go of the pipes, so that each can end. */
void pcap_files_let_go(const struct pcap_files *files);
void pcap_files_free(struct pcap_files *files);

/* NULL unless the port is a net_pcap with files. */
const struct pcap_vdev *pcap_files_find(const struct pcap_files *files, const char *port_name);

/* The most mbufs that net_pcap chains for one frame. After the first, it copies at most 64 KiB. */
static inline unsigned pcap_mbufs_a_frame(const struct options *options)
{
	return UINT16_MAX / (unsigned)(options->mbuf_size - RTE_PKTMBUF_HEADROOM) + 2;
}

/* The capture's time of a packet, in microseconds, from the mbuf field at `offset`. */
static inline uint64_t pcap_mbuf_time(const struct rte_mbuf *mbuf, int offset)
{
	int64_t time = *(const int64_t *)(const void *)((const char *)mbuf + offset);

	/* libpcap reads pcap's unsigned seconds as signed, which goes wrong from 2038. */
	if (time < 0)
		time += (int64_t)1000000 << 32;
	return (uint64_t)time;
}

/* Reads the inputs again, to report why the driver could not. */
void pcap_vdev_explain_read_errors(const struct pcap_vdev *vdev);
/* For a stopped port: reports any output that was not written in full. */
bool pcap_vdev_verify_outputs(const struct pcap_vdev *vdev, uint16_t port);

#endif
