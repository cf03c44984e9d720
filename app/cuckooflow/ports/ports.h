/* SPDX-License-Identifier: BSD-3-Clause */
/* Choosing, configuring, starting and stopping the ports. Control thread only. */
#ifndef APP_PORTS_H
#define APP_PORTS_H

#include "streams.h"

/* These three report why, if they fail. */
bool ports_choose(struct ports *ports, const struct options *options,
                  const struct pcap_files *files);
/* `parked` is how many mbufs may wait on their way from one worker to another. */
bool ports_start(struct ports *ports, const struct options *options, unsigned parked);
/* False if a net_pcap file was not read, or not written, in full. */
bool ports_stop(struct ports *ports);
/* After a run, warns of mbufs that have not come back. */
void ports_close(struct ports *ports);

/*
 * Reports a file that could not be read to its end. Call it last before stopping the workers:
 * net_pcap counts an interrupted read of a pipe as an error.
 */
void ports_check_inputs(struct ports *ports);
/* For every turn of the control thread. Now and then, it checks inputs, links and events. */
void ports_poll(struct ports *ports);

/* Brings each port's `counters` up to date, and adds them. */
void ports_add_stats(struct ports *ports, struct stats *stats);
/* Adds what the driver has counted since the last call. If it does not answer, nothing changes. */
void port_counters_update(struct port *port);

/* kernel_port.c */

/* These three report why, if they fail. The first leaves any port but a net_af_packet alone. */
bool kernel_port_take_over(struct port *port);
bool kernel_port_plan(struct port *port, const struct options *options);
bool kernel_port_start(struct port *port);
void kernel_port_close(struct kernel_port *kernel);
struct rte_eth_stats kernel_port_stats(const struct port *port);
/* Returns whether the link is up. Call it now and then. */
bool kernel_port_check(const struct port *port);

/* port_plan.c and frame_size.c */

/* Fills in the queues, rings and `conf` of every port. Reports why, if it fails. */
bool ports_plan(struct ports *ports, const struct options *options);
/* Sets the port's `receives_chains`, and the MTU and scatter in its `conf`. Reports why not. */
bool frame_size_plan(struct port *port, const struct rte_eth_dev_info *info,
                     const struct options *options);
/* For a configured port that is not started. Some drivers heed only this, and not the `conf`. */
void frame_size_apply(const struct port *port);

/* port_setup.c */

/* Configures and starts a port that has its pool. Returns 0 or a negative errno. */
int port_set_up(struct port *port);

/* port_events.c */

void port_events_watch(const struct port *port);
/* Takes each port that has had an event one step further. Call it now and then. */
void port_events_handle(struct ports *ports);
/* Waits for a reset that is under way. */
void port_events_finish(const struct port *port);

/* rss.c */

/* Adds to the port's `conf` a symmetric hash of as much as it offers. Warns if that is nothing. */
void rss_plan(struct port *port, const struct rte_eth_dev_info *info,
              const struct options *options);
/*
 * Deals the hash's values out to the workers, and plans for each card to put a packet on a queue of
 * that worker, if it polls one. Returns the same for the engine, which points into `ports`.
 */
struct cuckooflow_rss rss_deal(struct ports *ports, const struct streams *streams);
/* Gives a card that has just started its part of that plan. Warns if it refuses. */
void rss_redirect(struct port *port);
/* One line on what a started port hashes. */
void rss_describe(FILE *out, const struct port *port);

#endif
