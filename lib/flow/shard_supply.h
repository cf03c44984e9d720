/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A shard's memory. The control thread keeps it ahead of the owner's need, and so makes all these
 * calls, whoever owns the shard.
 */
#ifndef FLOW_SHARD_SUPPLY_H
#define FLOW_SHARD_SUPPLY_H

#include "flow/shard.h"

/* The shard starts as zero. With room for `capacity` IPv4 flows; false when out of memory. */
bool shard_init(struct shard *shard, const struct shard_config *config,
                struct shard_commons *commons, size_t capacity);
/* Also after a failure. */
void shard_free(struct shard *shard);

/* Does what the memory allows. Returns whether the owner has a larger index to move to. */
bool shard_supply(struct shard *shard);

static inline size_t shard_count(const struct shard *shard)
{
	return (size_t)relaxed_load(&shard->tables[FAMILY_IPV4].entries.count) +
	       relaxed_load(&shard->tables[FAMILY_IPV6].entries.count);
}

/* Adds its part. */
void shard_add_stats(const struct shard *shard, struct cuckooflow_stats *stats);

#endif
