/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Takes flow records to --records and --ipfix, and events to --events.
 *
 * Contract: only the control thread calls these functions, or a thread that has excluded it.
 */
#ifndef APP_EXPORTER_H
#define APP_EXPORTER_H

#include "record.h"

struct exporter;

struct export_losses {
	uint64_t records; /* once for each output that did not take one */
	uint64_t events;
};

/*
 * Leaves files as they are. A `blocking` exporter waits for a slow output, as input from files
 * can afford to; any other drops records instead. Events never wait. Reports why, if it fails.
 */
struct exporter *exporter_open(const struct options *options, bool blocking);
/* From here on, outputs are written. */
void exporter_start(struct exporter *exporter);

/* Copies what it needs of the record, whose times are calendar times. */
void exporter_take(struct exporter *exporter, const struct flow_record *record);
/* The same for a line without its newline. NULL is an event that was lost for want of memory. */
void exporter_take_event(struct exporter *exporter, const char *line);
/* Called every few milliseconds, so that no record lingers in a buffer. */
void exporter_poll(struct exporter *exporter);
/* For rotation: later lines go to the file that then has the name. */
void exporter_reopen(struct exporter *exporter);
/* From here on, exporter_take() waits for an output that is slow but alive. */
void exporter_set_blocking(struct exporter *exporter);
/* Gets the last records out. Returns false if that should fail the run. */
bool exporter_finish(struct exporter *exporter);

struct export_losses exporter_lost(const struct exporter *exporter);
/* NULL is allowed. */
void exporter_free(struct exporter *exporter);

#endif
