/* SPDX-License-Identifier: BSD-3-Clause */
/* Flows as the engine's caller sees them, and the records that it gets. Control thread only. */
#ifndef ENGINE_RECORDS_H
#define ENGINE_RECORDS_H

#include "engine/internal.h"

/* The result is the engine's own, and holds until the next call. */
const struct cuckooflow_flow *describe_configured(struct cuckooflow *engine, struct flow_ref ref);
/* Completes the copy. */
const struct cuckooflow_flow *describe_learned(struct cuckooflow *engine,
                                               struct learned_copy *copy);
/* The rule of the policy in force that decides it, bans aside. */
uint32_t learned_copy_decision(struct cuckooflow *engine, const struct learned_copy *copy);

/* For a flow that has left, or for CUCKOOFLOW_REASON_ACTIVE one whose record has ended. */
void records_give(struct cuckooflow *engine, const struct cuckooflow_flow *flow,
                  enum cuckooflow_reason reason);
/* Takes up to `count` of each shard's. Returns whether more are waiting. */
bool records_take(struct cuckooflow *engine, uint32_t count);

/* The hooks of the flow table and of ageing. The context is the engine. */
void records_end_flow(void *context, struct flow_ref ref, enum cuckooflow_reason reason);
bool records_end_interim(void *context, struct flow_ref ref);

#endif
