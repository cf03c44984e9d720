/* SPDX-License-Identifier: BSD-3-Clause */
#include "collector.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/endpoint.h"
#include "connection.h"

#define UDP_MESSAGE_MAX 1400U /* fits an Ethernet frame, even in a tunnel */
#define TCP_MESSAGE_MAX 16384U

#define RETRY_AFTER MICROS_PER_SECOND
/* Records wait through this many retries, so that a collector's restart costs none. */
#define RETRIES_AWAITED 2U

/* A collector that restarted unnoticed can read nothing until the templates come again. */
#define TEMPLATES_EVERY MICROS_PER_SECOND

/* UDP has no flow control, and a collector's default buffer holds some 90 datagrams. */
#define UDP_BYTES_A_MICROSECOND 8U
#define UDP_BURST 1000U /* microseconds */

struct collector {
	struct destination destination;
	struct addrinfo *addresses;
	const struct addrinfo *address; /* in use, or to be tried next */
	bool is_tcp;
	struct key_options key_options;

	struct connection connection;
	struct ipfix_encoder *encoder; /* new for each connection */
	uint64_t delivered_before; /* the count when this connection was made */
	uint64_t templates_at;
	uint64_t paced_until;

	int error; /* why records cannot be sent */
	unsigned failures; /* rounds of all addresses, since records last got through */
	uint64_t retry_at;
};

static struct collector *collector_of(struct destination *destination)
{
	return (struct collector *)destination;
}

static void sleep_until(uint64_t time)
{
	uint64_t now = system_clock(CLOCK_MONOTONIC);

	if (time > now)
		usleep((useconds_t)(time - now));
}

/* Takes the result of any step on the connection, and returns whether that succeeded. */
static bool survives(struct collector *collector, int error)
{
	if (!error)
		return true;
	collector->error = error;
	if (error == EAGAIN)
		return false;
	connection_close(&collector->connection, error);
	if (collector->destination.delivered != collector->delivered_before)
		collector->failures = 0;
	collector->address = collector->address->ai_next;
	if (!collector->address) {
		collector->address = collector->addresses;
		collector->failures++;
		collector->retry_at = system_clock(CLOCK_MONOTONIC) + RETRY_AFTER;
	}
	return false;
}

static int put_templates(struct collector *collector)
{
	collector->templates_at = system_clock(CLOCK_MONOTONIC);
	return connection_put(&collector->connection, ipfix_encode_templates(collector->encoder));
}

static int reconnect(struct collector *collector)
{
	struct connection *connection = &collector->connection;
	int error = connection_open(connection, collector->address, &collector->destination);

	collector->delivered_before = collector->destination.delivered;
	if (error)
		return error;
	ipfix_encoder_free(collector->encoder);
	collector->encoder = ipfix_encoder_create(
		collector->is_tcp ? TCP_MESSAGE_MAX : UDP_MESSAGE_MAX, collector->key_options);
	error = collector->encoder ? put_templates(collector) : ENOMEM;
	/* The templates find out whether anybody listens, before any record is risked. */
	return error ? error : connection_settle(connection);
}

static bool is_connected(const struct collector *collector)
{
	return collector->connection.fd >= 0;
}

static bool is_retry_due(const struct collector *collector)
{
	return system_clock(CLOCK_MONOTONIC) >= collector->retry_at;
}

/* Returns whether a message can be put, after waiting as long as the collector deserves. */
static bool get_ready(struct collector *collector)
{
	while (!collector->destination.abandoned) {
		if (is_connected(collector)) {
			if (survives(collector, connection_flush(&collector->connection)))
				return true;
			if (is_connected(collector))
				return false;
		}
		if (collector->failures > RETRIES_AWAITED && !is_retry_due(collector))
			return false;
		sleep_until(collector->retry_at);
		survives(collector, reconnect(collector));
	}
	return false;
}

static void pace(struct collector *collector, size_t size)
{
	uint64_t now = system_clock(CLOCK_MONOTONIC);

	/* Time that went unused is not made up for, since that would be a burst. */
	if (collector->paced_until < now)
		collector->paced_until = now;
	collector->paced_until += size / UDP_BYTES_A_MICROSECOND;
	if (collector->paced_until > now + UDP_BURST)
		sleep_until(collector->paced_until);
}

static bool are_templates_due(const struct collector *collector)
{
	return !collector->is_tcp &&
	       system_clock(CLOCK_MONOTONIC) - collector->templates_at >= TEMPLATES_EVERY;
}

static void write_records(struct destination *destination, const struct flow_record records[],
                          size_t count, const void *prepared, bool hurry)
{
	struct collector *collector = collector_of(destination);
	size_t next = 0;

	(void)prepared;
	while (next < count && get_ready(collector)) {
		struct ipfix_message message;

		if (are_templates_due(collector)) {
			survives(collector, put_templates(collector));
			continue;
		}
		message = ipfix_encode_records(collector->encoder, records + next, count - next);
		next += message.records;
		if (!collector->is_tcp && !hurry)
			pace(collector, message.size);
		survives(collector, connection_put(&collector->connection, message));
	}
	if (next < count)
		destination_fail(destination, collector->error, count - next);
	else if (is_connected(collector))
		survives(collector, connection_flush(&collector->connection));
}

static void idle(struct destination *destination)
{
	struct collector *collector = collector_of(destination);

	if (is_connected(collector))
		survives(collector, connection_settle(&collector->connection));
	else if (is_retry_due(collector))
		survives(collector, reconnect(collector));
}

static void finish(struct destination *destination)
{
	struct collector *collector = collector_of(destination);

	if (is_connected(collector))
		connection_close(&collector->connection, connection_settle(&collector->connection));
}

static void free_collector(struct destination *destination)
{
	struct collector *collector = collector_of(destination);

	ipfix_encoder_free(collector->encoder);
	freeaddrinfo(collector->addresses);
	free(collector);
}

static const char *remedy(int error)
{
	return error == EAGAIN ? "check the collector's load, and the network on the way to it"
	                       : "check that a collector listens there";
}

static const struct destination_kind collector_kind = {.write = write_records,
                                                       .idle = idle,
                                                       .finish = finish,
                                                       .free = free_collector,
                                                       .remedy = remedy};

/* NULL, having reported why, on failure. */
static struct addrinfo *look_up(const char *text)
{
	struct addrinfo hints = {.ai_flags = AI_NUMERICSERV};
	struct addrinfo *addresses;
	struct endpoint url;
	const char *problem = endpoint_parse_url(text, &url);
	int error;

	if (problem) {
		report("--ipfix '%s' %s", text, problem);
		return NULL;
	}
	hints.ai_socktype = url.is_tcp ? SOCK_STREAM : SOCK_DGRAM;
	if (url.is_ipv6_address)
		hints.ai_flags |= AI_NUMERICHOST;
	error = getaddrinfo(url.host, url.port, &hints, &addresses);
	if (!error)
		return addresses;
	report("cannot find the host '%s' of --ipfix: %s; check its spelling, or give an address",
	       url.host, error == EAI_SYSTEM ? strerror(errno) : gai_strerror(error));
	return NULL;
}

struct destination *collector_open(const char *url, struct key_options key_options)
{
	struct addrinfo *addresses = look_up(url);
	struct collector *collector;

	if (!addresses)
		return NULL;
	collector = malloc(sizeof(*collector));
	if (!collector) {
		report(OUT_OF_MEMORY);
		freeaddrinfo(addresses);
		return NULL;
	}
	*collector = (struct collector){.destination = {.kind = &collector_kind, .name = url},
	                                .addresses = addresses,
	                                .address = addresses,
	                                .is_tcp = addresses->ai_socktype == SOCK_STREAM,
	                                .key_options = key_options,
	                                .connection.fd = -1,
	                                .error = EAGAIN};
	return &collector->destination;
}
