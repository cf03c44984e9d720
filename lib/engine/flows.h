/* SPDX-License-Identifier: BSD-3-Clause */
/* Where configured and learned flows meet. Control thread only. */
#ifndef ENGINE_FLOWS_H
#define ENGINE_FLOWS_H

#include "engine/internal.h"

/* A learned flow that becomes a configured one keeps what the settings do not give. */
void flows_inherit(struct cuckooflow *engine, const struct learned_copy *learned,
                   struct flow_settings *settings);
/* And once no worker can miss that one, it gives it its counts. Returns false when out of memory.
 */
bool flows_adopt(struct cuckooflow *engine, struct flow_ref ref,
                 const struct learned_copy *learned);
/* Has a bounded number of learned flows make room for configured ones. Returns whether any did. */
bool flows_shed(struct cuckooflow *engine);
/* Deletes the learned flows that shards_fetch() finds, and gives their last records. */
void flows_end_learned(struct cuckooflow *engine, const struct flow_key keys[],
                       const uint64_t scopes[], unsigned count);

/* For a flow that another engine described. `settings` borrows from it. Fails with -EINVAL. */
int flows_check_saved(const struct cuckooflow *engine, const struct cuckooflow_flow *saved,
                      struct flow_key *key, struct flow_settings *settings, char **message);
/* The entry for such a flow, but for its counts. */
void flows_revive(struct cuckooflow *engine, const struct flow_key *key,
                  const struct cuckooflow_flow *saved, struct learned_flow *fresh);
/* As a shard has it. */
uint64_t flows_scope_of(const struct cuckooflow *engine, const struct cuckooflow_flow *flow);

#endif
