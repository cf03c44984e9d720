/* SPDX-License-Identifier: BSD-3-Clause */
#include <errno.h>

#include "capture/pcapng_writer.h"
#include "ctl.h"
#include "trace/snap_length.h"

#define LINK_TYPE_ETHERNET 1U
#define PORT_MAX 31

static const char *name;
static bool failed;
static struct pcapng_writer writer;
static struct capture_interfaces interfaces;

/* Returns whether all has gone well so far. */
static bool check(bool went_well)
{
	if (!went_well && !failed)
		report("cannot write %s: %s; check the path, its permissions and the free space",
		       name, strerror(errno));
	failed |= !went_well;
	return !failed;
}

static bool flush(void)
{
	return check(fflush(writer.stream) == 0 && !ferror(writer.stream));
}

bool trace_file_open(const char *path)
{
	const bool is_stdout = strcmp(path, "-") == 0;
	FILE *stream;

	capture_create(path);
	stream = is_stdout ? fdopen(dup(STDOUT_FILENO), "w") : fopen(path, "w");
	name = is_stdout ? "to stdout" : path;
	if (!check(stream != NULL))
		return false;
	pcapng_writer_start(&writer, stream, &interfaces);
	return flush();
}

/* A port's interface has the port's number, unless its queues read files of several link types. */
static const struct capture_interface *interface_of(uint32_t port, uint32_t link_type)
{
	struct capture_interface *list = interfaces.list;
	unsigned i = port;

	for (; interfaces.count <= port; interfaces.count++)
		list[interfaces.count] = (struct capture_interface){interfaces.count, link_type};
	while (i < interfaces.count && (list[i].number != port || list[i].link_type != link_type))
		i++;
	if (i == CAPTURE_INTERFACES_MAX)
		return NULL;
	if (i == interfaces.count)
		list[interfaces.count++] = (struct capture_interface){port, link_type};
	return &list[i];
}

static unsigned hex_value(char digit)
{
	return (unsigned)(digit <= '9' ? digit - '0' : digit - 'a' + 10);
}

bool trace_file_write(const json_t *packet)
{
	const json_t *hex = json_object_get(packet, "data");
	const char *digits = json_string_value(hex);
	const size_t size = json_string_length(hex) / 2;
	const uint64_t micros = count_in(packet, "micros");
	const uint64_t port = count_in(packet, "in_port");
	uint8_t data[TRACE_SNAP_LENGTH];
	const struct capture_packet captured = {
		{data, (uint32_t)size, (uint32_t)count_in(packet, "length")},
		port <= PORT_MAX
			? interface_of((uint32_t)port, (uint32_t)count_in(packet, "link_type"))
			: NULL,
		micros / MICROS_PER_SECOND,
		micros % MICROS_PER_SECOND * NANOS_PER_MICRO};

	if (!captured.interface || size > sizeof(data)) {
		report("a traced packet makes no sense; use the cuckooflow-ctl of that release");
		return false;
	}
	for (size_t i = 0; i < size; i++)
		data[i] = (uint8_t)(hex_value(digits[2 * i]) << 4 | hex_value(digits[2 * i + 1]));
	pcapng_writer_write(&writer, &captured,
	                    json_string_value(json_object_get(packet, "comment")));
	return flush();
}

bool trace_file_close(void)
{
	/* libpcap refuses a file that describes no interface. */
	if (writer.stream && interfaces.count == 0 && !failed) {
		interface_of(0, LINK_TYPE_ETHERNET);
		pcapng_writer_describe(&writer);
	}
	return check(!writer.stream || fclose(writer.stream) == 0);
}
