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
	json_t *more; /* further members, or NULL; its owner sets these two */
	bool is_partial; /* the captures were not read to their end */
};

/*
 * Reports why, if it cannot. The file keeps what it holds until the report is written. The old side
 * of a diff has none, as it is part of the new side's report.
 */
bool run_report_open(struct run_report *self, const struct instance *instance);
/* Names a port or a capture that the run reads. */
void run_report_add_input(struct run_report *self, const char *name);
/* All but `rules`, which can be too long for one turn of a run that goes on. */
json_t *run_report_so_far(struct run_report *self, const struct top_flows *largest);
/* These two come after instance_finish(). The second returns false if a file did not get it. */
json_t *run_report_content(struct run_report *self);
bool run_report_write(struct run_report *self);
void run_report_close(struct run_report *self);

/* Its member `top_flows`. */
json_t *top_flows_to_json(const struct instance *instance, const struct top_flows *top);

#endif
