/* SPDX-License-Identifier: BSD-3-Clause */
/* --write-dropped: the packets that a replay drops, as pcapng with the reason as their comment. */
#ifndef APP_TRACE_DROPPED_WRITER_H
#define APP_TRACE_DROPPED_WRITER_H

#include "base/output_file.h"
#include "capture/pcapng_writer.h"

struct dropped_writer {
	struct output_file output;
	struct pcapng_writer pcapng; /* it has no stream before the first burst */
};

/* Leaves the file as it is, until the first burst. `path` may be NULL. */
bool dropped_writer_open(struct dropped_writer *writer, const char *path,
                         const struct capture_interfaces *interfaces);
/* For the burst just classified. Returns false, having reported why, when the run should stop. */
bool dropped_writer_write(struct dropped_writer *writer, struct cuckooflow *engine,
                          const struct capture_packet packets[], unsigned count,
                          const struct cuckooflow_detail details[]);
bool dropped_writer_close(struct dropped_writer *writer);

#endif
