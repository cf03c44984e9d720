/* SPDX-License-Identifier: BSD-3-Clause */
#include "trace_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "capture/pcapng_writer.h"
#include "stats/members.h"
#include "trace/snap_length.h"

#define LINK_TYPE_ETHERNET 1U
#define PORT_MAX 31

struct trace_file {
	const char *name;
	bool failed;
	struct pcapng_writer writer;
	struct capture_interfaces interfaces;
};

static void report_failure(struct trace_file *file)
{
	if (!file->failed)
		report("cannot write %s: %s; check the path, its permissions and the free space",
		       file->name, strerror(errno));
	file->failed = true;
}

static bool flush(struct trace_file *file)
{
	if (fflush(file->writer.stream) != 0 || ferror(file->writer.stream))
		report_failure(file);
	return !file->failed;
}

struct trace_file *trace_file_open(const char *path)
{
	const bool is_stdout = strcmp(path, "-") == 0;
	struct trace_file *file = calloc(1, sizeof(*file));
	FILE *stream;

	if (!file) {
		report(OUT_OF_MEMORY);
		return NULL;
	}
	file->name = is_stdout ? "to stdout" : path;
	stream = is_stdout ? fdopen(dup(STDOUT_FILENO), "w") : fopen(path, "w");
	if (!stream) {
		report_failure(file);
		free(file);
		return NULL;
	}
	pcapng_writer_start(&file->writer, stream, &file->interfaces);
	if (flush(file))
		return file;
	trace_file_close(file);
	return NULL;
}

/* A port's interface has the port's number, unless its queues read files of several link types. */
static const struct capture_interface *interface_of(struct capture_interfaces *interfaces,
                                                    uint32_t port, uint32_t link_type)
{
	struct capture_interface *list = interfaces->list;
	unsigned i = port;

	for (; interfaces->count <= port; interfaces->count++)
		list[interfaces->count] =
			(struct capture_interface){interfaces->count, link_type, TRACE_SNAP_LENGTH};
	while (i < interfaces->count && (list[i].number != port || list[i].link_type != link_type))
		i++;
	if (i == CAPTURE_INTERFACES_MAX)
		return NULL;
	if (i == interfaces->count)
		list[interfaces->count++] =
			(struct capture_interface){port, link_type, TRACE_SNAP_LENGTH};
	return &list[i];
}

static unsigned hex_value(char digit)
{
	return (unsigned)(digit <= '9' ? digit - '0' : digit - 'a' + 10);
}

bool trace_file_write(struct trace_file *file, const json_t *packet)
{
	const json_t *hex = json_object_get(packet, "data");
	const char *digits = json_string_value(hex);
	const size_t size = json_string_length(hex) / 2;
	const uint64_t micros = count_in(packet, "micros");
	const uint64_t port = count_in(packet, "in_port");
	uint8_t data[TRACE_SNAP_LENGTH];
	const struct capture_packet captured = {
		{data, (uint32_t)size, (uint32_t)count_in(packet, "length")},
		port <= PORT_MAX ? interface_of(&file->interfaces, (uint32_t)port,
	                                        (uint32_t)count_in(packet, "link_type"))
				 : NULL,
		micros / MICROS_PER_SECOND,
		micros % MICROS_PER_SECOND * NANOS_PER_MICRO};

	if (!captured.interface || size > sizeof(data)) {
		report("a traced packet makes no sense; use the cuckooflow-ctl of that release");
		return false;
	}
	for (size_t i = 0; i < size; i++)
		data[i] = (uint8_t)(hex_value(digits[2 * i]) << 4 | hex_value(digits[2 * i + 1]));
	pcapng_writer_write(&file->writer, &captured,
	                    json_string_value(json_object_get(packet, "comment")));
	return flush(file);
}

bool trace_file_close(struct trace_file *file)
{
	bool good;

	if (!file)
		return true;
	/* libpcap refuses a file that describes no interface. */
	if (file->interfaces.count == 0 && !file->failed) {
		interface_of(&file->interfaces, 0, LINK_TYPE_ETHERNET);
		pcapng_writer_describe(&file->writer);
	}
	if (fclose(file->writer.stream) != 0)
		report_failure(file);
	good = !file->failed;
	free(file);
	return good;
}
