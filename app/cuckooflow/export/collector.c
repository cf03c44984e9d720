/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * --ipfix: the socket to a collector, and what becomes of the records sent through it. They count
 * as delivered once TCP has acknowledged them, or once a datagram has drawn no refusal.
 *
 * A step on the connection returns 0 or an errno. EAGAIN means that the collector has stalled and
 * may yet recover, and any other ends the connection.
 */
#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/endpoint.h"
#include "destination.h"
#include "ipfix_encoder.h"

#define UDP_MESSAGE_MAX 1400U /* fits an Ethernet frame, even in a tunnel */
#define TCP_MESSAGE_MAX 16384U
#define IN_FLIGHT_MAX 256U /* messages */

/* Without this, TCP would keep trying a host that vanished for a quarter of an hour. */
#define SILENCE_MAX_MILLISECONDS 30000
/* How long the network gets to refuse a datagram. */
#define REFUSAL_MILLISECONDS 50
#define RETRY_AFTER MICROS_PER_SECOND
/* Records wait through this many retries, so that a collector's restart costs none. */
#define RETRIES_AWAITED 2U
/* A collector that restarted unnoticed can read nothing until the templates come again. */
#define TEMPLATES_EVERY MICROS_PER_SECOND

/* UDP has no flow control, and a collector's default buffer holds some 90 datagrams. */
#define UDP_BYTES_A_MICROSECOND 8U
#define UDP_BURST 1000U /* microseconds */

struct connection {
	int fd; /* -1 while closed */
	struct ipfix_encoder *encoder;
	struct ipfix_message unsent;
	uint64_t sent; /* bytes */
	uint64_t arrived; /* bytes */
	struct {
		uint64_t end; /* as an offset in all that is sent */
		size_t records;
	} in_flight[IN_FLIGHT_MAX];
	unsigned messages_put;
	unsigned messages_arrived;
	uint64_t templates_at;
};

struct collector {
	struct destination destination;
	struct addrinfo *addresses;
	const struct addrinfo *address; /* in use, or to be tried next */
	bool is_tcp;
	struct key_options key_options;
	struct connection connection;
	uint64_t paced_until;
	int error; /* why records cannot be sent */
	unsigned failures; /* rounds of all addresses, since records last got through */
	uint64_t retry_at;
};

static void sleep_until(uint64_t time)
{
	uint64_t now = live_clock();

	if (time > now)
		usleep((useconds_t)(time - now));
}

/* Takes the messages that end by `offset` out of flight, and returns how many records they had. */
static uint64_t land(struct connection *connection, uint64_t offset)
{
	uint64_t records = 0;

	for (; connection->messages_arrived != connection->messages_put &&
	       connection->in_flight[connection->messages_arrived % IN_FLIGHT_MAX].end <= offset;
	     connection->messages_arrived++)
		records +=
			connection->in_flight[connection->messages_arrived % IN_FLIGHT_MAX].records;
	return records;
}

static void note_arrival(struct collector *self, uint64_t arrived)
{
	uint64_t records;

	if (arrived <= self->connection.arrived)
		return;
	self->connection.arrived = arrived;
	records = land(&self->connection, arrived);
	self->destination.blocked = (struct stopwatch){0};
	destination_deliver(&self->destination, records);
	if (records > 0)
		self->failures = 0;
}

/* Collectors say nothing, so reading only tells whether one has gone. */
static int check(struct collector *self)
{
	const struct connection *connection = &self->connection;
	char ignored[512];
	ssize_t size = recv(connection->fd, ignored, sizeof(ignored), 0);
	int error = size < 0 && errno != EAGAIN ? errno : 0;
	int unacknowledged;

	if (!self->is_tcp)
		return error;
	if (ioctl(connection->fd, SIOCOUTQ, &unacknowledged) == 0 &&
	    (uint64_t)unacknowledged <= connection->sent)
		note_arrival(self, connection->sent - (uint64_t)unacknowledged);
	return size == 0 ? ECONNRESET : error;
}

static int send_some(struct collector *self)
{
	struct connection *connection = &self->connection;
	struct ipfix_message *unsent = &connection->unsent;
	ssize_t size = send(connection->fd, unsent->bytes, unsent->size, MSG_NOSIGNAL);

	if (size < 0)
		return errno == ENOBUFS ? EAGAIN : errno;
	/* Had an earlier datagram been refused, this one would have failed. */
	if (!self->is_tcp)
		note_arrival(self, connection->sent);
	connection->sent += (size_t)size;
	unsent->bytes += size;
	unsent->size -= (size_t)size;
	return 0;
}

/* Sends what was put, and waits until at most so many messages are in flight. */
static int flush(struct collector *self, unsigned in_flight)
{
	const struct connection *connection = &self->connection;

	for (;;) {
		bool sending = connection->unsent.size > 0;
		int error = check(self);

		if (error || (!sending &&
		              connection->messages_put - connection->messages_arrived <= in_flight))
			return error;
		error = sending ? send_some(self) : EAGAIN;
		if (error == EAGAIN &&
		    destination_wait(&self->destination, sending ? connection->fd : -1))
			continue;
		if (error)
			return error;
	}
}

/* Waits until nothing is in flight. */
static int settle(struct collector *self)
{
	const struct connection *connection = &self->connection;
	int error = flush(self, self->is_tcp ? 0 : IN_FLIGHT_MAX - 1);

	if (error || connection->messages_put == connection->messages_arrived)
		return error;
	poll(&(struct pollfd){.fd = connection->fd}, 1, REFUSAL_MILLISECONDS);
	error = check(self);
	if (!error)
		note_arrival(self, connection->sent);
	return error;
}

/* Only once all that was put before has been sent, and fewer than IN_FLIGHT_MAX are in flight. */
static int put(struct connection *connection, struct ipfix_message message)
{
	unsigned place = connection->messages_put++ % IN_FLIGHT_MAX;

	connection->in_flight[place].end = connection->sent + message.size;
	connection->in_flight[place].records = message.records;
	connection->unsent = message;
	return message.size > 0 ? 0 : EPROTO;
}

static int put_templates(struct connection *connection)
{
	connection->templates_at = live_clock();
	return put(connection, ipfix_encode_templates(connection->encoder));
}

static int open_connection(struct collector *self)
{
	const struct addrinfo *address = self->address;
	int fd = socket(address->ai_family, address->ai_socktype | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	int error;

	self->connection = (struct connection){fd};
	if (fd < 0)
		return errno;
	if (self->is_tcp) {
		setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
		setsockopt(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, &(int){SILENCE_MAX_MILLISECONDS},
		           sizeof(int));
	}
	if (connect(fd, address->ai_addr, address->ai_addrlen) != 0 && errno != EINPROGRESS)
		return errno;
	self->connection.encoder = ipfix_encoder_create(
		self->is_tcp ? TCP_MESSAGE_MAX : UDP_MESSAGE_MAX, self->key_options);
	error = self->connection.encoder ? put_templates(&self->connection) : ENOMEM;
	/* The templates find out whether anybody listens, before any record is risked. */
	return error ? error : settle(self);
}

/* Records that are still in flight count as lost, to `error`. */
static void close_connection(struct collector *self, int error)
{
	struct connection *connection = &self->connection;
	uint64_t lost = land(connection, UINT64_MAX);

	if (connection->fd < 0)
		return;
	if (lost > 0) {
		destination_lose(&self->destination, lost, error);
		/* The kernel must not go on to deliver what has been counted as lost. */
		setsockopt(connection->fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1},
		           sizeof(struct linger));
	}
	close(connection->fd);
	connection->fd = -1;
	ipfix_encoder_free(connection->encoder);
}

/* Takes the result of any step on the connection, and returns whether that succeeded. */
static bool survives(struct collector *self, int error)
{
	if (!error)
		return true;
	self->error = error;
	if (error == EAGAIN)
		return false;
	close_connection(self, error);
	self->address = self->address->ai_next;
	if (!self->address) {
		self->address = self->addresses;
		self->failures++;
		self->retry_at = live_clock() + RETRY_AFTER;
	}
	return false;
}

/* Returns whether a message can be put, after waiting as long as the collector deserves. */
static bool get_ready(struct collector *self)
{
	while (!self->destination.abandoned) {
		if (self->connection.fd >= 0 && survives(self, flush(self, IN_FLIGHT_MAX - 1)))
			return true;
		if (self->connection.fd >= 0 ||
		    (self->failures > RETRIES_AWAITED && live_clock() < self->retry_at))
			return false;
		sleep_until(self->retry_at);
		survives(self, open_connection(self));
	}
	return false;
}

static void pace(struct collector *self, size_t size)
{
	uint64_t now = live_clock();

	/* Time that went unused is not made up for, since that would be a burst. */
	if (self->paced_until < now)
		self->paced_until = now;
	self->paced_until += size / UDP_BYTES_A_MICROSECOND;
	if (self->paced_until > now + UDP_BURST)
		sleep_until(self->paced_until);
}

static void send_batch(struct collector *self, const struct record_batch *batch, bool hurry)
{
	struct connection *connection = &self->connection;
	size_t next = 0;

	while (next < batch->count && get_ready(self)) {
		struct ipfix_message message;

		if (!self->is_tcp && live_clock() - connection->templates_at >= TEMPLATES_EVERY) {
			survives(self, put_templates(connection));
			continue;
		}
		message = ipfix_encode_records(connection->encoder, batch->records + next,
		                               batch->count - next);
		next += message.records;
		if (!self->is_tcp && !hurry)
			pace(self, message.size);
		survives(self, put(connection, message));
	}
	if (next < batch->count)
		destination_lose(&self->destination, batch->count - next, self->error);
	else if (connection->fd >= 0)
		survives(self, flush(self, IN_FLIGHT_MAX - 1));
}

static void write_records(struct destination *destination, struct record_batch *batch, bool hurry)
{
	struct collector *self = (struct collector *)destination;

	if (batch)
		send_batch(self, batch, hurry);
	else if (self->connection.fd >= 0)
		survives(self, settle(self));
	else if (live_clock() >= self->retry_at)
		survives(self, open_connection(self));
}

static void close_collector(struct destination *destination)
{
	struct collector *self = (struct collector *)destination;

	if (self->connection.fd >= 0)
		close_connection(self, settle(self));
	freeaddrinfo(self->addresses);
}

struct destination *collector_open(const struct options *options)
{
	struct addrinfo hints = {0};
	struct addrinfo *addresses;
	struct collector *self;
	struct endpoint url;
	int error;

	endpoint_parse_url(options->ipfix, &url); /* the option's reader has checked it */
	hints.ai_flags = AI_NUMERICSERV | (url.is_ipv6_address ? AI_NUMERICHOST : 0);
	hints.ai_socktype = url.is_tcp ? SOCK_STREAM : SOCK_DGRAM;
	error = getaddrinfo(url.host, url.port, &hints, &addresses);
	if (error) {
		report("cannot find the host '%s' of --ipfix: %s; check its spelling, or give an "
		       "address",
		       url.host, error == EAI_SYSTEM ? strerror(errno) : gai_strerror(error));
		return NULL;
	}
	self = malloc(sizeof(*self));
	if (!self) {
		report(OUT_OF_MEMORY);
		freeaddrinfo(addresses);
		return NULL;
	}
	*self = (struct collector){{write_records, close_collector, "records", options->ipfix,
	                            "check that a collector listens there",
	                            "check the collector's load, and the network on the way to it"},
	                           .addresses = addresses,
	                           .address = addresses,
	                           .is_tcp = url.is_tcp,
	                           .key_options = options->key_options,
	                           .connection.fd = -1,
	                           .error = EAGAIN};
	return &self->destination;
}
