/* SPDX-License-Identifier: BSD-3-Clause */
/* --report: what a whole run saw, as JSON or as a page. Control thread only. */
#ifndef APP_RUN_REPORT_H
#define APP_RUN_REPORT_H

#include "instance/instance.h"
#include "timeline_feed.h"

/* All zero is fit to be closed. Without --report, the calls do nothing. */
struct run_report {
	const struct instance *instance;
	struct output_file file;
	struct timeline_feed *feed; /* NULL without --report; an offline run gives it each burst */
	json_t *inputs;
	bool is_partial; /* the captures were not read to their end; its owner sets this */
};

/* Reports why, if it cannot. The file keeps what it holds until the report is written. */
bool run_report_open(struct run_report *self, const struct instance *instance);
/* The same with no file, for a run that is part of another's report. */
bool run_report_watch(struct run_report *self, const struct instance *instance);
/* Names a port or a capture that the run reads, beside its own operands. */
void run_report_add_input(struct run_report *self, const char *name);
/* With the control thread's regular work. */
void run_report_poll(struct run_report *self);
/* After instance_finish(). Returns whether it got out. */
bool run_report_write(struct run_report *self);
/* That in two steps, only with --report. The second takes the content over, which may be NULL. */
json_t *run_report_content(struct run_report *self);
bool run_report_write_content(struct run_report *self, json_t *content);
void run_report_close(struct run_report *self);

#endif
