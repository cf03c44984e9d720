/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Records of flows that end while a state is restored. They wait until the run is sure to start:
 * otherwise the state stays as it was, and the next start would export them again.
 */
#ifndef APP_HELD_RECORDS_H
#define APP_HELD_RECORDS_H

#include <sys/queue.h>

#include "export/exporter.h"

/* All zero is an empty list. */
struct held_records {
	SLIST_HEAD(, held_record) list;
	bool out_of_memory;
};

void held_records_add(struct held_records *held, const struct flow_record *record);
/* Empties the list into the exporter, or discards it if that is NULL. */
void held_records_release(struct held_records *held, struct exporter *exporter);

#endif
