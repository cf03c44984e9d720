/* SPDX-License-Identifier: BSD-3-Clause */
/* Choosing, configuring, starting and stopping the ethdev ports. Control thread only. */
#ifndef APP_PORTS_H
#define APP_PORTS_H

#include "port.h"
#include "stats/stats.h"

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

#endif
