/* SPDX-License-Identifier: BSD-3-Clause */
/* Unpacks gzip, zstd, xz, bzip2 and lz4. Its stream ends well only if every byte was sound. */
#ifndef TEXT_DECOMPRESSOR_H
#define TEXT_DECOMPRESSOR_H

#include <stdbool.h>

#include "byte_source.h"

#define COMPRESSION_MAGIC_SIZE 4U
#define DECOMPRESSOR_BLOCK_SIZE 65536U

struct decompressor;

bool is_compressed(const void *start, size_t size);

/*
 * `start` is what has been read from the source already: at most a block, which is_compressed().
 * Returns NULL when out of memory.
 */
struct decompressor *decompressor_create(struct byte_source source, const void *start, size_t size,
                                         struct read_failure *failure);
void decompressor_free(struct decompressor *self);

/* Returns 0 at the end. If that came too early, `failure` says why, unless the source has. */
size_t decompressor_read(struct decompressor *self, void *buffer, size_t size);

#endif
