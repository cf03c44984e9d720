/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * --metrics: the statistics for Prometheus. One thread of libmicrohttpd serves every scraper
 * without blocking, and holds nothing of the engine's while it talks to them.
 */
#include <errno.h>
#include <inttypes.h>
#include <microhttpd.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/endpoint.h"
#include "control.h"
#include "instance/decider_json.h"
#include "instance/flood_json.h"

#define CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"
/* Stalled scrapers can use up neither our file descriptors nor the places of other hosts. */
#define CONNECTIONS_MAX 256U
#define CONNECTIONS_A_HOST_MAX 64U
#define IDLE_SECONDS_MAX 10U
#define RULE_SERIES_MAX 500U
#define NAME_SIZE 64U

static struct MHD_Daemon *server;

static void write_family(FILE *out, char name[NAME_SIZE], const char *group,
                         const struct statistic *statistic)
{
	bool is_counter = statistic->type == STAT_COUNTER;

	snprintf(name, NAME_SIZE, "cuckooflow_%s%s%s", group, statistic->name,
	         is_counter ? "_total" : "");
	fprintf(out, "# HELP %s %s\n", name, statistic->help);
	fprintf(out, "# TYPE %s %s\n", name, is_counter ? "counter" : "gauge");
}

/* A series for each port or worker. With `micros`, it gives that member in seconds. */
static void write_numbered(FILE *out, const char *group, const char *label, json_t *objects,
                           const struct statistic *statistic, const char *micros)
{
	char name[NAME_SIZE];
	const char *number;
	json_t *object;

	write_family(out, name, group, statistic);
	json_object_foreach(objects, number, object) {
		fprintf(out, "%s{%s=\"%s\"} ", name, label, number);
		if (micros)
			fprintf(out, "%.6f\n",
			        (double)count_in(object, micros) / MICROS_PER_SECOND);
		else
			fprintf(out, "%" JSON_INTEGER_FORMAT "\n",
			        count_in(object, statistic->name));
	}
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

/*
 * A series for each row, with those members, up to a NULL, as its labels. Prometheus takes a series
 * only once, so rows that look alike are added up, such as those of a list that is given twice.
 */
static void write_rows(FILE *out, const char *group, const json_t *rows, const char *const labels[],
                       const struct statistic *statistic)
{
	json_t *sums = json_object();
	char name[NAME_SIZE];
	const char *series;
	json_t *value;
	size_t i;

	json_array_foreach(rows, i, value) {
		char *text = NULL;
		size_t size;
		FILE *buffer = open_memstream(&text, &size);

		for (size_t k = 0; buffer && labels[k]; k++)
			write_label(buffer, k == 0 ? "{" : ",", value, labels[k]);
		if (buffer && fclose(buffer) == 0)
			json_object_set_new(sums, text,
			                    json_integer(count_in(sums, text) +
			                                 count_in(value, statistic->name)));
		free(text);
	}
	write_family(out, name, group, statistic);
	json_object_foreach(sums, series, value)
		fprintf(out, "%s%s} %" JSON_INTEGER_FORMAT "\n", name, series,
		        json_integer_value(value));
	json_decref(sums);
}

/* The engine bounds the number of open incidents. */
static void write_incidents(FILE *out, const struct instance *instance)
{
	static const struct statistic counts[] = {
		{"packets", STAT_COUNTER, "Packets of an open incident, as estimated."},
		{"bytes", STAT_COUNTER, "IP bytes of an open incident, as estimated."},
		{"dropped", STAT_COUNTER, "Those of its packets that were dropped."}};
	const struct cuckooflow_incident *next;
	json_t *rows = json_array();

	for (uint32_t id = 0; (next = cuckooflow_next_incident(instance->engine, id));
	     id = next->id) {
		if (!next->has_ended)
			json_array_append_new(rows, incident_to_json(instance, next));
	}
	for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
		write_rows(out, "incident_", rows, (const char *[]){"id", "target", NULL},
		           &counts[i]);
	json_decref(rows);
}

/* The rules after the first so many share one row, so that a scrape's size is bounded. */
static json_t *rule_series(struct cuckooflow *engine)
{
	struct cuckooflow_decider rest = {CUCKOOFLOW_BY_RULE, .label = ""};
	const struct cuckooflow_decider *decider;
	json_t *rows = json_array();
	unsigned rules = 0;

	for (uint32_t number = 0; (decider = decider_row(engine, &number)); number++) {
		if (decider->kind != CUCKOOFLOW_BY_RULE || ++rules <= RULE_SERIES_MAX) {
			json_array_append_new(rows, decider_to_json(decider));
		} else {
			rest.path = decider->path;
			rest.packets += decider->packets;
			rest.bytes += decider->bytes;
		}
	}
	if (rest.path)
		json_array_append_new(rows, decider_to_json(&rest));
	return rows;
}

static void write_metrics(FILE *out, const struct instance *instance)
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
	const struct stats stats = instance_stats(instance);
	json_t *ports = ports_to_json();
	json_t *workers = workers_to_json();
	json_t *rules = rule_series(instance->engine);
	char name[NAME_SIZE];

	for (unsigned i = 0; i < STAT_COUNT; i++) {
		write_family(out, name, "", &statistics[i]);
		fprintf(out, "%s %" PRIu64 "\n", name, stats.values[i]);
	}
	write_family(out, name, "", &bans);
	fprintf(out, "%s %" PRIu64 "\n", name, cuckooflow_stats(instance->engine, NULL)->bans);
	write_numbered(out, "port_", "port", ports, &link, NULL);
	for (unsigned i = 0; i < PORT_STAT_COUNT; i++)
		write_numbered(out, "port_", "port", ports, &port_statistics[i], NULL);
	write_numbered(out, "worker_", "lcore", workers, &busy, "busy_micros");
	write_numbered(out, "worker_", "lcore", workers, &idle, "idle_micros");
	for (size_t i = 0; i < ARRAY_SIZE(by_rule); i++)
		write_rows(out, "rule_", rules,
		           (const char *[]){"source", "line", "action", "label", NULL},
		           &by_rule[i]);
	write_incidents(out, instance);
	json_decref(ports);
	json_decref(workers);
	json_decref(rules);
}

/* Returns the HTTP status. */
static unsigned write_page(FILE *out, const char *method, const char *path)
{
	unsigned status;

	if (strcmp(path, "/metrics") != 0) {
		fputs("There is only /metrics.\n", out);
		return MHD_HTTP_NOT_FOUND;
	}
	if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0) {
		fputs("Use GET.\n", out);
		return MHD_HTTP_METHOD_NOT_ALLOWED;
	}
	control_lock();
	status = running.instance ? MHD_HTTP_OK : MHD_HTTP_SERVICE_UNAVAILABLE;
	if (running.instance)
		write_metrics(out, running.instance);
	else
		fputs("cuckooflow is starting or stopping.\n", out);
	control_unlock();
	return status;
}

static enum MHD_Result answer(void *context, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_size, void **request_state)
{
	struct MHD_Response *response = NULL;
	enum MHD_Result result;
	char *page = NULL;
	size_t size;
	FILE *out = open_memstream(&page, &size);
	unsigned status;

	(void)context;
	(void)version;
	(void)upload;
	(void)upload_size;
	(void)request_state;
	if (!out)
		return MHD_NO;
	status = write_page(out, method, path);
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

bool metrics_open(const char *text)
{
	struct endpoint address;
	int listener;

	if (!text)
		return true;
	listener = endpoint_parse_listener(text, &address) ? -1 : listen_on(&address, text);
	if (listener < 0)
		return false;
	/* clang-format off */
	server = MHD_start_daemon(
		MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, answer, NULL,
		MHD_OPTION_LISTEN_SOCKET, listener,
		MHD_OPTION_CONNECTION_LIMIT, CONNECTIONS_MAX,
		MHD_OPTION_PER_IP_CONNECTION_LIMIT, CONNECTIONS_A_HOST_MAX,
		MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS_MAX,
		MHD_OPTION_END);
	/* clang-format on */
	if (!server)
		report("cannot serve --metrics; check the limits on threads and open files");
	return server != NULL;
}

void metrics_close(void)
{
	if (server)
		MHD_stop_daemon(server);
}
