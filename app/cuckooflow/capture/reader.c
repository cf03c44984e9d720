/* SPDX-License-Identifier: BSD-3-Clause */
#include "reader.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/output_file.h"
#include "base/stop_signal.h"
#include "pcap_parser.h"
#include "pcapng_parser.h"

#define MAGIC_SIZE 4U
#define GIVE_A_CAPTURE "give a whole pcap or pcapng file (editcap converts others)"

static ssize_t read_by_path(const struct capture_reader *reader, void *buffer, size_t size)
{
	int descriptor = open(reader->name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	ssize_t count = -1;
	struct stat status;

	if (descriptor < 0)
		return -1;
	if (fstat(descriptor, &status) == 0 && status.st_dev == reader->status.st_dev &&
	    status.st_ino == reader->status.st_ino)
		count = pread(descriptor, buffer, size, (off_t)reader->offset);
	else
		errno = ESTALE;
	close(descriptor);
	return count;
}

static ssize_t read_file(void *context, void *buffer, size_t size)
{
	struct capture_reader *reader = context;
	ssize_t count;

	/* A signal that came before the read would not break it off. */
	if (!S_ISREG(reader->status.st_mode) && stop_requested()) {
		errno = EINTR;
		return -1;
	}
	count = reader->descriptor < 0 ? read_by_path(reader, buffer, size)
	                               : read(reader->descriptor, buffer, size);
	if (count > 0)
		reader->offset += (size_t)count;
	return count;
}

/* A capture that was joined on can start wherever a packet could. */
static inline enum parsed parse_next(struct capture_reader *reader, struct capture_packet *packet)
{
	struct parser *parser = &reader->parser;
	struct input *input = parser->input;
	uint32_t word;

	if (!input_need(input, MAGIC_SIZE))
		return input_left(input) > 0 || input->failure.remedy ? parser_cut_short(parser)
		                                                      : PARSED_END;
	word = parser_u32(parser, input->at);
	if (is_pcap_magic(word) && pcap_header_follows(parser)) {
		reader->is_joined = true;
		return pcap_parse_header(parser);
	}
	if (parser->is_pcapng)
		return pcapng_parse_block(parser, packet);
	if (word == PCAPNG_SECTION && pcapng_section_follows(parser)) {
		reader->is_joined = true;
		return pcapng_parse_block(parser, packet);
	}
	return pcap_parse_record(parser, packet);
}

int capture_reader_next(struct capture_reader *reader, struct capture_packet *packet)
{
	enum parsed parsed = reader->parser.failure.remedy ? PARSED_FAILURE : PARSED_OTHER;

	while (parsed == PARSED_OTHER)
		parsed = parse_next(reader, packet);
	packet->is_swapped = reader->parser.is_swapped;
	reader->packets += parsed == PARSED_PACKET;
	return parsed == PARSED_PACKET ? 1 : parsed == PARSED_END ? 0 : -1;
}

static enum capture_opening refuse_foreign(struct parser *parser)
{
	struct input *input = parser->input;

	if (input_left(input) == 0) {
		parser_fail(parser, "the file is empty", "give a pcap or pcapng file");
		return CAPTURE_EMPTY;
	}
	if (input_need(input, MAGIC_SIZE) && memcmp(input->at, "PK\x03\x04", MAGIC_SIZE) == 0)
		parser_fail(parser, "this is a zip archive",
		            "unpack it with unzip, and give the captures or their folder");
	else if (input_starts_tar(input))
		parser_fail(parser, "this is a tar archive",
		            "unpack it with tar -xf, and give the captures or their folder");
	else
		parser_fail(parser, "unknown file format", GIVE_A_CAPTURE);
	return CAPTURE_FOREIGN;
}

static enum capture_opening refuse_link_type(struct parser *parser)
{
	char cause[LINK_TYPE_TEXT_SIZE + 32];
	char type[LINK_TYPE_TEXT_SIZE];

	snprintf(cause, sizeof(cause), "link type %s is not supported",
	         format_link_type(type, parser->interfaces[0].interface->link_type));
	parser_fail(parser, cause,
	            "capture on an interface that gives Ethernet, Linux cooked (tcpdump -i any), "
	            "raw IP, loopback, NFLOG, PPP, Cisco HDLC or 802.11");
	return CAPTURE_UNUSABLE;
}

static enum capture_opening read_start(struct capture_reader *reader)
{
	struct parser *parser = &reader->parser;
	uint32_t word =
		input_need(parser->input, MAGIC_SIZE) ? parser_u32(parser, parser->input->at) : 0;
	struct capture_packet packet;
	enum parsed parsed;

	if (is_pcap_magic(word))
		parsed = pcap_parse_header(parser);
	else if (word == PCAPNG_SECTION)
		parsed = pcapng_parse_block(parser, &packet);
	else
		return refuse_foreign(parser);
	for (; parsed == PARSED_OTHER; parsed = parse_next(reader, &packet)) {
		if (parser->interface_count > 0 &&
		    parser->interfaces[parser->interface_count - 1].interface->is_supported)
			return CAPTURE_OPENED;
	}
	if (parser->interface_count > 0)
		return refuse_link_type(parser);
	if (parsed == PARSED_END) {
		parser_fail(parser, "the capture describes no interface", GIVE_A_CAPTURE);
		return CAPTURE_EMPTY;
	}
	parser->failure.remedy = GIVE_A_CAPTURE;
	return CAPTURE_UNUSABLE;
}

enum capture_opening capture_reader_open(struct capture_reader *reader, const char *path,
                                         struct capture_interfaces *interfaces)
{
	struct parser *parser = &reader->parser;
	bool is_stdin = is_standard_stream(path);
	enum capture_opening opening;
	char cause[128];

	*reader = (struct capture_reader){.name = is_stdin ? "stdin" : path,
	                                  .parser.all_interfaces = interfaces,
	                                  .descriptor =
	                                          is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
	                                                   : open(path, O_RDONLY | O_CLOEXEC)};
	if (reader->descriptor < 0 || fstat(reader->descriptor, &reader->status) != 0) {
		snprintf(cause, sizeof(cause), "cannot open the capture: %s", strerror(errno));
		parser_fail(parser, cause, "check the path and its permissions");
		return CAPTURE_UNUSABLE;
	}
	parser->input = input_create((struct byte_source){read_file, reader});
	if (!parser->input) {
		parser_fail(parser, "out of memory", "free some and try again");
		return CAPTURE_UNUSABLE;
	}
	opening = read_start(reader);
	if (opening == CAPTURE_OPENED || !parser->input->failure.remedy)
		return opening;
	parser->failure = parser->input->failure;
	return parser->input->decompressor ? CAPTURE_OPENED : CAPTURE_UNUSABLE;
}

void capture_reader_let_go(struct capture_reader *reader)
{
	if (reader->descriptor >= 0)
		close(reader->descriptor);
	reader->descriptor = -1;
}

void capture_reader_close(struct capture_reader *reader)
{
	capture_reader_let_go(reader);
	input_free(reader->parser.input);
	free(reader->parser.interfaces);
}

void capture_reader_report_refusal(const struct capture_reader *reader)
{
	report("%s: %s; %s", reader->name, reader->parser.failure.cause,
	       reader->parser.failure.remedy);
}

void capture_reader_report_failure(const struct capture_reader *reader)
{
	char count[COUNT_TEXT_SIZE];

	report("%s: only the first %s packet%s could be read (%s); %s", reader->name,
	       format_count(count, reader->packets), plural(reader->packets),
	       reader->parser.failure.cause, reader->parser.failure.remedy);
}
