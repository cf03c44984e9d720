/* SPDX-License-Identifier: BSD-3-Clause */
/* Network addresses as options give them. */
#ifndef APP_ENDPOINT_H
#define APP_ENDPOINT_H

#include <netdb.h>
#include <stdbool.h>

struct endpoint {
	bool is_tcp;
	bool is_ipv6_address;
	char host[NI_MAXHOST]; /* without brackets */
	const char *port; /* borrowed from the text */
};

/* These return NULL, or what is wrong, in words that follow the quoted value in a message. */

/* udp://HOST:PORT or tcp://HOST:PORT. */
const char *endpoint_parse_url(const char *text, struct endpoint *endpoint);
/* [HOST:]PORT, where the host is loopback unless given. */
const char *endpoint_parse_listener(const char *text, struct endpoint *endpoint);

#endif
