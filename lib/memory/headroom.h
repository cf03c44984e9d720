/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Whether this process may take more memory, under its resource limits and those of its cgroups.
 * Whatever grows with the traffic or the input asks first, and so stops short of a reserve. That
 * keeps the kernel from killing the process, and leaves enough for a command or a save.
 *
 * Contract: any thread may call these. They share nothing.
 */
#ifndef MEMORY_HEADROOM_H
#define MEMORY_HEADROOM_H

#include <stdbool.h>
#include <stddef.h>

/* It reads several files, so ask for large amounts only. */
bool memory_has_room(size_t size);

/* While it is open, this thread may use most of the reserve too. */
void memory_open_reserve(bool open);

#endif
