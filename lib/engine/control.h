/* SPDX-License-Identifier: BSD-3-Clause */
/* What the parts of the control thread's work ask of each other. Each uses only those above it. */
#ifndef ENGINE_CONTROL_H
#define ENGINE_CONTROL_H

#include "engine/internal.h"
#include "formats/flows_file.h"
#include "text/text.h"

/* It is checked as a whole before any of it takes effect. */
struct cuckooflow_policy {
	struct flow_list flows;
	struct policy misses;
};

/* message.c: errors as values */

/* Sets `*message`, unless `message` is NULL, and returns `error`. */
int fail(char **message, int error, const char *format, ...) PRINTF_LIKE(3, 4);
/* The same with the usual words for `error`, or with no message for 0. */
int conclude(char **message, int error);

/* Under this soname each has had one size, so any other is unset, or from a newer header. */
#define IS_SIZED(given) ((given)->size == sizeof(*(given)))
#define UNSIZED_PROBLEM "a structure's size is not known to this library; set it to its sizeof"
#define NEEDS_DPDK " need DPDK; call cuckooflow_start_dpdk() or rte_eal_init() first"

/* config.c */

/* Fails with -EINVAL. */
int engine_config_read(struct engine_config *config, const struct cuckooflow_config *given,
                       char **message);

/* records.c: flows as the engine's caller sees them */

/* The result is the engine's own, and holds until the next call. */
const struct cuckooflow_flow *describe_configured(struct cuckooflow *engine, struct flow *flow);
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
/* For the flows that the shards have `found` and removed, of so many. Returns their number. */
unsigned records_give_found(struct cuckooflow *engine, unsigned count);

/* The hooks of the flow table and of ageing. The context is the engine. */
void records_end_flow(void *context, struct flow *flow, enum cuckooflow_reason reason);
bool records_end_interim(void *context, struct flow *flow);

/* flows.c: where configured and learned flows meet. Keys are as the tables have them. */

/* `settings` borrows the action and the label. Fails with -EINVAL. */
int flows_read_settings(const struct cuckooflow_action *action, const char *label, uint32_t ports,
                        struct flow_settings *settings, char **message);
/* A learned flow that becomes a configured one keeps what the settings do not give. */
void flows_keep_settings(struct cuckooflow *engine, const struct learned_copy *learned,
                         struct flow_settings *settings);
/*
 * Once no worker can miss these new flows, they take the place and the counts of the learned ones
 * with their keys. Returns how many did, or -ENOMEM.
 */
int flows_adopt(struct cuckooflow *engine, const struct flow_key keys[], struct flow *const heirs[],
                unsigned count);
/* Has a bounded number of learned flows make room for configured ones. Returns whether any did. */
bool flows_shed(struct cuckooflow *engine);
/* As a shard has it. */
uint64_t flows_scope_of(const struct cuckooflow *engine, const struct cuckooflow_flow *flow);

/* changeover.c */

/* Frees what one holds, at its end or when the engine is destroyed in its midst. */
void changeover_release(struct cuckooflow *engine);
/* A whole reload at once, before workers run. Fails with -ENOSPC or -ENOMEM. */
int changeover_at_start(struct cuckooflow *engine, struct cuckooflow_policy *policy);

/* bans.c */

/* Ends a bounded share of those that are due by the engine's clock. Returns whether more are. */
bool bans_expire(struct cuckooflow *engine);

/* mitigations.c */

/* One rule that has these prefixes in a column, or none if there are none. */
int prefixes_compile(const struct cuckooflow *engine, const char *column,
                     const struct cuckooflow_prefix prefixes[], size_t count, struct rules *rule,
                     char **message);

/* Returns false when out of memory. */
bool mitigations_make_challenger(struct cuckooflow *engine);
/* As cuckooflow_mitigate(), for a mitigation that may be an incident's. */
int mitigations_put(struct cuckooflow *engine, struct cuckooflow_mitigation *given, char **message);
/* NULL if there is none. */
struct mitigation *mitigations_find(struct mitigations *self, uint32_t id);
void mitigations_expire(struct cuckooflow *engine, uint64_t now);
void mitigations_free(struct mitigations *self);

/* floods.c */

/* Sets the engine's `floods` if its configuration asks for any, and gives workers samplers. */
int floods_create(struct cuckooflow *engine, char **message);
void floods_free(struct floods *floods);
/* An offline engine that follows no connections has another do so, for this alone. Or NULL. */
struct cuckooflow *floods_witness(const struct floods *floods);
/* Once the workers have stopped. */
void floods_finish(struct floods *floods);
void floods_add_stats(const struct floods *floods, struct cuckooflow_stats *stats);

#endif
