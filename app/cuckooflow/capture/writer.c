/* SPDX-License-Identifier: BSD-3-Clause */
#include "writer.h"

#include <errno.h>

bool capture_writer_open(struct capture_writer *writer, const char *path,
                         struct capture_interfaces *interfaces, bool has_comments)
{
	struct stat status;

	*writer = (struct capture_writer){.interfaces = interfaces, .has_comments = has_comments};
	capture_create(path);
	if (!output_open(&writer->output, path))
		return false;
	if (path && isatty(fileno(writer->output.stream))) {
		report("a capture is not for a terminal; pipe it to a program, or give a file");
		return false;
	}
	writer->can_rewrite = path && !is_standard_stream(path) &&
	                      fstat(fileno(writer->output.stream), &status) == 0 &&
	                      S_ISREG(status.st_mode);
	return true;
}

static enum written_format format_for(const struct capture_writer *writer)
{
	const struct capture_interfaces *interfaces = writer->interfaces;

	if (writer->has_comments || interfaces->differ || interfaces->count == 0)
		return WRITTEN_PCAPNG;
	return interfaces->in_nanoseconds ? WRITTEN_PCAP_NANOSECONDS : WRITTEN_PCAP_MICROSECONDS;
}

static void start(struct capture_writer *writer, FILE *stream)
{
	const struct capture_interface *first = writer->interfaces->list;
	const struct {
		uint32_t magic;
		uint16_t version[2];
		uint32_t unused[2];
		uint32_t snap_length;
		uint32_t link_type;
	} header = {writer->interfaces->in_nanoseconds ? PCAP_MAGIC_NANOSECONDS
	                                               : PCAP_MAGIC_MICROSECONDS,
	            {PCAP_MAJOR, PCAP_MINOR},
	            {0},
	            first->snap_length,
	            first->link_type};

	writer->format = format_for(writer);
	if (writer->format == WRITTEN_PCAPNG)
		pcapng_writer_start(&writer->pcapng, stream, writer->interfaces);
	else
		fwrite(&header, 1, sizeof(header), stream);
}

static void write_packet(struct capture_writer *writer, FILE *stream,
                         const struct capture_packet *packet, const char *comment)
{
	const uint32_t header[] = {(uint32_t)packet->seconds,
	                           (uint32_t)(writer->format == WRITTEN_PCAP_NANOSECONDS
	                                              ? packet->nanoseconds
	                                              : packet->nanoseconds / NANOS_PER_MICRO),
	                           packet->frame.size, packet->frame.wire_size};

	if (writer->format == WRITTEN_PCAPNG) {
		pcapng_writer_write(&writer->pcapng, packet, comment);
		return;
	}
	fwrite_unlocked(header, 1, sizeof(header), stream);
	fwrite_unlocked(packet->frame.data, 1, packet->frame.size, stream);
}

/* Writes the output's packets to `draft`, in the format that is now needed. */
static bool convert(struct capture_writer *writer, FILE *draft)
{
	struct capture_packet packet;
	struct capture_reader reader;
	int result = -1;

	if (capture_reader_open(&reader, writer->output.path, writer->interfaces) ==
	    CAPTURE_OPENED) {
		start(writer, draft);
		while ((result = capture_reader_next(&reader, &packet)) > 0)
			write_packet(writer, draft, &packet, NULL);
	}
	capture_reader_close(&reader);
	return result == 0 && fflush(draft) == 0 && !ferror(draft);
}

/* A capture may describe another interface at any point, and a pipe cannot be searched for that. */
static bool rewrite(struct capture_writer *writer)
{
	FILE *draft = tmpfile();
	bool good = draft && output_flush(&writer->output) && convert(writer, draft);
	char block[BUFSIZ];
	size_t size;

	if (good) {
		rewind(draft);
		output_empty(&writer->output);
		while ((size = fread(block, 1, sizeof(block), draft)) > 0)
			fwrite(block, 1, size, writer->output.stream);
		writer->pcapng.stream = writer->output.stream;
		good = !ferror(draft);
	}
	if (!good && !writer->output.failed)
		report("cannot convert %s for an interface of another kind: %s; free some space in "
		       "%s, or join the inputs with mergecap",
		       writer->output.path, strerror(errno), P_tmpdir);
	if (draft)
		fclose(draft);
	return good;
}

static bool fits_in_pcap(const struct capture_writer *writer, const struct capture_packet *packet)
{
	const struct capture_interface *first = writer->interfaces->list;

	if (packet->interface->link_type == first->link_type &&
	    packet->frame.size <= first->snap_length &&
	    (writer->format == WRITTEN_PCAP_NANOSECONDS ||
	     packet->nanoseconds % NANOS_PER_MICRO == 0))
		return true;
	report("--write %s began as a pcap, which cannot hold the packets of an interface that "
	       "came later; give --write a regular file, which is then converted",
	       writer->output.path);
	return false;
}

bool capture_writer_prepare(struct capture_writer *writer)
{
	if (!writer->output.stream)
		return true;
	if (writer->format == WRITTEN_NOTHING) {
		output_empty(&writer->output);
		start(writer, writer->output.stream);
	}
	return writer->format >= format_for(writer) || !writer->can_rewrite || rewrite(writer);
}

bool capture_writer_write(struct capture_writer *writer, const struct capture_packet *packet,
                          const char *comment)
{
	FILE *stream = writer->output.stream;

	if (!stream)
		return true;
	if (writer->format < format_for(writer) && !fits_in_pcap(writer, packet))
		return false;
	write_packet(writer, stream, packet, comment);
	return !ferror_unlocked(stream) || output_flush(&writer->output);
}
