/* SPDX-License-Identifier: BSD-3-Clause */
/* Gets the packets of captures their verdicts, from the engine of `replay` or the two of `diff`. */
#ifndef APP_JUDGE_H
#define APP_JUDGE_H

#include "capture/merge.h"
#include "diff/changes.h"
#include "instance/instance.h"
#include "report/timeline.h"

struct judgement {
	const struct capture_packet *packets;
	unsigned count;
	uint8_t verdicts[SIDES][CUCKOOFLOW_BURST_MAX];
	struct cuckooflow_detail details[SIDES][CUCKOOFLOW_BURST_MAX];
};

struct judge {
	const struct instance *instances[SIDES]; /* the second may be NULL */
	struct timeline *timelines[SIDES]; /* or NULL */
	bool wants_details;
	/* Gets each packet once, a fragment that waited out of turn. Returns whether to go on. */
	bool (*take)(void *context, const struct judgement *judgement);
	void *context;
};

/* Returns whether every packet was read and taken. */
bool judge_captures(const struct judge *judge, struct capture_merge *captures);

#endif
