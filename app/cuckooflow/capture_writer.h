/* SPDX-License-Identifier: BSD-3-Clause */
/* --write: the packets of a replay that were not dropped. */
#ifndef APP_CAPTURE_WRITER_H
#define APP_CAPTURE_WRITER_H

#include "base/output_file.h"
#include "capture_burst.h"

struct capture_writer {
	struct output_file output;
	pcap_dumper_t *dumper; /* NULL if there is no --write */
};

/* Leaves the file as it is. `path` may be NULL. */
bool capture_writer_open(struct capture_writer *writer, const char *path);
/* These return false, having reported why, when the run should stop. */
bool capture_writer_start(struct capture_writer *writer, const struct capture *like);
/* Leaves out the packets whose verdict is to drop, unless `verdicts` is NULL. */
bool capture_writer_write(struct capture_writer *writer, const struct capture_burst *burst,
                          const uint8_t verdicts[]);
bool capture_writer_close(struct capture_writer *writer);

#endif
