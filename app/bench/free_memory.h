/* SPDX-License-Identifier: BSD-3-Clause */
/* How many bytes this machine has to spare. */
#ifndef BENCH_FREE_MEMORY_H
#define BENCH_FREE_MEMORY_H

/* Within this container's limit, if there is one. Infinite if the kernel does not say. */
double memory_available(void);
double hugepage_memory_available(void);

#endif
