/* SPDX-License-Identifier: BSD-3-Clause */
#include "packet/decap.h"

#include <strings.h>

#include "text/text.h"

static const struct {
	const char *name;
	uint16_t port;
} kinds[TUNNEL_KINDS] = {{"vxlan", 4789}, {"geneve", 6081}, {"gtpu", 2152},
                         {"gre"},         {"erspan"},       {"ipip"}};

static int compare(struct tunnel a, struct tunnel b)
{
	return a.kind != b.kind ? a.kind - b.kind : a.port - b.port;
}

const char *decap_add(struct decap *decap, struct tunnel tunnel)
{
	const struct tunnel *holder = decap_by_port(decap, tunnel.port);
	unsigned at = 0;

	if (holder && holder->kind != tunnel.kind)
		return "gives one port to two kinds of tunnel; keep one";
	while (at < decap->count && compare(decap->tunnels[at], tunnel) < 0)
		at++;
	if (at < decap->count && compare(decap->tunnels[at], tunnel) == 0)
		return NULL;
	if (decap->count == DECAP_MAX)
		return "names too many tunnels and ports; give at most 16";
	memmove(&decap->tunnels[at + 1], &decap->tunnels[at],
	        (decap->count++ - at) * sizeof(tunnel));
	decap->tunnels[at] = tunnel;
	decap->kinds |= 1U << tunnel.kind;
	decap->port_bits |= tunnel.port ? (uint64_t)1 << tunnel.port % 64 : 0;
	return NULL;
}

static const char *parse_item(char *text, struct decap *decap)
{
	const char *name = trim(strsep(&text, ":"));
	const char *problem = NULL;
	bool is_known = false;
	uint64_t port;

	for (uint16_t kind = 0; kind < TUNNEL_KINDS && !problem; kind++) {
		bool is_named = strcasecmp(name, kinds[kind].name) == 0;

		if (!is_named && strcasecmp(name, "all") != 0)
			continue;
		is_known = true;
		if (text && !(is_named && kinds[kind].port))
			return "gives a port where there is none; only vxlan, geneve and gtpu take "
			       "one";
		if (text && (!parse_number(trim(text), UINT16_MAX, &port) || port == 0))
			return "needs a UDP port from 1 to 65535; write it as vxlan:8472";
		problem = decap_add(decap, (struct tunnel){kind, kinds[kind].port});
		if (!problem && text)
			problem = decap_add(decap, (struct tunnel){kind, (uint16_t)port});
	}
	return is_known || (!text && strcasecmp(name, "none") == 0)
	               ? problem
	               : "is not a list of tunnels; choose from vxlan, geneve, gre, erspan, gtpu, "
	                 "ipip and all, with commas between";
}

const char *decap_parse(const char *text, struct decap *decap)
{
	char copy[2 * DECAP_TEXT_SIZE];
	const char *problem = NULL;

	if (!memccpy(copy, text, '\0', sizeof(copy)))
		return "is too long for a list of tunnels; name each once";
	for (char *rest = copy; rest && !problem;)
		problem = parse_item(strsep(&rest, ","), decap);
	return problem;
}

const char *decap_format(char text[DECAP_TEXT_SIZE], const struct decap *decap)
{
	char *at = text;

	for (unsigned i = 0; i < decap->count; i++) {
		struct tunnel tunnel = decap->tunnels[i];

		at = stpcpy(stpcpy(at, i > 0 ? "," : ""), kinds[tunnel.kind].name);
		if (tunnel.port != kinds[tunnel.kind].port)
			at = append_number(stpcpy(at, ":"), tunnel.port);
	}
	*at = '\0';
	return text;
}
