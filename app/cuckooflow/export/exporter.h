/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Takes flow records to --records and --ipfix.
 *
 * Contract: only the control thread calls these functions, or a thread that has excluded it.
 */
#ifndef APP_EXPORTER_H
#define APP_EXPORTER_H

#include "record.h"

struct exporter;

/*
 * Leaves files as they are. A `blocking` exporter waits for a slow output, as input from files
 * can afford to; any other drops records instead. NULL, having reported why, on failure.
 */
struct exporter *exporter_open(const struct options *options, bool blocking);
/* From here on, outputs are written. */
void exporter_start(struct exporter *exporter);

/* Copies what it needs of the record, whose times are calendar times. */
void exporter_take(struct exporter *exporter, const struct flow_record *record);
/* Called every few milliseconds, so that no record lingers in a buffer. */
void exporter_poll(struct exporter *exporter);
/* For rotation: later records go to the file that then has the name. */
void exporter_reopen(struct exporter *exporter);
/* From here on, exporter_take() waits for an output that is slow but alive. */
void exporter_set_blocking(struct exporter *exporter);
/* Gets the last records out. Returns false if that should fail the run. */
bool exporter_finish(struct exporter *exporter);

/* Records that an output did not take, once for each such output. */
uint64_t exporter_lost(const struct exporter *exporter);
/* NULL is allowed. */
void exporter_free(struct exporter *exporter);

#endif
