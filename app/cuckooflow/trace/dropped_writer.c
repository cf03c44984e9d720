/* SPDX-License-Identifier: BSD-3-Clause */
#include "dropped_writer.h"

#include <stdlib.h>

#include "reason.h"

bool dropped_writer_open(struct dropped_writer *writer, const char *path,
                         const struct capture_interfaces *interfaces)
{
	*writer = (struct dropped_writer){.pcapng.interfaces = interfaces};
	return output_open(&writer->output, path);
}

bool dropped_writer_write(struct dropped_writer *writer, struct cuckooflow *engine,
                          const struct capture_packet packets[], unsigned count,
                          const struct cuckooflow_detail details[])
{
	FILE *stream = writer->output.stream;

	if (!stream)
		return true;
	if (!writer->pcapng.stream) {
		output_empty(&writer->output);
		pcapng_writer_start(&writer->pcapng, stream, writer->pcapng.interfaces);
	}
	for (unsigned i = 0; i < count; i++) {
		struct reason reason;
		char *comment;

		if (details[i].verdict != CUCKOOFLOW_DROP)
			continue;
		/* No reload can have come since the burst. */
		reason = reason_find(engine, details[i].reloads, &details[i],
		                     packets[i].interface->number);
		comment = reason_comment(&reason);
		if (!comment) {
			report(OUT_OF_MEMORY);
			return false;
		}
		pcapng_writer_write(&writer->pcapng, &packets[i], comment);
		free(comment);
	}
	return !ferror(stream) || output_flush(&writer->output);
}

bool dropped_writer_close(struct dropped_writer *writer)
{
	return output_close(&writer->output);
}
