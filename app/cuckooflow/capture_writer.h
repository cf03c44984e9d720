/* SPDX-License-Identifier: BSD-3-Clause */
/* --write: keeps a batch's packets until their fates are known, then writes those not dropped. */
#ifndef APP_CAPTURE_WRITER_H
#define APP_CAPTURE_WRITER_H

#include "base/capture.h"
#include "base/output_file.h"
#include "engine/classifier.h"

struct capture_writer {
	struct output_file output;
	pcap_dumper_t *dumper; /* NULL if there is no --write */
	struct {
		struct pcap_pkthdr header;
		uint8_t *data;
		size_t room;
	} kept[BATCH_MAX];
};

/* Leaves the file as it is. `path` may be NULL. */
bool capture_writer_open(struct capture_writer *writer, const char *path);
/* These return false, having reported why, when the run should stop. */
bool capture_writer_start(struct capture_writer *writer, const struct capture *like);
bool capture_writer_keep(struct capture_writer *writer, unsigned place,
                         const struct pcap_pkthdr *header, const uint8_t *data);
bool capture_writer_write(struct capture_writer *writer, const struct batch *batch);
bool capture_writer_close(struct capture_writer *writer);

#endif
