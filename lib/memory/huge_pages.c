/* SPDX-License-Identifier: BSD-3-Clause */
#include "memory/huge_pages.h"

#include <errno.h>
#include <limits.h>
#include <linux/mempolicy.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <rte_eal.h>
#include <rte_lcore.h>
#include <rte_malloc.h>

#include "memory/headroom.h"

#define HUGE_PAGE ((size_t)2 << 20)
#define WORTH_A_HUGE_PAGE (HUGE_PAGE / 8)

/* What the allocator holds on each node. Any thread adds to it. Its cells name a node, too. */
static atomic_size_t bytes_on_node[RTE_MAX_NUMA_NODES];

bool eal_is_running(void)
{
	return rte_lcore_count() > 0;
}

bool eal_has_huge_pages(void)
{
	return eal_is_running() && rte_eal_has_hugepages();
}

static void *map_transparent(size_t size, int node)
{
	size_t whole = RTE_ALIGN_CEIL(size, HUGE_PAGE);
	char *mapped = MAP_FAILED;
	size_t lead;

	if (memory_has_room(whole))
		mapped = mmap(NULL, whole + HUGE_PAGE, PROT_READ | PROT_WRITE,
		              MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (mapped == MAP_FAILED)
		return NULL;
	/* Only an aligned range can become a huge page. */
	lead = -(uintptr_t)mapped % HUGE_PAGE;
	if (lead > 0)
		munmap(mapped, lead);
	munmap(mapped + lead + whole, HUGE_PAGE - lead);
	madvise(mapped + lead, whole, MADV_HUGEPAGE);
	if (node >= 0 && node < LONG_BIT)
		syscall(SYS_mbind, mapped + lead, whole, MPOL_PREFERRED,
		        &(unsigned long){1UL << node}, LONG_BIT + 1, 0);
	return mapped + lead;
}

static int node_of(void *context)
{
	return context ? (int)((atomic_size_t *)context - bytes_on_node) : NUMA_NODE_ANY;
}

static void *allocate_transparent(void *context, size_t size)
{
	void *memory;

	if (size >= WORTH_A_HUGE_PAGE)
		return map_transparent(size, node_of(context));
	memory = aligned_alloc(RTE_CACHE_LINE_SIZE, RTE_CACHE_LINE_ROUNDUP(size));
	return memory ? memset(memory, 0, size) : NULL;
}

static void release_transparent(void *context, void *memory, size_t size)
{
	(void)context;
	if (size >= WORTH_A_HUGE_PAGE)
		munmap(memory, RTE_ALIGN_CEIL(size, HUGE_PAGE));
	else
		free(memory);
}

const struct cuckoo_allocator transparent_page_allocator = {allocate_transparent,
                                                            release_transparent, NULL};

static atomic_size_t *tally_of(const void *memory)
{
	return &bytes_on_node[rte_mem_virt2memseg_list(memory)->socket_id];
}

static void *allocate(void *context, size_t size)
{
	void *memory;

	if (size < WORTH_A_HUGE_PAGE || !eal_has_huge_pages())
		return allocate_transparent(context, size);
	memory = rte_zmalloc_socket("flows", size, RTE_CACHE_LINE_SIZE, node_of(context));
	if (!memory && context)
		memory = rte_zmalloc("flows", size, RTE_CACHE_LINE_SIZE);
	if (memory)
		*tally_of(memory) += size;
	return memory;
}

static void release(void *context, void *memory, size_t size)
{
	if (size < WORTH_A_HUGE_PAGE || !eal_has_huge_pages()) {
		release_transparent(context, memory, size);
		return;
	}
	*tally_of(memory) -= size;
	rte_free(memory);
}

struct cuckoo_allocator huge_page_allocator(int node)
{
	bool exists = node >= 0 && node < RTE_MAX_NUMA_NODES;

	return (struct cuckoo_allocator){allocate, release, exists ? &bytes_on_node[node] : NULL};
}

static int add_memory(struct dpdk_heap *heap, size_t size, int node)
{
	size_t whole = RTE_ALIGN_CEIL(size, HUGE_PAGE);
	void *memory = map_transparent(whole, node);

	if (!memory)
		return -ENOMEM;
	if (rte_malloc_heap_memory_add(heap->name, memory, whole, NULL, 0, HUGE_PAGE) != 0) {
		munmap(memory, whole);
		return -ENOMEM;
	}
	heap->memory = memory;
	heap->size = whole;
	return 0;
}

/* Not rte_socket_id(), which names no node on a thread that the EAL did not start. */
static int node_with_memory(int node)
{
	void *trial = node >= 0 ? rte_malloc_socket(NULL, HUGE_PAGE / 2, 0, node) : NULL;
	bool has_memory = trial != NULL;

	rte_free(trial);
	return has_memory ? node : (int)rte_lcore_to_socket_id(rte_get_main_lcore());
}

int dpdk_heap_create(struct dpdk_heap *heap, size_t size, int node)
{
	static atomic_uint heaps_made;

	*heap = (struct dpdk_heap){0};
	if (eal_has_huge_pages()) {
		heap->socket = node_with_memory(node);
		return 0;
	}
	snprintf(heap->name, sizeof(heap->name), "cuckooflow%u", heaps_made++);
	if (rte_malloc_heap_create(heap->name) != 0 || add_memory(heap, size, node) != 0) {
		dpdk_heap_destroy(heap);
		return -ENOMEM;
	}
	heap->socket = rte_malloc_heap_get_socket(heap->name);
	return 0;
}

void dpdk_heap_destroy(struct dpdk_heap *heap)
{
	if (*heap->name == '\0')
		return;
	if (heap->memory) {
		rte_malloc_heap_memory_remove(heap->name, heap->memory, heap->size);
		munmap(heap->memory, heap->size);
	}
	rte_malloc_heap_destroy(heap->name);
	*heap = (struct dpdk_heap){0};
}

size_t dpdk_heap_used(const struct dpdk_heap *heap)
{
	struct rte_malloc_socket_stats stats;

	if (rte_malloc_get_socket_stats(heap->socket, &stats) != 0)
		return 0;
	/* The flow table may grow on the same node while another thread builds a list. */
	return stats.heap_allocsz_bytes - (*heap->name ? 0 : bytes_on_node[heap->socket]);
}
