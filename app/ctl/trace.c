/* SPDX-License-Identifier: BSD-3-Clause */
/* cuckooflow-ctl trace. The output is whole after each packet, so a reader may follow it. */
#include <signal.h>
#include <stdatomic.h>
#include <sys/socket.h>

#include "capture/pcapng_writer.h"
#include "ctl.h"
#include "trace/snap_length.h"

#define LINK_TYPE_ETHERNET 1U
#define PATIENCE_SECONDS 5U /* after an interrupt, for an instance or a reader that is stuck */

static atomic_int socket_fd; /* set before the handlers are */
static struct pcapng_writer writer;
static struct capture_interfaces interfaces;

/* Any input ends a trace, and the reply's last line then says what was left out. */
static void ask_to_end(int number)
{
	int error = errno;

	(void)number;
	send(socket_fd, "\n", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
	alarm(PATIENCE_SECONDS);
	errno = error;
}

/* It only has to make the call that is stuck fail, and any after it. */
static void give_up(int number)
{
	(void)number;
	alarm(1);
}

static void catch_interrupts(int socket)
{
	const struct sigaction end = {.sa_handler = ask_to_end, .sa_flags = SA_RESTART};

	socket_fd = socket;
	sigaction(SIGALRM, &(struct sigaction){.sa_handler = give_up}, NULL);
	sigaction(SIGINT, &end, NULL);
	sigaction(SIGTERM, &end, NULL);
	report("tracing; press Ctrl-C to stop");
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
	if (i == interfaces.count)
		list[interfaces.count++] = (struct capture_interface){port, link_type};
	return &list[i];
}

static unsigned hex_value(char digit)
{
	return (unsigned)(digit <= '9' ? digit - '0' : digit - 'a' + 10);
}

static void save_packet(const json_t *packet)
{
	const char *digits = text_in(packet, "data");
	const size_t size = strlen(digits) / 2;
	const uint64_t micros = count_in(packet, "micros");
	const uint64_t port = count_in(packet, "in_port");
	uint8_t data[TRACE_SNAP_LENGTH];
	struct capture_packet captured = {
		{data, (uint32_t)size, (uint32_t)count_in(packet, "length")},
		.seconds = micros / MICROS_PER_SECOND,
		.nanoseconds = micros % MICROS_PER_SECOND * NANOS_PER_MICRO};

	if (port >= CUCKOOFLOW_PORTS_MAX || size > sizeof(data) ||
	    interfaces.count == CAPTURE_INTERFACES_MAX)
		fail("a traced packet makes no sense; use the cuckooflow-ctl of that release");
	captured.interface = interface_of((uint32_t)port, (uint32_t)count_in(packet, "link_type"));
	for (size_t i = 0; i < size; i++)
		data[i] = (uint8_t)(hex_value(digits[2 * i]) << 4 | hex_value(digits[2 * i + 1]));
	pcapng_writer_write(&writer, &captured, text_in(packet, "comment"));
}

static void print_packet(const json_t *packet)
{
	const char *flow = text_in(packet, "flow");
	const char *flags = text_in(packet, "tcp_flags");

	write_line(stdout, "%s port %lld%s%s%s%s%s length %lld: %s", text_in(packet, "time"),
	           count_in(packet, "in_port"), *flow ? " " : "", flow, *flags ? " [" : "", flags,
	           *flags ? "]" : "", count_in(packet, "length"), text_in(packet, "comment"));
}

static int conclude(const struct invocation *invocation, const json_t *last)
{
	const uint64_t count = (uint64_t)count_in(last, "count");
	const uint64_t left_out = (uint64_t)count_in(last, "left_out");
	/* Workers do not know labels, so what they left out may have had any. */
	const bool is_bound = left_out > 0 && json_object_get(invocation->request, "label");
	char texts[2][COUNT_TEXT_SIZE];

	/* libpcap refuses a file that describes no interface. */
	if (writer.stream && interfaces.count == 0) {
		interface_of(0, LINK_TYPE_ETHERNET);
		pcapng_writer_describe(&writer);
	}
	if (json_object_get(last, "error")) {
		report_reply(last);
		if (invocation->as_json && !invocation->write)
			print_json(last);
		return EXIT_FAILED;
	}
	report("%s packet%s traced, %s%s left out", format_count(texts[0], count), plural(count),
	       is_bound ? "at most " : "", format_count(texts[1], left_out));
	return EXIT_DONE;
}

int trace(const struct invocation *invocation, int socket)
{
	const char *path = invocation->write;
	json_t *line;

	if (path && strcmp(path, "-") == 0 && isatty(STDOUT_FILENO))
		fail_usage("pcapng is not for a terminal; pipe it to a program, or give --write a "
		           "file");
	if (path)
		json_object_set_new(invocation->request, "snap_length",
		                    json_integer(TRACE_SNAP_LENGTH));
	connection_send(invocation->request, -1);
	while (!json_object_get(line = connection_receive(), "ok")) {
		const json_t *packet = json_object_get(line, "packet");
		const bool begins = json_object_get(line, "tracing");

		/* Only now, so that a refused trace leaves the file as it was. */
		if (begins && path) {
			capture_create(path);
			print_to(path);
			pcapng_writer_start(&writer, stdout, &interfaces);
		}
		if (packet)
			(path                  ? save_packet
			 : invocation->as_json ? print_json
			                       : print_packet)(packet);
		print_flush();
		if (begins)
			catch_interrupts(socket);
	}
	return conclude(invocation, line);
}
