/* SPDX-License-Identifier: BSD-3-Clause */
/* Why a packet got its verdict, from the engine's detail of it. For the control thread. */
#ifndef APP_TRACE_REASON_H
#define APP_TRACE_REASON_H

#include <cuckooflow.h>

/* Its texts are the engine's, and valid until the next call that takes the engine. */
struct reason {
	uint8_t verdict;
	enum cuckooflow_cause cause;
	const char *decided_by; /* NULL if it is not IP, malformed or invalid */
	/* Its `line` is 0, and its `label` NULL, where that is no longer known. */
	struct cuckooflow_decider decider;
	uint32_t mitigation; /* its id, or 0 */
};

/* `port` is what `in_port` matched, and `reloads` is the engine's statistic as it is now. */
struct reason reason_find(struct cuckooflow *engine, uint64_t reloads,
                          const struct cuckooflow_detail *detail, uint32_t port);

/* As in "drop by rule rules.csv:3, label ssh", safe to show. Free it. NULL when out of memory. */
char *reason_comment(const struct reason *reason);

/* pass, forward or drop. */
const char *verdict_name(uint8_t verdict);
/* The same, but forward has its port. */
#define VERDICT_TEXT_SIZE 16
const char *format_verdict(char text[VERDICT_TEXT_SIZE], uint8_t verdict);

#endif
