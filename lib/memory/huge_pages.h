/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Memory for large tables, on huge pages wherever they can be had. With 4 KiB pages, nearly
 * every lookup would also miss the TLB.
 */
#ifndef MEMORY_HUGE_PAGES_H
#define MEMORY_HUGE_PAGES_H

#include <cuckoo/common.h>

#define NUMA_NODE_ANY (-1)

/*
 * From DPDK's hugepages if the EAL runs on them, else transparent ones; on NUMA `node` if that has
 * room. It needs no EAL.
 */
struct cuckoo_allocator huge_page_allocator(int node);
/* Never from DPDK's, for what workers do not read. Pages are zeroed as they are first touched. */
extern const struct cuckoo_allocator transparent_page_allocator;

bool eal_is_running(void);
bool eal_has_huge_pages(void);

/* A place for DPDK's own libraries to allocate from. */
struct dpdk_heap {
	int socket; /* to pass to them */
	char name[24]; /* empty for a NUMA node */
	void *memory;
	size_t size;
};

/*
 * Under --no-huge the EAL's heap is small and never gets huge pages, so this adds one of `size`
 * bytes that does, all resident at once. Otherwise it just names NUMA `node`, or the main
 * lcore's if that has no memory. Fails with -ENOMEM.
 */
int dpdk_heap_create(struct dpdk_heap *heap, size_t size, int node);
void dpdk_heap_destroy(struct dpdk_heap *heap);
/* The bytes that DPDK has in use. A NUMA node has other users, so only a difference has meaning. */
size_t dpdk_heap_used(const struct dpdk_heap *heap);

#endif
