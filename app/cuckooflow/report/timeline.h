/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Traffic by verdict over time, and drops by decider, in a bounded number of equal buckets that
 * widen as the span grows. Times are microseconds since 1970, and may come in any order.
 */
#ifndef APP_REPORT_TIMELINE_H
#define APP_REPORT_TIMELINE_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#define TIMELINE_BUCKETS 400U
#define TIMELINE_DROPPERS 64U

enum timeline_verdict {
	TIMELINE_PASSED,
	TIMELINE_FORWARDED,
	TIMELINE_DROPPED,
	TIMELINE_VERDICTS
};

extern const char *const timeline_verdict_names[TIMELINE_VERDICTS];

/* The winner of a Boyer-Moore vote, which whatever has most of a bucket's packets is. */
struct timeline_leader {
	struct {
		uint32_t number; /* a destination's IP version, or a decider's number */
		uint8_t address[16];
	} key;
	int64_t lead;
	int64_t packets; /* since it took the lead, and so no more than it got */
};

struct timeline_dropper {
	uint64_t id;
	json_t *decider;
	int64_t total;
	int64_t packets[TIMELINE_BUCKETS];
};

/* Begin with all zero but `width`, which is a millisecond or a second. */
struct report_timeline {
	uint64_t width;
	uint64_t start; /* a multiple of the width */
	unsigned count; /* of buckets; the two times mean nothing while it is 0 */
	uint64_t first;
	uint64_t last;
	int64_t packets[TIMELINE_VERDICTS][TIMELINE_BUCKETS];
	int64_t bytes[TIMELINE_VERDICTS][TIMELINE_BUCKETS];
	struct timeline_leader busiest_dst[TIMELINE_BUCKETS];
	struct timeline_leader busiest_rule[TIMELINE_BUCKETS];
	struct timeline_dropper droppers[TIMELINE_DROPPERS];
	unsigned dropper_count;
	int64_t unplaced; /* drops of deciders that found no place, since one last did */
};

/* `bytes` may be negative, to take back what an earlier call added. */
void report_timeline_add(struct report_timeline *timeline, uint64_t time,
                         enum timeline_verdict verdict, int64_t packets, int64_t bytes);

/* Says where one packet went, and what decided it. An IPv4 address takes the first four bytes. */
void report_timeline_vote(struct report_timeline *timeline, uint64_t time, uint8_t ip_version,
                          const uint8_t dst[16], uint32_t decider);
/* For when the deciders get new numbers. */
void report_timeline_forget_busiest_rules(struct report_timeline *timeline);

/* Of the dropped packets, gives some to a decider. False if it has no place yet. */
bool report_timeline_add_drops(struct report_timeline *timeline, uint64_t time, uint64_t id,
                               int64_t packets);
/* After that, whether it deserves one. */
bool report_timeline_has_place(struct report_timeline *timeline, int64_t packets);
/* Gives it one, which is that of any equal `decider`. It takes the object over. */
void report_timeline_place(struct report_timeline *timeline, uint64_t id, json_t *decider);

json_t *report_timeline_to_json(const struct report_timeline *timeline);
void report_timeline_free(struct report_timeline *timeline);

#endif
