/* SPDX-License-Identifier: BSD-3-Clause */
/* cuckooflow [EAL options] -- [options]: sets up ports and workers, then is the control thread. */
#include <sys/resource.h>

#include "base/clock.h"
#include "base/eal.h"
#include "base/output_file.h"
#include "base/stop_signal.h"
#include "control/control.h"
#include "instance/control_lock.h"
#include "modes.h"
#include "ports/workers.h"
#include "report/run_report.h"

#define TICK_MILLISECONDS 1 /* workers never wake this thread, so a record waits up to a tick */

struct run {
	struct workers workers;
	const struct options *options;
	struct pcap_files files;
	struct ports ports;
	struct instance instance;
	struct run_report report;

	/* For --stats-period. */
	struct stats printed;
	uint64_t printed_at;
};

static void print_periodic_stats(struct run *run)
{
	uint64_t now = system_clock(CLOCK_MONOTONIC);
	struct stats stats;

	if ((now - run->printed_at) / MICROS_PER_SECOND < run->options->stats_period)
		return;
	stats = instance_stats(&run->instance);
	overview_print_period(stream_for_people(run->options), &stats, &run->printed,
	                      (double)(now - run->printed_at) / MICROS_PER_SECOND);
	run->printed = stats;
	run->printed_at = now;
}

static void control_loop(struct run *run)
{
	bool busy = false;

	run->printed_at = system_clock(CLOCK_MONOTONIC);
	control_lock();
	running = (struct running){&run->instance, &run->ports, &run->workers, &run->report};
	telemetry_start();
	service_ready();
	while (!stop_requested() && !(run->options->exit_on_eof && run->workers.files_left == 0)) {
		control_socket_serve(busy ? 0 : TICK_MILLISECONDS);
		busy = instance_poll(&run->instance);
		ports_poll(&run->ports);
		event_watch_poll(&run->instance, &run->ports, false);
		if (run->report.timeline)
			timeline_poll(run->report.timeline);
		print_periodic_stats(run);
		service_poll(&run->workers);
	}
	service_stopping();
	running.instance = NULL;
	control_socket_stop();
	control_unlock();
	telemetry_stop(); /* before the ports stop */
}

static bool run_traffic(struct run *run)
{
	FILE *people = stream_for_people(run->options);
	bool good;

	if (!ports_start(&run->ports, run->options) ||
	    !workers_create(&run->workers, &run->instance, &run->ports))
		return false;
	for (unsigned i = 0; i < run->ports.count; i++)
		run_report_add_input(&run->report, run->ports.list[i].name);
	run->workers.timeline = run->report.timeline;
	instance_start(&run->instance);
	run->instance.tracer = &run->workers.tracer;
	if (!workers_start(&run->workers, people))
		return false;
	control_loop(run);
	ports_check_inputs(&run->ports);
	workers_stop(&run->workers);
	event_watch_poll(&run->instance, &run->ports, true);
	clock_steps_conclude(run->workers.clock_steps);
	good = ports_stop(&run->ports);
	good = instance_finish(&run->instance) && good;
	good = run_report_write(&run->report) && good;
	overview_print(people, &run->instance);
	return good;
}

static bool plan(struct run *run)
{
	if (!ports_choose(&run->ports, run->options, &run->files) ||
	    !ports_plan(&run->ports, run->options) || !streams_plan(&run->ports, run->options))
		return false;
	if (run->options->exit_on_eof && run->ports.files == 0) {
		report("--exit-on-eof needs an input that ends; give a net_pcap port with rx_pcap= "
		       "and no infinite_rx, or leave the option out");
		return false;
	}
	return workers_fit(&run->ports);
}

static void add_stats(void *context, struct stats *stats)
{
	struct run *run = context;

	ports_add_stats(&run->ports, stats);
	for (unsigned i = 0; i < run->workers.count; i++)
		worker_add_stats(&run->workers.list[i], stats);
}

static bool run_planned(struct run *run)
{
	struct instance_input input = {.workers = run->ports.workers,
	                               .ports = run->ports.mask,
	                               .is_live = !run->ports.all_files,
	                               .has_node = rte_socket_count() > 1,
	                               .node = workers_node(),
	                               .rss = rss_deal(&run->ports),
	                               .add_stats = add_stats,
	                               .context = run,
	                               .transmits = run->options->forward_mode != FORWARD_RXONLY};
	bool good;

	for (unsigned i = 0; i < run->ports.count; i++)
		input.paired[run->ports.list[i].id] = (uint8_t)run->ports.list[i].paired;
	good = instance_open(&run->instance, run->options, &input);
	if (good) {
		good = run_report_open(&run->report, &run->instance) &&
		       control_socket_open(&run->instance, run->options->socket) &&
		       metrics_open(run->options->metrics) && run_traffic(run);
		metrics_close();
		control_socket_close();
	}
	workers_free(&run->workers);
	run_report_close(&run->report);
	instance_close(&run->instance);
	return good;
}

static bool run_with_eal(struct run *run)
{
	bool good =
		state_lock(run->options->state) && console_start() && plan(run) && run_planned(run);

	state_unlock();
	/* Leaving these to the kernel is better than freeing them under a query. */
	if (telemetry_stop()) {
		ports_close(&run->ports);
		eal_stop();
	}
	return console_stop(stream_for_people(run->options) != stdout) && good;
}

int run_on_ports(const struct options *options, int eal_count, char *eal_words[])
{
	struct run run = {.options = options};
	int status = EXIT_FAILED;
	struct rlimit files;

	/* Hugepages and clients take a file each, and nothing here uses select(). */
	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
	if (pcap_files_inspect(&run.files, options, eal_count, eal_words)) {
		stop_signal_install();
		reload_signal_install();
		status = eal_start(eal_count, eal_words);
		pcap_files_let_go(&run.files);
	}
	if (status == EXIT_DONE && !run_with_eal(&run))
		status = EXIT_FAILED;
	pcap_files_free(&run.files);
	return status;
}
