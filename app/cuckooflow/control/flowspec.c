/* SPDX-License-Identifier: BSD-3-Clause */
/* An incident's vectors as BGP FlowSpec routes (RFC 8955 and 8956), in ExaBGP's words. */
#include <inttypes.h>
#include <stdlib.h>

#include "commands.h"
#include "packet/parse.h"

#define DEFAULT_BITS 100000000U /* a second, as for the least flood */

/* "" if the vector says nothing of it. */
static const char *cell(const struct cuckooflow_mitigation *vector, const char *column)
{
	for (size_t i = 0; i < vector->cells_count; i++) {
		if (strcmp(vector->cells[i].column, column) == 0)
			return vector->cells[i].value;
	}
	return "";
}

/* Takes the next value off a set. It is "" at the end. */
static const char *take_value(const char **set, char value[PREFIX_TEXT_SIZE])
{
	const size_t length = strcspn(*set, " ");

	snprintf(value, PREFIX_TEXT_SIZE, "%.*s", (int)length, *set);
	*set += length + ((*set)[length] == ' ');
	return value;
}

/* ExaBGP wants a length even for a host. */
static void write_prefix(FILE *out, const char *name, const char *text, bool is_ipv4)
{
	if (*text)
		fprintf(out, " %s %s%s;", name, text,
		        strchr(text, '/') ? ""
		        : is_ipv4         ? "/32"
		                          : "/128");
}

/* A set of numbers, ranges or names of protocols, which may be negated. */
static void write_numbers(FILE *out, const char *name, const char *set)
{
	const bool is_negated = *set == '!';
	char value[PREFIX_TEXT_SIZE];
	uint8_t proto;

	if (!*set)
		return;
	fprintf(out, " %s [ ", name);
	for (set += is_negated; *take_value(&set, value);) {
		char *last = value;

		if (!parse_proto(value, FAMILY_IPV4, &proto))
			fprintf(out, "%s=%u", is_negated ? "!" : "", proto);
		else if (strsep(&last, "-") && last)
			fprintf(out, ">=%s&<=%s", value, last);
		else
			fprintf(out, "=%s", value);
		fputc(is_negated && *set ? '&' : ' ', out);
	}
	fputs("];", out);
}

/* They come as SET/MASK. */
static void write_flags(FILE *out, const char *text)
{
	static const char *const names[] = {"fin", "syn", "rst", "push",
	                                    "ack", "urg", "ece", "cwr"};
	const char *mask = strchr(text, '/');

	if (!mask)
		return;
	fputs(" tcp-flags [ ", out);
	for (const char *at = mask + 1; *at; at++)
		fprintf(out, "%s%s%s", strchr(text, *at) < mask ? "" : "!",
		        names[strcspn(TCP_FLAG_LETTERS, (char[]){*at, '\0'})], at[1] ? "&" : " ];");
}

/*
 * A router knows no conversations and cannot challenge, so it takes real packets with the flood.
 * It may discard only what names its senders, or a reflector's port other than those whose replies
 * every host needs, DNS and QUIC. To discard the rest would finish the attack, so that is limited.
 */
static bool may_discard(const struct cuckooflow_mitigation *vector)
{
	const char *sport = cell(vector, "sport");

	return *cell(vector, "src") || (strcmp(cell(vector, "proto"), "udp") == 0 && *sport &&
	                                strcmp(sport, "53") != 0 && strcmp(sport, "443") != 0);
}

static void write_route(FILE *out, const struct cuckooflow_mitigation *vector, const char *source,
                        bool is_ipv4, uint64_t bits)
{
	fputs("announce flow route { match {", out);
	write_prefix(out, "destination", cell(vector, "dst"), is_ipv4);
	write_prefix(out, "source", source, is_ipv4);
	write_numbers(out, is_ipv4 ? "protocol" : "next-header", cell(vector, "proto"));
	write_numbers(out, "source-port", cell(vector, "sport"));
	write_numbers(out, "destination-port", cell(vector, "dport"));
	write_flags(out, cell(vector, "tcp_flags"));
	write_numbers(out, "packet-length", cell(vector, "length"));
	if (*cell(vector, "fragment"))
		fputs(" fragment [ first-fragment is-fragment ];", out);
	if (may_discard(vector))
		fputs(" } then { discard; } }", out);
	else
		fprintf(out, " } then { rate-limit %" PRIu64 "; } }",
		        (bits + CHAR_BIT - 1) / CHAR_BIT);
}

bool flowspec_send(struct session *session, const struct cuckooflow_incident *incident)
{
	const uint64_t bits = session->instance->engine_options.config.floods.bits;

	for (size_t i = 0; i < incident->vectors_count; i++) {
		const struct cuckooflow_mitigation *vector = &incident->vectors[i].remedy;
		const char *sources = cell(vector, "src");

		do { /* a route has one source at most */
			char source[PREFIX_TEXT_SIZE];
			char *text = NULL;
			size_t size;
			FILE *out = open_memstream(&text, &size);
			json_t *row;

			if (!out)
				return false;
			write_route(out, vector, take_value(&sources, source),
			            incident->target.ip_version == 4,
			            bits && bits != UINT64_MAX ? bits : DEFAULT_BITS);
			row = json_pack("{sI ss}", "incident", (json_int_t)incident->id, "command",
			                fclose(out) == 0 ? text : NULL);
			free(text);
			if (!row)
				return false;
			send_row(session, "route", row);
		} while (*sources);
	}
	return true;
}
