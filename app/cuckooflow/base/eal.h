/* SPDX-License-Identifier: BSD-3-Clause */
/* Starting and stopping DPDK's environment. Each start reports why, if it fails. */
#ifndef APP_EAL_H
#define APP_EAL_H

#include "options.h"

/* With the user's words. Returns an exit status. */
int eal_start(int count, char *words[]);

/*
 * For replay and check: a private EAL with no devices, root, hugepages or files. It takes a fifth
 * of a second, so it starts only if the options call for one of DPDK's libraries.
 */
bool eal_start_if_needed(const struct options *options);

/* Zeroed and aligned to a cache line. It lasts as long as the EAL. Reports why, if NULL. */
void *eal_allocate(size_t size);

/* Does nothing if the EAL is not running. */
void eal_stop(void);

#endif
