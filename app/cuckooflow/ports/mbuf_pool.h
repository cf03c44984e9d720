/* SPDX-License-Identifier: BSD-3-Clause */
/* The packet buffers of one NUMA node: how many it takes, and whether all came back. */
#ifndef APP_MBUF_POOL_H
#define APP_MBUF_POOL_H

#include "port.h"

/* Vector drivers round a burst down to a multiple of up to this, and so a smaller one to none. */
#define VECTOR_BURST 8U

/* How many packets to ask of a port that reads no file. */
static inline uint16_t live_burst(const struct options *options)
{
	return (uint16_t)RTE_MAX(options->burst, VECTOR_BURST);
}

/* The most mbufs that one lcore's cache may hold. */
static inline uint64_t mbufs_a_cache(const struct options *options)
{
	return 2 * options->mbcache;
}

/* The most mbufs that net_pcap chains for one frame. */
static inline unsigned pcap_mbufs_a_frame(const struct options *options)
{
	/* After the first segment, the driver copies at most 64 KiB. */
	return UINT16_MAX / (unsigned)(options->mbuf_size - RTE_PKTMBUF_HEADROOM) + 2;
}

/* For the ports on `socket`; `parked` is as for ports_start(). Reports why, if it returns NULL. */
struct rte_mempool *mbuf_pool_create(const struct ports *ports, const struct options *options,
                                     int socket, unsigned parked);

/* Warns if any mbuf is still in use. Call once the ports are closed. */
void mbuf_pool_report_leak(const struct rte_mempool *pool);

#endif
