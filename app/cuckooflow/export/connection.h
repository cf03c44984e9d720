/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * One socket to a collector, and what becomes of the records sent through it. They count as
 * delivered once TCP has acknowledged them, or once a datagram has drawn no refusal.
 *
 * Contract: one thread uses it. Functions return 0 or an errno. EAGAIN means that the collector
 * has stalled and may yet recover; after any other, close the connection.
 */
#ifndef APP_CONNECTION_H
#define APP_CONNECTION_H

#include <netdb.h>

#include "destination.h"
#include "ipfix_encoder.h"

#define MESSAGES_IN_FLIGHT_MAX 256U

struct message_in_flight {
	uint64_t end; /* as an offset in all that the connection sends */
	size_t records;
};

struct connection {
	struct destination *destination; /* keeps the counts */
	int fd; /* -1 while closed */
	bool is_tcp;
	const uint8_t *unsent;
	size_t unsent_size;
	uint64_t sent; /* bytes */
	uint64_t arrived; /* bytes */
	struct message_in_flight in_flight[MESSAGES_IN_FLIGHT_MAX];
	unsigned oldest;
	unsigned in_flight_count;
};

/* Does not wait for the collector to answer. */
int connection_open(struct connection *connection, const struct addrinfo *address,
                    struct destination *destination);
/* Records that are still in flight count as lost, to `error`. */
void connection_close(struct connection *connection, int error);

/* Only after connection_flush() has returned 0. The bytes must stay until it does so again. */
int connection_put(struct connection *connection, struct ipfix_message message);
/* Sends what was put, and notices a collector that has gone. Returns 0 once more may be put. */
int connection_flush(struct connection *connection);
/* Also waits until nothing is in flight. */
int connection_settle(struct connection *connection);

#endif
