/* SPDX-License-Identifier: BSD-3-Clause */
#include "capture_writer.h"

#include <stdlib.h>

#include "text/text.h"

bool capture_writer_open(struct capture_writer *writer, const char *path)
{
	*writer = (struct capture_writer){0};
	return output_open(&writer->output, path);
}

bool capture_writer_start(struct capture_writer *writer, const struct capture *like)
{
	if (!writer->output.stream)
		return true;
	output_empty(&writer->output);
	/* The dumper is only a name for the stream, which stays ours to close. */
	writer->dumper = pcap_dump_fopen(like->pcap, writer->output.stream);
	if (!writer->dumper)
		report("cannot write %s: %s", writer->output.path, pcap_geterr(like->pcap));
	return writer->dumper && output_flush(&writer->output);
}

bool capture_writer_keep(struct capture_writer *writer, unsigned place,
                         const struct pcap_pkthdr *header, const uint8_t *data)
{
	if (!writer->dumper)
		return true;
	if (writer->kept[place].room <= header->caplen) {
		free(writer->kept[place].data);
		writer->kept[place].room = (size_t)header->caplen + 1;
		writer->kept[place].data = malloc(writer->kept[place].room);
	}
	if (!writer->kept[place].data) {
		report(OUT_OF_MEMORY);
		return false;
	}
	writer->kept[place].header = *header;
	memcpy(writer->kept[place].data, data, header->caplen);
	return true;
}

bool capture_writer_write(struct capture_writer *writer, const struct batch *batch)
{
	if (!writer->dumper)
		return true;
	for (unsigned i = 0; i < batch->count; i++) {
		if (batch->fates[i] != FATE_DROP)
			pcap_dump((u_char *)writer->dumper, &writer->kept[i].header,
			          writer->kept[i].data);
	}
	return !ferror(writer->output.stream) || output_flush(&writer->output);
}

bool capture_writer_close(struct capture_writer *writer)
{
	for (unsigned i = 0; i < BATCH_MAX; i++)
		free(writer->kept[i].data);
	return output_close(&writer->output);
}
