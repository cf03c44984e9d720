/* SPDX-License-Identifier: BSD-3-Clause */
#include "crew.h"

#include <unistd.h>

#include <rte_mbuf_dyn.h>

#include "base/stop_signal.h"
#include "text/text.h"

bool crew_fits(const struct options *options, const struct streams *streams)
{
	unsigned wanted = (unsigned)options->nb_cores;

	if (wanted > RTE_MAX(rte_lcore_count() - 1, 1U)) {
		report("--nb-cores %u needs %u lcores, one of them for control, but the EAL has "
		       "%u; give -l 0-%u, or share CPUs with --lcores '(0-%u)@(0,1)'",
		       wanted, wanted + 1, rte_lcore_count(), wanted, wanted);
		return false;
	}
	if (wanted > streams->count)
		report("warning: %u workers have only %u receive queue%s to poll; raise --rxq",
		       wanted, streams->count, plural(streams->count));
	return true;
}

static bool assign_queues(struct worker *worker, const struct streams *streams)
{
	worker->streams = calloc(streams->count, sizeof(void *));
	worker->handoffs = calloc(streams->handoffs + 1, sizeof(void *));
	if (!worker->streams || !worker->handoffs)
		return false;
	for (unsigned i = 0; i < streams->count; i++) {
		const struct stream *stream = &streams->list[i];

		if (stream->worker == worker->number)
			worker->streams[worker->stream_count++] = stream;
		for (unsigned port = 0; port < ACTION_PORTS_MAX; port++) {
			const struct route *route = &stream->routes[port];

			if (route->handoff && route->owner == worker->number)
				worker->handoffs[worker->handoff_count++] = route;
		}
	}
	return true;
}

static void warn_of_remote_ports(const struct worker *worker)
{
	int socket = (int)rte_lcore_to_socket_id(worker->lcore);

	for (unsigned i = 0; i < worker->stream_count; i++) {
		const struct port *port = worker->streams[i]->port;

		if (!port->is_virtual && port->socket != socket) {
			report("warning: lcore %u polls port %u from another NUMA node, which is "
			       "slower; give -l CPUs of node %d",
			       worker->lcore, port->id, port->socket);
			return;
		}
	}
}

bool crew_create(struct crew *crew, const struct engine *engine, const struct streams *streams)
{
	unsigned lcore = -1U;
	bool good;

	*crew = (struct crew){.signals.files_left = streams->files,
	                      .shares_cpu = rte_lcore_count() == 1};
	crew->workers =
		aligned_alloc(RTE_CACHE_LINE_SIZE, engine->input.workers * sizeof(*crew->workers));
	for (good = crew->workers; good && crew->count < engine->input.workers; crew->count++) {
		struct worker *worker = &crew->workers[crew->count];

		lcore = crew->shares_cpu ? rte_get_main_lcore() : rte_get_next_lcore(lcore, 1, 0);
		*worker = (struct worker){.number = crew->count,
		                          .lcore = lcore,
		                          .options = engine->options,
		                          .classifier = &engine->classifiers[crew->count],
		                          .grace = engine->table->grace,
		                          .signals = &crew->signals,
		                          .timestamp_offset = -1};
		if (streams->all_files)
			worker->timestamp_offset =
				rte_mbuf_dynfield_lookup(RTE_MBUF_DYNFIELD_TIMESTAMP_NAME, NULL);
		good = assign_queues(worker, streams);
		if (good)
			warn_of_remote_ports(worker);
	}
	if (!good)
		report(OUT_OF_MEMORY);
	return good;
}

static void *run_as_own_thread(void *worker)
{
	/* An lcore number gives the thread an mbuf cache. */
	rte_thread_register();
	worker_run(worker);
	rte_thread_unregister();
	return NULL;
}

bool crew_start(struct crew *crew)
{
	crew->signals.receiving = crew->count;
	crew->signals.running = crew->count;
	if (crew->shares_cpu) {
		int error =
			pthread_create(&crew->own_thread, NULL, run_as_own_thread, crew->workers);

		if (error)
			report("cannot start a worker: %s; raise the limit on threads",
			       strerror(error));
		return !error;
	}
	for (unsigned i = 0; i < crew->count; i++)
		rte_eal_remote_launch(worker_run, &crew->workers[i], crew->workers[i].lcore);
	return true;
}

void crew_stop(struct crew *crew, struct engine *engine)
{
	crew->signals.stop = true;
	for (unsigned waits = 1; crew->signals.running > 0; waits++) {
		usleep(1000);
		engine_tend(engine); /* a worker may be waiting for an answer */
		/* A worker that takes this long is waiting for a pipe. */
		for (unsigned i = 0; waits % 500 == 0 && i < crew->count; i++) {
			if (crew->workers[i].started)
				interrupt_thread(crew->workers[i].thread);
		}
	}
	if (crew->shares_cpu)
		pthread_join(crew->own_thread, NULL);
	else
		rte_eal_mp_wait_lcore();
}

void crew_free(struct crew *crew)
{
	for (unsigned i = 0; i < crew->count; i++) {
		free(crew->workers[i].streams);
		free(crew->workers[i].handoffs);
	}
	free(crew->workers);
}

void crew_describe(FILE *out, const struct crew *crew, const struct streams *streams)
{
	for (unsigned i = 0; i < streams->count; i++) {
		const struct stream *stream = &streams->list[i];
		char name[RTE_ETH_NAME_MAX_LEN] = "";

		rte_eth_dev_get_name_by_port(stream->port->id, name);
		fprintf(out, "lcore %u polls port %u (", crew->workers[stream->worker].lcore,
		        stream->port->id);
		write_for_terminal(out, name);
		fprintf(out, ") queue %u, and passes to port %u\n", stream->queue,
		        stream->port->paired);
	}
	fflush(out);
}
