/* SPDX-License-Identifier: BSD-3-Clause */
#include "endpoint.h"

#include <string.h>

#include "text/text.h"

#define SCHEME_LENGTH (sizeof("udp://") - 1)

static bool is_port(const char *text)
{
	uint64_t port;

	return !strchr(text, '.') && parse_number(text, UINT16_MAX, &port) && port > 0;
}

static const char *parse_host_and_port(const char *host, struct endpoint *endpoint)
{
	const char *colon = strrchr(host, ':');
	size_t length;

	if (!colon || !is_port(colon + 1))
		return "does not end in a port from 1 to 65535; add one, such as :4739";
	endpoint->port = colon + 1;

	length = (size_t)(colon - host);
	endpoint->is_ipv6_address = host[0] == '[' && colon[-1] == ']';
	if (endpoint->is_ipv6_address) {
		host++;
		length -= 2;
	}
	if (length == 0 || length >= sizeof(endpoint->host) ||
	    strcspn(host, endpoint->is_ipv6_address ? "[]/@ " : "[]/@ :") < length)
		return "has no valid host; give a name, an IPv4 address, "
		       "or an IPv6 address in brackets, such as [::1]";
	memcpy(endpoint->host, host, length);
	endpoint->host[length] = '\0';
	return NULL;
}

const char *endpoint_parse_url(const char *text, struct endpoint *endpoint)
{
	*endpoint = (struct endpoint){.is_tcp = strncmp(text, "tcp://", SCHEME_LENGTH) == 0};
	if (!endpoint->is_tcp && strncmp(text, "udp://", SCHEME_LENGTH) != 0)
		return "is not a collector's address; write udp://HOST:PORT or tcp://HOST:PORT";
	return parse_host_and_port(text + SCHEME_LENGTH, endpoint);
}

const char *endpoint_parse_listener(const char *text, struct endpoint *endpoint)
{
	*endpoint = (struct endpoint){.is_tcp = true, .host = "127.0.0.1", .port = text};
	if (is_port(text) || !parse_host_and_port(text, endpoint))
		return NULL;
	return "is not [HOST:]PORT; write it as in 9464, 0.0.0.0:9464 or [::1]:9464";
}
