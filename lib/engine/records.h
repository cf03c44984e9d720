/* SPDX-License-Identifier: BSD-3-Clause */
/* Flows as the engine's caller sees them, and the records that it gets. Control thread only. */
#ifndef ENGINE_RECORDS_H
#define ENGINE_RECORDS_H

#include "engine/internal.h"

/* The result is the engine's own, and holds until the next of these calls. */
const struct cuckooflow_flow *describe_flow(struct cuckooflow *engine, struct flow_ref ref);

/* The hooks of the flow table and of ageing. The context is the engine. */
void records_end_flow(void *context, struct flow_ref ref, enum cuckooflow_reason reason);
bool records_end_interim(void *context, struct flow_ref ref);

#endif
