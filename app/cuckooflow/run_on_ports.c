/* SPDX-License-Identifier: BSD-3-Clause */
/* cuckooflow [EAL options] -- [options]: sets up ports and workers, then is the control thread. */
#include "base/clock.h"
#include "base/eal.h"
#include "base/stop_signal.h"
#include "control/control_socket.h"
#include "control/metrics.h"
#include "control/telemetry.h"
#include "control/telemetry_drain.h"
#include "engine/change_job.h"
#include "modes.h"
#include "overview.h"
#include "ports/crew.h"

#define TICK_MILLISECONDS 1 /* workers never wake this thread, so a miss waits up to a tick */

struct run {
	struct crew crew;
	const struct options *options;
	struct pcap_files files;
	struct ports ports;
	struct streams streams;
	struct engine engine;
	struct control_socket control;
	struct metrics metrics;

	/* For --stats-period. */
	struct stats printed;
	uint64_t printed_at;
};

static void print_periodic_stats(struct run *run)
{
	uint64_t now = system_clock(CLOCK_MONOTONIC);
	uint64_t period = run->options->stats_period * MICROS_PER_SECOND;
	struct stats stats;

	if (period == 0 || now - run->printed_at < period)
		return;
	stats = engine_stats(&run->engine);
	overview_print_period(stream_for_people(run->options), &stats, &run->printed,
	                      (double)(now - run->printed_at) / MICROS_PER_SECOND);
	run->printed = stats;
	run->printed_at = now;
}

/* Signals that come while a job runs add up to one reload after it. */
static void heed_reload_signal(struct engine *engine)
{
	struct job *job = !engine->jobs.first && reload_requested() ? reload_job_create() : NULL;

	if (job)
		jobs_submit(&engine->jobs, job);
}

static void control_loop(struct run *run)
{
	bool busy = false;

	run->printed_at = system_clock(CLOCK_MONOTONIC);
	telemetry_start(&run->engine, &run->crew);
	while (!stop_requested() &&
	       !(run->options->exit_on_eof && run->crew.signals.files_left == 0)) {
		telemetry_admit();
		control_socket_wait(&run->control, run->engine.keeper.doorbell,
		                    busy ? 0 : TICK_MILLISECONDS);
		telemetry_exclude();
		control_socket_serve(&run->control, &run->engine);
		heed_reload_signal(&run->engine);
		busy = engine_tend(&run->engine);
		ports_tend(&run->ports);
		print_periodic_stats(run);
	}
	telemetry_stop();
	telemetry_drain(); /* before the ports stop */
	jobs_finish(&run->engine.jobs, &run->engine);
	control_socket_answer(&run->control, &run->engine);
}

static bool run_traffic(struct run *run)
{
	FILE *people = stream_for_people(run->options);
	bool good;

	if (!ports_start(&run->ports, run->options, run->streams.handoffs * HANDOFF_RING_SIZE) ||
	    !crew_create(&run->crew, &run->engine, &run->streams))
		return false;
	engine_start(&run->engine);
	crew_describe(people, &run->crew, &run->streams);
	if (!crew_start(&run->crew))
		return false;
	control_loop(run);
	ports_check_inputs(&run->ports);
	crew_stop(&run->crew, &run->engine);
	good = ports_stop(&run->ports);
	good = engine_finish(&run->engine) && good;
	overview_print(people, &run->engine);
	return good;
}

static bool plan(struct run *run)
{
	if (!ports_choose(&run->ports, run->options, &run->files))
		return false;
	if (!streams_plan(&run->streams, &run->ports, (unsigned)run->options->nb_cores)) {
		report(OUT_OF_MEMORY);
		return false;
	}
	if (run->options->exit_on_eof && run->streams.files == 0) {
		report("--exit-on-eof needs an input that ends; give a net_pcap port with rx_pcap= "
		       "and no infinite_rx, or leave the option out");
		return false;
	}
	return crew_fits(run->options, &run->streams);
}

static bool run_planned(struct run *run)
{
	const struct engine_input input = {.workers = (unsigned)run->options->nb_cores,
	                                   .ports = run->ports.mask,
	                                   .is_live = !run->streams.all_files,
	                                   .add_stats = ports_add_stats,
	                                   .context = &run->ports};
	bool good = engine_open(&run->engine, run->options, &input);

	if (good) {
		good = control_socket_open(&run->control, run->options->socket) &&
		       metrics_open(&run->metrics, run->options->metrics, telemetry_read_stats) &&
		       run_traffic(run);
		metrics_close(&run->metrics);
		control_socket_close(&run->control);
	}
	crew_free(&run->crew);
	engine_close(&run->engine);
	return good;
}

int run_on_ports(const struct options *options, int eal_count, char *eal_words[])
{
	struct run run = {.options = options};
	int status = EXIT_FAILED;

	if (pcap_files_inspect(&run.files, options, eal_count, eal_words)) {
		stop_signal_install();
		reload_signal_install();
		status = eal_start(eal_count, eal_words);
	}
	if (status == EXIT_DONE) {
		status = plan(&run) && run_planned(&run) ? EXIT_DONE : EXIT_FAILED;
		streams_free(&run.streams);
		/* Leaving these to the kernel is better than freeing them under a query. */
		if (telemetry_drain()) {
			ports_close(&run.ports);
			eal_stop();
		}
	}
	pcap_files_free(&run.files);
	return status;
}
