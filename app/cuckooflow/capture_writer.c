/* SPDX-License-Identifier: BSD-3-Clause */
#include "capture_writer.h"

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

bool capture_writer_write(struct capture_writer *writer, const struct capture_burst *burst,
                          const uint8_t verdicts[])
{
	if (!writer->dumper)
		return true;
	for (unsigned i = 0; i < burst->count; i++) {
		if (!verdicts || verdicts[i] != CUCKOOFLOW_DROP)
			pcap_dump((u_char *)writer->dumper, &burst->headers[i],
			          burst->frames[i].data);
	}
	return !ferror(writer->output.stream) || output_flush(&writer->output);
}

bool capture_writer_close(struct capture_writer *writer)
{
	return output_close(&writer->output);
}
