/* SPDX-License-Identifier: BSD-3-Clause */
#include "workers.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include <rte_mbuf_dyn.h>

#include "base/stop_signal.h"
#include "mbuf_pool.h"
#include "ports.h"
#include "text/text.h"

bool workers_fits(const struct options *options, const struct streams *streams)
{
	unsigned wanted = (unsigned)options->nb_cores;

	if (wanted > RTE_MAX(rte_lcore_count() - 1, 1U)) {
		report("--nb-cores %u needs %u lcores, one of them for control, but the EAL has "
		       "%u; give -l 0-%u, or share CPUs with --lcores '(0-%u)@(0,1)'",
		       wanted, wanted + 1, rte_lcore_count(), wanted, wanted);
		return false;
	}
	if (wanted > CUCKOOFLOW_WORKERS_MAX) {
		report("--nb-cores %u is too many; give at most %u", wanted,
		       CUCKOOFLOW_WORKERS_MAX);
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
	worker->progress = calloc(streams->count, sizeof(*worker->progress));
	worker->transmitter.relays = calloc(streams->relays + 1, sizeof(void *));
	if (!worker->streams || !worker->progress || !worker->transmitter.relays)
		return false;
	for (unsigned i = 0; i < streams->count; i++) {
		const struct stream *stream = &streams->list[i];

		if (stream->worker == worker->number)
			worker->streams[worker->stream_count++] = stream;
		if (stream->port->members > 0 && stream->queue == 0 &&
		    stream->outlet->routes[stream->port->id].owner == worker->number)
			worker->transmitter.bonds |= 1U << stream->port->id;
	}
	for (unsigned i = 0; i < streams->outlet_count; i++) {
		for (unsigned port = 0; port < CUCKOOFLOW_PORTS_MAX; port++) {
			const struct route *route = &streams->outlets[i].routes[port];

			if (route->relay && route->owner == worker->number)
				worker->transmitter.relays[worker->transmitter.relay_count++] =
					route;
		}
	}
	return true;
}

static bool assign_wakers(struct worker *worker, const struct streams *streams)
{
	worker->wakers = calloc(worker->stream_count + 1, sizeof(*worker->wakers));
	if (!worker->wakers)
		return false;
	worker->wakers[0] = (struct pollfd){eventfd(0, EFD_NONBLOCK), POLLIN};
	for (unsigned i = 0, place = 1; i < streams->count; i++) {
		const struct stream *stream = &streams->list[i];

		if (stream->worker == worker->number)
			worker->wakers[place++] = (struct pollfd){
				stream->kernel ? stream->kernel->socket : -1, POLLIN};
	}
	return worker->wakers[0].fd >= 0;
}

static void warn_of_remote_ports(const struct worker *worker, const struct streams *streams)
{
	int socket = (int)rte_lcore_to_socket_id(worker->lcore);

	for (unsigned i = 0; i < streams->count; i++) {
		const struct port *port = streams->list[i].port;

		if (streams->list[i].worker == worker->number && !port->is_virtual &&
		    port->socket != socket) {
			report("warning: lcore %u polls port %u from another NUMA node, which is "
			       "slower; give -l CPUs of node %d",
			       worker->lcore, port->id, port->socket);
			return;
		}
	}
}

unsigned workers_node(void)
{
	return rte_lcore_to_socket_id(rte_lcore_count() == 1 ? rte_get_main_lcore()
	                                                     : rte_get_next_lcore(-1U, 1, 0));
}

bool workers_create(struct workers *workers, const struct instance *instance,
                    const struct streams *streams)
{
	unsigned lcore = -1U;
	bool good;

	*workers = (struct workers){.signals.files_left = streams->files,
	                            .shares_cpu = rte_lcore_count() == 1};
	workers->list = aligned_alloc(RTE_CACHE_LINE_SIZE,
	                              instance->input.workers * sizeof(*workers->list));
	good = workers->list && tracer_init(&workers->tracer, instance->input.workers) &&
	       handover_init(&workers->handover, streams);
	for (; good && workers->count < instance->input.workers; workers->count++) {
		struct worker *worker = &workers->list[workers->count];

		lcore = workers->shares_cpu ? rte_get_main_lcore()
		                            : rte_get_next_lcore(lcore, 1, 0);
		*worker = (struct worker){
			.number = workers->count,
			.lcore = lcore,
			.options = instance->options,
			.classifier = cuckooflow_worker(instance->engine, workers->count),
			.all = workers->list,
			.signals = &workers->signals,
			.clock_warnings = &workers->clock_warnings,
			.gate = streams->gate,
			.handover = &workers->handover,
			.tap = &workers->tracer.taps[workers->count],
			.burst = live_burst(instance->options),
			.is_offline = streams->all_files};
		/* A pool whose size was given has no extra mbufs for waiting fragments. */
		worker->room.buffers_max = (unsigned)RTE_MIN(instance->options->total_num_mbufs /
		                                                     8 / instance->input.workers,
		                                             WAITING_MAX);
		if (streams->all_files)
			worker->timestamp_offset =
				rte_mbuf_dynfield_lookup(RTE_MBUF_DYNFIELD_TIMESTAMP_NAME, NULL);
		good = assign_queues(worker, streams) &&
		       (!streams->may_sleep || assign_wakers(worker, streams));
		if (good)
			warn_of_remote_ports(worker, streams);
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

bool workers_start(struct workers *workers)
{
	workers->signals.running = workers->count;
	if (workers->shares_cpu) {
		int error = pthread_create(&workers->own_thread, NULL, run_as_own_thread,
		                           workers->list);

		if (error)
			report("cannot start a worker: %s; raise the limit on threads",
			       strerror(error));
		return !error;
	}
	for (unsigned i = 0; i < workers->count; i++)
		rte_eal_remote_launch(worker_run, &workers->list[i], workers->list[i].lcore);
	return true;
}

void workers_stop(struct workers *workers)
{
	workers->signals.stop = true;
	for (unsigned waits = 1; workers->signals.running > 0; waits++) {
		usleep(1000);
		/* A worker that takes this long is waiting for a pipe. */
		for (unsigned i = 0; waits % 500 == 0 && i < workers->count; i++) {
			if (workers->list[i].started)
				interrupt_thread(workers->list[i].thread);
		}
	}
	if (workers->shares_cpu)
		pthread_join(workers->own_thread, NULL);
	else
		rte_eal_mp_wait_lcore();
}

void workers_free(struct workers *workers)
{
	for (unsigned i = 0; i < workers->count; i++) {
		if (workers->list[i].wakers)
			close(workers->list[i].wakers[0].fd);
		free(workers->list[i].wakers);
		free(workers->list[i].streams);
		free(workers->list[i].progress);
		free(workers->list[i].transmitter.relays);
	}
	free(workers->list);
	handover_free(&workers->handover);
	tracer_free(&workers->tracer);
}

void workers_describe(FILE *out, const struct workers *workers, const struct streams *streams)
{
	for (unsigned i = 0; i < streams->count; i++) {
		const struct stream *stream = &streams->list[i];

		fprintf(out, "lcore %u polls port %u (", workers->list[stream->worker].lcore,
		        stream->port->id);
		write_for_terminal(out, stream->port->name);
		fprintf(out, ") queue %u, and passes to port %u\n", stream->queue,
		        stream->port->paired);
		if (stream->queue > 0 && stream->queue + 1 == stream->port->rx_queues &&
		    !stream->port->pcap && !stream->kernel)
			rss_describe(out, stream->port);
	}
	fflush(out);
}
