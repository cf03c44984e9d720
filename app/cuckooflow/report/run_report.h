/* SPDX-License-Identifier: BSD-3-Clause */
/* What a run has seen, for --report and the command of that name. Control thread only. */
#ifndef APP_RUN_REPORT_H
#define APP_RUN_REPORT_H

#include "instance/instance.h"
#include "timeline.h"

/* All zero is fit to be closed. */
struct run_report {
	const struct instance *instance;
	struct output_file file;
	struct timeline *timeline; /* on files, it gets each burst, and is NULL without --report */
	json_t *inputs;
	bool is_partial; /* the captures were not read to their end; its owner sets this */
};

/* Reports why, if it cannot. The file keeps what it holds until the report is written. */
bool run_report_open(struct run_report *self, const struct instance *instance);
/* The same with no file, for a run that is part of another's report. */
bool run_report_watch(struct run_report *self, const struct instance *instance);
/* Names a port or a capture that the run reads, beside its own operands. */
void run_report_add_input(struct run_report *self, const char *name);
/* All but `rules`, which can be too long for one turn of a run that goes on. */
json_t *run_report_so_far(struct run_report *self, const struct top_flows *largest);
/* After instance_finish(). Returns whether it got out, or was not asked for. */
bool run_report_write(struct run_report *self);
/* That in two steps, only with --report. The second takes the content over, which may be NULL. */
json_t *run_report_content(struct run_report *self);
bool run_report_write_content(struct run_report *self, json_t *content);
void run_report_close(struct run_report *self);

#endif
