/* SPDX-License-Identifier: BSD-3-Clause */
#include "base.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static void *libc_allocate(void *context, size_t size)
{
	void *block = aligned_alloc(CUCKOO_LINE, (size + CUCKOO_LINE - 1) & -(size_t)CUCKOO_LINE);

	(void)context;
	return block ? memset(block, 0, size) : NULL;
}

static void libc_release(void *context, void *block, size_t size)
{
	(void)context;
	(void)size;
	free(block);
}

int cuckoo_memory_init(struct cuckoo_memory *memory, const struct cuckoo_allocator *allocator)
{
	if (!allocator->allocate != !allocator->release)
		return -EINVAL;
	*memory = (struct cuckoo_memory){.allocator = *allocator};
	if (!allocator->allocate)
		memory->allocator = (struct cuckoo_allocator){libc_allocate, libc_release, NULL};
	return 0;
}

void *cuckoo_allocate(struct cuckoo_memory *memory, size_t size)
{
	void *block = memory->allocator.allocate(memory->allocator.context, size);

	if (block)
		memory->bytes += size;
	return block;
}

void cuckoo_release(struct cuckoo_memory *memory, void *block, size_t size)
{
	if (!block)
		return;
	memory->bytes -= size;
	memory->allocator.release(memory->allocator.context, block, size);
}

size_t cuckoo_slack(size_t capacity)
{
	size_t root = 1;

	/* The load at the first refusal spreads with the square root of the size. */
	while (root * root < capacity)
		root += root / 8 + 1;
	return 2 * root + 8;
}
