/* SPDX-License-Identifier: BSD-3-Clause */
/* IPv4 flows in libcuckoo's C++ map, behind a C interface. */
#ifndef BENCH_LIBCUCKOO_MAP_H
#define BENCH_LIBCUCKOO_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct libcuckoo_map;

/* These two return NULL or false when out of memory. */
struct libcuckoo_map *libcuckoo_map_create(size_t flows);
bool libcuckoo_map_add(struct libcuckoo_map *map, const void *key, bool drops);
void libcuckoo_map_destroy(struct libcuckoo_map *map);

/* Looks up and counts a burst of packed keys. Gives the masks of the hits and the drops. */
uint64_t libcuckoo_map_take(struct libcuckoo_map *map, const uint8_t *keys, uint64_t time,
                            uint32_t bytes, uint64_t *drops);

#ifdef __cplusplus
}
#endif

#endif
