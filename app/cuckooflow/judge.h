/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Gets the packets of captures their verdicts, from the engine of `replay` or the two of `diff`.
 * One thread reads the captures, and takes turns as each engine's worker and control thread.
 */
#ifndef APP_JUDGE_H
#define APP_JUDGE_H

#include "capture/merge.h"
#include "diff/changes.h"
#include "instance/waiting_room.h"
#include "report/run_report.h"

/* Begin with `take`, `wants_details` and all else zero. It may be the first member of more. */
struct judge {
	/*
	 * Gets each packet once, a fragment that waited out of turn, with `verdicts` and `details`
	 * filled in. Returns whether to go on.
	 */
	bool (*take)(struct judge *judge, const struct capture_packet packets[], unsigned count);
	bool wants_details;

	struct capture_merge captures;
	unsigned sides;
	struct instance instances[SIDES];
	struct run_report reports[SIDES]; /* only the last side's is written */
	uint8_t verdicts[SIDES][CUCKOOFLOW_BURST_MAX];
	struct cuckooflow_detail details[SIDES][CUCKOOFLOW_BURST_MAX];

	bool has_failed;
	struct waiting_room room;
	struct waiting_packet taken[WAITING_PLACES];
};

/* `fresh` is NULL in a replay. Reports why, if it fails. Close it either way. */
bool judge_open(struct judge *judge, const struct options *old, const struct options *fresh);
/* From the instances' start to their finish. Returns whether every packet was read and taken. */
bool judge_run(struct judge *judge);
void judge_close(struct judge *judge);

#endif
