/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The packet path between receiving and sending: look up, count, decide. Workers and replay both
 * run exactly this.
 *
 * Contract: a classifier belongs to one thread, which is online in the flow table's `grace`
 * during classifier_judge(). Any thread may call classifier_add_stats().
 */
#ifndef APP_CLASSIFIER_H
#define APP_CLASSIFIER_H

#include "flow/flow_reader.h"
#include "keeper.h"
#include "stats/stats.h"

#define BATCH_MAX CUCKOO_BURST_MAX

/* Where a packet goes: a port number, or one of these. */
#define FATE_PASS ACTION_PORTS_MAX
#define FATE_DROP (ACTION_PORTS_MAX + 1)

enum outcome {
	OUTCOME_HIT,
	OUTCOME_MISS,
	OUTCOME_NON_IP,
	OUTCOME_MALFORMED,
	OUTCOMES
};
enum verdict {
	VERDICT_PASSED,
	VERDICT_FORWARDED,
	VERDICT_DROPPED,
	VERDICTS
};

struct batch {
	struct packet packets[BATCH_MAX];
	uint8_t fates[BATCH_MAX];
	unsigned count;
	uint32_t came_from; /* the port, as a mask; 0 in replay */
};

struct classifier {
	/* Constant. */
	_Alignas(64) const struct options *options;
	const struct action *actions;
	struct mailbox *mailbox;
	unsigned number;
	bool shared; /* other workers count on the same flows */
	bool on_files; /* time is the capture's, and waiting for the control thread is allowed */
	bool announces; /* the control thread wants to know when a record opens */
	uint64_t shortest_timeout; /* FLOW_NEVER if there is none */

	/* Owner only. */
	struct fragment_cache *fragments;
	struct flow_reader reader;
	uint64_t unreported_deadline; /* of what was posted since the last call */

	/*
	 * Written by the owner, relaxed. Each packet is in one cell of the matrix, so the sums by
	 * outcome and by verdict agree in every snapshot, with no lock.
	 */
	_Atomic uint64_t packets[OUTCOMES][VERDICTS];
	_Atomic uint64_t bytes;
	_Atomic uint64_t fragments_unmatched;
	_Atomic uint64_t learn_refused;
	_Atomic uint64_t tx_failed;
	_Atomic uint64_t tx_oversize;
};

/* For worker `number`. Returns false when out of memory. */
bool classifier_init(struct classifier *classifier, const struct options *options,
                     struct keeper *keeper, unsigned number);
void classifier_free(struct classifier *classifier);

/* Counts the batch's parsed packets and fills in their fates. */
void classifier_judge(struct classifier *classifier, struct batch *batch);

void classifier_add_stats(const struct classifier *classifier, struct stats *stats);

#endif
