/* SPDX-License-Identifier: BSD-3-Clause */
#include "metrics.h"

#include <errno.h>
#include <inttypes.h>
#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/endpoint.h"
#include "text/text.h"

#define CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"
/* Stalled scrapers can use up neither our file descriptors nor the places of other hosts. */
#define CONNECTIONS_MAX 256U
#define CONNECTIONS_A_HOST_MAX 64U
#define IDLE_SECONDS_MAX 10U

#define NAME_SIZE 64U

static void write_family(FILE *out, char name[NAME_SIZE], const char *group,
                         const struct statistic *statistic)
{
	bool is_counter = statistic->type == STAT_COUNTER;

	snprintf(name, NAME_SIZE, "cuckooflow_%s%s%s", group, statistic->name,
	         is_counter ? "_total" : "");
	fprintf(out, "# HELP %s %s\n", name, statistic->help);
	fprintf(out, "# TYPE %s %s\n", name, is_counter ? "counter" : "gauge");
}

static void write_by_port(FILE *out, json_t *ports, const struct statistic *statistic)
{
	char name[NAME_SIZE];
	const char *number;
	json_t *port;

	write_family(out, name, "port_", statistic);
	json_object_foreach(ports, number, port)
		fprintf(out, "%s{port=\"%s\"} %" JSON_INTEGER_FORMAT "\n", name, number,
		        json_integer_value(json_object_get(port, statistic->name)));
}

static void write_by_worker(FILE *out, json_t *workers, const char *micros,
                            const struct statistic *statistic)
{
	char name[NAME_SIZE];
	const char *lcore;
	json_t *worker;

	write_family(out, name, "worker_", statistic);
	json_object_foreach(workers, lcore, worker)
		fprintf(out, "%s{lcore=\"%s\"} %.6f\n", name, lcore,
		        json_number_value(json_object_get(worker, micros)) / MICROS_PER_SECOND);
}

static void write_label(FILE *out, const char *before, const json_t *row, const char *name)
{
	const json_t *value = json_object_get(row, name);

	fprintf(out, "%s%s=\"", before, name);
	if (json_is_integer(value))
		fprintf(out, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
	for (const char *at = json_string_value(value); at && *at; at++) {
		if (strchr("\\\"\n", *at))
			fputc('\\', out);
		fputc(*at == '\n' ? 'n' : *at, out);
	}
	fputc('"', out);
}

static void write_by_rule(FILE *out, const json_t *rows, const struct statistic *statistic)
{
	char name[NAME_SIZE];
	const json_t *row;
	size_t i;

	write_family(out, name, "rule_", statistic);
	json_array_foreach(rows, i, row) {
		fputs(name, out);
		write_label(out, "{", row, "source");
		write_label(out, ",", row, "line");
		write_label(out, ",", row, "action");
		write_label(out, ",", row, "label");
		fprintf(out, "} %" JSON_INTEGER_FORMAT "\n",
		        json_integer_value(json_object_get(row, statistic->name)));
	}
}

static void write_metrics(FILE *out, const struct stats *stats, json_t *port_stats)
{
	static const struct statistic link = {"link_up", STAT_GAUGE, "Whether the link is up."};
	static const struct statistic busy = {"busy_seconds", STAT_COUNTER,
	                                      "Time in rounds of polls that found packets."};
	static const struct statistic idle = {"idle_seconds", STAT_COUNTER,
	                                      "Time in rounds of polls that found none."};
	static const struct statistic by_rule[] = {
		{"packets", STAT_COUNTER, "Packets, by the rule or list that decided them."},
		{"bytes", STAT_COUNTER, "IP bytes, by the rule or list that decided them."}};
	static const struct statistic bans = {"bans", STAT_GAUGE,
	                                      "Addresses and prefixes that are banned."};
	json_t *ports = json_object_get(port_stats, "ports");
	json_t *workers = json_object_get(port_stats, "workers");
	char name[NAME_SIZE];

	for (unsigned i = 0; i < STAT_COUNT; i++) {
		write_family(out, name, "", &statistics[i]);
		fprintf(out, "%s %" PRIu64 "\n", name, stats->values[i]);
	}
	write_family(out, name, "", &bans);
	fprintf(out, "%s %" JSON_INTEGER_FORMAT "\n", name,
	        json_integer_value(json_object_get(port_stats, "bans")));
	write_by_port(out, ports, &link);
	for (unsigned i = 0; i < PORT_STAT_COUNT; i++)
		write_by_port(out, ports, &port_statistics[i]);
	write_by_worker(out, workers, "busy_micros", &busy);
	write_by_worker(out, workers, "idle_micros", &idle);
	for (size_t i = 0; i < ARRAY_SIZE(by_rule); i++)
		write_by_rule(out, json_object_get(port_stats, "rules"), &by_rule[i]);
}

/* Returns the HTTP status. */
static unsigned write_page(FILE *out, const struct metrics *metrics, const char *method,
                           const char *path)
{
	struct stats stats;
	json_t *port_stats;

	if (strcmp(path, "/metrics") != 0) {
		fputs("There is only /metrics.\n", out);
		return MHD_HTTP_NOT_FOUND;
	}
	if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0) {
		fputs("Use GET.\n", out);
		return MHD_HTTP_METHOD_NOT_ALLOWED;
	}
	if (!metrics->read_stats(&stats, &port_stats)) {
		fputs("cuckooflow is starting or stopping.\n", out);
		return MHD_HTTP_SERVICE_UNAVAILABLE;
	}
	write_metrics(out, &stats, port_stats);
	json_decref(port_stats);
	return MHD_HTTP_OK;
}

static enum MHD_Result answer(void *metrics, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_size, void **request_state)
{
	struct MHD_Response *response = NULL;
	enum MHD_Result result;
	char *page = NULL;
	size_t size;
	FILE *out = open_memstream(&page, &size);
	unsigned status;

	(void)version;
	(void)upload;
	(void)upload_size;
	(void)request_state;
	if (!out)
		return MHD_NO;
	status = write_page(out, metrics, method, path);
	if (fclose(out) == 0)
		response = MHD_create_response_from_buffer(size, page, MHD_RESPMEM_MUST_COPY);
	free(page);
	if (!response)
		return MHD_NO;
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, CONTENT_TYPE);
	MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
	result = MHD_queue_response(connection, status, response);
	MHD_destroy_response(response);
	return result;
}

/* The library can do this too, but would not say why it failed. Returns the socket, or -1. */
static int listen_on(const struct endpoint *address, const char *text)
{
	const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
	struct addrinfo *found;
	int error = getaddrinfo(address->host, address->port, &hints, &found);
	int listener;

	if (error) {
		report("cannot find the host of --metrics %s: %s; give an address of this machine",
		       text, gai_strerror(error));
		return -1;
	}
	listener = socket(found->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	/* SO_REUSEADDR, so that a restart need not wait for old connections to time out. */
	if (listener < 0 ||
	    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
	    bind(listener, found->ai_addr, found->ai_addrlen) != 0 ||
	    listen(listener, CONNECTIONS_MAX) != 0) {
		report("cannot listen on --metrics %s: %s; %s", text, strerror(errno),
		       errno == EADDRINUSE ? "stop the program that has this port, or give another"
		       : errno == EACCES   ? "give a port above 1023"
		                           : "give an address of this machine");
		if (listener >= 0)
			close(listener);
		listener = -1;
	}
	freeaddrinfo(found);
	return listener;
}

bool metrics_open(struct metrics *metrics, const char *text, stats_reader *read_stats)
{
	struct endpoint address;
	int listener;

	*metrics = (struct metrics){.read_stats = read_stats};
	if (!text)
		return true;
	listener = endpoint_parse_listener(text, &address) ? -1 : listen_on(&address, text);
	if (listener < 0)
		return false;
	/* clang-format off */
	metrics->daemon = MHD_start_daemon(
		MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, answer, metrics,
		MHD_OPTION_LISTEN_SOCKET, listener,
		MHD_OPTION_CONNECTION_LIMIT, CONNECTIONS_MAX,
		MHD_OPTION_PER_IP_CONNECTION_LIMIT, CONNECTIONS_A_HOST_MAX,
		MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS_MAX,
		MHD_OPTION_END);
	/* clang-format on */
	if (!metrics->daemon)
		report("cannot serve --metrics; check the limits on threads and open files");
	return metrics->daemon != NULL;
}

void metrics_close(struct metrics *metrics)
{
	if (metrics->daemon)
		MHD_stop_daemon(metrics->daemon);
	metrics->daemon = NULL;
}
