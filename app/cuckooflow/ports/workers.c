/* SPDX-License-Identifier: BSD-3-Clause */
#include "workers.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include "base/eal.h"
#include "base/stop_signal.h"

/* If the EAL has no worker lcore, the one worker is a thread of ours. */
static bool shares_cpu(void)
{
	return rte_lcore_count() == 1;
}

static unsigned lcore_after(unsigned lcore)
{
	return shares_cpu() ? rte_get_main_lcore() : rte_get_next_lcore(lcore, 1, 0);
}

unsigned workers_node(void)
{
	return rte_lcore_to_socket_id(lcore_after(-1U));
}

bool workers_fit(const struct ports *ports)
{
	const unsigned wanted = ports->workers;

	if (wanted > RTE_MAX(rte_lcore_count() - 1, 1U)) {
		report("--nb-cores %u needs %u lcores, one of them for control, but the EAL has "
		       "%u; give -l 0-%u, or share CPUs with --lcores '(0-%u)@(0,1)'",
		       wanted, wanted + 1, rte_lcore_count(), wanted, wanted);
		return false;
	}
	if (wanted > ports->stream_count)
		report("warning: %u workers have only %u receive queue%s to poll; raise --rxq",
		       wanted, ports->stream_count, plural(ports->stream_count));
	return true;
}

static void take_queues(struct worker *worker, struct ports *ports)
{
	const int socket = (int)rte_lcore_to_socket_id(worker->lcore);
	const struct port *remote = NULL;

	for (unsigned i = ports->stream_count; i-- > 0;) {
		struct stream *stream = &ports->streams[i];
		const struct port *port = stream->port;

		if (port->members > 0 && port->senders[0] == worker->number)
			worker->bonds |= 1U << port->id;
		if (stream->worker != worker->number)
			continue;
		stream->next = worker->streams;
		worker->streams = stream;
		remote = port->is_card && port->socket != socket ? port : remote;
	}
	if (remote)
		report("warning: lcore %u polls port %u from another NUMA node, which is slower; "
		       "give -l CPUs of node %d",
		       worker->lcore, remote->id, remote->socket);
}

/* Each reader of a file may add a burst to the few, and fragments may leave a waiting room. */
static bool make_rings(struct worker *worker, const struct ports *ports)
{
	const unsigned readers = RTE_MIN(ports->files, ports->workers);
	const unsigned for_files = FILE_PACKETS_FEW + readers * ports->burst_max + WAITING_PLACES;
	const unsigned size = rte_align32pow2(RING_LIVE_MAX + (readers ? for_files : 0) + 1);

	for (unsigned from = 0; from < ports->workers; from++) {
		worker->rings[from] = eal_allocate((size_t)rte_ring_get_memsize(size));
		if (!worker->rings[from])
			return false;
		rte_ring_init(worker->rings[from], "workers", size, RING_F_SP_ENQ | RING_F_SC_DEQ);
	}
	return true;
}

bool workers_create(struct workers *workers, const struct instance *instance, struct ports *ports)
{
	/* A pool whose size was given has no extra mbufs for waiting fragments. */
	const uint64_t may_wait = instance->options->total_num_mbufs / 8 / ports->workers;
	unsigned lcore = -1U;

	workers->options = instance->options;
	workers->ports = ports;
	workers->files_left = ports->files;
	workers->timestamp_offset =
		rte_mbuf_dynfield_lookup(RTE_MBUF_DYNFIELD_TIMESTAMP_NAME, NULL);
	if (!tracer_init(&workers->tracer, ports->workers)) {
		report(OUT_OF_MEMORY);
		return false;
	}
	workers->list = eal_allocate(ports->workers * sizeof(*workers->list));
	while (workers->list && workers->count < ports->workers) {
		struct worker *worker = &workers->list[workers->count];

		worker->all = workers;
		worker->number = (uint8_t)workers->count++;
		worker->lcore = lcore = lcore_after(lcore);
		worker->classifier = cuckooflow_worker(instance->engine, worker->number);
		worker->tap = &workers->tracer.taps[worker->number];
		/* Without one, the worker only stays awake. */
		worker->waker = ports->may_sleep ? eventfd(0, EFD_NONBLOCK) : -1;
		worker->room.buffers_max = (unsigned)RTE_MIN(may_wait, WAITING_MAX);
		take_queues(worker, ports);
		if (!make_rings(worker, ports))
			return false;
	}
	return workers->list;
}

static void describe(FILE *out, const struct workers *workers)
{
	for (unsigned i = 0; i < workers->ports->stream_count; i++) {
		const struct stream *stream = &workers->ports->streams[i];
		const struct port *port = stream->port;

		write_line(out, "lcore %u polls port %u (%s) queue %u, and passes to port %u",
		           workers->list[stream->worker].lcore, port->id, port->name, stream->queue,
		           port->paired);
		if (stream->queue > 0 && stream->queue + 1 == port->rx_queues && !port->pcap &&
		    !port->kernel_queues)
			rss_describe(out, port);
	}
}

static void *run_as_own_thread(void *worker)
{
	/* An lcore number gives the thread an mbuf cache. */
	rte_thread_register();
	worker_run(worker);
	rte_thread_unregister();
	return NULL;
}

bool workers_start(struct workers *workers, FILE *out)
{
	int error = 0;

	describe(out, workers);
	workers->running = workers->count;
	if (shares_cpu())
		error = pthread_create(&workers->own_thread, NULL, run_as_own_thread,
		                       workers->list);
	for (unsigned i = 0; !shares_cpu() && i < workers->count; i++)
		rte_eal_remote_launch(worker_run, &workers->list[i], workers->list[i].lcore);
	if (error)
		report("cannot start a worker: %s; raise the limit on threads", strerror(error));
	return !error;
}

void workers_stop(struct workers *workers)
{
	workers->stop = true;
	for (unsigned waits = 1; workers->running > 0; waits++) {
		usleep(1000);
		/* A worker that takes this long is waiting for a pipe. */
		for (unsigned i = 0; waits % 500 == 0 && i < workers->count; i++) {
			if (workers->list[i].thread)
				interrupt_thread(workers->list[i].thread);
		}
	}
	if (shares_cpu())
		pthread_join(workers->own_thread, NULL);
	rte_eal_mp_wait_lcore();
}

void workers_free(struct workers *workers)
{
	for (unsigned i = 0; i < workers->count; i++)
		close(workers->list[i].waker);
	tracer_free(&workers->tracer);
}

void worker_add_stats(const struct worker *worker, struct stats *stats)
{
	stats->values[STAT_TX_FAILED] += worker->tx_failed;
	stats->values[STAT_TX_OVERSIZE] += worker->tx_oversize;
	stats->values[STAT_HANDOVER_LOST] += worker->handover_lost;
}
